#!/usr/bin/env bash
# Recording with values: what it costs, and how far back the default log reaches.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

TARGET_REACH=30000000

# against_valgrind PROGRAM ARGUMENT...
against_valgrind() {
	local words reach
	heading "values $1: a whole run, with the default log"
	printf -v words ' %q' "${@:2}"
	quietly valgrind -q --tool=none "$@" >"$WORK/theirs"
	{
		echo "file $(command -v "$1")"
		lap run "btrace-run --values $words >$WORK/ours"
	} >"$WORK/script"
	run_laps "$WORK/script" 'exited normally'
	same outputs "$(cksum <"$WORK/ours")" "$(cksum <"$WORK/theirs")"
	peer 'valgrind --tool=none' "$RUNS" valgrind -q --tool=none "$@"
	row within 'record --values, with compressing the log' '' "$BTPLUG" record --values -o "$WORK/values.data" -- "$@"
	race
	within 'btrace-run, with connecting' "$(lap_median run)" 3.5
	quietly "$BUILD/tests/tools/check_values" "$WORK/values.data" 0 reach >"$WORK/reach"
	grep -q '^dropped 1$' "$WORK/reach" || fail "$1 does not fill the log"
	reach=$(sed -n 's/^instructions //p' "$WORK/reach")
	line '  million instructions in the log' '' '' $((reach / 1000000)) ">= $((TARGET_REACH / 1000000))" \
		"$( ((reach >= TARGET_REACH)) && echo met || echo MISSED)"
}

{ find "$FOLDER" -type f -print0 | sort -z | xargs -0 cat 2>/dev/null || true; } | head -c 16000000 >"$WORK/text"
head -c 3000000 "$WORK/text" >"$WORK/less"
! wanted values grep || against_valgrind grep -rIl pudding "$FOLDER" "$FOLDER" "$ROOT/bench/values.sh"
! wanted values gzip || against_valgrind gzip -c "$WORK/text"
# shellcheck disable=SC2016 # for perl
! wanted values perl || against_valgrind perl -ne '$seen{$_}++ for /\w+/g; END { print scalar keys %seen }' "$WORK/less"
