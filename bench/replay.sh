#!/usr/bin/env bash
# A replay of the grep trace inside GDB, which GDB names.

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

wanted replay grep || exit 0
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
