#!/bin/bash
# For start-cluster, in its folder: sets up the pods' network. A plugin of the target's own, which
# is the folder /opt/preset/network_plugin/0, takes the place of the bridge.
set -euo pipefail
shopt -s nullglob
OWN=/opt/preset/network_plugin/0

# The machine's plugins may lie in /opt/cni/bin itself, read-only, and a plugin may install more.
mkdir -p plugins no-network /opt/cni/bin /etc/cni/net.d
mount --bind "$(dirname "$(realpath "$(command -v host-local)")")" plugins
mount -t tmpfs plugins /opt/cni/bin
ln -s "$PWD"/plugins/* /opt/cni/bin/

echo 1 >/proc/sys/net/ipv4/ip_forward
if [ -d "$OWN" ]; then
	for file in "$OWN"/*; do
		case $file in
		*.conf | *.conflist) cp "$file" /etc/cni/net.d/ ;;
		*) ln -sf "$file" /opt/cni/bin/ ;;
		esac
	done
else
	cat >/etc/cni/net.d/bridge.conflist <<END
{"cniVersion": "0.4.0", "name": "lab", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "$POD_RANGE"}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
fi
iptables -t nat -A POSTROUTING -s "$POD_RANGE" ! -d "$POD_RANGE" -j MASQUERADE

# A protocol with no ports can be masqueraded for one sender only. If the node's own packets were
# tracked, a check's control would take that place, and the pod's packet would seem to be refused.
iptables -t raw -N PORTLESS
for protocol in tcp udp icmp; do
	iptables -t raw -A PORTLESS -p "$protocol" -j RETURN
done
iptables -t raw -A PORTLESS -j CT --notrack
iptables -t raw -A OUTPUT -j PORTLESS

# For the runtime handler of that name. containerd insists on an address, so the pod gets one that
# leads nowhere.
echo '{"cniVersion": "0.4.0", "name": "none", "plugins": [{"type": "no-network"}]}' \
	>no-network/none.conflist
cat >/opt/cni/bin/no-network <<'END'
#!/bin/sh
cat >/dev/null
case $CNI_COMMAND in
VERSION) echo '{"cniVersion": "0.4.0", "supportedVersions": ["0.4.0"]}' ;;
ADD) echo '{"cniVersion": "0.4.0", "ips": [{"version": "4", "address": "240.0.0.1/32", "interface": 0}],
  "interfaces": [{"name": "'"$CNI_IFNAME"'", "sandbox": "'"$CNI_NETNS"'"}]}' ;;
esac
END
chmod +x /opt/cni/bin/no-network
