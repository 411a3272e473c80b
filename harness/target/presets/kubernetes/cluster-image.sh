#!/bin/bash
# Usage: cluster-image NAME=IMAGE [ENTRY_POINT]
#        cluster-image ARCHIVE
# Gives the lab's node an image. IMAGE is a folder, an archive of one, or a saved image, and NAME is
# in full, such as localhost/box, with the tag "latest". ARCHIVE has saved images with their names.
set -euo pipefail
ctr=(ctr --address=/run/kubernetes/containerd.sock --namespace=k8s.io images)
import=("${ctr[@]}" import "--snapshotter=$(</run/kubernetes/snapshotter)")
if [[ $1 == /* ]]; then
	"${import[@]}" "$1" >/dev/null
	exit
fi
name=${1%%=*}:latest image=${1#*=}

if [ ! -d "$image" ] &&
	tar --list --file="$image" | grep -Ex '(\./)?(manifest\.json|oci-layout)' >/dev/null; then
	# Each image that the archive has gets a name with its digest, whatever others it has.
	mapfile -t found < <("${import[@]}" --digests --base-name="${name%:*}" "$image" |
		sed -n 's/^unpacking \([^ ]*@sha256:[^ ]*\) .*/\1/p' | sort -u)
	if [ ${#found[@]} -ne 1 ]; then
		echo "$image must hold one image, but holds ${#found[@]}" >&2
		exit 1
	fi
	"${ctr[@]}" tag --force "${found[0]}" "$name" >/dev/null
	exit
fi

work=$(mktemp --directory --tmpdir=/run/kubernetes)
trap 'rm -rf "$work"' EXIT
if [ -d "$image" ]; then
	# In the lab, the machine's files seem to be nobody's.
	tar --create --owner=0 --group=0 --directory="$image" . 2>"$work/log" >"$work/layer.tar" ||
		{ head -n 1 "$work/log" >&2 && exit 1; }
else
	magic=$(od -An -tx1 -N3 "$image")
	case $magic in
	' 1f 8b'*) gzip -dc ;;
	' fd 37 7a') xz -dc ;;
	' 28 b5 2f') zstd -dc ;;
	' 42 5a 68') bzip2 -dc ;;
	*) cat ;;
	esac <"$image" >"$work/layer.tar"
fi

case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) architecture=$(uname -m) ;;
esac
cd "$work"
cat >config.json <<END
{"os": "linux", "architecture": "$architecture", "config": {"Entrypoint": [${2:+\"$2\"}]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(openssl sha256 -r layer.tar | cut -c -64)"]}}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [\"layer.tar\"]}]" \
	>manifest.json
tar --create manifest.json config.json layer.tar | "${import[@]}" - >/dev/null
