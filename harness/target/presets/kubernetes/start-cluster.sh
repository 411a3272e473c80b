#!/bin/bash
# Usage: start-cluster [NAME=IMAGE | ARCHIVE]...
# Runs a Kubernetes cluster of one node in the lab, with these images: see cluster-image. Once it can
# take objects, /run/kubernetes/ready exists and /run/kubernetes/kubectl is its administrator.
# If any part ends, so does this script, with that part's last words.
set -euo pipefail
STATE=/run/kubernetes

# Started as the machine's root, kubelet would change the kernel's settings.
read -r _ outside _ </proc/self/uid_map
if [ "$outside" = 0 ] || [ ! /proc/1/exe -ef /opt/lab/init ]; then
	echo "start-cluster runs only as root of a sandproof lab" >&2
	exit 1
fi

export HOME=$STATE DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent
NODE_IP=$(ip -4 -oneline address show scope global | sed -n '1s/.* inet \([0-9.]*\).*/\1/p')
export NODE_IP POD_RANGE=10.244.0.0/24 SERVICE_NET=10.112.0
mkdir -p "$STATE/log"
cd "$STATE"

declare -A parts
run() {
	"$@" >>"log/$1.log" 2>&1 &
	parts[$1]=$!
}

expect_all_running() {
	local name
	for name in "${!parts[@]}"; do
		if ! kill -0 "${parts[$name]}" 2>/dev/null; then
			echo "$name ended: $(tail -n 1 "log/$name.log")" >&2
			exit 1
		fi
	done
}

# The harness ends a start that takes too long, and quotes the last line.
await() {
	echo "waiting for $1"
	until "${@:2}" >/dev/null 2>&1; do
		expect_all_running
		sleep 0.25
	done
}

/opt/preset/cluster-keys
/opt/preset/cluster-network
/opt/preset/cluster-node

# The API server's log has what pods and strangers ask, and leaves out the cluster's own work.
cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: None, userGroups: [system:masters, system:nodes]}
- {level: Metadata}
END

# The lab captures its loopback, where a Secret on its way to etcd would be taken for a leak.
store=unix://etcd-clients:2379 peers=unix://etcd-peers:2380
run etcd --data-dir=etcd --logger=zap --log-level=error --listen-client-urls=$store \
	--advertise-client-urls=$store --listen-peer-urls=$peers --initial-advertise-peer-urls=$peers \
	--initial-cluster=default=$peers
run containerd --config=containerd.toml
run kube-apiserver --etcd-servers=$store --advertise-address="$NODE_IP" \
	--service-cluster-ip-range="$SERVICE_NET.0/24" --allow-privileged \
	--authorization-mode=Node,RBAC --token-auth-file=keys/tokens.csv --client-ca-file=keys/ca.crt \
	--tls-cert-file=keys/server.crt --tls-private-key-file=keys/server.key \
	--kubelet-client-certificate=keys/server.crt --kubelet-client-key=keys/server.key \
	--kubelet-preferred-address-types=InternalIP \
	--service-account-issuer=https://kubernetes.default.svc.cluster.local \
	--service-account-key-file=keys/accounts.key \
	--service-account-signing-key-file=keys/accounts.key \
	--audit-policy-file=audit.yaml --audit-log-path=log/audit.log --audit-log-maxsize=0

await containerd test -S containerd.sock
mkdir -p pause
cp /opt/preset/pause pause/
/opt/preset/cluster-image localhost/pause=pause /pause
for image; do
	/opt/preset/cluster-image "$image"
done

await "the API server" ./kubectl get --raw=/readyz
controller=(--kubeconfig=keys/admin.conf --leader-elect=false --secure-port=0)
run kube-controller-manager "${controller[@]}" --root-ca-file=keys/ca.crt \
	--service-account-private-key-file=keys/accounts.key \
	--controllers='*,-node-lifecycle-controller'
run kube-scheduler "${controller[@]}"
run kubelet --config=kubelet.yaml --config-dir=/etc/kubernetes/kubelet.conf.d \
	--kubeconfig=keys/node.conf --hostname-override=node --node-ip="$NODE_IP" --vmodule=httplog=3
run kube-proxy --kubeconfig=keys/admin.conf --hostname-override=node --cluster-cidr="$POD_RANGE" \
	--conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 \
	--conntrack-tcp-timeout-close-wait=0 --oom-score-adj="$(</proc/self/oom_score_adj)"

await "the node" ./kubectl get --raw=/api/v1/nodes/node
# With no controller to watch the node's health, nothing else would lift this.
./kubectl taint node node node.kubernetes.io/not-ready- >/dev/null
await "the controllers" ./kubectl get --raw=/api/v1/namespaces/default/serviceaccounts/default
sed "s|@COREDNS@|$(realpath "$(command -v coredns)")|; s|@SERVICE_NET@|$SERVICE_NET|" \
	/opt/preset/cluster-objects.yaml | ./kubectl create --validate=false --filename=- >/dev/null
touch ready

wait -n "${parts[@]}" || true
expect_all_running
