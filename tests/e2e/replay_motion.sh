#!/usr/bin/env bash
# Long loops, system calls and the order of threads in a replay, with values and without.
# shellcheck disable=SC2016 # those are GDB's variables
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../variables.sh"

# spinning OPTION TRIPS COMMAND...: runs each in a replay, at the line before the loops.
spinning() {
	debug 'btrace-last-branch off' "tbreak $(at ends)" "btrace-run --software $1 spin $2" \
		"tbreak $(at 'before the loops')" reverse-continue "${@:3}"
}

test_next_passes_a_loop_on_one_line_in_few_steps() {
	local level option
	for level in -O0 -O2; do
		compile variables -pthread $level
		debug "tbreak $(at 'before the loops')" 'run spin 3' next next next
		stops >live
		for option in --values --no-values; do
			spinning $option 200000 'set debug remote 1' next next next 'echo @back\n' reverse-next reverse-next reverse-next
			(($(grep -cE 'Sending packet: [$](b?[sc]#|vCont;)' out) < 3000)) || fail "GDB stepped through the trips"
			sed -i '/\[remote\]/d' out
			expect_match <(stops) "^ends,ends,$(cat live),.*(plain|calling) loop"
		done
	done
}

test_until_passes_a_loop_of_several_lines_in_few_steps() {
	compile variables -pthread
	spinning --values 100000 "tbreak $(at 'its body')" continue next 'set debug remote 1' until 'set debug remote 0' 'info line'
	(($(grep -cE 'Sending packet: [$](b?[sc]#|vCont;)' out) < 1000)) || fail "GDB stepped through the trips"
	expect_match out "^Line $(($(at 'its body' | cut -d : -f 2) + 3)) "
}

test_a_skipped_loop_ends_in_the_state_of_a_live_run() {
	compile variables -pthread
	debug "tbreak $(at 'after the loops')" 'btrace-run --values spin 50000' 'print sum' 'print counter' \
		"tbreak $(at 'before the loops')" reverse-continue next next 'print sum' next 'print counter' 
	read -r sum counter rest < <(values)
	expect_eq "$rest" "$sum $counter"
}

test_a_loop_is_not_skipped_past_a_breakpoint_a_watchpoint_or_a_count() {
	compile variables -pthread
	spinning --values 3000 next next 'tbreak bump if counter == 300' next 'print counter' finish \
		'watch counter if counter == 600' next 'print counter' delete "tbreak $(at 'its body')" continue 'next 40' 'print i'
	expect_eq "$(values)" '300 600 20'
	spinning --values 3000 next 'set can-use-hw-watchpoints 0' 'watch i if i == 50' next 'print i'
	expect_eq "$(values)" 50
}

test_system_calls_are_caught_by_name_in_both_directions() {
	compile variables -pthread
	at_the_end reverse-stepi 'catch syscall munmap write' reverse-continue 'print $rax' reverse-continue 'print $rdx' 'x/i $pc' \
		reverse-continue reverse-continue 'print $rdi == (long) mapped' continue continue
	expect_eq "$(sed -nE 's/.*Catchpoint [0-9]+ [(](call|returned).* syscall ([a-z]+)[)].*/\1 \2/p' out | paste -sd ,)" \
		'returned write,call write,returned munmap,call munmap,returned munmap,call write'
	expect_eq "$(values)" '12 12 1'
	expect_match out '^=> .*syscall'
}

test_btrace_find_names_the_system_call() {
	compile variables -pthread
	at_the_end "tbreak $(at 'has an error')" reverse-continue 'btrace-find syscall' 'btrace-find syscall' 'btrace-find syscall' \
		'btrace-find syscall --forward'
	expect_eq "$(sed -n 's/^btplug: this is the system call \(.*\)[.]$/\1/p' out | xargs)" 'close read write read'
}

test_without_values_each_system_call_stops_and_says_so() {
	compile variables -pthread
	software_record ./variables
	debug btrace-load btrace-replay "tbreak $(at 'has an error')" reverse-continue 'catch syscall write' reverse-continue bt \
		reverse-continue bt delete 'btrace-find syscall' bt
	expect_match <(backtraces | cut -d ' ' -f 1 | xargs) '^[^ ]*close [^ ]*read [^ ]*write$'
	expect_eq "$(grep -c 'without values, the history cannot tell which' out)" 3
}

test_threads_keep_the_order_of_their_numbers() {
	compile variables -pthread
	debug 'break stop_here' 'btrace-run --values crowd' reverse-stepi 'info threads'
	sed -nE 's/^[* ] 1[.][0-9]+ +Thread ([0-9]+[.])?([0-9]+) .*/\2/p' out >live
	sed -nE 's/^[* ] 2[.][0-9]+ +Thread ([0-9]+[.])?([0-9]+) .*/\2/p' out >replayed
	expect_eq "$(wc -l <live)" 4
	expect_eq "$(grep -Fxf replayed live)" "$(cat replayed)"
	(($(wc -l <replayed) > 1)) || fail "the replay lists no other thread"
}

run_tests
