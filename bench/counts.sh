#!/usr/bin/env bash
# Exact counts on one thread, beside libipt's block decoder with its caches on.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

LIBIPT=$BUILD/tests/tools/libipt_decode

check() {
	local insns
	insns=$(quietly "$LIBIPT" count "$data")
	same instructions "$(fields instructions info -i "$data")" "$insns"
	same 'instructions of all blocks' "$(fields count,insns blocks -i "$data" |
		awk '{ sum += $1 * $2 } END { printf "%.0f", sum }')" "$insns"
	[ -e "$data.cycles" ] || return 0
	same cycles "$(fields cycles info -i "$data")" "$(<"$data.cycles")"
	same 'cycles of all blocks' "$(fields cycles blocks -i "$data" |
		awk '{ sum += $1 } END { printf "%.0f", sum }')" "$(<"$data.cycles")"
}

# compare WORKLOAD TARGET
compare() {
	wanted counts "$1" || return 0
	use "$1"
	check
	heading "counts $1: $title"
	peer "libipt's block decoder, cached" "$RUNS" "$LIBIPT" count "$data"
	row faster 'info -j 1' "$2" "$BTPLUG" info -j 1 -i "$data"
	row faster 'blocks -j 1' "$2" "$BTPLUG" blocks -j 1 -i "$data"
	race
}

compare grep 30
compare gzip 30
compare cc1 8
compare cycles 8
