#!/usr/bin/env bash
# Replays inside GDB, which GDB names: of the grep trace, and of short runs with values.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

STEPS=2000

write_script() {
	local rows place i
	rows=$(fields branches info -i "$data")
	echo "btrace-load $data"
	lap enter btrace-replay
	echo 'break __libc_start_main'
	lap continue reverse-continue
	echo delete
	for place in end:1 middle:$((rows / 2)) start:$((rows - STEPS)); do
		printf '%s\n' "btrace-goto ${place#*:}" "reverse-stepi $STEPS" "btrace-goto ${place#*:}"
		lap "${place%:*}" "reverse-stepi $STEPS"
	done
	for ((i = 1; i <= 200; i++)); do
		echo "btrace-goto $((rows * i / 201))"
		((i != 20)) || lap near
	done
	lap far
}

bench_positions() {
	use grep
	write_script >"$WORK/script"
	run_laps "$WORK/script" '^Breakpoint 1, .*__libc_start_main'
	heading "replay grep: $title"
	peer info "$RUNS" "$BTPLUG" info -i "$data"
	race
	within 'btrace-replay: index, once' "$(lap_median enter)"
	within 'reverse-continue, end to start' "$(lap_median continue)" 3
	for place in end middle start; do
		line "$STEPS reverse-stepi, $place" "$RUNS" "$(seconds "$(lap_median $place)")"
	done
	echo "GDB's memory: $(($(lap_median near 2) / 1024)) MB after 20 jumps, $(($(lap_median far 2) / 1024)) MB after 200 across the trace"
}

# stepping_time FILE: of single steps back from the middle of its history.
stepping_time() {
	local row=$(($(fields branches info -i "$1") / 2))
	{
		printf '%s\n' "btrace-load $1" "btrace-goto $row" "reverse-stepi $STEPS" "btrace-goto $row"
		lap steps "reverse-stepi $STEPS"
	} >"$WORK/script"
	run_laps "$WORK/script" '^Last branch'
	lap_median steps
}

# The dynamic linker sets environ once, so a search for that write crosses the whole log.
bench_values() {
	local command=(gzip -c "$WORK/text")
	{ find "$FOLDER" -type f -print0 | sort -z | xargs -0 cat 2>/dev/null || true; } | head -c 250000 >"$WORK/text"
	heading "replay with values: gzip of 250 kB from $FOLDER, $(record "$WORK/branches.data" "${command[@]}") instructions"
	peer 'btplug record --values' "$RUNS" "$BTPLUG" record --values -o "$WORK/values.data" -- "${command[@]}"
	race
	{
		printf '%s\n' "btrace-load $WORK/values.data" btrace-replay 'watch *(long *) &environ'
		lap search reverse-continue
	} >"$WORK/script"
	run_laps "$WORK/script" '^New value = 0$'
	within "a watchpoint's search of the whole log" "$(lap_median search)" 1
	peer_took "$STEPS reverse-stepi without values" "$RUNS" "$(stepping_time "$WORK/branches.data")"
	within 'with values' "$(stepping_time "$WORK/values.data")" 3
}

bench_loop() {
	local option
	printf '%s\n' 'int main(void)' '{' 'volatile long sum = 0;' 'for (long i = 0; i < 1000000; i++) sum += i;' \
		'return 0;' '}' >"$WORK/loop.c"
	gcc -g -o "$WORK/loop" "$WORK/loop.c"
	heading 'replay of a loop on one line, with a million trips; the target is 1 s'
	for option in --software --values; do
		quietly "$BTPLUG" record "$option" -o "$WORK/loop.data" -- "$WORK/loop"
		{
			printf '%s\n' "btrace-load $WORK/loop.data" btrace-replay 'tbreak loop.c:3' reverse-continue next
			lap next next
			lap back reverse-next
		} >"$WORK/script"
		run_laps "$WORK/script" '^5.return 0'
		line "next, recorded with $option" "$RUNS" "$(seconds "$(lap_median next)")"
		line "reverse-next, recorded with $option" "$RUNS" "$(seconds "$(lap_median back)")"
	done
}

! wanted replay grep || bench_positions
! wanted replay-values gzip || bench_values
! wanted replay-loop || bench_loop
