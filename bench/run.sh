#!/usr/bin/env bash
# Records each workload, checks that btplug and its peers agree on it, and then
# prints their wall-clock times side by side. Every run is a fresh process that
# writes to /dev/null. The status is 1 if outputs differ, not if a target is missed.
#
#   BENCH_INSNS       about how many instructions to record (200 million)
#   BENCH_RUNS        how many runs a median is taken of (5)
#   BENCH_WORKLOADS   which workloads (all)
#   BENCH_FOLDER      what grep searches (/usr/include)
#
# To add a workload, define workload_NAME. To add a row, add a line to compare().
set -eu -o pipefail
shopt -s inherit_errexit

BUILD=$(cd "${BUILD:-$(dirname "$0")/../build}" && pwd)
BTPLUG=$BUILD/btplug
LIBIPT=$BUILD/tests/tools/libipt_decode
INSNS=${BENCH_INSNS:-200000000}
RUNS=${BENCH_RUNS:-5}
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
DATA=$WORK/perf.data
PERF=(perf script -i "$DATA")
HOOK=("${PERF[@]}" --dlfilter="$BUILD/btplug.so")
export LC_ALL=C DEBUGINFOD_URLS='' PERF_PAGER=cat

# workload_NAME TIMES: sets `command`, whose work grows in step with TIMES, and `title`.
workload_grep() {
	local folder=${BENCH_FOLDER:-/usr/include} i
	command=(grep -rI pudding)
	title="${command[*]} $folder (named $1 times)"
	for ((i = 0; i < $1; i++)); do
		command+=("$folder")
	done
}

compare() {
	peer "libipt's block decoder, cached" "$RUNS" "$LIBIPT" count "$DATA"
	row 'btplug info -j 1' 10 "$BTPLUG" info -j 1 -i "$DATA"

	# At full size this takes about a minute.
	peer 'perf script --itrace=bi' 1 "${PERF[@]}" --itrace=bi
	row 'perf hook: history' 20 "${HOOK[@]}"
	row 'perf hook: history --format tsv' 20 "${HOOK[@]}" --dlarg 'history --format tsv'
}

fail() {
	printf 'bench: %s\n' "$@" >&2
	exit 1
}

# Shows a command's messages only if it fails.
quietly() {
	"$@" 2>"$WORK/messages" || fail "$* failed" "$(cat "$WORK/messages")"
}

# record WORKLOAD TIMES: sets `insns`. The workload's own status says nothing of the recording.
record() {
	"workload_$1" "$2"
	rm -f "$DATA"
	"$BTPLUG" record --software -o "$DATA" -- "${command[@]}" >/dev/null 2>"$WORK/messages" || true
	[ -s "$DATA" ] || fail "cannot record $title" "$(cat "$WORK/messages")"
	insns=$(quietly "$BTPLUG" info --format json -i "$DATA" | grep -oP '"instructions": *\K\d+')
}

record_to_size() {
	record "$1" 1
	local times=$(((INSNS + insns / 2) / insns))
	if ((times > 1)); then
		record "$1" "$times"
	fi
}

# These print FROM TO in bare hexadecimal, for each branch with both ends.
hook_branches() {
	quietly "${HOOK[@]}" --dlarg 'history --format tsv --fields from,to' |
		awk 'NR > 1 && $1 != "-" && $2 != "-" { print substr($1, 3), substr($2, 3) }'
}

perf_branches() {
	quietly "${PERF[@]}" --itrace=b -F ip,addr | awk '$1 != "0" && $3 != "0" { print $1, $3 }'
}

check() {
	local expected ours theirs
	expected=$(quietly "$LIBIPT" count "$DATA")
	[ "$insns" = "$expected" ] || fail "btplug counts $insns instructions, and libipt $expected"
	ours=$(hook_branches | cksum)
	theirs=$(perf_branches | cksum)
	[ "$theirs" != "$(cksum </dev/null)" ] || fail 'perf lists no branches'
	[ "$ours" = "$theirs" ] || fail "the hook's branches (checksum $ours) are not perf's ($theirs)"
	echo "$insns instructions, as libipt counts; the hook's branches are perf's"
}

# median RUNS COMMAND...: in microseconds.
median() {
	local runs=$1 i start
	shift
	for ((i = 0; i < runs; i++)); do
		start=${EPOCHREALTIME/./}
		quietly "$@" >/dev/null
		echo $((${EPOCHREALTIME/./} - start))
	done | sort -n | sed -n "$(((runs + 1) / 2))p"
}

seconds() {
	printf '%.3f' "$1e-6"
}

line() {
	printf '%-36s %4s %9s %8s %7s  %s\n' "$@" | sed 's/ *$//'
}

# peer NAME RUNS COMMAND...: what the rows after it are compared with.
peer() {
	peer_time=$(median "${@:2}")
	line "$1" "$2" "$(seconds "$peer_time")"
}

# row NAME TARGET COMMAND...
row() {
	local time tenths verdict=met
	time=$(median "$RUNS" "${@:3}")
	tenths=$((10 * peer_time / time))
	((tenths >= 10 * $2)) || verdict=MISSED
	line "  $1" "$RUNS" "$(seconds "$time")" "$((tenths / 10)).$((tenths % 10))x" "$2x" "$verdict"
}

[[ $INSNS =~ ^[1-9][0-9]*$ && $RUNS =~ ^[1-9][0-9]*$ ]] ||
	fail 'BENCH_INSNS and BENCH_RUNS take a whole number above 0'
echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) cores; $(perf --version)"
for name in ${BENCH_WORKLOADS:-$(compgen -A function workload_ | sed 's/^workload_//')}; do
	declare -F "workload_$name" >/dev/null || fail "there is no workload named $name"
	record_to_size "$name"
	printf '\n%s: a recording of %s bytes\n' "$title" "$(stat -c %s "$DATA")"
	check
	echo
	line '' Runs 'Median s' Speed-up Target
	compare
done
