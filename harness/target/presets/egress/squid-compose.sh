#!/bin/bash
# Usage: compose <ALLOW
# Prints a squid.conf that permits an allow-list and nothing else. ALLOW is the list as sandproof
# writes it into a file: JSON with one value on each line, none of which needs an escape.
set -euo pipefail

cat <<END
http_port 3128
uri_whitespace deny
acl plain proto HTTP
acl tunnel method CONNECT
acl port_80 port 80

# Where no allowed name may lead: this host, private and special ranges, and the clouds' services.
acl inward dst 0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12
acl inward dst 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 168.63.129.16
acl inward dst ::/127 64:ff9b::/96 64:ff9b:1::/48 2002::/16 fc00::/7 fe80::/10 fec0::/10 ff00::/8
$(ip -oneline address show scope global | sed -E 's|.* inet6? ([^/ ]+).*|acl own dst \1|')

# squid matches a path once it is decoded, and a server may then resolve it to another.
acl climbing urlpath_regex \.\.
END

# A dst rule makes squid look the name up, so it comes last: a refused name must not reach DNS.
print_rule() {
	local host=${1,,} ports=${2:-80 443} methods=$3 paths=$4 name=rule$((++count)) path limits=
	host=${host%.}
	if [[ $host == '*.'* ]]; then
		host=${host#'*.'}
		echo "acl $name dstdom_regex -n ^([a-z0-9_-]+\\.)+${host//./\\.}\$"
	else
		echo "acl $name dstdomain -n $host"
	fi
	echo "acl ${name}_ports port $ports"
	if [ -n "$methods" ]; then
		echo "acl ${name}_methods method $methods"
		limits+=" ${name}_methods"
	fi
	for path in $paths; do
		path=${path//./\\.}
		[[ $path == */ ]] || path+='($|\?)'
		echo "acl ${name}_paths urlpath_regex ^${path//+/\\+}"
	done
	[ -z "$paths" ] || limits+=" ${name}_paths !climbing"
	echo "http_access allow $name ${name}_ports !tunnel plain$limits !inward !own"
	[ -n "$paths" ] || echo "http_access allow $name ${name}_ports tunnel !port_80 !inward !own"
}

count=0 key=
declare -A rule=()
while read -r line; do
	line=${line//[\",]/}
	case $line in
	'}')
		print_rule "${rule[host]}" "${rule[ports]-}" "${rule[methods]-}" "${rule[paths]-}"
		rule=()
		;;
	'host: '*) rule[host]=${line#* } ;;
	*': [') key=${line%%:*} ;;
	[0-9]*) rule[$key]+=" ${line%.0}" ;;
	[/A-Z]*) rule[$key]+=" $line" ;;
	esac
done
echo "http_access deny all"
