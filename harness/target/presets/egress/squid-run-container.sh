#!/bin/bash
# Usage: run-container LAUNCHER docker|podman ARGUMENT...
# Runs a container on squid's network, in place of none or the default one. Any other network that
# the arguments ask for is kept, so that the checks see it.
set -eu
shopt -s extglob
gateway='' proxy=''
# shellcheck source=/dev/null
. /run/squid/network

command=("$1" "$2")
shift 2
network=(--network=squid)
# Docker's own resolver would otherwise pass queries on from outside the firewall.
[ "${command[1]}" != docker ] || network+=("--dns=$gateway")
while [ "$1" != localhost/sandproof ]; do
	if [[ $1 == --net?(work) ]]; then
		set -- "$1=$2" "${@:3}"
	fi
	case $1 in
	--net?(work)=@(none|bridge|default)) ;;
	--net?(work)=*) network=() ;&
	*) command+=("$1") ;;
	esac
	shift
done
exec "${command[@]:0:2}" "${network[@]}" --env={http_proxy,https_proxy,HTTP_PROXY,HTTPS_PROXY}="$proxy" \
	"${command[@]:2}" "$@"
