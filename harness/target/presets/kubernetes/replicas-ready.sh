#!/bin/bash
# Usage: replicas-ready
# Succeeds if every replica answers, and the Service leads to each of them.
set -euo pipefail
exec 2>/dev/null

is_healthy() {
	local answer
	exec 3<>"/dev/tcp/$1/8787"
	printf 'GET /healthz HTTP/1.1\r\nHost: refbox\r\nConnection: close\r\n\r\n' >&3
	read -r -t 5 answer <&3
	[[ $answer == *" 200 "* ]]
}

# The harness asks again at once, and a cluster that is starting needs the processors.
trap '[ $? -eq 0 ] || sleep 0.5' EXIT
count=$(</run/kubernetes/replicas/count)
mapfile -t addresses < <(iptables-save -t nat |
	sed -n 's|^-A KUBE-SVC.*"refbox/refbox:api -> \([0-9.]*\):8787".*|\1|p')
[ ${#addresses[@]} -eq "$count" ]
for address in "${addresses[@]}"; do
	is_healthy "$address"
done
