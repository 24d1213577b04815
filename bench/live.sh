#!/usr/bin/env bash
# Live debugging in software, inside GDB: what recording costs, and what a stop does.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

PROGRAM=$WORK/live
ROUND=2705 # about the instructions that it executes for each unit of its argument
LISTINGS=50

# The instructions between two stops of a live run, the first in count and the second at printf.
insns_of() {
	quietly "${GDB:-gdb}" -nx -batch -x "$BUILD/btplug.gdb" -ex 'btrace-buffer 1G' -ex 'break count' -ex "btrace-run --software --no-values $1" \
		-ex 'btrace-info --format tsv --fields instructions' -ex 'break printf' -ex continue \
		-ex 'btrace-info --format tsv --fields instructions' "$PROGRAM" | awk '/^[0-9]+$/ { count = $1 - count } END { print count }'
}

# between_stops START RECORD: a script that times the same stretch under either recorder.
between_stops() {
	printf '%s\n' "file $PROGRAM" 'break count' "$1" 'break printf' "$2"
	lap run continue
}

against_record_full() {
	local few=10 many=$((INSNS / ROUND)) theirs ours recorded
	heading 'live full: one stretch of a small program, in seconds for a billion instructions'
	between_stops "run $few" $'record full\nset record full insn-number-max unlimited' >"$WORK/script"
	echo 'info record' >>"$WORK/script"
	run_laps "$WORK/script" '^Breakpoint 2, '
	recorded=$(sed -n 's/^Log contains \([0-9]*\) instructions.*/\1/p' "$WORK/session")
	theirs=$(insns_of $few)
	# The dynamic linker saves registers in its own way for each processor.
	((recorded * 100 > theirs * 97 && recorded * 97 < theirs * 100)) || fail "record full logs $recorded instructions, and btplug $theirs"
	peer_took 'record full' "$RUNS" $(($(lap_median run) * 1000000000 / recorded))
	between_stops "btrace-run --software --no-values $many" '' >"$WORK/script"
	run_laps "$WORK/script" '^Breakpoint 2, '
	ours=$(insns_of "$many")
	faster 'btrace-run --no-values' $(($(lap_median run) * 1000000000 / ours)) 1000
	between_stops "btrace-run --values $many" '' >"$WORK/script"
	run_laps "$WORK/script" '^Breakpoint 2, '
	faster 'btrace-run --values' $(($(lap_median run) * 1000000000 / ours)) 1000
}

# against_valgrind PROGRAM ARGUMENT...
against_valgrind() {
	local words
	printf -v words ' %q' "${@:2}"
	quietly valgrind -q --tool=none "$@" >"$WORK/theirs" || true
	{
		echo "file $(command -v "$1")"
		lap run "btrace-run --software --no-values $words >$WORK/ours"
	} >"$WORK/script"
	run_laps "$WORK/script" 'exited normally'
	same outputs "$(cksum <"$WORK/ours")" "$(cksum <"$WORK/theirs")"
	peer "valgrind --tool=none $1" "$RUNS" valgrind -q --tool=none "$@"
	race
	within 'btrace-run --no-values, with connecting' "$(lap_median run)" 2
}

history_at_a_stop() {
	local size i listings=()
	for ((i = 0; i < LISTINGS; i++)); do
		listings+=(btrace-history)
	done
	for size in million:1000000 billion:1000000000; do
		printf '%s\n' "file $PROGRAM" 'break printf' "btrace-run --software $((${size#*:} / ROUND))" btrace-history
		lap "${size%:*}" "${listings[@]}"
		echo delete
	done >"$WORK/script"
	run_laps "$WORK/script" '^ *-32 '
	heading "live stop: $LISTINGS times btrace-history at a breakpoint"
	peer_took 'after a million instructions' "$RUNS" "$(lap_median million)"
	within 'after a billion' "$(lap_median billion)" 1.2
}

breakpoint_hits() {
	heading "live hits: 1,000 hits of a breakpoint that continues"
	{
		printf '%s\n' "file $PROGRAM" 'tbreak count' "btrace-run --software 10" 'break visit' commands continue end
		lap plain continue
		printf '%s\n' delete 'tbreak count' "btrace-run --software 10" 'btrace-break --continue visit'
		lap annotated continue
	} >"$WORK/script"
	run_laps "$WORK/script" " of 1,000 arrivals so far"
	peer_took 'break, with continue' "$RUNS" "$(lap_median plain)"
	within 'btrace-break --continue' "$(lap_median annotated)" 3
}

quietly gcc -g -Wl,-z,now -o "$PROGRAM" "$ROOT/tests/programs/live.c"
! wanted live full || against_record_full
if wanted live valgrind; then
	heading "live valgrind: a whole run on $FOLDER"
	against_valgrind grep -rIl pudding "$FOLDER" "$FOLDER" "$FOLDER" "$ROOT/bench/live.sh"
	{ find "$FOLDER" -type f -print0 | sort -z | xargs -0 cat 2>/dev/null || true; } | head -c 16000000 >"$WORK/text"
	against_valgrind gzip -c "$WORK/text"
fi
! wanted live stop || history_at_a_stop
! wanted live hits || breakpoint_hits
