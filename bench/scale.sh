#!/usr/bin/env bash
# How time and memory grow with the length of a trace.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

time_first_history() {
	lap first "btrace-load $data" btrace-history >"$WORK/script"
	run_laps "$WORK/script" '^ *-1 '
	lap_median first
}

# The most anonymous memory that a command was seen to hold, in kilobytes.
peak_heap() {
	local peak=0 process size
	"$@" >/dev/null 2>"$WORK/messages" &
	process=$!
	while size=$(grep -soP 'RssAnon:\s*\K\d+' "/proc/$process/status"); do
		peak=$((size > peak ? size : peak))
		sleep 0.005
	done
	wait "$process" || fail "$* failed" "$(cat "$WORK/messages")"
	echo "$peak"
}

# judge_peak LABEL COMMAND...
judge_peak() {
	local limit=$((256 + $(stat -c %s "$data") / 100000000)) peak verdict=met
	peak=$(peak_heap "${@:2}")
	peak=$((peak * 1024 / 1000000 + 1))
	((peak <= limit)) || verdict=MISSED
	line "  heap of $1" 1 '' "$peak MB" "<= $limit MB" "$verdict"
}

# judge_heap VIEW...
judge_heap() {
	judge_peak "$*" "$BTPLUG" "$@" -i "$data"
}

# judge_session_heap LABEL VIEW...: each VIEW has its options in the same word. GDB's own heap
# counts too.
judge_session_heap() {
	local view commands=(-ex "btrace-load $data")
	for view in "${@:2}"; do
		commands+=(-ex "btrace-$view")
	done
	judge_peak "$1" "$BTPLUG" gdb -nx -batch "${commands[@]}"
}

# compare_tenfold VIEW...
compare_tenfold() {
	use grep
	peer "$*, once over" "$RUNS" "$BTPLUG" "$@" -i "$data"
	use tenfold
	row within "$*" 11 "$BTPLUG" "$@" -i "$data"
	race
	judge_heap "$@"
}

if wanted open gigabyte; then
	use grep
	short=$(time_first_history)
	use gigabyte
	long=$(time_first_history)
	heading "open gigabyte: $title"
	peer_took 'btrace-load and btrace-history, once over' "$RUNS" "$short"
	within 'btrace-load and btrace-history' "$long" 2
fi
if wanted growth tenfold; then
	use grep
	insns=$(fields instructions info -i "$data")
	use tenfold
	same instructions "$(fields instructions info -i "$data")" $((10 * insns))
	heading "growth tenfold: $title"
	compare_tenfold info
	compare_tenfold blocks
	compare_tenfold history
	compare_tenfold history --calls
fi
for name in gigabyte cc1 cc1-default processes; do
	wanted heap "$name" || continue
	use "$name"
	heading "heap $name: $title"
	judge_heap info
	judge_heap blocks
	judge_peak 'a replay' "$BTPLUG" gdb -nx -batch -ex "btrace-load $data" -ex btrace-replay
	[ "$name" != gigabyte ] || continue
	judge_heap history
	judge_heap loops
	judge_heap functions --children
	function=$(most_called_function)
	judge_heap callers "$function"
	judge_heap export --format folded
	judge_heap export --format html
	judge_peak 'diff --children' "$BTPLUG" diff --children "$data" "$data"
	judge_peak 'diff --flow' "$BTPLUG" diff --flow "$data" "$data"
	judge_peak 'export --diff' "$BTPLUG" export --format html -i "$data" --diff "$data"
	views=(blocks "callers $function" loops "paths $function" "callers $function" "calls $function"
		'export --format html -o /dev/null')
	judge_session_heap 'a GDB session' "${views[@]}"
	judge_session_heap 'that session in a replay' replay "${views[@]}"
	[ "$name" = cc1 ] || continue
	judge_heap blocks -j 64
	judge_heap history -j 64
	judge_heap loops -j 64
	judge_heap functions --children -j 64
done
