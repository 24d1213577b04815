#!/usr/bin/env bash
# Registers and memory in a replay, as GDB's own commands show them.
# shellcheck disable=SC2016 # those are GDB's variables
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../variables.sh"

REGISTERS='info registers rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip'

# both_ways END FORWARD BACKWARD SHOW...: writes ./script. From a live stop, it runs FORWARD until the
# condition END holds, and then BACKWARD as often. It runs each SHOW at every stop but the last.
both_ways() {
	printf '%s\n' 'define state' 'echo \n@state\n' "${@:4}" 'echo \n@end\n' end \
		'set $stops = 0' "while !($1)" state 'set $stops++' "$2" end \
		'echo @backward\n' 'while $stops--' "$3" state end >script
}

# expect_mirrored COUNT: the states going backward are those going forward, and at least COUNT.
expect_mirrored() {
	awk '/^@backward$/ { back = 1 } /^@end$/ { on = 0; all[back + 0, ++count[back + 0]] = state }
		on { state = state $0 "\n" } /^@state$/ { on = 1; state = "" }
		END {
			for (i = 1; i <= count[0]; i++) printf "stop %d\n%s", i, all[0, i] >"forward"
			for (i = 1; i <= count[1]; i++) printf "stop %d\n%s", i, all[1, count[1] + 1 - i] >"backward"
		}' out
	expect_same backward forward
	(($(grep -c '^stop ' forward) >= $1)) || fail "too few stops" "$(tail -n 30 out)"
}

expect_the_stops_of_a_live_run() {
	local vectors=('output $xmm7.v2_double')
	! grep -qw avx /proc/cpuinfo || vectors+=('output $ymm7.v4_double')
	compile variables -pthread "$1"
	both_ways '$rdi == -1' continue reverse-continue "$REGISTERS" 'bt -frame-info location-and-address -full' \
		'output counter' 'output text' 'output pair' 'output $st0' "${vectors[@]}" 'if heap' 'output heap[1]' end \
		'if $rdi == 2 && !own' 'output mapped[1]' end 'output own'
	debug "$QUIET" 'break *stop_here' 'btrace-run --values' 'source script'
	expect_mirrored 14
	for shown in '<signal handler called>' 'copied by rep movs' 'from a pipe' ' in work [(]' 'here = 6'; do
		expect_match backward "$shown"
	done
}

test_each_stop_going_back_equals_the_live_run_unoptimised() {
	expect_the_stops_of_a_live_run -O0
}

test_each_stop_going_back_equals_the_live_run_optimised() {
	expect_the_stops_of_a_live_run -O2
}

test_each_instruction_going_back_equals_the_live_run() {
	compile variables -pthread -O2
	both_ways '$stops == 300' stepi reverse-stepi "$REGISTERS" 'x/6gx $sp' 'output $xmm0.v2_int64' 'info locals'
	debug 'btrace-last-branch off' 'tbreak make_pair' 'btrace-run --values' 'source script'
	expect_mirrored 300
}

test_the_stops_of_a_real_program_equal_the_live_run() {
	generate_text_tree tree 40
	both_ways '$stops == 60' continue reverse-continue "$REGISTERS" 'x/16gx $sp' 'x/4gx $rsi' 'bt -frame-info location-and-address'
	PROGRAM=$(command -v grep) debug 'set breakpoint pending on' 'break read' 'btrace-run --values -rc abc tree >counts' 'source script'
	expect_mirrored 60
}

expect_gdbs_commands_to_work() {
	expect_eq "$(values)" '42 81 123 123 6 3 9 7 2' "$1"
	expect_match out 'breakpoint [0-9.]+, bump [(]amount=(amount@entry=)?42[)]'
	expect_match out '^1: counter = 123$'
	expect_match out '^Value returned is [$][0-9]+ = [{]first = 210, second = 52.5[}]$'
	expect_no_match out 'btplug: (the call|the frame|the history)|unavailable|Cannot'
}

test_conditions_returns_recursion_and_thread_locals_work_live_and_from_a_file() {
	local level commands=('tbreak bump if amount == 42' reverse-continue 'print amount' 'print counter' 'display counter'
		finish 'print $' 'print counter' 'delete display' 'tbreak make_pair' continue finish "tbreak $(at ascends) if here == 6" continue 'print here'
		'tbreak stop_here if tag == 3' reverse-continue up 'print here'
		"tbreak $(at 'has an error')" continue 'print (int) errno' "tbreak $(at 'has joined')" continue 'print own'
		"tbreak stop_here" reverse-continue 'print own')
	for level in -O0 -O2; do
		compile variables -pthread $level
		at_the_end 'btrace-save saved.data' 'set confirm off' "${commands[@]}"
		expect_gdbs_commands_to_work "live at $level"
		debug 'btrace-load saved.data' 'set confirm off' btrace-replay "${commands[@]}"
		expect_gdbs_commands_to_work "loaded at $level"
	done
}

test_reverse_finish_and_next_keep_to_their_frame_in_recursion() {
	compile variables -pthread
	at_the_end "tbreak $(at ascends) if depth == 2" reverse-continue reverse-next reverse-next 'print depth' \
		"tbreak $(at ascends) if depth == 2" continue reverse-finish 'print depth' step step next next 'print here'
	expect_eq "$(values)" '2 3 3'
}

test_next_crosses_a_longjmp_with_values() {
	compile stepping
	PROGRAM=./stepping debug 'tbreak on_signal' "$QUIET" 'btrace-run --values' \
		"tbreak stepping.c:$(grep -n 'calls escape' "$ROOT/tests/programs/stepping.c" | cut -d : -f 1)" reverse-continue \
		next bt next reverse-next bt reverse-next bt
	expect_eq "$(backtraces | sed 1d | uniq)" 'awkward main'
	expect_eq "$(stops | tr , '\n' | grep -c 'calls escape')" 2 "stops at the call"
}

test_finish_stops_where_a_handler_jumps_to() {
	compile variables -pthread
	at_the_end 'btrace-find signal' finish 'bt 2' "tbreak $(at 'in the handler') if number == 10" reverse-continue finish bt
	expect_match out 'the frame ended here'
	expect_match <(backtraces) '^use_signals main$'
	expect_match <(backtraces | tail -n 1) '^<signal handler called> .*raise use_signals main$'
}

test_exceptions_are_caught_by_type_and_pretty_printers_work() {
	cat >throws.cc <<-END
		#include <stdexcept>
		#include <vector>
		int main()
		{
			std::vector<int> seen;
			for (int i = 0; i < 4; i++)
				try {
					seen.push_back(i);
					if (i == 1)
						throw std::range_error("one");
					throw i;
				} catch (...) {
				}
			return 0; /* done */
		}
	END
	g++ -g -o throws throws.cc
	PROGRAM=./throws debug 'tbreak throws.cc:14' 'btrace-run --values' 'print seen' 'catch throw range_error' reverse-continue \
		'frame function main' up 'print i' 'print seen'
	expect_match out '^[$]2 = 1$'
	! grep -q '^[$]1 = std::vector' out || expect_match out '^[$]3 = std::vector of length 2, capacity 2 = [{]0, 1[}]$'
}

test_thread_locals_of_a_loaded_library_and_of_a_static_program_are_found() {
	echo '__thread int kept[2] = { 1, 2 }; void keep(int value) { kept[1] = value; }' >library.c
	cat >loads.c <<-END
		#include <dlfcn.h>
		int main(void)
		{
			void (*keep)(int) = dlsym(dlopen("$PWD/library.so", RTLD_NOW), "keep");
			keep(7);
			keep(8);
			return 0;
		}
	END
	gcc -g -shared -fPIC -o library.so library.c
	gcc -g -o loads loads.c
	PROGRAM=./loads debug 'tbreak loads.c:7' 'btrace-run --values' 'break keep' reverse-continue 'print kept' reverse-continue \
		'print kept'
	expect_eq "$(values)" '{1, 7}'
	compile variables -pthread -static
	at_the_end 'tbreak stop_here if tag == 2' reverse-continue 'print own'
	expect_eq "$(values)" 2
}

test_what_is_not_known_is_unavailable_and_nothing_can_be_changed() {
	compile variables -pthread
	at_the_end 'tbreak stop_here if tag == 2 && shared && !own && !text[0]' reverse-continue 'print *shared' 'print $eflags' 'set var counter = 1' \
		'set var $rax = 1' 'print bump(1)' 'print counter' 'thread 2' 'print $rax' 'info threads' btrace-live 'print counter' 'print *shared'
	expect_eq "$(values)" '<unavailable> 210 <unavailable> 2000 32'
	expect_eq "$(grep -c '^Cannot access memory' out)" 2
	expect_match out '^[*] 2[.]2 .*not alive at this time'
}

test_an_assignment_in_the_process_is_seen_by_its_replay() {
	compile variables -pthread
	at_the_end 'tbreak make_pair' reverse-continue 'inferior 1' 'set var counter = 5' 'inferior 2' 'print counter' 'print first'
	expect_eq "$(values)" '210 210'
}

test_the_edge_of_the_log_stops_and_says_how_to_enlarge_it() {
	compile variables -pthread
	debug 'btrace-buffer --values 2M' "tbreak $(at 'after the loops')" 'btrace-run --values spin 200000' \
		"break $(at 'before the loops')" reverse-continue 'print counter > 0 && counter < 200000' reverse-continue 'print counter' bt \
		next next next 'print counter > 0 && counter < 200000' bt
	expect_match out 'log of values has 2048 KiB'
	expect_match out 'the log of values begins here.* btrace-buffer --values SIZE'
	expect_match out '^Cannot access memory'
	expect_match out '^#0 +spin [(][.][.][.][)]'
	expect_match out 'variables have values from here on'
	expect_match out ' spin [(]trips=200000[)]'
	expect_eq "$(values)" '1 1'
}

test_options_choose_whether_values_are_kept() {
	compile variables -pthread
	debug 'tbreak make_pair' 'btrace-run --software --no-values' reverse-stepi 'print $rax' 'btrace-run --values --no-values' \
		'tbreak make_pair' 'btrace-run --software' reverse-stepi 'print counter' 'btrace-buffer --values 512K' btrace-buffer
	expect_eq "$(values)" '<unavailable> 210'
	expect_match out 'either --values or --no-values'
	expect_match out 'from 1M to 64G'
	expect_match out 'log of values has 262144 KiB'
}

run_tests
