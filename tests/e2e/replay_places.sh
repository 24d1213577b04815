#!/usr/bin/env bash
# Getting to a place in a replay, in traces, in branch stacks and beside a core.
# shellcheck disable=SC2016 # $pc and the like are GDB's
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../replay.sh
. "$ROOT/tests/replay.sh"

# expect_rows ROW...: btrace-goto stops at the branch that the whole history has in each row.
expect_rows() {
	local row commands=()
	fields from history >branches
	for row; do
		commands+=("btrace-goto -$row" 'print/x $pc')
		tail -n "$row" branches | sed -n 1p
	done >expected
	replay "${commands[@]}"
	values | tr ' ' '\n' >met
	expect_same met expected
}

test_goto_reaches_a_row_anywhere_in_a_long_trace() {
	seq 3000 >numbers
	software_record gzip numbers
	(($(fields psb_addresses info) > 5)) || fail "the trace is too short"
	# shellcheck disable=SC2046
	expect_rows $(fields from history | tac | awk '$1 != "-" && NR % 20011 == 1 { print NR }' | shuf --random-source="$BTPLUG")
}

test_goto_counts_the_rows_of_all_threads() {
	record_program threads -pthread
	# shellcheck disable=SC2046
	expect_rows $(fields to_sym history | tac | awk '$1 ~ /^(ping|pong|short_step)$/ && ++hits % 4 == 0 { print NR }')
}

test_goto_leaves_a_breakpoint_for_another_thread() {
	record_program threads -pthread
	replay btrace-replay 'break pong' reverse-continue 'btrace-hot work_step' 'bt 1' continue 'bt 1'
	expect_eq "$(backtraces)" $'work_step\npong'
}

test_goto_a_time() {
	local time from
	record_program stepping
	read -r time from _ < <(fields time,from,kind history | awk '$3 == "syscall" && ++calls == 9')
	replay "btrace-goto time $time" 'print/x $pc' 'btrace-goto time 0'
	expect_eq "$(values)" "$from"
	expect_match out 'begins later'
}

test_history_ends_at_the_position_and_pages_on() {
	record_program stepping
	replay 'btrace-goto 100' 'btrace-history -n 3' 'btrace-history -n 3' reverse-stepi 'btrace-history -n 3'
	expect_eq "$(grep -oE '^ *(=> )?-[0-9]+' out | xargs)" '-102 -101 => -100 -105 -104 -103 -102 -101 => -100'
	fields from,to history | head -n -99 | tail -n 40 >expected
	replay 'btrace-goto 100' 'btrace-history -n 40 --format tsv --fields from,to'
	grep -P '^\S+\t\S+$' out | tail -n 40 | tr '\t' ' ' >shown
	expect_same shown expected
	replay 'btrace-goto 100' reverse-stepi 'print/x $pc' 'btrace-history --insns -n 1'
	expect_match out "^=> -1 +$(values) "
}

test_hot_goes_back_one_occurrence_at_a_time() {
	record_program stepping
	replay 'btrace-hot recurse' 'x/i $pc' bt 'btrace-hot recurse' bt 'btrace-hot recurse' 'btrace-goto end' \
		'btrace-hot recurse 2' bt 'btrace-hot recurse 3' 'btrace-hot recurse --slowest' 'btrace-hot nowhere'
	expect_match out '^=> .*ret'
	expect_eq "$(backtraces)" $'recurse plain main\nrecurse recurse plain main\nrecurse recurse recurse plain main'
	expect_match out '^End of path 1 of recurse, which ran 2 of 3 times'
	expect_match out 'does not occur before this place'
	expect_match out 'there is no path 3'
	expect_match out '^End of path 1 of recurse, .*; this time in [0-9]+ instructions, callees included'
	expect_match out '^btplug: .*nowhere'
}

test_bad_arguments_get_a_message_and_move_nothing() {
	local words
	record_program stepping
	for words in goto 'goto 0' 'goto 99999999' 'goto sample 1' 'goto time x' find 'find mispredict' 'find gap' \
		'replay --tid 1' 'replay now' hot 'hot leaf 0' 'last-branch maybe' 'backtrace 3' \
		'replay --pid 1 --tid 1' 'replay --tid' 'find signal --froward' 'hot leaf --fastest' 'hit -n 65' 'break --on --off' 'leave now'; do
		replay 'btrace-goto 50' 'print $pc' "btrace-$words" 'print $pc == $'
		expect_eq "$(grep -c '^btplug: ' out)" 1 "messages for $words"
		expect_match out '^[$]2 = 1$'
	done
}

test_a_missing_program_is_named() {
	record_program stepping
	rm stepping
	rm -rf "$HOME/.debug"
	replay btrace-replay 'info inferiors'
	expect_match out "needs the program's own file"
	expect_no_match out remote
}

test_a_gap_stops_once() {
	compile loadable -shared -fPIC
	compile dlopen
	software_record ./dlopen ./loadable
	rm loadable
	replay btrace-replay reverse-continue bt reverse-stepi 'btrace-goto end' 'btrace-find gap' bt
	expect_match out '^btplug: stopped at a gap [(]'
	expect_match out '^btplug: crossed a gap [(]'
	expect_eq "$(backtraces | uniq | wc -l)" 1 "different places"
	expect_match out 'in <unknown: before the history>'
}

test_each_process_and_program_can_be_entered() {
	compile stepping
	software_record sh -c './stepping; exec true'
	replay btrace-replay reverse-continue 'btrace-hot leaf' bt 'btrace-goto begin' 'info inferiors'
	expect_match out 'the process called exec here'
	expect_eq "$(backtraces)" 'leaf hand_over awkward main'
	expect_match out '^[*] 1 .*/(da|ba)?sh *$'
}

# Three samples of one call of twice(): slow and mispredicted, with a wrong path, and plain.
make_samples() {
	compile_steps
	"$TOOLS/make_lbr" perf.data <<-END
		thread 7 7 0 steps
		mmap 0x400000 0x2000 0 $PWD/steps
		sample $call $ret/$((call + 5))/M/90/6/2 $call/$twice/P/4/4/2
		sample $call $ret/$((call + 5))/P/7/6/2 0x9000/0x9100/P/0/1/1 $call/$twice/P/4/4/2
		sample $call $ret/$((call + 5))/P/5/6/3 $call/$twice/P/4/4/2
	END
}

test_a_sample_is_walked_by_instruction() {
	make_samples
	objdump -d steps --disassemble=twice | awk '/^ +[0-9a-f]+:\t.*\t/ { sub(":", ""); print "0x" $1 }' | tac >expected
	echo "$call" >>expected
	printf '%s\n' "while \$pc != $call" reverse-stepi 'print/x $pc' end >script
	replay 'btrace-goto sample 2' 'source script' reverse-stepi reverse-stepi
	values | tr ' ' '\n' >met
	expect_same met expected
	expect_match out '^Last branch: twice.* -> .*, ret, 7 cycles, predicted, NON_SPEC_CORRECT_PATH, in sample 2$'
	expect_match out 'stopped at the edge of a sample'
	expect_match out '90 cycles, mispredicted, .*in sample 1$'
}

test_find_and_hot_in_samples() {
	make_samples
	replay 'btrace-find wrong-path' 'print/x $pc' 'btrace-find mispredict' 'print/x $pc' bt 'btrace-find mispredict' \
		'btrace-find wrong-path --forward' 'print/x $pc' 'btrace-hot twice --slowest' 'print/x $pc'
	expect_eq "$(values)" "$call $ret $call $ret"
	expect_match out '^#2 .* <unknown: before the history>'
	expect_match out 'no mispredicted branch before'
	expect_match out 'this time in 90 cycles'
}

test_a_crash_ends_at_its_fault() {
	compile crash -no-pie
	software_record ./crash store
	replay btrace-replay 'print/x $pc'
	expect_eq "$(values)" "$(address_of store_fault crash)"
	software_record ./crash null
	replay btrace-backtrace btrace-replay bt reverse-stepi bt
	expect_eq "$(backtraces | cut -d ' ' -f 1-3)" $'?? null main\n?? null main\nnull main'
	expect_match out '^Called 0x0, which is in no code, from null\+0x'
}

test_a_core_stays_for_its_data() {
	compile crash -no-pie
	software_record ./crash store
	replay 'file crash' 'run store' 'generate-core-file core'
	replay 'file crash' 'core-file core' btrace-backtrace 'btrace-history -n 1' 'print forever' reverse-next 'print forever' \
		'inferior 1' 'print forever' btrace-leave 'print forever' 'info inferiors'
	expect_match out '^#0 +0x[0-9a-f]+ in store at crash.c'
	expect_match out '^-1 +store[+].* fatal_signal'
	expect_eq "$(values)" '1 1 1'
	expect_match out '^Cannot access memory'
	expect_match out '^[*] 1 .*core'
}

test_corpus_pt_per_cpu_with_its_core() {
	corpus_file pt-per-cpu
	LOAD="$file/perf.data --symfs $file" replay "file $file/control_flow" "core-file $file/core" 'echo @\n' btrace-backtrace \
		'btrace-hot main' reverse-stepi bt reverse-continue btrace-leave 'print $rsp'
	sed -i '1,/^@$/d' out
	expect_eq "$(backtraces | head -n 2 | cut -d ' ' -f 1-3)" $'__restore_sigs raise main\nmain'
	expect_match out 'beginning of the history'
	expect_match out '= [(]void [*][)] 0x7ffe'
}

test_corpus_lbr_skylake() {
	corpus_file lbr-skylake
	LOAD="$file/perf.data --symfs $file" replay 'btrace-hot compute_flag' reverse-stepi bt reverse-finish 'x/i $pc'
	expect_eq "$(backtraces)" 'compute_flag main'
	expect_match out '^=> .*call .*<compute_flag>'
}

test_a_step_by_line_comes_back_from_a_wild_call() {
	local step
	compile crash -no-pie
	software_record ./crash wild
	for step in reverse-step reverse-next; do
		replay "$step" bt
		expect_eq "$(backtraces)" 'wild main'
		expect_no_match out 'Cannot find bounds'
	done
}

test_a_smashed_stack_still_has_its_callers() {
	cat >smash.c <<-END
		static void smash(void) { ((long *)__builtin_frame_address(0))[1] = 0x414141414141; }
		static void outer(void) { smash(); }
		int main(void) { outer(); }
	END
	gcc -g -fcf-protection=none -o smash smash.c
	software_record ./smash
	replay btrace-backtrace
	expect_match out '^Returned to 0x414141414141,'
	expect_eq "$(backtraces | cut -d ' ' -f 1-3)" 'smash outer main'
}

test_a_stack_overflow_shows_both_ends() {
	compile crash -no-pie
	software_record ./crash overflow
	replay 'btrace-backtrace --all'
	grep '^#' out >whole
	{ head -n 200 whole && tail -n 50 whole; } >expected
	replay btrace-backtrace
	grep '^#' out >shown
	expect_same shown expected
	expect_match out "^[(]$(($(wc -l <whole) - 250)) left out"
}

run_tests
