# shellcheck shell=bash
# What the parts of the benchmark share: its settings, a clock and the table. A part
# checks that btplug and its peer agree, and then prints their wall-clock times side by
# side. Every run is a fresh process that writes to /dev/null. The status is 1 if outputs
# differ, not if a target is missed.
#
#   ROWS              runs only the sections whose names match this extended regex
#   BENCH_WORKLOADS   runs only the sections of these workloads
#   BENCH_RUNS        how many runs a median is taken of (5)
#   BENCH_INSNS       about how many instructions grep and gzip execute (200 million)
#   BENCH_FOLDER      what grep searches and gzip packs (/usr/include)
#   BENCH_KEEP        a folder in which to keep the recordings for the next time
set -eu -o pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "${BUILD:-$ROOT/build}" && pwd)
BTPLUG=$BUILD/btplug
RUNS=${BENCH_RUNS:-5}
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
export BUILD LC_ALL=C DEBUGINFOD_URLS='' PERF_PAGER=cat

fail() {
	printf 'bench: %s\n' "$@" >&2
	exit 1
}

# Shows a command's messages only if it fails.
quietly() {
	"$@" 2>"$WORK/messages" || fail "$* failed" "$(cat "$WORK/messages")"
}

# same WHAT OURS THEIRS
same() {
	[[ -n $3 && $3 != 0 && $3 != "$(cksum </dev/null)" ]] || fail "the peer gives no $1"
	[ "$2" = "$3" ] || fail "the $1 differ: btplug gives $2, and its peer $3"
}

# fields FIELDS VIEW...: the rows of a view, as TSV without a header.
fields() {
	quietly "$BTPLUG" "${@:2}" --format tsv --fields "$1" | sed 1d
}

# wanted SECTION [WORKLOAD]: whether to run the section, whose name is both words.
wanted() {
	[[ $* =~ ${ROWS:-.} && (-z ${BENCH_WORKLOADS:-} || " $BENCH_WORKLOADS " == *" ${2:-} "*) ]]
}

# Of the numbers on standard input.
middle() {
	sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

seconds() {
	printf '%.3f' "$1e-6"
}

# line NAME [RUNS SECONDS RATIO TARGET VERDICT]
line() {
	printf '%-44s %4s %9s %8s %9s  %s\n' "$@" | sed 's/ *$//'
}

# heading TEXT
heading() {
	printf '\n%s\n' "$1"
	line '' Runs 'Median s' Ratio Target
}

# peer_took NAME RUNS MICROSECONDS: what the rows after it are compared with.
peer_took() {
	peer_time=$3
	line "$1" "$2" "$(seconds "$3")"
}

# judged NAME MICROSECONDS NUMERATOR DENOMINATOR '>='|'<=' [TARGET]
judged() {
	local ratio verdict
	read -r ratio verdict < <(awk -v a="$3" -v b="$4" -v sense="$5" -v target="${6:-}" 'BEGIN {
		printf a / b < 10 ? "%.2fx" : "%.1fx", a / b
		print target == "" ? "" : (sense == ">=" ? a >= target * b : a <= target * b) ? " met" : " MISSED"
	}')
	line "  $1" "$RUNS" "$(seconds "$2")" "$ratio" "${6:+$5 ${6}x}" "$verdict"
}

# faster NAME MICROSECONDS [TARGET]: the peer's time over this one is to be at least TARGET.
faster() {
	judged "$1" "$2" "$peer_time" "$2" '>=' "${3:-}"
}

# within NAME MICROSECONDS [TARGET]: this time over the peer's is to be at most TARGET.
within() {
	judged "$1" "$2" "$2" "$peer_time" '<=' "${3:-}"
}

names=() runs=() judges=() targets=() commands=()

# enter NAME RUNS JUDGE TARGET COMMAND...: for the next race.
enter() {
	names+=("$1") runs+=("$2") judges+=("$3") targets+=("$4") commands+=("$(printf '%q ' "${@:5}")")
}

# peer NAME RUNS COMMAND...
peer() {
	enter "$1" "$2" peer '' "${@:3}"
}

# row faster|within NAME TARGET COMMAND...: to be compared with the peer before it.
row() {
	enter "$2" "$RUNS" "$1" "$3" "${@:4}"
}

# Times those that were entered, and prints their medians. They take turns, so that all of
# them meet whatever else the machine is doing.
race() {
	local round i start time times=()
	for ((round = 0; round < RUNS; round++)); do
		for i in "${!names[@]}"; do
			((round < runs[i])) || continue
			start=${EPOCHREALTIME/./}
			eval "quietly ${commands[i]}" >/dev/null
			times[i]+=$((${EPOCHREALTIME/./} - start))$'\n'
		done
	done
	for i in "${!names[@]}"; do
		time=$(printf %s "${times[i]}" | middle)
		if [ "${judges[i]}" = peer ]; then
			peer_took "${names[i]}" "${runs[i]}" "$time"
		else
			"${judges[i]}" "${names[i]}" "$time" "${targets[i]}"
		fi
	done
	names=() runs=() judges=() targets=() commands=()
}

# lap NAME COMMAND...: lines of a GDB script that time some commands. The time has that of
# starting a shell in it, about 2 ms.
# shellcheck disable=SC2016 # for GDB's shell to expand
lap() {
	printf '%s\n' 'shell echo "@lap $(date +%s%6N)"' "${@:2}" \
		"shell echo \"@$1 \$(date +%s%6N) \$(grep VmRSS /proc/\$PPID/status)\""
}

# run_laps SCRIPT REGEX: runs it in GDB, RUNS times. Each time, it has to print a match.
run_laps() {
	local run
	for ((run = 0; run < RUNS; run++)); do
		quietly "${GDB:-gdb}" -nx -batch -x "$BUILD/btplug.gdb" -x "$1" >"$WORK/session"
		grep -q -e "$2" "$WORK/session" || fail "GDB did not print $2"
		grep -o '@[a-z]* [0-9]\{16\}.*' "$WORK/session"
	done >"$WORK/laps"
}

# lap_median NAME [2]: in microseconds; or with 2, GDB's resident kilobytes after it.
lap_median() {
	awk -v name="@$1" '$1 == "@lap" { start = $2 } $1 == name { print $2 - start, $4 }' "$WORK/laps" |
		cut -d ' ' -f "${2:-1}" | middle
}

[[ $RUNS =~ ^[1-9][0-9]*$ ]] || fail 'BENCH_RUNS takes a whole number above 0'
