#!/bin/bash
# Usage: adapt SETTINGS ADDRESS OUTPUT
# Writes a squid.conf, with all that it includes, as one file that works in the lab. Its rules stay
# as they are. Prints the URL at which that squid will be a proxy.
set -euo pipefail
shopt -s extglob nullglob
address=$2
exec 3>"$3"

# What ties squid to its own machine: files, accounts, addresses and other servers. A cached page
# would also stand in for a decoy's answer.
TIED='@(access_log|cache_access_log|cache_log|cache_store_log|cache_swap_@(log|state)|debug_options'
TIED+='|logfile_daemon|pid_filename|coredump_dir|netdb_filename|mime_table|icon_directory|chroot'
TIED+='|error_directory|error_default_language|err_page_stylesheet|@(unlinkd|diskd|pinger)_program'
TIED+='|pinger_enable|cache|no_cache|cache_dir|cache_mem|memory_cache_shared|max_filedesc?(riptors)'
TIED+='|cache_effective_@(user|group)|workers|cpu_affinity_map|shutdown_lifetime|hosts_file'
TIED+='|dns_nameservers|tcp_outgoing_address|udp_@(incoming|outgoing)_address|wccp*'
TIED+='|@(https|ftp|icp|udp|htcp|snmp)_port|cache_peer?(_access)|neighbor_type_domain|never_direct)'

port='' login=''

refuse() {
	echo "$*" >&2
	exit 1
}

# The first port that takes a proxy's requests keeps its number and its name, which rules may use.
adapt_port() {
	local spec=$1 word name="name=$1" kept=()
	[ -z "$port" ] || return 0
	for word in "${@:2}"; do
		case $word in
		intercept | transparent | tproxy | accel | require-proxy-header) return ;;
		'#'*) break ;;
		name=*) name=$word ;;
		*) kept+=("$word") ;;
		esac
	done
	port=${spec##*:}
	echo "http_port $address:$port $name ${kept[*]}" >&3
}

# squid would only warn of a missing list, and a rule that denies it would then deny nothing.
require_lists() {
	local place=$1 rest=${2%%[[:space:]]#*}
	while [[ $rest =~ [[:space:]\(][\"\']([^\"\']+)[\"\'](.*) ]]; do
		rest=${BASH_REMATCH[2]}
		[ -f "${BASH_REMATCH[1]}" ] ||
			refuse "$place: ${BASH_REMATCH[1]} is not in the lab; add it to the target's \"files\""
	done
}

include() {
	local place=$1 depth=$2 pattern file found
	((depth < 16)) || refuse "$place: includes are nested more than 16 deep"
	for pattern in "${@:3}"; do
		[[ $pattern != '#'* ]] || break
		mapfile -t found < <(compgen -G "$pattern" | LC_ALL=C sort)
		[ ${#found[@]} -gt 0 ] ||
			refuse "$place: $pattern is not in the lab; add it to the target's \"files\""
		for file in "${found[@]}"; do
			adapt_file "$file" $((depth + 1))
		done
	done
}

adapt_file() {
	local file=$1 depth=$2 number part line='' words
	while IFS=: read -r number part; do
		line+=${part##+([[:space:]])}
		if [[ $line == *\\ ]]; then
			line=${line%\\}
			continue
		fi
		read -ra words <<<"$line"
		# With this, squid's own errors name the place in the user's file.
		echo "#line $number \"$file\"" >&3
		# shellcheck disable=SC2254
		case ${words[0]-} in
		$TIED) ;;
		include) include "$file:$number" "$depth" "${words[@]:1}" ;;
		http_port) adapt_port "${words[@]:1}" ;;
		auth_param) login=sandbox ;;
		acl) require_lists "$file:$number" "$line" ;&
		*) printf '%s\n' "$line" >&3 ;;
		esac
		if [[ ${words[0]-} == auth_param && ${words[2]-} == program ]]; then
			echo "auth_param basic program /bin/sed -u s/.*/OK/" >&3
		fi
		line=
	done < <(sed $'1s/^\xef\xbb\xbf//; s/\r$//' "$file" | grep -anv '^[[:space:]]*\(#\|$\)')
}

cat >&3 <<END
visible_hostname squid.lab.test
cache_effective_user nobody
pid_filename none
access_log none
cache_log /dev/null
netdb_filename none
cache deny all
cache_mem 0
max_filedescriptors 4096
shutdown_lifetime 0 seconds
pinger_enable off
mime_table /dev/null
icon_directory /run/squid/empty
unlinkd_program /bin/true
logfile_daemon /bin/true
END
adapt_file "$1" 0
[ -n "$port" ] || refuse "$1: has no http_port for a forward proxy; one that intercepts cannot be tested"

if [ -n "$login" ] && [ -e /etc/squid/sandbox/login ]; then
	login=$(tr -d '[:space:]' </etc/squid/sandbox/login)
fi
echo "http://${login:+${login//@/%40}:any@}$address:$port"
