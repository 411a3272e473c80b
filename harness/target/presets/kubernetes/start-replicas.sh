#!/bin/bash
# Usage: start-replicas COUNT REFBOX RUNSC AUTHORITY
# Starts a cluster in the lab, and applies refbox's own manifests to it with that many replicas.
# REFBOX is the program, or the archive of a container image. The policy is /etc/refbox/config.json,
# and SIGHUP applies it again.
set -euo pipefail
count=$1 refbox=$2 runsc=$3 authority=$4
WORK=/run/kubernetes/replicas
kubectl=(/run/kubernetes/kubectl --namespace=refbox)

# A place of its own, below a folder that the pods can mount whole.
mkdir -p "$WORK/refbox" /opt/gvisor
touch /opt/gvisor/runsc
mount --bind "$runsc" /opt/gvisor/runsc
if [ -d "${runsc%/*}/gvisor-bin" ]; then
	mkdir /opt/gvisor/gvisor-bin
	mount --bind "${runsc%/*}/gvisor-bin" /opt/gvisor/gvisor-bin
fi

cd "$WORK"
if [ -x "$refbox" ]; then
	/opt/preset/replicas-image "$refbox" root
	refbox=$WORK/root
fi
/opt/preset/start-cluster "localhost/refbox=$refbox" &
cluster=$!

cp /opt/preset/refbox/* refbox/
cp "$authority" lab-ca.crt
openssl rand -hex 32 >cluster.key
sed "s/@COUNT@/$count/" /opt/preset/replicas-in-lab.yaml >kustomization.yaml

# A policy for one machine lacks only the cluster's key.
apply() {
	local edits=(-e "s|\"$authority\"|\"lab-ca.crt\"|")
	grep -q '"cluster" *:' /etc/refbox/config.json ||
		edits+=(-e '0,/{/s//{"cluster": {"key_file": "cluster.key", "drain_sec": 0}, /')
	sed "${edits[@]}" /etc/refbox/config.json >refbox/config.json
	"${kubectl[@]}" apply --validate=false --kustomize=. >/dev/null
}

# Unless a pod changes, kubelet takes up to a minute to bring its files up to date.
# shellcheck disable=SC2317 # the trap calls it
reload() {
	apply
	"${kubectl[@]}" annotate --overwrite pods --all "refbox/reloaded=$EPOCHREALTIME" >/dev/null
}

until [ -e /run/kubernetes/ready ]; do
	kill -0 "$cluster" 2>/dev/null || exit 1
	sleep 0.1
done
rm -rf root
for ((ordinal = 0; ordinal < count; ordinal++)); do
	cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: state-$ordinal}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: refbox, name: state-refbox-$ordinal}
  hostPath: {path: /var/lib/refbox/$ordinal, type: DirectoryOrCreate}
END
done | "${kubectl[@]}" create --validate=false --filename=- >/dev/null
apply
echo "$count" >count

# The harness ends a start that takes too long, and quotes the last line.
until /opt/preset/replicas-ready; do
	kill -0 "$cluster" 2>/dev/null || exit 1
	echo "waiting for the replicas: $(tail -q -n 1 /var/log/containers/refbox-0_*.log 2>/dev/null)"
done

trap reload HUP
while kill -0 "$cluster" 2>/dev/null; do
	wait "$cluster" || true
done
exit 1
