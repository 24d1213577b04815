#!/usr/bin/env bash
# Two decoding threads beside one.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

# compare WORKLOAD VIEW...
compare() {
	local view
	wanted threads "$1" || return 0
	use "$1"
	heading "threads $1: $title"
	for view in "${@:2}"; do
		same "outputs of $view" "$(quietly "$BTPLUG" "$view" -j 2 -i "$data" | cksum)" \
			"$(quietly "$BTPLUG" "$view" -j 1 -i "$data" | cksum)"
		peer "$view -j 1" "$RUNS" "$BTPLUG" "$view" -j 1 -i "$data"
		row faster "$view -j 2" 1.7 "$BTPLUG" "$view" -j 2 -i "$data"
	done
	race
}

compare grep info blocks history
compare tenfold info blocks
compare cc1 info blocks
