#!/usr/bin/env bash
# Times a replay of the grep trace inside GDB. It takes the BENCH_ variables of
# run.sh, and GDB names the debugger. The status is 1 if GDB does not get where
# it is sent, not if a target is missed.
# shellcheck disable=SC2016 # $PPID and $pc are GDB's

# With a list of no workloads, this only defines its functions.
# shellcheck source=run.sh
BENCH_WORKLOADS=' ' . "$(dirname "$0")/run.sh"

STEPS=2000

# Lines of a GDB script. A lap's time has that of starting a shell in it, about 2 ms.
lap() {
	printf '%s\n' 'shell echo "@lap $(date +%s%6N)"' "${@:2}" \
		"shell echo \"@$1 \$(date +%s%6N) \$(grep VmRSS /proc/\$PPID/status)\""
}

write_script() {
	local rows
	rows=$(quietly "$BTPLUG" info --format json -i "$DATA" | grep -oP '"branches": *\K\d+')
	echo "btrace-load $DATA"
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

# lap_median NAME COLUMN: 1 for microseconds, 2 for resident kilobytes.
lap_median() {
	awk -v name="@$1" '$1 == "@lap" { start = $2 } $1 == name { print $2 - start, $4 }' "$WORK/laps" |
		cut -d ' ' -f "$2" | sort -n | sed -n "$(((RUNS + 1) / 2))p"
}

# against_info NAME MICROSECONDS [TARGET]
against_info() {
	local percent=$((100 * $2 / peer_time)) verdict=${3:+met}
	((percent <= 100 * ${3:-percent})) || verdict=MISSED
	line "  $1" "$RUNS" "$(seconds "$2")" "$(printf '%.2f' "${percent}e-2")x" "${3:+<= $3x}" "$verdict"
}

record_to_size grep
write_script >"$WORK/script"
for ((run = 0; run < RUNS; run++)); do
	quietly "${GDB:-gdb}" -nx -batch -x "$BUILD/btplug.gdb" -x "$WORK/script" >"$WORK/session"
	grep -q '^Breakpoint 1, .*__libc_start_main' "$WORK/session" || fail 'reverse-continue missed its breakpoint'
	grep -o '@[a-z]* [0-9]\{16\}.*' "$WORK/session"
done >"$WORK/laps"

printf '\nReplay of %s: %s instructions; %s\n\n' "$title" "$insns" "$("${GDB:-gdb}" --version | sed -n 1p)"
line '' Runs 'Median s' Time Target
peer 'btplug info' "$RUNS" "$BTPLUG" info -i "$DATA"
against_info 'btrace-replay: index, once' "$(lap_median enter 1)"
against_info 'reverse-continue, end to start' "$(lap_median continue 1)" 3
for place in end middle start; do
	line "$STEPS reverse-stepi, $place" "$RUNS" "$(seconds "$(lap_median $place 1)")"
done
echo "GDB's memory: $(($(lap_median near 2) / 1024)) MB after 20 jumps, $(($(lap_median far 2) / 1024)) MB after 200 across the trace"
