#!/usr/bin/env bash
# The full listing through perf's hook, and the quick modes, beside perf script's own.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

# These print FROM TO in bare hexadecimal, for each branch with both ends.
hook_branches() {
	quietly "${hook[@]}" --dlarg 'history --format tsv --fields from,to' |
		awk 'NR > 1 && $1 != "-" && $2 != "-" { print substr($1, 3), substr($2, 3) }'
}

perf_branches() {
	quietly "${perf[@]}" --itrace=b -F ip,addr | awk '$1 != "0" && $3 != "0" { print $1, $3 }'
}

# check_addresses q|qq
check_addresses() {
	same "addresses of -$1" "$(fields ip history "-$1" -i "$data" | cksum)" \
		"$(quietly "${perf[@]}" "--itrace=i$1" -F ip | awk '{ print "0x" $1 }' | cksum)"
}

choose() {
	use "$1"
	perf=(perf script -i "$data")
	hook=("${perf[@]}" --dlfilter="$BUILD/btplug.so")
}

compare_listing() {
	same branches "$(hook_branches | cksum)" "$(perf_branches | cksum)"
	# This takes half a minute.
	peer 'perf script --itrace=bi' 1 "${perf[@]}" --itrace=bi
	row faster 'perf hook: history' 50 "${hook[@]}"
	row faster 'perf hook: history --format tsv' '' "${hook[@]}" --dlarg 'history --format tsv'
	peer 'perf script --itrace=biq' "$RUNS" "${perf[@]}" --itrace=biq
	row faster 'perf hook: history' 1 "${hook[@]}"
}

compare_quick() {
	check_addresses q
	peer 'perf script --itrace=biq' "$RUNS" "${perf[@]}" --itrace=biq
	row faster 'history -q' 10 "$BTPLUG" history -q -i "$data"
}

compare_quickest() {
	check_addresses qq
	peer 'perf script --itrace=biqq' "$RUNS" "${perf[@]}" --itrace=biqq
	row faster 'history -qq' 1 "$BTPLUG" history -qq -i "$data"
}

compare_scan() {
	compare_quickest
	peer 'memchr over the file' "$RUNS" "$BUILD/bench/memchr" "$data"
	row within 'history -qq' 3 "$BTPLUG" history -qq -i "$data"
}

for section in 'listing grep' 'listing cc1' 'quick grep' 'quickest grep' 'scan gigabyte'; do
	wanted "${section% *}" "${section#* }" || continue
	choose "${section#* }"
	heading "$section: $title"
	"compare_${section% *}"
	race
done
