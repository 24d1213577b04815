#!/usr/bin/env bash
# Call stacks rebuilt from history, against the real stack.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# expect_real_stacks [strip] FLAGS...
expect_real_stacks() {
	local strip=true probe
	[ "$1" != strip ] || { strip='strip' && shift; }
	compile stacks -no-pie -fno-pie "$@"
	probe=$(address_of probe stacks)
	$strip stacks
	software_record ./stacks
	"$TOOLS/stacks_at" perf.data "$probe" >rebuilt
	[ "$(wc -l <program.out)" -gt 600 ] || fail "the program did not get through"
	expect_same rebuilt program.out
}

test_unoptimised() {
	expect_real_stacks -O0
}

test_optimised() {
	expect_real_stacks -O2
}

test_optimised_and_stripped() {
	expect_real_stacks strip -O2
}

test_with_retpolines() {
	expect_real_stacks -O2 -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none -fno-plt
}

test_the_tree_marks_how_each_function_was_entered() {
	compile stacks -O2
	software_record ./stacks
	fields kind,sym,depth history --calls >calls
	expect_match calls '^tail_call odd '
	expect_match calls '^unwind jump_from '
	expect_match calls '^unwind throw_from'
	expect_match calls '^signal on_signal '
	expect_match calls '^switch hand_over '
	expect_match calls '^call std::runtime_error::runtime_error@plt '
	# 400 tail calls in a circle, and 600 switches of stack, go no deeper than two rounds.
	expect_eq "$(awk '$2 ~ /^(even|odd)$/ { print $3 }' calls | sort -u | wc -l)" 3 "depths of even and odd"
	expect_eq "$(awk '$1 == "call" && $2 == "hand_over" { print $3 }' calls | sort -u | wc -l)" 2 "depths of hand_over"
}

test_a_history_that_starts_deep_returns_to_its_callers() {
	local start
	compile signals
	software_record ./signals
	# From the program's last write, some calls deep in exit.
	start=$(fields kind,to_sym,time history | awk '$1 == "resume" && $2 ~ /^write/ { time = $3 } END { print time }')
	fields kind,depth history --calls --time "$start," >calls
	head -n 1 calls >first
	expect_match first '^start [2-9]$'
	expect_eq "$(awk '$1 != "call" && $1 != "tail_call" { print $2 }' calls | xargs)" \
		"$(seq "$(awk '{ print $2; exit }' calls)" -1 0 | xargs)" "depths returned to"
}

run_tests
