#!/usr/bin/env bash
# The views that follow the call stack, beside perf script --call-trace.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

check_calls() {
	same 'targets of calls' \
		"$(fields kind,ip history --calls -i "$data" | awk '$1 == "call" { print $2 }' | cksum)" \
		"$(quietly perf script -i "$data" --itrace=c -F flags,addr |
			awk '$1 == "call" { print "0x" $NF }' | cksum)"
}

# compare_paths RANK: of the function that is so hot. perf has no paths to check them against,
# but they have to add up to its instructions.
compare_paths() {
	local binary start insns percent function
	read -r binary start insns percent < <(fields dso,start,insns,percent functions -i "$data" | sed -n "$1p")
	function=${binary##*/}:$start
	same "instructions in $function" "$(fields count,insns paths "$function" -i "$data" |
		awk '{ sum += $1 * $2 } END { printf "%.0f", sum }')" "$insns"
	row faster "paths, of a function with ${percent%.*}% of the work" 30 "$BTPLUG" paths "$function" -i "$data"
}

wanted calls grep || exit 0
use grep
check_calls
heading "calls grep: $title"
peer 'perf script --call-trace' "$RUNS" perf script -i "$data" --call-trace
row faster 'history --calls' 30 "$BTPLUG" history --calls -i "$data"
compare_paths 1
compare_paths 4
race
