#!/bin/sh
# Usage: cluster-runc ARGUMENT...
# runc. To make a mount read-only it sets all its flags anew, and the lab has locked nosuid on /dev
# and nodev on the system's folders. So a new container's mounts of those keep that flag.
previous=
for word; do
	[ "$previous" != --bundle ] || sed -i -E \
		-e 's#"source":"/dev(/[^"]*)?","options":\["rbind"#&,"nosuid"#g' \
		-e 's#"source":"/(usr|s?bin|lib[^/"]*)(/[^"]*)?","options":\["rbind"#&,"nodev"#g' \
		"$word/config.json"
	previous=$word
done
exec runc "$@"
