#!/usr/bin/env bash
# btrace-start and btrace-run on tracing hardware, in real GDB.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../pmu.sh
. "$ROOT/tests/pmu.sh"
# shellcheck source=../live.sh
. "$ROOT/tests/live.sh"

PROGRAM=$SHARED/traced
(cd "$SHARED" && compile traced -O1 -static -pthread)
CALLS='btrace-branches --all --format tsv --fields to_sym,kind,count'
# shellcheck disable=SC2016
PC='printf "pc %#lx\n", $pc'

# It takes the place of lib.sh's, so that `debug` runs on the PMU.
host() {
	with_pmu "$@"
}

# start 'WORD...' COMMAND...: runs the program up to main, and records from there.
start() {
	debug 'unset environment' 'tbreak main' "run $1" btrace-start "${@:2}"
}

# The calls of tick, tock and last in each ranking that $CALLS printed.
calls() {
	lines_of '^(t[io]ck|last)(\+0x0)?\sind_call' | sed 's/+0x0//g; s/\tind_call\t/ /g'
}

expect_rows_end_at_the_pc() {
	expect_eq "$(grep -c '^pc ' out)" "$1" stops
	expect_eq "$(grep -A 1 '^from$' out | grep ^0x)" "$(sed -n 's/^pc //p' out)"
}

test_history_reaches_each_stop() {
	local steps=() last=("$PC" 'btrace-history -n 1 --format tsv --fields from') i
	use_pmu pt
	for ((i = 0; i < 12; i++)); do
		steps+=(stepi "${last[@]}")
	done
	start '20 tick last crash' 'break last' continue "${last[@]}" "$CALLS" "${steps[@]}" continue "${last[@]}"
	expect_match out 'recording process [0-9]+ with Intel PT'
	expect_match out SIGSEGV
	expect_rows_end_at_the_pc 14
	expect_eq "$(calls)" 'tick 20|last 1'
}

test_going_on_from_breakpoints_leaves_no_gap() {
	use_pmu pt
	start '5 tick last' 'break tick' 'ignore 2 100' continue "$CALLS" 'btrace-info --format tsv --fields gaps' \
		'btrace-history --insns --all --format tsv --fields sym'
	expect_eq "$(calls)" 'tick 5|last 1'
	expect_eq "$(grep -A 1 '^gaps$' out | xargs)" 'gaps 0'
	expect_eq "$(grep -cE '^tick(\+0x0)?$' out)" 5 'first instructions of tick'
	expect_no_match out '^_start'
}

test_history_outlives_the_process_and_can_be_saved() {
	use_pmu pt
	start '30 tick 7 thread last' continue "$CALLS" 'btrace-save saved.data'
	expect_match out 'exited normally'
	expect_eq "$(calls)" 'tick 30|tock 7|last 1'
	perf script -i saved.data --itrace=ce -F comm,addr,sym >perfs
	expect_eq "$(grep -c 'traced .* tick' perfs) $(grep -c 'late .* tock' perfs)" '30 7'
	expect_no_match perfs "trace error"
	expect_eq "$(fields gaps info -i saved.data)" 0
	expect_nothing_left
}

test_stopping_keeps_the_history_and_starting_again_does_not() {
	use_pmu pt
	start '4 tick last 5 tick last 6 tick' 'break last' continue btrace-stop continue "$CALLS" btrace-start continue "$CALLS"
	expect_eq "$(calls)" 'tick 4|last 1|tick 6'
}

test_run_uses_the_hardware_twice_in_a_row() {
	use_pmu pt
	debug 'unset environment' 'btrace-run 3 tick' "$CALLS" 'btrace-run 8 tick' "$CALLS" \
		'btrace-info --format tsv --fields gaps'
	expect_eq "$(grep -c 'with Intel PT' out)" 2
	expect_no_match out 'in software'
	expect_eq "$(calls)" 'tick 3|tick 8'
	expect_eq "$(grep -A 1 '^gaps$' out | xargs)" 'gaps 0'
	expect_nothing_left
}

test_a_second_run_has_all_the_lockable_memory() {
	simulated_only
	use_pmu pt
	pmu_setting mlock_kb 400
	ulimit -l 0
	debug 'unset environment' 'btrace-run 3 tick' 'btrace-run 8 tick' "$CALLS"
	expect_eq "$(grep -c 'with Intel PT with cycle counts, in 256 KiB' out)" 2
	expect_eq "$(calls)" 'tick 8'
}

test_a_better_source_is_not_passed_over_silently() {
	simulated_only
	use_pmu pt lbr
	SIMULATED_BUSY_PT=1 start tick continue
	expect_match out 'cannot use Intel PT.*another tracer'
	expect_match out 'with LBR samples'
}

test_attaching_takes_in_the_threads_that_there_are() {
	use_pmu pt
	mkfifo go
	"$PROGRAM" 9 waiting-thread 2 tick &
	program=$!
	trap 'kill "$program" 2>/dev/null || true' EXIT
	until [ -e waiting ]; do
		kill -0 "$program"
		sleep 0.05
	done
	debug "attach $program" btrace-start 'shell timeout 60 sh -c ": >go" &' continue "$CALLS"
	expect_eq "$(calls)" 'tock 9|tick 2'
}

test_the_kernels_records_are_read_while_the_program_runs() {
	use_pmu pt
	use_one_cpu
	start '1500 yield 3 tick last' btrace-stop 'btrace-buffer 128K' btrace-start 'break last' continue "$CALLS"
	expect_match out '^give_way\S*\sind_call\s1500$'
	expect_eq "$(calls)" 'tick 3|last 1'
}

test_stepping_back_and_returning() {
	use_pmu pt
	start '3 tick last' 'break last' continue 'break tick' reverse-continue btrace-live delete 'print total' continue
	expect_match out 'Breakpoint 3[.0-9]*, tick'
	expect_match out ' = 3$'
	expect_match out 'exited normally'
}

test_an_annotated_breakpoint_counts_from_the_trace() {
	use_pmu pt
	start '6 tick last' 'btrace-break --continue -n 1 tick' continue 'btrace-breakpoints --format tsv --fields hits,count'
	expect_eq "$(grep -c ' -> tick, ind_call' out)" 6
	expect_match out 'The usual way in: 6 of 6 arrivals'
	expect_eq "$(sed -n 's/^  Since the last hit: \([0-9]*\) instructions, [0-9,]* cycles.$/\1/p' out | uniq -c | awk '{ print $1 }')" 5
	expect_match out '^6\s6$'
}

test_hits_count_exactly_from_the_end_of_a_long_trace() {
	use_pmu pt
	start '4000 tick last 2 yield 5 tick last 4000 tick 1 yield last 4 tick last tick last' 'btrace-break --continue *last' continue \
		'btrace-history --insns --all --format tsv --fields sym'
	sed -n 's/^  Since the last hit: \([0-9,]*\) instructions.*/\1/p' out | tr -d , >counted
	sed '1,/^sym$/d' out | awk '/^last(\+0x0)?$/ { if (seen++) print count; count = 0 } /^[a-z_]/ { count++ }' >listed
	expect_same counted listed
	expect_match out ' 5 arrivals so far'
}

test_a_setting_that_recording_needs_comes_back() {
	use_pmu pt
	start 'tick last' 'show displaced-stepping' btrace-stop 'show displaced-stepping' btrace-start continue 'show displaced-stepping'
	expect_eq "$(sed -n 's/.*over breakpoints is \([a-z]*\).*/\1/p' out | xargs)" 'off auto auto'
}

test_samples_where_there_is_no_pt() {
	simulated_only
	use_pmu amd-lbr
	start '500 tick last' 'break last' continue 'btrace-history --all --format tsv --fields to_sym,kind,spec' 'btrace-save saved.data'
	expect_match out 'with LBR samples'
	expect_match out '^tick\S*\sind_call\sSPEC_CORRECT_PATH'
	perf script -i saved.data -F brstacksym >perfs
	expect_match perfs '/tick\+0x0/P/'
}

test_refusals_say_what_to_do() {
	use_pmu none
	start tick continue
	expect_match out 'neither Intel PT nor LBR.*btrace-run'
	expect_match out 'exited normally'
	use_pmu pt
	pmu_setting paranoid 3
	start tick continue
	expect_match out 'no permission.*perf_event_paranoid is 3.*btrace-run'
	debug 'btrace-run 2 tick' "$CALLS"
	expect_match out 'in software.*perf_event_paranoid is 3'
	expect_eq "$(calls)" 'tick 2'
}

run_tests
