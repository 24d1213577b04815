#!/usr/bin/env bash
# GDB's own commands on a recorded history.
# shellcheck disable=SC2016 # $pc and the like are GDB's
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../replay.sh
. "$ROOT/tests/replay.sh"

# walk STEP GOAL: a script that shows the stack at each step, until the start of a function.
walk() {
	printf '%s\n' 'set print frame-arguments presence' 'set print address off' \
		"while \$pc != (long) &$2" 'echo @\n' 'info symbol $pc' bt "$1" end
}

# A line for each stop in the program's own code: its address, and its frames there.
own_stops() {
	awk '/^@$/ { if (own) print stop; getline; stop = $1 $2 $3; own = 0 }
		/^#[0-9]+ .*stepping[.]c:/ { own = own || $1 == "#0"; stop = stop " " $2 ":" substr($NF, match($NF, /[0-9]+$/)) }
		END { if (own) print stop }' out
}

expect_instructions_of_a_live_run() {
	record_program stepping "$1"
	walk stepi exit >forward
	walk reverse-stepi main >backward
	replay 'file stepping' 'break *main' run 'source forward'
	own_stops | uniq >live
	for function in add_twice leaf hand_over recurse escape on_signal; do
		expect_match live " $function:"
	done
	replay btrace-replay 'break *exit' reverse-continue 'source backward'
	own_stops | tac | uniq >replayed
	tail -n +2 live >expected
	expect_same replayed expected
}

test_stepping_back_meets_a_live_runs_lines_and_frames_unoptimised() {
	expect_instructions_of_a_live_run -O0
}

test_stepping_back_meets_a_live_runs_lines_and_frames_optimised() {
	expect_instructions_of_a_live_run -O2
}

# by_line STEP FILE COMMAND...: leaves the frames at each line of plain() and its callees.
by_line() {
	printf '%s\n' 'set print frame-arguments presence' 'set print address off' 'set $done = 0' 'set $left = 200' 'while !$done && $left--' \
		'echo @\nline\n' bt "$1" end >script
	replay "${@:3}" 'source script'
	own_stops | uniq >"$2"
}

test_step_and_next_meet_a_live_runs_lines() {
	local level step first last
	first=$(at 'plain begins') last=$(at 'plain ends')
	for level in -O0 -O2; do
		record_program stepping $level
		for step in step next; do
			by_line $step live 'file stepping' "break $first" "break $last if \$done = 1" 'skip -rfu strtol' run
			by_line $step forward 'btrace-goto begin' "break $first" "break $last if \$done = 1" 'skip -rfu strtol' continue
			expect_same forward live
		done
	done
}

# Backwards, GDB makes other stops around calls and inlined code. Its own recording shows which.
test_reverse_step_and_next_stop_where_they_do_under_record_full() {
	local level step first last
	first=$(at 'plain begins') last=$(at 'library call')
	for level in -O0 -O2; do
		record_program stepping $level
		for step in reverse-step reverse-next; do
			by_line $step full 'file stepping' 'tbreak main' run 'record full' "tbreak $last" continue \
				"break $first if \$done = 1"
			by_line $step replayed btrace-replay "tbreak $last" reverse-continue "break $first if \$done = 1"
			expect_match full ' plain:'
			expect_same replayed full
		done
	done
}

test_a_reverse_command_enters_by_itself() {
	record_program stepping
	replay 'file stepping' "break $(at 'plain ends')" reverse-continue reverse-next list 'disassemble plain' up down
	expect_match out '^Breakpoint 1, plain '
	expect_match out '^=> .*<[+][0-9]+>:'
	expect_match out '^#1 .* in main '
	expect_eq "$(stops | cut -d , -f 1,2)" 'plain ends,library call'
}

test_either_end_stops_and_says_so() {
	record_program stepping
	replay btrace-replay stepi reverse-continue 'info symbol $pc' reverse-stepi continue
	expect_eq "$(sed -n 's/^btplug: this is the \(.*\) of the history.$/\1/p' out | xargs)" 'end beginning beginning end'
	expect_match out '^_start in section .text of .*/ld-'
}

test_finish_and_until_in_recursion() {
	record_program stepping
	replay btrace-replay "tbreak $(at 'after recursing')" reverse-continue bt reverse-finish bt \
		"tbreak $(at 'recursive call')" continue continue 'btrace-goto begin' "tbreak $(at 'before recursing')" continue \
		"until $(at 'after recursing')" bt
	expect_eq "$(backtraces)" $'recurse plain main\nplain main\nrecurse plain main'
	replay btrace-replay "break $(at 'after recursing')" reverse-continue 'reverse-continue 2' delete bt up finish bt
	expect_eq "$(backtraces | head -n 1 | cut -d ' ' -f 1-5)" 'recurse recurse recurse plain main'
	expect_eq "$(backtraces | tail -n 1)" 'recurse plain main'
}

test_a_finish_that_gdb_refuses_changes_nothing() {
	record_program stepping
	replay btrace-replay "tbreak $(at 'calls plain')" reverse-continue finish continue \
		"tbreak $(at 'calls plain')" reverse-continue reverse-finish reverse-continue
	expect_eq "$(grep -c 'not meaningful' out)" 2 "refusals"
	expect_eq "$(sed -n 's/^btplug: this is the \([a-z]*\) .*/\1/p' out | xargs)" 'end beginning'
}

test_a_tail_caller_keeps_its_frame() {
	record_program stepping -O2
	replay btrace-replay "tbreak $(at 'leaf returns')" reverse-continue bt finish bt finish bt reverse-step bt
	expect_eq "$(backtraces | head -n 3)" $'leaf hand_over awkward main\nhand_over awkward main\nawkward main'
	expect_match <(backtraces | tail -n 1) 'hand_over awkward main$'
	replay btrace-replay "tbreak $(at 'calls hand_over')" reverse-continue next bt reverse-next bt
	expect_eq "$(backtraces)" $'awkward main\nawkward main'
}

test_reverse_finish_passes_the_stubs_of_a_library_call() {
	record_program stepping
	replay btrace-replay 'tbreak strtol' reverse-continue stepi bt reverse-finish 'x/i $pc'
	expect_match out '^#1 .* in plain '
	expect_match out '^=> .*<plain[+].*call .*strtol@plt'
}

test_reverse_finish_stops_in_a_caller_without_a_symbol() {
	local steps
	compile stepping -Wl,--build-id=none
	strip stepping
	software_record ./stepping
	for steps in 0 3; do
		replay btrace-replay 'tbreak strtol' reverse-continue "stepi $steps" reverse-finish 'x/i $pc'
		expect_match out 'this is the call, in a function that has no symbol'
		expect_match out '^=> .*call .*strtol@plt'
	done
}

test_next_crosses_a_longjmp_in_both_directions() {
	record_program stepping
	replay btrace-replay "tbreak $(at 'calls escape')" reverse-continue next bt next reverse-next bt reverse-next bt
	expect_eq "$(stops | cut -d , -f 1-3)" 'calls escape,setjmp,after escape'
	expect_eq "$(backtraces | uniq)" 'awkward main'
	expect_match out 'the frame ended here'
	expect_eq "$(stops | tr , '\n' | grep -c 'calls escape')" 2 "stops at the call"
}

test_next_crosses_an_exception_in_both_directions() {
	local four='throw_from throw_from throw_from main'
	record_program stacks -O0
	replay btrace-replay 'tbreak __cxa_begin_catch' reverse-continue reverse-finish bt reverse-next reverse-next \
		bt next next bt
	expect_eq "$(backtraces | uniq)" "$four"
	expect_match out 'throw_from\(depth - 1\);'
	expect_match out 'the frame ended here'
}

test_a_handler_is_called_by_a_signal() {
	record_program stepping
	replay 'btrace-find signal' bt finish bt "tbreak $(at 'after the signal')" continue reverse-next bt
	backtraces >stacks
	expect_match stacks '^on_signal <signal handler called> .*raise awkward main$'
	expect_eq "$(grep -c on_signal stacks)" 1 "stacks with the handler"
	expect_eq "$(tail -n 1 stacks)" 'awkward main'
	expect_eq "$(stops)" 'after the signal,raises'
}

test_a_handlers_return_is_unwound_too() {
	record_program stepping
	printf '%s\n' 'while *(short *) $pc != 0x050f' stepi end bt >script
	replay btrace-replay "tbreak $(at 'in the handler')" reverse-continue 'source script'
	backtraces >stacks
	expect_match stacks '^<signal handler called> .*raise awkward main$'
}

test_no_data_is_invented() {
	local level
	for level in -O0 -O2; do
		record_program stepping $level
		replay btrace-replay "tbreak $(at 'library call')" reverse-continue 'print motto' 'print total' \
			'print number' 'print *number' 'print $rax' 'set var total = 1' 'set var $pc = 0' 'print leaf(1)' \
			"tbreak $(at 'leaf returns')" continue 'bt full' 'info args' finish 'print $'
		expect_match out '= "read-only"$'
		expect_match out 'may-call-functions is off'
		expect_match out 'Could not write register'
		expect_match out 'history holds no return values'
		expect_no_match out '12345|^ *([$][0-9]+|value|number|amount) = [-0-9(]|\(value=[0-9]'
	done
}

test_settings_come_back_however_it_is_left() {
	local leave settings=('show sysroot' 'show print finish' 'show print frame-arguments' 'show may-call-functions'
		'show scheduler-locking' 'show exec-direction')
	record_program stepping
	replay 'set sysroot /' 'set print frame-arguments all' "${settings[@]}"
	tail -n 6 out >expected
	for leave in btrace-leave detach disconnect kill 'detach inferiors 1' 'kill inferiors 1' btrace-load run; do
		replay 'set sysroot /' 'set print frame-arguments all' btrace-replay 'set exec-direction reverse' step \
			"$leave" "${settings[@]}"
		tail -n 6 out >shown
		expect_same shown expected
	done
}

test_the_users_hooks_still_run() {
	record_program stepping
	printf '%s\n' 'define hook-stop' 'if 1' 'echo stopped\n' end end >hooks
	host "${GDB:-gdb}" -nx -batch -x hooks -x "$BUILD/btplug.gdb" -ex btrace-load -ex btrace-load -ex btrace-replay \
		-ex reverse-stepi -ex 'btrace-last-branch off' -ex reverse-stepi >out 2>&1
	expect_eq "$(grep -c '^stopped$' out) $(grep -c '^Last branch: ' out)" '3 2'
}

test_another_program_of_the_users_is_left_alone() {
	record_program stepping
	compile steps
	replay 'file steps' 'btrace-hot leaf' bt btrace-leave 'info inferiors'
	expect_eq "$(backtraces | head -n 1)" 'leaf hand_over awkward main'
	expect_match out '^[*] 1 .*/steps *$'
}

test_a_recording_overwritten_in_place_is_not_read() {
	local command
	record_program stepping
	cp perf.data copy
	# GDB reads its input while an MI command runs, and would quit at the end of the file.
	mkfifo input
	for command in reverse-continue reverse-stepi 'interpreter-exec mi "-exec-continue --reverse"'; do
		cp copy perf.data
		replay btrace-replay 'shell : >perf.data; sleep 0.1' "$command" btrace-history 'btrace-load copy' 'btrace-hot leaf' bt <>input
		expect_match out 'perf.data has been overwritten .* the replay cannot go on'
		expect_match out 'perf.data has been overwritten .* run btrace-load again'
		expect_eq "$(backtraces)" 'leaf hand_over awkward main'
	done
}

test_a_live_process_is_left_alone() {
	record_program stepping
	replay 'file stepping' "break $(at 'plain ends')" run "break $(at 'in the handler')" reverse-continue bt \
		btrace-leave 'print total > 0' 'info inferiors' 'handle SIGUSR1 nostop' delete continue
	expect_match out '^#0 +on_signal '
	expect_eq "$(values)" 1
	expect_no_match out '^[* ] 2 '
	expect_match out 'exited normally'
}

test_reverse_continue_stops_at_the_latest_hit_in_any_thread() {
	record_program threads -pthread
	fields tid,to_sym history | awk '$2 ~ /^(ping|pong|short_step)$/ { print $1, $2 }' | tac >expected
	printf '%s\n' 'break ping' 'break pong' 'break short_step' 'set $left = 30' 'while $left--' reverse-continue thread bt end >script
	replay btrace-replay 'source script'
	paste -d ' ' <(sed -nE 's/^\[Current thread is [0-9]+ \(Thread ([0-9]+).*/\1/p' out) <(backtraces | cut -d ' ' -f 1) >met
	expect_same met expected
}

test_each_thread_can_be_stepped() {
	record_program threads -pthread
	replay btrace-replay 'info threads' 'thread 2' 'tbreak work_step thread 2' 'set scheduler-locking on' reverse-continue \
		'set scheduler-locking step' bt 'thread 3' 'set $before = $pc' reverse-stepi 'print $pc != $before' 'info threads' \
		'thread 2' reverse-finish reverse-next bt 'print $_thread'
	expect_eq "$(grep -cE '^[* ] +[0-9]+ +Thread [0-9]+ ' out)" 52 "rows of two lists of threads"
	expect_eq "$(backtraces | grep clone | cut -d ' ' -f 1,2)" $'work_step work\nwork start_thread'
	expect_eq "$(values)" '1 2'
}

test_libraries_that_share_an_address() {
	compile loadable -shared -fPIC && mv loadable first.so
	compile loadable -shared -fPIC -DSECOND && mv loadable second.so
	compile dlopen
	software_record ./dlopen ./first.so ./second.so
	replay btrace-replay 'tbreak second' reverse-continue 'bt 1' 'btrace-hot first' bt
	expect_eq "$(backtraces)" $'second\nfirst entry main'
}

test_names_stay_text() {
	local name='we"ird $arg0 \n'$'\n''shell touch ran'$'\n''end#*}'
	compile stepping
	objcopy --redefine-sym "leaf=$name" --strip-debug stepping "$name"
	software_record "./$name"
	replay btrace-replay 'tbreak hand_over' reverse-continue 'stepi 12' btrace-backtrace \
		'btrace-history -n 2' 'info threads' btrace-leave
	expect_match out '^Last branch: hand_over.* -> we"ird .*shell touch ran'
	expect_match out '^#0 .* in we"ird [$]arg0 .*shell touch ran'
	[ ! -e ran ] || fail "a name was run as a command"
}

test_it_works_in_any_language_and_radix() {
	local setting
	record_program stepping
	for setting in 'language rust' 'language fortran' 'language ada' 'radix 16'; do
		host "${GDB:-gdb}" -nx -batch -x "$BUILD/btplug.gdb" -ex "set $setting" -ex btrace-load -ex reverse-stepi \
			-ex 'btrace-hot leaf' -ex reverse-finish -ex btrace-backtrace -ex btrace-leave >out 2>&1
		expect_match out '^#0 .* in hand_over '
		expect_no_match out '[Ee]rror'
	done
}

test_mi_reports_stops_and_frames() {
	record_program stepping
	printf '%s\n' 'btrace-load "perf.data"' btrace-replay "-break-insert -t $(at 'plain ends')" '-exec-continue --reverse' \
		'-exec-next --reverse' -stack-list-frames '-stack-list-variables --all-values' 'btrace-hot leaf' -exec-finish |
		host "${GDB:-gdb}" -nx -q --interpreter=mi -ex "source $BUILD/btplug.gdb" >out
	expect_no_match out '^\^error'
	expect_match out '^\*stopped,reason="breakpoint-hit".*func="plain"'
	expect_match out '^\*stopped,reason="end-stepping-range".*func="plain"'
	expect_match out '^\^done,stack=.*func="plain".*func="main"'
	expect_match out '^\*stopped,reason="signal-received",signal-name="0".*func="plain"'
	expect_no_match out 'value="[0-9]'
}

test_the_tui_follows_and_enter_pages_on() {
	"${GDB:-gdb}" -nx -batch -ex 'help layout' >/dev/null 2>&1 || skip "GDB has no TUI"
	record_program stepping
	start_gdb_on_terminal 60 -tui -ex btrace-load
	press 'btrace-find signal' Enter "tbreak $(at 'library call')" Enter reverse-continue Enter
	see '> +[0-9]+ .*library call'
	press 'btrace-goto 100' Enter 'btrace-history -n 2' Enter Enter
	see '^ *-103 '
}

test_ctrl_c_ends_a_long_run_and_leaves_no_file() {
	local gdb
	record_program threads -pthread
	start_gdb -ex btrace-load -ex btrace-replay
	printf '%s\n' 'dprintf work_step,"passing\n"' reverse-continue >&3
	wait_for out '^passing'
	kill -INT "$gdb"
	wait_for out 'SIGINT|Quit'
	printf '%s\n' delete 'btrace-goto end' 'tbreak ping' reverse-continue bt >&3
	wait_for out '^(\(gdb\) )*#0 +ping '
	kill -KILL "$gdb"
	expect_eq "$(ls -A tmp)" "" "left behind"
}

test_an_inferior_added_in_a_replay_does_not_crash_gdb() {
	record_program stepping
	replay 'file stepping' btrace-replay 'info auxv' 'add-inferior -no-connection' btrace-leave 'tbreak main' run \
		'btrace-hot leaf' bt
	expect_match out 'AT_PAGESZ .* 4096'
	expect_eq "$(backtraces)" 'leaf hand_over awkward main'
}

test_run_starts_the_program_of_the_selected_inferior() {
	record_program stepping
	compile steps
	replay 'file stepping' btrace-replay 'add-inferior -no-connection -exec steps' 'inferior 2' 'tbreak main' run
	expect_match out 'breakpoint .* main .*/steps[.]c:'
}

test_finish_leaves_a_function_that_returns_a_structure() {
	cat >wide.c <<-END
		struct wide { long words[4]; };
		static struct wide make(void) { return (struct wide){ { 1 } }; }
		int main(void) { return make().words[1]; } /* caller */
	END
	gcc -g -o wide wide.c
	software_record ./wide
	replay btrace-replay 'tbreak make' reverse-continue finish
	expect_eq "$(stops)" caller
	expect_no_match out 'Cannot access memory'
}

record_tree() {
	cat >tree.c <<-END
		static void tree(int depth)
		{
			if (depth--) {
				tree(depth); /* left */
				tree(depth); /* right */
			}
		}
		int main(void)
		{
			tree(10); /* root */
			return 0; /* done */
		}
	END
	gcc -g -o tree tree.c
	software_record ./tree
}

test_a_recursive_call_is_passed_in_one_run() {
	record_tree
	replay 'btrace-goto begin' 'tbreak tree.c:4' continue 'set debug remote 1' next bt step finish bt \
		'tbreak tree.c:11' continue reverse-next bt
	(($(grep -cE 'Sending packet: [$]b?c#' out) < 10)) || fail "GDB stopped in the calls within"
	sed -i '/\[remote\]/d' out
	expect_eq "$(backtraces)" $'tree main\ntree main\nmain'
}

test_a_breakpoint_within_a_recursive_call_still_stops() {
	local motion
	record_tree
	for motion in next 'step|finish' 'stepi 4|continue'; do
		replay 'btrace-goto begin' 'tbreak tree.c:4' continue 'break tree.c:5' "${motion%|*}" bt "${motion#*|}" bt
		expect_match <(backtraces) '^(tree ){10}main$'
	done
	replay btrace-replay 'tbreak tree.c:11' reverse-continue 'break *tree' reverse-next bt
	expect_match <(backtraces) '^(tree ){11}main$'
}

test_switching_inferiors_reaches_the_data_during_a_replay() {
	record_program stepping
	replay 'file stepping' 'tbreak leaf' run 'btrace-hot recurse' 'inferior 1' 'bt 1' reverse-stepi 'bt 1'
	expect_match out '^#0 +leaf [(]value=3[)]'
	expect_match out '^#0 .*recurse [(][.][.][.][)]'
}

run_tests
