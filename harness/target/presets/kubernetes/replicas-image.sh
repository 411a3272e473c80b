#!/bin/bash
# Usage: replicas-image REFBOX FOLDER
# Makes FOLDER a root in which that build of refbox can run, from the lab's own system folders.
set -euo pipefail
programs=("$1" /bin/sh /bin/mount)
install -D -t "$2/usr/bin" "${programs[@]}"
ln -s usr/bin "$2/bin"
mkdir "$2/run"
{
	ldd "${programs[@]}" | grep -Eo '/[^ ]+ \(' | tr -d ' ('
	ls -d /usr/share/{misc,file}/magic.mgc /etc/ssl/certs/ca-certificates.crt 2>/dev/null || true
} | sort -u | xargs cp --dereference --parents --target-directory="$2"
