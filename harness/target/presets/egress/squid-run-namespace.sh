#!/bin/bash
# Usage: run-namespace offline|allowlist IMAGE ARGUMENT...
# Runs bubblewrap with a seccomp filter, in a network namespace that is empty or behind squid.
set -eu
far='' prefix='' gateway='' proxy=''
# shellcheck source=/dev/null
. /run/squid/network
export BUBBLEWRAP_FILTER=/run/squid/seccomp.bpf

case $1 in
offline)
	exec /opt/preset/bubblewrap "$2" --unshare-net "${@:3}"
	;;
allowlist)
	# The namespace has no name, so it and its link end with the sandbox, however that ends.
	exec {host}</proc/self/ns/net
	exec unshare --net "$0" "/proc/$$/fd/$host" "${@:2}"
	;;
esac

number=$(($$ % 65000 + 2))
nsenter --net="$1" ip link add link "$far" name eth0 netns $$ type macvlan mode private
ip -batch - <<END
link set lo up
address add $prefix.$((number / 256)).$((number % 256))/16 dev eth0
link set eth0 up
route add default via $gateway
END
variables=()
for name in http_proxy https_proxy HTTP_PROXY HTTPS_PROXY; do
	variables+=(--setenv "$name" "$proxy")
done
exec /opt/preset/bubblewrap "$2" "${variables[@]}" "${@:3}"
