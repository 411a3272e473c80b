#!/bin/bash
# For start-cluster, in its folder: prepares the host, and the settings of containerd and kubelet.
set -euo pipefail
CRI='plugins."io.containerd.grpc.v1.cri"'

mount --make-rshared /
mkdir -p /etc/kubernetes/kubelet.conf.d /var/lib/containerd trial/{lower,upper,work,merged}

# Before Linux 6.6, an overlay in a user namespace cannot keep its attributes on a tmpfs.
snapshotter=native
if mount -t overlay trial trial/merged \
	-o userxattr,lowerdir=trial/lower,upperdir=trial/upper,workdir=trial/work 2>/dev/null; then
	mkdir trial/lower/folder
	! rmdir trial/merged/folder || ! mkdir trial/merged/folder || snapshotter=overlayfs
	umount trial/merged
fi
echo "$snapshotter" >snapshotter

# handler NAME PROGRAM [SETTING]
handler() {
	cat <<END
[$CRI.containerd.runtimes.$1]
runtime_type = "io.containerd.runc.v2"
${3:-}
[$CRI.containerd.runtimes.$1.options]
BinaryName = "$2"
END
}

{
	cat <<END
version = 2
state = "$PWD/containerd"
grpc.address = "$PWD/containerd.sock"
debug.level = "warn"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[$CRI]
sandbox_image = "localhost/pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
containerd.snapshotter = "$snapshotter"
cni.bin_dir = "/opt/cni/bin"
END
	handler runc /opt/preset/cluster-runc
	handler no-network /opt/preset/cluster-runc "cni_conf_dir = \"$PWD/no-network\""
	if command -v runsc >/opt/preset/runsc-path; then
		handler runsc /opt/preset/cluster-gvisor
		handler gvisor /opt/preset/cluster-gvisor
	fi
	[ ! -f /etc/containerd/runtimes.toml ] || cat /etc/containerd/runtimes.toml
} >containerd.toml

# Storage in the lab is memory, which kubelet can neither measure nor run short of.
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
containerRuntimeEndpoint: unix://$PWD/containerd.sock
authentication: {x509: {clientCAFile: $PWD/keys/ca.crt}}
tlsCertFile: $PWD/keys/server.crt
tlsPrivateKeyFile: $PWD/keys/server.key
cgroupDriver: cgroupfs
failSwapOn: false
failCgroupV1: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
clusterDomain: cluster.local
clusterDNS: [$SERVICE_NET.10]
END
