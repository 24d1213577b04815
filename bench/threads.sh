#!/usr/bin/env bash
# Two decoding threads beside one.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

# compare WORKLOAD VIEW...: a VIEW may include options.
compare() {
	local view words
	wanted threads "$1" || return 0
	use "$1"
	heading "threads $1: $title"
	for view in "${@:2}"; do
		read -ra words <<<"$view"
		same "outputs of $view" "$(quietly "$BTPLUG" "${words[@]}" -j 2 -i "$data" | cksum)" \
			"$(quietly "$BTPLUG" "${words[@]}" -j 1 -i "$data" | cksum)"
		peer "$view -j 1" "$RUNS" "$BTPLUG" "${words[@]}" -j 1 -i "$data"
		row faster "$view -j 2" 1.7 "$BTPLUG" "${words[@]}" -j 2 -i "$data"
	done
	race
}

compare grep info blocks history
compare tenfold info blocks 'functions --children'
compare cc1 info blocks 'functions --children'
