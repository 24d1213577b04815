#!/bin/bash
# btplug record --buffer, --trigger and -p. A function named both_NAME is run as two tests, once
# with the software recorder and once with PT, because the sources must behave alike.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"
# shellcheck source=../pmu.sh
. "$ROOT/tests/pmu.sh"

TRACED=$SHARED/traced
(cd "$SHARED" && compile traced -O1 -static -pthread)
ulimit -c 0

# Both set RECORD to the words that run btplug record. The command gets no environment but theirs.
use_software() {
	RECORD=(env -i "HOME=$HOME" "$BTPLUG" record --software)
}

# use_hardware KIND...: as for use_pmu.
use_hardware() {
	use_pmu "$@"
	RECORD=(env -i "HOME=$HOME" "${PMU_ENV[@]}" "$BTPLUG" record)
}

# calls_of FUNCTION [FILE]
calls_of() {
	fields to_sym,kind history --all -i "${2:-perf.data}" | grep -cE "^$1(\+0x0)? (ind_)?call" || true
}

# The call of the function is the last branch, and its first instruction has not run.
expect_end_at() {
	fields from_sym,to_sym,kind history -n 2 | sed 's/+0x0\b//g' >rows
	[[ $(xargs <rows) =~ \ $1\ (ind_call|call|ind_jump)\ $1\ -\ interrupt$ ]] || fail "not at $1" "$(cat rows)"
	expect_eq "$(fields gaps info)" 0 gaps
	expect_decodable perf.data
}

await_file() {
	local tries=1200
	while ((tries--)) && [ ! -e "$1" ]; do sleep 0.05; done
	[ -e "$1" ] || fail "$1 did not appear" "$(cat err)"
}

# start_recording ARGUMENT...: in the background, as $btplug.
start_recording() {
	: >err
	"${RECORD[@]}" "$@" 2>err &
	btplug=$!
	trap 'kill "$btplug" ${program:-} 2>/dev/null || true' EXIT
}

# start_program WORD...: traced, unrecorded, as $program, up to where it waits.
start_program() {
	mkfifo go
	env -i "$TRACED" "$@" &
	program=$!
	await_file waiting
	rm waiting
}

both_a_crash_is_written() {
	expect_status 139 "${RECORD[@]}" --buffer 1M -- "$TRACED" 7 tick crash
	expect_match err 'ended by signal 11'
	expect_eq "$(calls_of tick) $(calls_of crash)" '7 1'
	"$BTPLUG" info >summary
	expect_match summary "^Processes .*$TRACED 7 tick crash.: killed by SIGSEGV"
	expect_no_drafts
}

both_a_recording_outlives_its_binary_unless_the_cache_is_skipped() {
	compile traced -O2 -static -pthread
	RECORD=("${RECORD[@]/HOME=*/HOME=$PWD}")
	expect_status 0 "${RECORD[@]}" -N --buffer 1M -- ./traced 3 tick
	[ ! -e .debug ]
	expect_status 0 "${RECORD[@]}" --buffer 1M -- ./traced 3 tick
	rm traced
	expect_eq "$(HOME=$PWD calls_of tick)" 3
}

both_only_the_latest_history_is_kept() {
	local size
	# On the simulator, a system call makes as much trace as hundreds of instructions.
	local work=(3000 yield)
	[[ ${RECORD[*]} == *simulator* ]] || work=(1000000 tick)
	expect_status 0 "${RECORD[@]}" --buffer 128K -- "$TRACED" clock "${work[@]}" last
	expect_eq "$(calls_of read_clock) $(calls_of last)" '0 1'
	size=$(fields trace_bytes info)
	((size > 90000 && size < 150000)) || fail "$size bytes of trace"
	expect_decodable perf.data
}

both_sigusr2_writes_a_snapshot_and_goes_on() {
	mkfifo go
	echo earlier >perf.data.1
	start_recording --buffer 1M -- "$TRACED" 3 tick wait 4 tick wait last
	for snapshot in 2 3; do
		await_file waiting
		rm waiting
		kill -USR2 "$btplug"
		wait_for err "wrote perf.data.$snapshot "
		: >go
	done
	wait "$btplug"
	expect_eq "$(cat perf.data.1)" earlier
	expect_eq "$(calls_of tick perf.data.2) $(calls_of tick perf.data.3) $(calls_of last perf.data.3)" '3 7 0'
	expect_eq "$(calls_of tick) $(calls_of last)" '7 1'
	expect_no_drafts
}

both_a_trigger_ends_at_the_entry_and_the_program_runs_on() {
	mkfifo go
	start_recording --trigger last -- "$TRACED" 5 tick last 6 tick wait last
	wait_for err 'wrote perf.data'
	await_file waiting
	kill -USR2 "$btplug"
	wait_for err 'no snapshot: the trigger has ended'
	: >go
	wait "$btplug"
	expect_end_at last
	expect_eq "$(calls_of tick) $(calls_of last)" '5 1'
	expect_no_drafts
}

both_the_nth_call() {
	local n
	for n in 2 257; do
		expect_status 0 "${RECORD[@]}" --trigger "tick:$n" -- "$TRACED" 100 tick 2 yield 300 tick
		expect_match err "call $n of tick ends the recording"
		expect_end_at tick
		expect_eq "$(calls_of tick)" "$n"
	done
}

both_calls_are_counted_over_threads_and_children() {
	expect_status 0 "${RECORD[@]}" --trigger tock:12 -- "$TRACED" 5 thread thread fork thread
	expect_end_at tock
	expect_eq "$(calls_of tock)" 12
}

both_a_trigger_in_a_library_that_a_child_loads() {
	compile loadable -shared -fPIC
	compile dlopen
	expect_status 0 "${RECORD[@]}" --trigger first -- "$TRACED" fork exec ./dlopen ./loadable
	expect_end_at first
	expect_eq "$(calls_of first)" 1
}

both_a_trigger_that_does_not_fire_says_why() {
	expect_status 0 "${RECORD[@]}" --trigger tick:4 -- "$TRACED" 3 tick
	expect_match err 'did not fire: tick had only 3 of 4 calls'
	expect_eq "$(calls_of tick)" 3
	expect_status 0 "${RECORD[@]}" --trigger last -- "$TRACED"
	expect_match err 'did not fire: last was not called'
	expect_status 0 "${RECORD[@]}" --trigger lats -- "$TRACED" last
	expect_match err 'did not fire: no mapped file has a function called lats'
	expect_eq "$(calls_of last)" 1
}

both_a_later_crash_is_not_said_to_be_recorded() {
	expect_status 139 "${RECORD[@]}" --trigger last -- "$TRACED" last crash
	expect_match err 'signal 11 .*after the recording had ended'
	expect_end_at last
}

both_an_indirect_function_is_refused() {
	compile entries -O1 -lm
	expect_status 1 "${RECORD[@]}" --trigger chosen -- ./entries
	expect_match err 'chosen in .*/entries is an indirect function .*name that implementation'
	expect_no_match err 'recording in software.*indirect'
	[ ! -e perf.data ]
	expect_no_drafts
	expect_status 0 "${RECORD[@]}" --trigger implementation:2 -- ./entries
	expect_match err 'call 2 of implementation ends'
}

for name in $(compgen -A function both_); do
	eval "test_${name#both_}_in_software() { use_software; $name; }"
	eval "test_${name#both_}_with_pt() { use_hardware pt; $name; }"
done

test_an_indirect_function_of_a_library_is_counted_at_its_plt_entry() {
	use_software
	compile entries -O1 -lm
	expect_status 1 "${RECORD[@]}" --trigger sin -- ./entries
	expect_match err 'sin in .*libm.* is an indirect function .*sin@plt'
	expect_status 0 "${RECORD[@]}" --trigger sin@plt:4 -- ./entries
	expect_match err 'sin@plt had only 3 of 4 calls'
}

test_a_jump_to_the_entry_is_a_call_only_from_another_function() {
	local name
	use_software
	compile entries -O1 -lm
	for name in spin spin_by_jump spin_by_register; do
		expect_status 0 "${RECORD[@]}" --trigger "$name:4" -- ./entries
		expect_match err "$name had only 3 of 4 calls"
	done
	expect_status 0 "${RECORD[@]}" --trigger recurse:6 -- ./entries
	expect_match err 'recurse had only 5 of 6 calls'
	expect_status 0 "${RECORD[@]}" --values --trigger spin:2 -- ./entries
	expect_end_at spin
	expect_eq "$(calls_of spin)" 2
}

test_floating_point_modes_that_are_not_emulated_get_one_note() {
	use_software
	compile entries -O1 -lm
	expect_status 0 "${RECORD[@]}" -- ./entries
	expect_no_match err floating-point
	expect_status 0 "${RECORD[@]}" -- ./entries flush
	expect_eq "$(grep -c 'floating-point.*flush-to-zero' err)" 1
}

test_a_whole_run_through_perf() {
	[ -n "${REAL_PMU:-}" ] || skip 'perf needs real hardware'
	use_hardware pt
	expect_status 139 "$BTPLUG" record -- "$TRACED" 7 tick crash
	expect_match err 'recording with Intel PT.*through perf'
	expect_eq "$(calls_of tick) $(calls_of crash)" '7 1'
}

test_wrong_calls() {
	local words
	for words in '--buffer 1K true' '--buffer 4X true' '--trigger f:0 true' '--trigger f: true' \
		'--trigger :3 true' '-p 0' '-p 1 true' '--software -p 1' '--trigger a --trigger b true'; do
		# shellcheck disable=SC2086
		expect_status 2 "$BTPLUG" record $words
	done
	[ ! -e perf.data ]
}

test_attaching_needs_hardware_and_a_process() {
	use_hardware none
	expect_status 1 "${RECORD[@]}" -p $$
	expect_match err 'cannot attach: this machine has neither'
	use_hardware pt
	expect_status 1 "${RECORD[@]}" --buffer 1M -p 2147483647
	expect_match err 'no process 2147483647 is running'
	[ ! -e perf.data ]
}

test_attaching_until_a_signal() {
	use_hardware pt
	start_program 2 tick wait 9 tick wait last
	start_recording --buffer 1M -p "$program"
	wait_for err 'recording with'
	: >go
	await_file waiting
	kill -TERM "$btplug"
	wait "$btplug"
	expect_eq "$(calls_of tick)" 9
	: >go
	wait "$program"
}

test_attaching_until_the_trigger() {
	use_hardware pt
	start_program 2 tick wait 9 tick last wait
	start_recording --trigger tick:7 -p "$program"
	wait_for err 'recording with'
	: >go
	wait "$btplug"
	expect_end_at tick
	expect_eq "$(calls_of tick)" 7
	await_file waiting
	: >go
	wait "$program"
}

test_another_threads_history_ends_before_the_trigger() {
	use_hardware pt
	expect_status 0 "${RECORD[@]}" --trigger tock:300 -- "$TRACED" 600 race
	expect_end_at tock
	expect_eq "$(calls_of tock)" 300
}

test_an_overflow_before_the_call_ends_the_history_early() {
	simulated_only
	use_pmu pt
	SIMULATED_OVERFLOW=313 expect_status 0 with_pmu "$BTPLUG" record --trigger last -- "$TRACED" 900 tick last 50 thread
	expect_match err 'the history ends shortly before that call'
	(($(calls_of tick) > 100))
	expect_eq "$(calls_of last) $(calls_of tock)" '0 0'
}

test_small_rings_are_announced() {
	simulated_only
	use_hardware pt
	pmu_setting mlock_kb 516
	ulimit -l 0
	expect_status 0 "${RECORD[@]}" --buffer 4M --trigger last -- "$TRACED" last
	expect_match err 'each CPU keeps only 256 KiB.*ulimit -l'
	expect_end_at last
}

test_samples_end_before_the_trigger() {
	simulated_only
	use_hardware lbr
	expect_status 0 "${RECORD[@]}" --buffer 128K --trigger last -- "$TRACED" 10000 tick last 500 thread
	"$BTPLUG" history --all --format brstacksym >stacks
	expect_match stacks /tick
	expect_no_match stacks '/tock|_libc_start_main'
	(($(stat -c %s perf.data) > 120000 && $(stat -c %s perf.data) < 140000))
}

# The rest use the real kernel's breakpoints, with a timer for the trace.

# expect_real_trigger WORD...: the words come before btplug.
expect_real_trigger() {
	compile traced -O1 -pthread
	expect_status 5 "$@" env "${PMU_ENV[@]}" ./btplug record --trigger last:2 -- \
		sh -c './traced last 50000000 tick last thread; exit 5'
	grep -q 'in software' err && skip "$(cat err)"
	expect_match err 'call 2 of last ends'
	perf script -f -F ip,sym >samples
	expect_match samples ' (tick|repeat|main)$'
	expect_no_match samples ' (tock|worker)$'
}

test_the_kernels_breakpoints() {
	use_pmu timer
	cp "$BTPLUG" .
	expect_real_trigger
}

test_the_kernels_breakpoints_as_an_ordinary_user() {
	[ "$(id -u)" = 0 ] || skip 'only root can become another user'
	use_pmu timer
	cp "$BTPLUG" "$BUILD/tests/pmu/simulator.so" .
	PMU_ENV=("${PMU_ENV[@]/$BUILD\/tests\/pmu/$PWD}")
	chmod a+rx "$SHARED"
	chmod a+rwx .
	expect_real_trigger setpriv --reuid 65534 --regid 65534 --clear-groups
}

run_tests
