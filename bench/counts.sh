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

# compare WORKLOAD INFO_TARGET BLOCKS_TARGET
compare() {
	wanted counts "$1" || return 0
	use "$1"
	check
	heading "counts $1: $title"
	peer "libipt's block decoder, cached" "$RUNS" "$LIBIPT" count "$data"
	row faster 'info -j 1' "$2" "$BTPLUG" info -j 1 -i "$data"
	row faster 'blocks -j 1' "$3" "$BTPLUG" blocks -j 1 -i "$data"
	race
}

compare perl-filtered 20 ''
compare grep-filtered '' ''
compare cc1-filtered '' ''
compare perl-default 20 20
compare grep-default 20 20
compare cc1-default 10 10
compare grep 30 30
compare gzip 30 30
compare perl '' ''
compare cc1 8 8
