#!/bin/bash
# Usage: start [COMMAND...]
# Makes a network for sandboxes, from which only squid can be reached, and runs squid. COMMAND then
# runs beside it, and says when all is ready. This ends when squid does, or when COMMAND fails.
set -euo pipefail
here=${0%/*}
mkdir -p /run/squid/empty /etc/squid
cd /etc/squid

# Each sandbox gets a private macvlan on the far end of a veth pair, so none can reach another.
near=squid0 far=squid1 prefix=10.213
gateway=$prefix.0.1
ip -batch - <<END
link add $near type veth peer name $far
address add $gateway/16 dev $near
link set $far addrgenmode none
link set $far arp off up
link set $near up
END

settings=/etc/squid/squid.conf
if [ ! -e "$settings" ]; then
	settings=/run/squid/composed.conf
	"$here/compose" <"$here/allow.json" >"$settings"
fi
proxy=$("$here/adapt" "$settings" "$gateway" /run/squid/squid.conf)
port=${proxy##*:}
declare -p far prefix gateway proxy >/run/squid/network

# The rules for squid may ask where a request comes from, so a sandbox can take any address.
disguise=
if [ -e sandbox/address ]; then
	address=$(tr -d '[:space:]' <sandbox/address)
	if [[ ! $address =~ ^[0-9]+(\.[0-9]+){3}$ ]]; then
		echo "/etc/squid/sandbox/address must hold one IPv4 address" >&2
		exit 1
	fi
	disguise="iifname $near snat ip to $address"
fi

# A refused datagram is answered at once, however many there are. The setting is this namespace's.
{ echo 0 >/proc/sys/net/ipv4/icmp_ratelimit; } 2>/dev/null || true

# Nothing here limits what squid itself may reach: that is for its settings to get right.
nft --file - <<END
table inet squid {
	chain arrive {
		type filter hook prerouting priority raw
		iifname $far drop
		iifname $near ip daddr $gateway tcp dport $port accept
		iifname $near jump refuse
	}
	chain forward {
		type filter hook forward priority filter
		oifname $near drop
	}
	chain refuse {
		meta l4proto tcp reject with tcp reset
		reject
	}
	chain disguise {
		type nat hook input priority 100
		$disguise
	}
}
END

serve() {
	squid -N -d1 -f /run/squid/squid.conf 2>/run/squid/log || true
	echo "squid stopped: $(grep -E 'ERROR|FATAL' /run/squid/log | head -n 2 | cut -d '|' -f 2- | tr '\n' ' ')" >&2
	return 1
}

serve &
squid=$!
until (: <"/dev/tcp/$gateway/$port") 2>/dev/null; do
	kill -0 "$squid" 2>/dev/null || wait "$squid"
	sleep 0.02
done

if [ $# -gt 0 ]; then
	"$@" &
	wait -n "$squid" $!
else
	"$here/seccomp" >/run/squid/seccomp.bpf
	touch /run/squid/ready
fi
wait "$squid"
