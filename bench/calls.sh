#!/usr/bin/env bash
# The views that follow the call stack, beside info and perf script --call-trace.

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

# compare_with_info: on one thread. `calls` is given the function with the most calls.
compare_with_info() {
	local function
	same 'instructions in the call tree' \
		"$(fields insns functions --children -i "$data" | awk '{ sum += $1 } END { printf "%.0f", sum }')" \
		"$(fields instructions info -i "$data")"
	function=$(most_called_function)
	peer 'info -j 1' "$RUNS" "$BTPLUG" info -j 1 -i "$data"
	row within 'functions --children' 5 "$BTPLUG" functions --children -j 1 -i "$data"
	row within 'calls, of the most called function' 5 "$BTPLUG" calls "$function" -j 1 -i "$data"
	row within 'export --format folded' 5 "$BTPLUG" export --format folded -j 1 -i "$data"
	row within 'export --format callgrind' 5 "$BTPLUG" export --format callgrind -j 1 -i "$data"
}

# compare_loops: beside the peer of compare_with_info. A selection by time leaves out no run.
compare_loops() {
	same loops "$(fields start,count,iterations,insns,trips loops -i "$data" | cksum)" \
		"$(fields start,count,iterations,insns,trips loops --time 0.000000001, -i "$data" | cksum)"
	row within loops 6 "$BTPLUG" loops -j 1 -i "$data"
}

for workload in cc1 perl; do
	wanted calls $workload || continue
	use $workload
	heading "calls $workload: $title"
	compare_with_info
	compare_loops
	race
done

wanted calls grep || exit 0
use grep
check_calls
heading "calls grep: $title"
peer 'perf script --call-trace' "$RUNS" perf script -i "$data" --call-trace
row faster 'history --calls' 30 "$BTPLUG" history --calls -i "$data"
compare_paths 1
compare_paths 4
race
