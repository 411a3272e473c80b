#!/bin/bash
# Usage: engine docker|podman START...
# Starts a container engine by the command START, and gives it a network behind squid.
set -euo pipefail
far='' prefix='' gateway=''
# shellcheck source=/dev/null
. /run/squid/network

"${@:2}" &
started=$!
until [ -e /run/engine/ready ]; do
	kill -0 "$started" 2>/dev/null || wait "$started"
	sleep 0.02
done

network=(network create --driver=macvlan "--opt=parent=$far" "--subnet=$prefix.0.0/16" "--gateway=$gateway")
if [ "$1" = docker ]; then
	docker --host=unix:///run/engine/docker.sock "${network[@]}" --opt=macvlan_mode=private squid
else
	podman "${network[@]}" --opt=mode=private --disable-dns squid
fi >/dev/null
touch /run/squid/ready
wait "$started"
