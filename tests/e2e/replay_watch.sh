#!/usr/bin/env bash
# Watchpoints in a replay, and btrace-writes.
# shellcheck disable=SC2016 # those are GDB's variables
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../variables.sh"

test_a_watchpoint_finds_the_writes_of_threads_and_handlers_both_ways() {
	local level
	for level in -O0 -O2; do
		compile variables -pthread $level
		at_the_end reverse-stepi 'watch counter' reverse-continue 'x/i $pc' 'print own' reverse-continue 'print own' \
			reverse-continue reverse-continue reverse-continue continue continue
		expect_eq "$(changes)" '2000>1000 1000>111 111>110 110>210 210>166 166>210 210>110'
		expect_eq "$(values)" '2 1'
		expect_match out '^=> .*<work[+].*mov.*,.*<counter>'
	done
}

test_a_write_by_a_system_call_stops_at_that_call() {
	compile variables -pthread
	at_the_end reverse-stepi 'watch text[0]' reverse-continue 'x/i $pc' bt reverse-continue 'x/i $pc'
	expect_eq "$(changes)" "102 'f'>99 'c' 99 'c'>0 '\\000'"
	expect_match out '^btplug: the write was made by the system call read[.]$'
	expect_match <(backtraces) 'read use_memory main$'
	expect_match out '^=> .*syscall'
	expect_match out '^=> .*rep movsb'
}

test_a_search_takes_one_packet_and_honours_a_condition() {
	compile variables -pthread
	at_the_end reverse-stepi 'watch counter if counter == 81' 'set debug remote 1' reverse-continue 'print amount'
	expect_eq "$(values)" 42
	expect_no_match out 'Sending packet: [$]bs#'
}

test_a_watchpoint_of_the_live_stop_holds_in_the_replay_and_after_it() {
	compile variables -pthread
	printf '%s\n' commands 'echo hit\n' end >script
	debug 'tbreak make_pair' 'btrace-run --values' 'watch counter' 'source script' reverse-continue reverse-continue btrace-live \
		'info watchpoints' "$QUIET" continue
	expect_eq "$(changes)" '210>166 166>123 210>110'
	expect_eq "$(grep -c '^hit$' out) $(grep -c 'hw watchpoint' out)" '3 1'
}

test_a_live_watchpoint_keeps_its_frame_and_its_address() {
	compile variables -pthread
	debug "tbreak $(at ascends) if depth == 1" 'btrace-run --values' 'up 2' 'watch here' 'frame 0' reverse-continue 'print depth'
	expect_eq "$(values)" 3
	debug "tbreak stop_here if tag == 1 && heap" 'btrace-run --values' 'watch -l heap[1]' 'disable $bpnum' 'set $watch = $bpnum' \
		"tbreak $(at reads)" continue 'enable $watch' \
		reverse-continue
	expect_match out 'watchpoint [0-9]+: -location [*]'
	expect_match <(changes) '>11$'
}

test_a_jump_does_not_leave_a_watchpoint_with_an_outdated_value() {
	compile variables -pthread
	at_the_end reverse-stepi 'watch counter' 'btrace-writes counter' 'btrace-goto -6' reverse-continue
	expect_eq "$(changes)" '123>81'
}

test_next_over_a_call_reports_the_write_of_another_thread() {
	compile variables -pthread
	at_the_end "tbreak $(at 'has joined')" reverse-continue 'watch counter' reverse-next reverse-next reverse-next reverse-next
	expect_match <(changes) '^2000>1000'
	expect_match out '^btplug: the write was made by work[+]0x[0-9a-f]+ in Thread [0-9]+[.]$'
}

test_writes_are_listed_and_can_be_gone_to() {
	compile variables -pthread -O2
	at_the_end 'btrace-writes --format tsv counter' 'info inferiors' 'btrace-goto -7' 'print amount' 'print counter' \
		'btrace-goto 2' 'print own' 'btrace-goto -100' 'btrace-history -n 1' 'btrace-goto -100' 'echo went\n'
	expect_eq "$(grep -P '^-[1-9]\t' out | cut -f 3,6,7 | tr '\t' ' ' | paste -sd ,)" \
		'bump 0 40,bump 40 81,bump 81 123,bump 123 166,bump 166 210,on_signal 210 110,on_signal 110 111,work 111 1000,work 1000 2000'
	expect_eq "$(grep -P '^-[1-9]\t' out | cut -f 2 | sort -u | wc -l)" 3 threads
	expect_match out "^-1.*$(at 'in a thread')"
	expect_no_match out '^[* ] 2 +(Remote|process)'
	expect_eq "$(values)" '42 81 1'
	expect_eq "$(grep -c 'has no row -100' out)" 1
}

test_writes_show_each_kind_of_value_from_a_file() {
	compile variables -pthread
	at_the_end 'btrace-save saved.data'
	debug 'btrace-load saved.data' 'btrace-writes -n 1 pair.second' 'btrace-writes -n 1 text' 'btrace-writes -n 1 mapped' \
		'btrace-writes -n 1 *(signed char *) &counter' 'btrace-writes nothing' 'btrace-writes counter + 1' 'btrace-writes'
	expect_match out '^-1 .* main .* 0 +52[.]5$'
	expect_match out '^-1 .* 0 +63 6f 70 69 65 64 20 62 [.]{3} +66 72 6f 6d 20 61 20 70 [.]{3} +the system call read$'
	expect_match out '^-1 .* use_memory .* 0x0 +0x[0-9a-f]+000$'
	expect_match out '^-1 .* work .* -24 +-48$'
	expect_match out '^No symbol "nothing"'
	expect_eq "$(grep -c 'see help btrace-writes' out)" 3
}

test_without_values_watchpoints_and_conditions_are_refused_or_warned_of() {
	compile variables -pthread
	software_record ./variables
	debug btrace-load btrace-replay 'set $start = $pc' 'watch counter' reverse-continue 'print $pc == $start' delete \
		'break bump if amount == 42' 'break main if $_thread == 9' reverse-continue 'btrace-writes counter'
	expect_eq "$(values)" 1
	expect_match out '^btplug: watchpoint 1 cannot see any write: .*btrace-run --values'
	expect_match out '^btplug: breakpoint 2 may stop whether or not its condition held: .*btrace-run --values'
	expect_no_match out '^btplug: breakpoint 3'
	expect_match out '^btplug: this history has no values'
	debug 'tbreak make_pair' 'btrace-run --software --no-values' 'watch counter' reverse-continue
	expect_match out '^btplug: watchpoint 2 cannot see any write'
}

test_a_watchpoint_on_shared_memory_is_warned_of() {
	compile variables -pthread
	at_the_end reverse-stepi 'watch counter' reverse-continue 'echo @shared\n' delete 'watch -l *shared' reverse-continue
	expect_eq "$(lines_of '^@|is unknown here' | cut -c 1-34)" '@shared|btplug: the watched memory'
}

test_watchpoints_for_reads_are_refused() {
	compile variables -pthread
	at_the_end reverse-stepi 'set $start = $pc' 'rwatch counter' reverse-continue 'print $pc == $start'
	expect_eq "$(values)" 1
	expect_match out 'reads are not recorded'
}

test_a_watchpoint_of_the_replay_does_not_disturb_the_process() {
	compile variables -pthread
	at_the_end reverse-stepi 'watch counter' reverse-continue 'delete' 'watch pair.first' continue continue
	expect_match out 'exited normally'
	expect_no_match out 'Could not'
}

run_tests
