#!/usr/bin/env bash
# Going to one call, to the longest run of a loop, and to the slowest occurrence of a path.
# shellcheck disable=SC2016
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../gdb.sh
. "$ROOT/tests/gdb.sh"

# Only call 618 of handle gets to "return 0" in key_of, and then makes 617 trips in find_slot.
record_requests() {
	gcc -g -o requests "$ROOT/examples/requests.c"
	software_record ./requests
	PROGRAM=./requests
}

# Prints the line of key_of that last ran before the place that the commands go to.
last_line_of_key_of() {
	in_gdb btrace-load "$@" 'break requests.c:27' 'break requests.c:28' reverse-continue >out 2>&1
	sed -nE 's/^Breakpoint .* key_of .*:([0-9]+)$/\1/p' out
}

test_goto_call_stops_at_the_return() {
	record_requests
	expect_eq "$(last_line_of_key_of 'btrace-goto call handle 617')" 28
	expect_eq "$(last_line_of_key_of 'btrace-goto call handle 618' 'x/i $pc')" 27
	expect_match out '^End of call 618 of handle\.$'
	expect_match out '<handle\+[0-9]+>:.ret'
	in_gdb btrace-load 'btrace-calls handle' 'btrace-goto call handle 1001' 'btrace-goto call handle 0' 'btrace-goto call exit 1' >out 2>&1
	expect_match out 'btrace-goto call FUNC N goes to'
	expect_match out 'btplug: .*1,?000'
	expect_match out 'call FUNC N or loop LOCATION'
	expect_match out 'whose end is not in the history'
}

test_goto_loop_enters_the_longest_run() {
	local place head
	record_requests
	head=$(fields start loops --symbols find_slot)
	for place in find_slot requests.c:20; do
		expect_eq "$(last_line_of_key_of "btrace-goto loop $place" 'print/x (long) $pc & 0xfff')" 27
		expect_match out '^Entry of the loop at find_slot\+0x[0-9a-f]+, which now makes 617 trips\.$'
		expect_match out " = $(printf %#x $((head & 0xfff)))\$"
	done
	in_gdb btrace-load 'btrace-goto loop key_of' >out 2>&1 || true
	expect_match out 'there is no loop at that place'
}

test_the_slowest_path_has_the_most_instructions() {
	record_requests
	expect_eq "$(last_line_of_key_of 'btrace-hot handle --slowest')" 27
	expect_match out 'this time in [0-9]{5} instructions, callees included'
}

run_tests
