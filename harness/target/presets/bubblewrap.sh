#!/bin/bash
# Usage: bubblewrap IMAGE ARGUMENT...
# Runs bwrap on a root made of the image's top level, so that the image needs no mount points.
# bwrap hands on the caller's descriptors, and its own first process keeps the caller's variables.
# $BUBBLEWRAP_FILTER may name a file that holds a seccomp filter.
set -eu
shopt -s nullglob dotglob
image=$1
shift
[ -d "$image" ] || { echo "bubblewrap's image must be a folder, and $image is not" >&2 && exit 1; }

root=()
for entry in "$image"/*; do
	name=/${entry##*/}
	if [[ $name == /@(dev|proc|sys|tmp|workspace) ]]; then
		continue
	elif [ -L "$entry" ]; then
		root+=(--symlink "$(readlink "$entry")" "$name")
	else
		root+=(--ro-bind "$entry" "$name")
	fi
done

for fd in "/proc/$$/fd/"*; do
	fd=${fd##*/}
	((fd <= 2)) || exec {fd}>&-
done
if [ -n "${BUBBLEWRAP_FILTER-}" ]; then
	exec 3<"$BUBBLEWRAP_FILTER"
	root+=(--seccomp 3)
fi
exec env -i "$(command -v bwrap)" "${root[@]}" "$@"
