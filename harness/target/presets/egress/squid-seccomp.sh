#!/bin/bash
# Usage: seccomp >FILTER
# Prints a seccomp filter for bubblewrap, which ships none. It refuses the risky system calls and
# the rare socket families, so that the preset's verdict turns on squid's settings.
set -eu

# bpf, add_key, request_key, keyctl, perf_event_open, userfaultfd, open_by_handle_at and syslog.
case $HOSTTYPE in
x86_64) arch=0xc000003e socket=41 refused=(321 248 249 250 298 323 304 103) ;;
aarch64) arch=0xc00000b7 socket=198 refused=(280 217 218 219 241 282 265 116) ;;
*) echo "the squid preset has no seccomp filter for $HOSTTYPE" >&2 && exit 1 ;;
esac
refused+=(425 426 427) # io_uring

LOAD=0x20 IF_EQUAL=0x15 IF_AT_LEAST=0x35 RETURN=0x06 ALLOW=0x7fff0000 EPERM=0x50001

# emit CODE SKIP_IF_TRUE SKIP_IF_FALSE VALUE: one struct sock_filter, little-endian.
emit() {
	printf '%b' "$(printf '\\x%02x' "$1" 0 "$2" "$3" \
		$(($4 & 255)) $(($4 >> 8 & 255)) $(($4 >> 16 & 255)) $(($4 >> 24)))"
}

return_if() {
	emit "$1" 0 1 "$2"
	emit $RETURN 0 0 "$3"
}

return_unless_equal() {
	emit $IF_EQUAL 1 0 "$1"
	emit $RETURN 0 0 "$2"
}

emit $LOAD 0 0 4
return_unless_equal "$arch" $EPERM
emit $LOAD 0 0 0
return_if $IF_AT_LEAST 0x40000000 $EPERM # the x32 calls
for call in "${refused[@]}"; do
	return_if $IF_EQUAL "$call" $EPERM
done
return_unless_equal "$socket" $ALLOW
emit $LOAD 0 0 16
for family in 1 2 10 16; do # Unix, IPv4, IPv6 and netlink
	return_if $IF_EQUAL $family $ALLOW
done
emit $RETURN 0 0 $EPERM
