#!/bin/bash
# Usage: cluster-gvisor OPTION... VERB ARGUMENT... ID
# runsc, as runc's shim expects a runtime to be. That shim reads the output of `start` to its end,
# which a gofer would hold open. And it learns of a container's end from the end of its process,
# where runsc names the one process that the whole pod shares.
set -eu
runsc=(/opt/preset/runsc)
while [[ $1 == --* ]]; do
	runsc+=("$1")
	[[ $1 != @(--root|--log|--log-format) ]] || { runsc+=("$2") && shift; }
	shift
done
id=${*: -1}
[[ $1 != kill ]] || id=${*: -2:1} # the signal comes last
unstarted=/run/kubernetes/unstarted-$id

stand_for_container() {
	while [ -e "$unstarted" ]; do sleep 0.05; done
	[[ $("${runsc[@]}" wait "$id") =~ \"exitStatus\":\ *([0-9]+) ]] || exit 137
	exit "${BASH_REMATCH[1]}"
}

case $1 in
create)
	"${runsc[@]}" "$@"
	[[ $* =~ --bundle\ ([^ ]+).*--pid-file\ ([^ ]+) ]]
	if grep -q 'container-type":"container"' "${BASH_REMATCH[1]}/config.json"; then
		touch "$unstarted"
		stand_for_container </dev/null >/dev/null 2>&1 &
		printf %s $! >"${BASH_REMATCH[2]}"
	fi
	;;
start | kill | delete)
	trap 'rm -f "$unstarted"' EXIT
	# Its errors are in its log too. The shim would go on killing a container that has stopped,
	# since it knows that refusal only in runc's words.
	"${runsc[@]}" "$@" >/dev/null 2>&1 ||
		[[ $1 == kill && $("${runsc[@]}" state "$id") =~ \"status\":\ *\"stopped\" ]]
	;;
*) exec "${runsc[@]}" "$@" ;;
esac
