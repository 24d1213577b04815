#!/usr/bin/env bash
# btrace-run on programs that fork and exec, in real GDB. GDB's own run command is the oracle.
# shellcheck disable=SC2016 # those are GDB's variables
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../replay.sh"
. "$(dirname "$0")/../live.sh"

RUN='btrace-run --software'
FUNCTIONS='btrace-functions --format tsv --fields sym,count'
PROGRAM=./family

# The stops, events and values in ./out, without the ids and addresses that differ between runs.
events() {
	sed -nE -e 's/^(Thread [0-9.]+) .*hit (Breakpoint|Catchpoint)/\1 \2/' -e 's/(process|LWP) [0-9]+|0x[0-9a-f]+//g' \
		-e 's/^(.*Catchpoint [0-9]+ \([^)]*\)).*/\1/' \
		-e '/point [0-9.]+[, ][ (]|^\$[0-9]+ =|^\[Inferior .* exited|executing new program|^(Old|New) value/p' out
}

# expect_as_run COMMAND...: RUN in a command stands for run, and then for btrace-run.
expect_as_run() {
	debug "${@/#RUN/run}"
	events >native
	rm -f said
	debug "${@/#RUN/$RUN}"
	events >recorded
	expect_match native .
	expect_same native recorded
}

test_a_child_meets_signals_and_catchpoints_without_hanging() {
	compile family
	debug 'catch syscall getppid' 'catch signal SIGABRT SIGSEGV' 'break in_child' \
		"$RUN fork 6" "$RUN fork 11" "$RUN fork 9" "$RUN fork"
	expect_no_match out 'point [0-9]+(,| \(call| \(signal )'
	expect_eq "$(paste -sd '|' said)" 'child signal 6|child signal 11|child signal 9|child status 11'
	expect_nothing_left
}

test_the_parent_is_followed_by_default() {
	compile family
	expect_as_run 'break in_child' 'break in_parent' 'catch fork' 'RUN fork' continue 'print marks' continue
	expect_match said '^child status 11$'
}

test_a_followed_child_has_breakpoints_watchpoints_and_history() {
	compile family
	expect_as_run 'set follow-fork-mode child' 'break in_child' 'break in_parent' 'RUN fork' 'print amount' 'watch marks' continue delete \
		continue "$FUNCTIONS"
	expect_eq "$(lines_of '^(before_fork|in_child|in_parent)\s[0-9]' | tr '|\t' '\n ' | sort | paste -sd ,)" 'before_fork 1,in_child 1'
}

test_a_crash_of_a_followed_child_is_explained() {
	compile family
	debug 'set follow-fork-mode child' "$RUN fork 11" btrace-backtrace reverse-stepi btrace-live continue
	expect_match out 'received signal SIGSEGV'
	expect_match <(backtraces) '^fork_once'
	expect_match out 'terminated with signal SIGSEGV'
}

test_both_processes_stay_under_gdb_without_detach_on_fork() {
	compile family
	expect_as_run 'set detach-on-fork off' 'set follow-fork-mode child' 'break in_child' 'break in_parent' 'RUN fork' continue \
		'inferior 1' continue 'print marks' continue "$FUNCTIONS"
	expect_match out '^in_child\s1$'
	expect_match out '^in_parent\s1$'
}

test_no_hit_is_lost_when_processes_run_together() {
	compile family
	debug 'set detach-on-fork off' 'set schedule-multiple on' 'break in_both' 'ignore 1 100' "$RUN race" 'inferior 1' continue 'info breakpoints'
	expect_match out 'already hit 40 times'
	expect_match said '^child status 20$'
	expect_no_match out SIGTRAP
}

test_a_new_run_ends_all_processes_of_the_last() {
	compile family
	debug 'set detach-on-fork off' 'catch fork' "$RUN fork" stepi delete 'set detach-on-fork on' "$RUN fork"
	expect_eq "$(grep -c ' killed]' out) $(<said)" '2 child status 11'
	expect_nothing_left
}

test_a_run_can_follow_one_that_ended_in_a_child() {
	compile family
	# The child's inferior has GDB's own environment, with the sanitizer if that is preloaded.
	expect_as_run 'set follow-fork-mode child' 'break in_child' 'RUN fork' continue \
		'unset environment LD_PRELOAD' 'RUN fork' 'print amount' continue
}

test_a_process_may_be_killed_at_a_breakpoint() {
	compile family
	debug 'break in_parent' "$RUN fork" 'eval "shell kill -KILL %d", (int) getpid()' continue "$RUN fork" continue
	expect_eq "$(<said)" 'child status 11'
}

test_an_exec_is_followed_with_breakpoints_and_history() {
	compile family
	compile live
	expect_as_run 'set breakpoint pending on' 'break seldom' 'catch exec' 'RUN exec ./family exec ./live 1' continue continue \
		'print total' continue "$FUNCTIONS"
	expect_match out '^visit\s100$'
	expect_match out '^execve\s2$'
}

test_a_launcher_script_is_followed_to_its_program() {
	compile family
	printf '#!/bin/sh\nGIVEN=$(echo 11)\nexec "$@" "$GIVEN"\n' >launcher
	chmod +x launcher
	expect_as_run 'break in_parent' 'RUN exec ./launcher ./family fork' 'print marks' continue
	expect_match said '^child signal 11$'
}

test_a_spawned_child_is_followed_into_its_program() {
	compile family
	compile live
	debug 'set follow-fork-mode child' 'set breakpoint pending on' 'break seldom' "$RUN spawn ./live 1" 'print total' reverse-finish bt
	expect_eq "$(values)" 99
	expect_match <(backtraces) '^count main'
}

test_forks_and_execs_are_followed_after_a_replay() {
	compile family
	expect_as_run 'break main' 'RUN exec ./family fork' 'set follow-fork-mode child' 'break in_child' continue continue 'print amount' continue
	debug 'break main' "$RUN exec ./family fork" reverse-stepi btrace-live 'set follow-fork-mode child' 'break in_child' continue \
		reverse-stepi btrace-live continue 'print amount' 'info registers' continue
	expect_eq "$(values)" 10
	expect_match out 'exited with code 013'
	expect_no_match out 'too long|rror'
}

test_a_replay_goes_back_into_the_parent_and_returns_to_the_child() {
	compile family
	debug 'set follow-fork-mode child' 'tbreak in_child' 'btrace-run --software --no-values fork' 'tbreak before_fork' reverse-continue bt \
		continue 'print amount' continue
	expect_match <(backtraces) '^before_fork fork_once main'
	expect_eq "$(values)" 10
	expect_match out 'exited with code 013'
}

test_values_are_those_of_the_process_on_each_side_of_a_fork() {
	compile family
	debug 'set follow-fork-mode child' 'set detach-on-fork off' 'tbreak in_child' "$RUN fork" next 'tbreak before_fork' reverse-continue \
		'print marks' reverse-continue 'print marks' continue 'tbreak in_child' continue 'print amount' continue 'print marks'
	expect_eq "$(grep -oE 'this is the (parent|child)' out | paste -sd ,)" 'this is the parent,this is the child'
	expect_eq "$(values)" '1 0 10 11'
}

test_a_program_that_cannot_be_recorded_runs_on_natively() {
	compile family
	cp family privileged
	chmod u+s privileged
	debug "$RUN exec ./missing" "$RUN exec ./privileged fork" 'shell until grep -q ^child said; do sleep 0.1; done'
	expect_match said '^exec failed: No such file'
	expect_match out 'can follow process [0-9]+ into ./privileged, because it is setuid'
	expect_match said '^child status 11$'
}

test_the_wrapper_and_the_shell_are_as_for_run() {
	compile live
	PROGRAM=./live debug 'set exec-wrapper env GIVEN="a b"' "$RUN echo \$0 </dev/null" 'set startup-with-shell off' "$RUN echo 'x y' \$0" </dev/null
	expect_eq "$(lines_of '^argument|^variable' | cut -d '|' -f 2-)" "variable <a b>|argument <'x>|argument <y'>|argument <\$0>|variable <(null)>"
}

test_a_program_is_run_by_the_name_that_gdb_was_given() {
	compile family
	ln -s family 'other name'
	PROGRAM='other name' expect_as_run 'break main' RUN 'print words[0]'
	expect_match out "/other name\"$"
}

test_no_recorder_outlives_gdb() {
	local ending
	compile family
	for ending in quit 'shell kill -KILL $PPID'; do
		rm -f said
		debug "$RUN daemon" 'shell until grep -q ^daemon said; do sleep 0.1; done' \
			'shell kill -0 "$(sed -n "s/^daemon //p" said)" && echo alive' "$ending"
		expect_match out '^alive$'
		expect_nothing_left
	done
}

test_ctrl_c_leaves_a_blocked_system_call_as_it_was() {
	local way pid
	compile family
	mkfifo gate
	start_gdb -ex 'unset environment LD_PRELOAD' -ex 'handle SIGUSR1 nostop' ./family
	for way in poll read sigwait; do
		: >out
		: >said
		echo "$RUN block $way </dev/null" >&3
		wait_for said 'blocking in [0-9]+'
		pid=$(sed -n 's/.*blocking in //p' said)
		wait_for "/proc/$pid/stat" '\) S '
		kill -INT "$gdb"
		wait_for out 'received signal SIGINT'
		echo continue >&3
		if [ $way = sigwait ]; then kill -USR1 "$pid"; else echo -n x >gate; fi
		wait_for out 'exited normally'
		expect_match said "$way gave $([ $way = sigwait ] && echo 10 || echo 1)$"
	done
}

run_tests
