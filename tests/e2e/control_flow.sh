#!/usr/bin/env bash
# Control flow that is not what its instructions suggest: retpolines, functions in parts, runtimes with
# their own stacks and exceptions, and interpreters.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# stacks_of FUNCTION: the stacks that end in it, from main on and without thunks.
stacks_of() {
	"$BTPLUG" export --format folded 2>/dev/null |
		sed -nE "s/^[^;]*;(.*;main;)?//; s/__x86_[a-z0-9_]*;//g; s/;$1 [0-9]+\$//p" | sort -u | xargs
}

# loops_of REGEX: name, entries and iterations of the loops in those functions.
loops_of() {
	fields sym,count,iterations loops --all 2>/dev/null | awk -v names="^($1)" '$1 ~ names' | sort | paste -sd '|'
}

# path_counts FUNCTION
path_counts() {
	fields count paths "$1" 2>/dev/null | xargs
}

# expect_indirect_calls FLAGS...: builds with $COMPILER, or else with gcc.
expect_indirect_calls() {
	"${COMPILER:-gcc}" -g -O2 -fcf-protection=none -o indirect "$ROOT/tests/programs/indirect.c" "$@"
	software_record ./indirect
	expect_eq "$(fields sym,count functions --all | grep '^target ')" 'target 122'
	expect_eq "$(fields sym,count callers target | xargs)" 'call_in_loop 100 threaded 12 tail_call 10'
	expect_eq "$(fields sym,count callees threaded | xargs)" 'target 12'
	expect_eq "$(stacks_of target)" 'call_in_loop tail_call threaded'
	expect_eq "$(loops_of 'call_in_loop|threaded')" 'call_in_loop 1 100|threaded 1 97'
	expect_eq "$(path_counts call_in_loop)" '98 1 1'
	fields count,path paths call_in_loop >ranked
	expect_match ranked '^1 .* return$'
	fields count,path paths tail_call >ranked
	expect_match ranked '^10 .* tail call$'
	# One path ends in each dispatch, and the last one returns.
	expect_eq "$(fields count paths threaded --all | awk '{ sum += $1 } END { print sum }')" 98
}

test_without_retpolines() {
	expect_indirect_calls
}

test_retpolines_and_return_thunks_out_of_line() {
	expect_indirect_calls -mindirect-branch=thunk -mfunction-return=thunk
}

test_retpolines_and_return_thunks_inline() {
	expect_indirect_calls -mindirect-branch=thunk-inline -mfunction-return=thunk-inline
}

# GCC then pushes the target, and uses the code of a return thunk.
test_retpolines_through_the_got() {
	local form
	cat >library_calls.c <<-'END'
		#include <stdlib.h>
		volatile int count = 100;
		int main(void) { int left = count; do srand(left); while (--left); return 0; }
	END
	for form in thunk thunk-inline; do
		gcc -O2 -fno-plt -fcf-protection=none -mindirect-branch=$form -o library_calls library_calls.c
		software_record ./library_calls
		expect_eq "$(fields sym,count functions --all | awk '/^srand(om)? / { print $2 }')" 100 "calls with $form"
		expect_eq "$(fields count callees main | xargs)" 100 "callees with $form"
		expect_eq "$(loops_of main)" 'main 1 100'
		expect_eq "$(path_counts main)" '98 1 1'
	done
}

test_basic_block_sections_from_clang() {
	COMPILER=$(command -v clang || command -v clang-14) || skip "no clang"
	expect_indirect_calls -fbasic-block-sections=all
}

test_a_dispatch_loop_is_one_loop_with_a_trip_for_each_opcode() {
	local flags
	for flags in -O0 -Os '-O2 -fno-pie -no-pie' '-O2 -fno-gcse'; do
		# shellcheck disable=SC2086 # several flags
		compile indirect $flags
		software_record ./indirect
		expect_eq "$(loops_of 'switched|threaded')" 'switched 1 97|threaded 1 97' "loops with $flags"
	done
}

record_shapes() {
	gcc -o shapes "$ROOT/tests/programs/shapes.S"
	software_record ./shapes
}

test_a_switch_that_was_copied_into_its_cases_is_one_loop() {
	record_shapes
	expect_eq "$(loops_of copied_switch)" 'copied_switch 1 7'
}

test_the_parts_of_a_function_are_that_function() {
	record_shapes
	expect_eq "$(stacks_of leaf | xargs -n 1 | grep split)" split
	expect_eq "$(loops_of split)" 'split 1 10'
	expect_eq "$(path_counts split)" '4 4 1 1'
	expect_eq "$(fields sym,count callers leaf | grep split)" 'split 5'
	expect_eq "$(fields sym,total_insns functions --children --all | grep '^split ')" 'split 64'
	expect_eq "$(fields sym,count functions --all | grep ^split | sort | xargs)" \
		'split 1 split.__part.1 0 split.__part.2 0 split.cold.0 0 split.warm 0'
}

test_the_name_of_a_part_means_its_function() {
	local view
	record_shapes
	for view in callers callees calls annotate paths 'functions --under'; do
		# shellcheck disable=SC2086
		"$BTPLUG" $view split --format tsv >whole 2>/dev/null
		# shellcheck disable=SC2086
		expect_status 0 "$BTPLUG" $view split.cold.0 --format tsv
		expect_same whole out
		expect_match err "'split.cold.0' here means split .*the function that it is a part of"
	done
}

test_stack_growth_ends_a_path_with_a_restart() {
	record_shapes
	expect_eq "$(fields path paths main.grow | awk '{ print $NF }' | sort | xargs)" 'restart return'
	expect_status 0 "$BTPLUG" paths main.first
	expect_match err 'a switch of coroutine or goroutine cut short: 1'
}

test_an_ocaml_exception_goes_to_the_activation_with_its_try() {
	record_shapes
	expect_eq "$(loops_of caml)" 'camlP__catch_in_loop 1 10|camlP__check_in_loop 1 10'
	expect_eq "$(stacks_of leaf | xargs -n 1 | grep caml | xargs)" \
		'camlP__catch_in_loop camlP__check_in_loop camlP__descend;camlP__descend;camlP__descend'
}

test_a_goroutine_never_has_the_frames_of_another() {
	record_shapes
	"$BTPLUG" export --format folded | sed -nE 's/^shapes;(.*;(main;))?(.*(main|runtime)\..*);leaf [0-9]+$/\2\3/p' |
		sort -u | xargs >stacks
	expect_eq "$(<stacks)" 'main.second main;main.first main;main.grow runtime.schedule'
	expect_eq "$(loops_of main)" '' 'loops through morestack'
}

test_coroutines_that_cannot_be_told_apart_have_unknown_callers() {
	local name
	compile coroutines
	software_record ./coroutines
	for name in first second third; do
		stacks_of "in_$name" | xargs -n 1 >stacks
		expect_match stacks 'take_turns$'
		expect_eq "$(grep -oE 'first|second|third' stacks | grep -v "$name" || true)" '' "callers of in_$name"
	done
}

test_clones_of_a_cxx_coroutine_keep_their_suffix() {
	cat >clones.c <<-'END'
		void resume(void) __asm__("_Z4taski.resume"), destroy(void) __asm__("_Z4taski.destroy");
		void resume(void) {}
		void destroy(void) {}
		int main(void) { resume(); resume(); destroy(); }
	END
	gcc -o clones clones.c
	software_record ./clones
	expect_eq "$(fields sym,count callees main | sort | xargs)" 'task.destroy 1 task.resume 2'
}

test_exceptions_in_functions_that_bolt_split() {
	local bolt probe
	bolt=$(command -v llvm-bolt-16 || command -v llvm-bolt) || skip "no llvm-bolt"
	# The program takes all code below etext for its own, and BOLT adds code after the real one.
	compile stacks -O2 -no-pie -fno-pie -Wl,--emit-relocs,--defsym=etext=0x1000000
	"$bolt" stacks -o split --lite=0 --split-functions --split-strategy=all --split-eh >bolt.out 2>&1
	nm split >symbols
	expect_match symbols ' throw_from\.cold\.[0-9]'
	probe=$(address_of probe split)
	software_record ./split
	"$TOOLS/stacks_at" perf.data "$probe" >rebuilt
	expect_same rebuilt program.out
}

run_tests
