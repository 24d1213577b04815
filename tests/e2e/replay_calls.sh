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
	expect_match out 'say call FUNC N, with a number from btrace-calls FUNC'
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

# mixed is inlined into a loop, and the compiler puts the loop's own instructions among those of mixed.
test_the_slowest_inlined_path_leaves_out_the_code_around_it() {
	local insns
	cat >mixed.c <<-'END'
		volatile unsigned sink;
		static inline __attribute__((always_inline)) unsigned mixed(unsigned n) { return (n * n) ^ (n >> 3); }
		int main(int argc, char **argv) {
			for (unsigned i = 0; i < 100u * argc; i++)
				sink = mixed(i) + sink;
		}
	END
	gcc -g -O2 -o mixed mixed.c
	software_record ./mixed
	insns=$(fields insns paths mixed -n 1)
	PROGRAM=./mixed in_gdb btrace-load 'btrace-hot mixed --slowest' >out 2>&1
	expect_match out "this time in $insns instructions"
}

test_views_find_sources_through_gdbs_directory() {
	mkdir old
	cp "$ROOT/examples/requests.c" old
	gcc -g -o requests old/requests.c
	software_record ./requests
	mv old new
	PROGRAM=./requests in_gdb btrace-load 'directory new' 'btrace-annotate key_of' 'btrace-calls handle -n 1' \
		'btrace-export --format folded -o stacks' >out 2>&1
	expect_match out 'return 0;'
	expect_no_match out 'source-path|the command failed'
}

# Prints the thread in which the commands end.
thread_after() {
	in_gdb btrace-load "$@" thread >out 2>&1
	sed -nE 's/^\[Current thread is .*Thread ([0-9]+).*/\1/p' out
}

test_goto_call_takes_the_numbers_of_the_last_list() {
	local first last
	compile known_calls -O2 -pthread -static
	software_record ./known_calls
	PROGRAM=./known_calls
	first=$(fields tid calls task --sort call -n 1)
	last=$(fields tid calls task --sort call | grep -vx "$first" | tail -n 1)
	expect_eq "$(thread_after "btrace-calls task --tid $last" 'btrace-goto call task 1')" "$last"
	expect_match out '^End of call 1 of task in the selection of the last btrace-calls\.$'
	expect_eq "$(thread_after "btrace-calls known_calls:task --tid $last" 'btrace-goto call task 1')" "$last"
	expect_eq "$(thread_after "btrace-calls work --tid $last" 'btrace-goto call task 1')" "$first"
	expect_eq "$(thread_after "btrace-calls task --tid $last" 'btrace-calls task' 'btrace-goto call task 1')" "$first"
	expect_eq "$(thread_after "btrace-calls task --tid $last" btrace-load 'btrace-goto call task 1')" "$first"
	in_gdb btrace-load 'btrace-calls work --under task' 'btrace-goto call work 1' >out 2>&1 || true
	expect_match out 'numbered only the calls inside task'
	expect_no_match out 'End of call'
}

test_goto_call_counts_within_a_time() {
	local since number
	record_requests
	mv perf.data original
	"$TOOLS/derive" timing original perf.data >cycles
	since=$(fields time history --calls --symbols find_slot | sed -n 300p),
	number=$(fields call calls handle --time "$since" --sort insns -n 1)
	[ "$number" -lt 618 ] || fail 'the time does not change the numbers'
	expect_eq "$(last_line_of_key_of "btrace-calls handle --time $since" "btrace-goto call handle $number")" 27
}

test_goto_loop_searches_all_copies_of_an_inlined_function() {
	compile inlined_loops -O1
	software_record ./inlined_loops
	PROGRAM=./inlined_loops
	in_gdb btrace-load 'btrace-goto loop count_down' 'btrace-goto loop store' >out 2>&1 || true
	expect_match out '^Entry of the loop at rarely\+0x[0-9a-f]+, which now makes 70 trips\.$'
	expect_match out 'no loop ran in any copy of that function'
}

run_tests
