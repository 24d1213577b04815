#!/usr/bin/env bash
# btrace-run under the software recorder, in real GDB.
# shellcheck disable=SC2016 # those are GDB's variables
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../replay.sh"
. "$(dirname "$0")/../live.sh"

RUN='btrace-run --software'
LAST='btrace-history -n 1 --format tsv --fields from'

test_history_reaches_the_very_instruction_of_each_stop() {
	local steps=() i
	compile live
	for ((i = 0; i < 30; i++)); do
		steps+=(stepi 'printf "pc %#lx\n", $pc' "$LAST")
	done
	debug 'break seldom' "$RUN 1" "${steps[@]}"
	expect_eq "$(grep -c '^pc ' out)" 30
	expect_eq "$(grep -A 1 '^from$' out | grep ^0x)" "$(sed -n 's/^pc //p' out)"
}

# At a later hit, the code after the breakpoint has already been translated without checks.
test_steps_stop_where_they_do_natively_at_every_hit() {
	local steps=() i start
	compile live -O1
	for ((i = 0; i < 12; i++)); do
		steps+=(stepi 'info symbol $pc')
	done
	for start in run "$RUN"; do
		debug 'break visit' "$start 1" continue continue "${steps[@]}" continue continue "${steps[@]}" \
			continue next 'info symbol $pc' delete step 'info symbol $pc'
		grep -o '^[a-z]*\( + [0-9]*\)\? in section' out >"places of ${start%% *}"
	done
	expect_eq "$(wc -l <'places of run')" 26
	expect_same 'places of btrace-run' 'places of run'
}

test_stops_and_calls_from_gdb_leave_the_history_as_it_would_be() {
	local list='btrace-functions --format tsv --fields sym,count,insns'
	compile live
	debug "$RUN 2" "$list"
	grep -E '^(visit|usual|seldom|count)\s[0-9]' out >undisturbed
	expect_match undisturbed '^visit\s200\s'
	debug 'tbreak seldom' "$RUN 2" 'call usual(5)' 'step 3' 'next 4' continue "$list"
	expect_match out '^total 2203$'
	grep -E '^(visit|usual|seldom|count)\s[0-9]' out >disturbed
	expect_same undisturbed disturbed
}

test_registers_are_exact_and_can_be_changed_in_optimised_code() {
	compile live -O2
	debug 'break *visit+7' "$RUN 1" delete 'x/i $pc' 'print $rdi' 'set $rdi = 500' continue
	expect_eq "$(values)" 1
	expect_match out '^total 1598$'
}

test_a_watchpoint_stops_after_the_store() {
	compile live
	debug 'break seldom' "$RUN 2" 'watch total' continue continue 'printf "pc %#lx\n", $pc' "$LAST" 'x/i $pc - 7'
	expect_eq "$(lines_of '^Hardware|^New value')" \
		'Hardware watchpoint 2: total|Hardware watchpoint 2: total|New value = 1099|Hardware watchpoint 2: total|New value = 1100'
	expect_match out "^$(sed -n 's/^pc //p' out)$"
	expect_match out 'mov +%rax,.*<total>'
}

test_arguments_environment_folder_and_input_are_as_for_run() {
	mkdir 'a b'
	compile live
	mv live "a b/it's"
	echo hello >input
	PROGRAM="a b/it's" debug 'set environment GIVEN=x y' 'set cwd a b' \
		"$RUN echo 'a  b' \"c\\nd\" \$GIVEN --help <../input" "$RUN"
	expect_eq "$(lines_of '^argument|^variable|^folder|^line' | cut -d '|' -f 1-8)" \
		"argument <a  b>|argument <c\\nd>|argument <x>|argument <y>|argument <--help>|variable <x y>|folder <$PWD/a b>|line hello"
	expect_eq "$(grep -c '^line hello' out)" 2
}

test_two_runs_in_a_row_each_have_their_own_history() {
	local list='btrace-functions --format tsv --fields sym,count'
	compile live
	debug 'break printf' "$RUN 3" "$list" "$RUN 2" continue "$list" 'run 1' continue
	expect_eq "$(lines_of '^visit\s|^total' | tr '\t' ' ')" 'visit 300|total 2198|visit 200|total 1099'
	expect_no_match out 'warning: [^0-9]|SIGTRAP'
	expect_nothing_left
}

test_children_run_on_unrecorded() {
	compile live
	debug 'break seldom' "$RUN children" 'btrace-functions --format tsv --fields sym'
	expect_eq "$(lines_of '^child|^total|^seldom|^children|Breakpoint 1,|recorder:')" 'child|total 0|children'
}

test_stepping_back_and_returning_leaves_the_process_untouched() {
	compile live
	debug 'break visit if amount > 1' "$RUN 2" 'disable 1' reverse-finish reverse-finish reverse-step bt btrace-live bt \
		'print total' 'enable 1' continue 'print total' delete finish continue 'info inferiors' 'info breakpoints'
	expect_eq "$(backtraces | sed -n '2p;$p' | paste -sd ,)" 'count main,visit seldom count main'
	expect_eq "$(values)" '99 1198'
	expect_match out '^total 2198$'
	expect_no_match out '^. +2 +(<null>|Remote)'
	expect_match out '^No breakpoints'
}

test_going_forward_to_the_end_returns_to_the_process() {
	local way
	compile live
	for way in 'reverse-finish;continue' 'reverse-stepi;stepi' 'reverse-finish;delete;next' 'btrace-goto -20;continue'; do
		IFS=';' read -ra way <<<"$way"
		debug 'tbreak seldom' "$RUN 1" step "${way[@]}" 'print amount' next 'print total' 'info inferiors' continue
		expect_eq "$(values)" '1000 1099' "${way[*]}"
		expect_match out '^total 1099$'
		expect_no_match out 'SIGLOST|warning|^. +2 +(<null>|Remote)'
	done
}

test_registers_and_watchpoints_work_after_a_replay() {
	compile live
	debug 'tbreak seldom' "$RUN 1" 'watch total' 'info registers' reverse-stepi 'print $eflags' continue 'print $rdi' 'info all-registers' continue
	expect_eq "$(values)" '<unavailable> 1000'
	expect_match out 'New value = 1099'
	expect_no_match out '^[xy]mm0 .*unavailable|too long'
}

test_several_replays_from_one_stop_leave_the_session_as_it_was() {
	compile live
	debug 'tbreak visit' "$RUN 1" 'display/x amount' reverse-stepi btrace-live 'info program' reverse-stepi continue btrace-backtrace \
		next 'info program' reverse-stepi kill kill "$RUN 1"
	expect_match out '^#0 .* in visit at'
	expect_match out '^[0-9]+: /x amount = 0x1$'
	expect_match out 'It stopped after being stepped'
	expect_eq "$(grep -c ' killed]' out) $(grep -c '^total 1099$' out)" '2 1'
}

test_the_reverse_direction_enters_the_history() {
	compile live
	debug 'tbreak seldom' "$RUN 1" 'set exec-direction reverse' finish bt btrace-live 'show exec-direction' 'print total' continue
	expect_match <(backtraces) '^count main'
	expect_match out '^Forward'
	expect_eq "$(values)" 99
	expect_match out '^total 1099$'
}

test_record_commands_in_a_replay_name_their_counterparts() {
	compile live
	debug 'tbreak seldom' "$RUN 1" 'record goto 1' reverse-stepi 'record goto 1' 'record goto begin' 'record goto end' \
		'record instruction-history' 'record function-call-history' 'record save x' 'record stop' 'record delete' 'info record'
	expect_eq "$(grep ^btplug: out | grep -oE 'btrace-[a-z]+( (begin|end|--[a-z]+))?' | cut -c 8- | paste -sd ,)" \
		'goto,goto begin,goto end,history --insns,history --calls,save,leave,leave,info'
	expect_eq "$(grep -c 'No recording is currently active' out)" 2
}

test_the_start_of_a_wrapped_buffer_says_so() {
	compile live
	debug "tbreak $(line_of print)" "$RUN --no-values 2" reverse-continue
	expect_match out 'beginning of the history\.$'
	debug 'btrace-buffer 128K' "tbreak $(line_of print)" 'btrace-run --software --no-values 20000' reverse-continue
	expect_match out 'beginning of the history. The buffer has dropped .* btrace-buffer'
}

test_a_crash_stop_is_in_the_history_and_in_a_saved_file() {
	local how
	compile crash
	for how in store:SEGV abort:ABRT; do
		PROGRAM=crash debug "$RUN ${how%:*}" 'btrace-save stopped.data' 'btrace-find signal' btrace-leave \
			continue 'btrace-save ended.data'
		expect_match out "^Process [0-9]+ .*: stopped by SIG${how#*:} .* in thread [0-9]+$"
		expect_match <("$BTPLUG" info -i stopped.data) "stopped by SIG${how#*:} .* in thread [0-9]+$"
		expect_match <("$BTPLUG" history -n 1 --format tsv --fields note -i stopped.data) "stopped by SIG${how#*:}"
		expect_match <("$BTPLUG" backtrace -i stopped.data 2>&1) "stopped by SIG${how#*:}"
		expect_match <("$BTPLUG" info -i ended.data) "killed by SIG${how#*:}"
	done
}

test_a_crash_signal_that_the_program_survives_is_withdrawn() {
	compile crash
	PROGRAM=crash debug 'break main' "$RUN abort" continue 'tbreak sigaction' 'signal 0' 'btrace-save later.data'
	expect_match out 'received signal SIGABRT'
	expect_match <("$BTPLUG" info -i later.data) 'still running'
}

test_a_replay_works_under_schedule_multiple_and_restores_it() {
	compile crash
	PROGRAM=crash debug 'set schedule-multiple on' "$RUN store" reverse-continue btrace-leave 'show schedule-multiple'
	expect_match out 'beginning of the history'
	expect_match out 'all processes is on'
}

test_a_replay_says_what_an_unconditional_recursion_hides() {
	compile crash
	PROGRAM=crash debug "$RUN --values recurse" 'watch -l *(long *)($sp + 808)' reverse-continue 'bt 3' reverse-continue
	expect_match out 'written by recurse.* the replay has not moved'
	expect_match out '^#2 .* recurse '
	expect_match out 'beginning of the history'
	PROGRAM=crash debug "$RUN --values recurse" reverse-stepi
	expect_match out 'rounds leave no trace, so variables have no values'
}

test_an_incomplete_backtrace_says_so() {
	compile crash
	PROGRAM=crash debug "$RUN recurse" btrace-backtrace
	expect_match out 'recursion of direct branches'
}

test_a_replay_is_rebuilt_after_the_process_has_run_on() {
	compile live
	debug 'break seldom' "$RUN 2" reverse-stepi 'inferior 1' continue reverse-stepi 'btrace-functions --format tsv --fields sym,count'
	expect_match out '^seldom\s2$'
}

test_a_user_hook_may_show_history_at_each_stop() {
	compile live
	printf 'define hook-stop\nbtrace-history -n 1 --fields from_sym\nend\n' >hook
	debug 'tbreak seldom' "$RUN 1" 'source hook' reverse-stepi continue 'print amount' step
	expect_eq "$(values)" 1000
	expect_match out '^Last branch'
	expect_eq "$(tail -n 6 out | grep -c '^visit+0x')" 1
}

test_a_smashed_stack_names_the_faulty_function() {
	compile live -fno-stack-protector
	debug "$RUN smash" btrace-backtrace "$RUN stray" btrace-backtrace
	expect_eq "$(backtraces | cut -d ' ' -f 1-3 | paste -sd ,)" 'smash relay main,smash relay main'
	expect_match out '^Returned to 0x4141414141414141, which is in no code'
	expect_match out '^Returned to bystander\+0x1, and not to its caller at relay\+0x[0-9a-f]+, 1 instruction before'
}

test_a_tail_call_through_null_names_the_faulty_function() {
	compile live
	debug "$RUN null" bt btrace-backtrace reverse-stepi continue continue btrace-backtrace
	expect_eq "$(backtraces | cut -d ' ' -f 1-3 | sed -n '1,2p;$p' | paste -sd ,)" '?? relay main,dispatch relay main,dispatch relay main'
	expect_eq "$(grep -c '^Jumped to 0x0, which is in no code' out)" 2
	expect_match out 'terminated with signal SIGSEGV'
	expect_no_match out SIGTRAP
}

test_each_thread_has_its_own_history() {
	compile live
	debug 'break usual if total == 12' "$RUN threads" btrace-backtrace "btrace-history -n 1 --format tsv --fields from_sym" \
		'thread 1' btrace-backtrace 'thread 3' delete reverse-finish bt btrace-live 'print amount' continue
	expect_match out '^usual\+0x'
	backtraces >chains
	expect_eq "$(grep -c '^usual work' chains) $(grep -c 'threads main' chains) $(grep -c '^work' chains)" '1 1 1'
	expect_eq "$(values)" 2
	expect_match out '^total 30$'
}

test_the_buffer_is_bounded_and_keeps_the_end() {
	compile live
	debug 'btrace-buffer 128K' "break $(line_of print)" "$RUN --no-values 20000" 'btrace-save small.data' 'btrace-history -n 3 --format tsv --fields to_sym' \
		'btrace-buffer 4M' "$RUN" 'btrace-save large.data' 'btrace-buffer 1K' 'btrace-buffer 1X'
	expect_eq "$(grep -c 'holds only the latest history' out) $(grep -c 'give a size from' out)" '1 2'
	expect_match out '^seldom\+0x'
	(($(stat -c %s small.data) > 100000 && $(stat -c %s small.data) < 140000)) || fail "$(ls -l small.data)"
	expect_eq "$(fields gaps info -i small.data)" 0
	expect_eq "$(fields sym,count functions -i large.data | grep '^seldom')" 'seldom 20000'
	for file in small large; do
		fields from,to,insns history -i $file.data -n 100000 >$file.rows
	done
	expect_same small.rows large.rows
}

test_the_last_rows_are_those_of_the_whole_history() {
	local rows
	compile live
	for rows in 5 30000; do
		debug "break $(line_of print)" "$RUN 20000" 'btrace-save all.data' "pipe btrace-history -n $rows --format tsv --fields from,to,insns | cat >live.rows"
		"$BTPLUG" history -i all.data -n $rows --format tsv --fields from,to,insns >saved.rows
		expect_same live.rows saved.rows
	done
}

test_paths_to_a_place_count_the_arrival_that_is_stopped_there() {
	local paths='btrace-paths --to seldom --depth 1 --format tsv --fields count'
	compile live
	debug 'break *seldom' "$RUN 3" "$paths" continue "$paths" stepi "$paths"
	expect_eq "$(lines_of '^[0-9]+$')" '1|2|2'
}

test_a_saved_history_is_one_that_perf_decodes() {
	compile live
	debug 'break seldom' "$RUN 1" 'btrace-save perf.data'
	host perf script --itrace=be -F ip,sym,addr >perf.out 2>&1
	expect_no_match perf.out 'trace error'
	expect_eq "$(grep -c '=> .* visit$' perf.out)" 99
	expect_match <(tail -n 1 perf.out) 'seldom =>'
}

test_a_failed_save_leaves_an_earlier_file_whole() {
	compile live
	echo earlier >kept.data
	# shellcheck disable=SC2016
	debug "$RUN 2000" 'shell prlimit --pid $PPID --fsize=30000' 'btrace-save kept.data' 'btrace-save nowhere/x' 'btrace-save .'
	expect_eq "$(cat kept.data)" earlier
	expect_eq "$(grep -c 'btplug: cannot write' out)" 3
	expect_eq "$(find . -name '.btplug*')" ''
}

test_a_save_does_not_replace_the_program() {
	compile live
	cp live before
	debug "$RUN 1" 'btrace-save live'
	expect_match out 'live is a binary or a core file, and would be lost'
	expect_same live before
}

test_it_works_in_any_language_and_radix() {
	local setting
	compile live
	for setting in 'language rust' 'language fortran' 'language ada' 'language c++' 'radix 16'; do
		debug 'break *seldom' "set $setting" 'btrace-break --on' "$RUN 2" reverse-stepi continue continue 'btrace-break --off' continue
		expect_match out 'Since the last hit: 2,[0-9]{3} instructions'
		expect_match out '^total 2198$'
		expect_no_match out 'Error in [^r]|[Ee]rror[: ][^i]|warning: [^0-9]|Breakpoint [2-9]'
	done
}

test_a_cxx_frame_draws_no_warning() {
	g++ -g -w -fpermissive -x c++ -o live "$ROOT/tests/programs/live.c"
	debug 'break seldom' "$RUN 2" 'btrace-break visit' reverse-stepi continue continue "$RUN 1"
	expect_match out 'A rare way in'
	expect_no_match out '[Ww]arning:'
}

test_the_history_survives_rebuilding_the_program() {
	compile live
	debug 'break seldom' "$RUN 1" "shell gcc -O1 -o live '$ROOT/tests/programs/live.c'" btrace-backtrace btrace-replay continue \
		'btrace-functions --format tsv --fields sym,count'
	expect_match out '^visit\s100$'
	expect_match out '^#0 .* in seldom '
	expect_match out 'rebuilt since it ran'
}

test_a_note_about_the_whole_recording_comes_once_in_a_session() {
	local times='btrace-history -n 1 --fields time'
	compile live
	debug 'break seldom' "$RUN 2" btrace-history continue btrace-history "$RUN" btrace-history "$times" "$times"
	expect_eq "$(grep -c '^ *-32 ' out) $(grep -c 'No Cycles' out) $(grep -c 'order of events' out)" '3 1 1'
}

test_what_cannot_be_done_says_why() {
	compile live
	mkdir sys
	SYSFS_PATH=$PWD/sys debug 'btrace-save x' btrace-live btrace-start btrace-stop "$RUN 1 <missing" 'break main' 'run 1' btrace-start \
		'btrace-run 1' btrace-start btrace-stop kill file btrace-run
	expect_eq "$(grep -c 'there is no live history' out)" 2
	expect_match out 'needs a process on this machine'
	expect_match out 'nothing is being recorded'
	expect_match out 'could not start the program'
	expect_match out 'neither Intel PT nor LBR.* btrace-run records'
	expect_match out 'recording in software.* neither Intel PT nor LBR'
	expect_match out 'being recorded already'
	expect_match out 'stops only with it'
	expect_match out 'no program to run'
	expect_nothing_left
}

test_quitting_ends_the_program_where_it_stands() {
	compile live
	debug 'break seldom' "$RUN 1"
	expect_no_match out 'total|detached'
	expect_nothing_left
}

test_nothing_is_left_when_gdb_is_killed() {
	local job gdb
	compile live
	touch out
	debug "$RUN spin" &
	job=$!
	wait_for out '^spinning in'
	expect_match <(processes_here) btplug-recorder
	gdb=$(ps -o ppid= -p "$(sed -n 's/^spinning in //p' out)")
	kill -KILL $((gdb))
	wait $job
	expect_nothing_left
}

test_mi_runs_annotates_and_steps_back() {
	compile live
	printf '%s\n' "source $BUILD/btplug.gdb" 'unset environment LD_PRELOAD' '-break-insert seldom' '-break-commands 1 "print 7"' \
		'-interpreter-exec console "btrace-break --on"' "-interpreter-exec console \"$RUN 1\"" 'btrace-breakpoints --format tsv --fields hits,count' \
		'-exec-step --reverse' btrace-live '-data-evaluate-expression total' >commands
	host "${GDB:-gdb}" -nx -q -i=mi ./live <commands >out 2>&1
	expect_match out '^\*stopped,reason="breakpoint-hit".*func="seldom"'
	expect_match out '^~"  count\+0x[0-9a-f]+ -> seldom, call'
	expect_match out '^~"[$]1 = 7'
	expect_match out '^~"1\\t1'
	expect_match out '^\^done,value="99"'
}

test_mi_offers_reverse_execution_and_reports_each_stop() {
	compile live
	printf '%s\n' "source $BUILD/btplug.gdb" 'unset environment LD_PRELOAD' '-break-insert -t seldom' "$RUN 1" -list-target-features \
		'-break-insert -t usual' '-exec-continue --reverse' -stack-info-frame -exec-continue -data-evaluate-expression\ total -exec-continue >commands
	host "${GDB:-gdb}" -nx -q -i=mi ./live <commands >out 2>&1
	expect_match out '^\^done,features=.*"reverse"'
	expect_match out '^\*stopped,reason="breakpoint-hit".*func="usual"'
	expect_match out '^\^done,frame=.*func="usual"'
	expect_no_match out '^\*stopped$'
	expect_match <(sed '/^.done,value="99"/q' out | grep '^.stopped' | tail -n 1) 'reason=.*func="seldom".*thread-id="1"'
	expect_match out 'total 1099$'
}

test_a_terminal_gives_input_ctrl_c_and_the_way_back() {
	compile live
	start_gdb_on_terminal 400 ./live
	press "$RUN echo" Enter
	see '^ready in [0-9]+'
	wait_for "/proc/$(sed -n 's/^ready in //p' screen)/stat" '\) S '
	press C-c
	see 'received signal SIGINT'
	press 'btrace-history -n 1 --fields kind' Enter
	see '^syscall'
	press continue Enter
	see '^Continuing'
	press typed Enter
	see '^line typed'
	see 'exited normally'
	press "$RUN spin" Enter
	see '^spinning'
	press C-c
	see 'received signal SIGINT' 2
	press reverse-stepi Enter
	see '^Last branch'
	press continue Enter
	see 'Switching to inferior 1'
	press 'set var forever = 0' Enter continue Enter
	see 'exited normally' 2
	press 'btrace-break --continue -n 1 visit' Enter
	see '^Breakpoint [0-9]+ at'
	press 'echo edit' Left Left Left Left 'can ' End '\n' Enter
	see '^can edit$'
	press "$RUN threads" Enter
	see 'exited normally' 3
	see 'of 20 arrivals'
	expect_no_match screen 'warning: Can|SIGLOST|Error'
	press quit Enter
	expect_nothing_left
}

run_tests
