#!/usr/bin/env bash
# The call tree from the decoding threads' subtrees, against following every run on one thread.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# record_tangled THREADS [FLAGS...]
record_tangled() {
	echo 'void in_library(void) {}' | gcc -shared -o libgone.so -x c -
	compile tangled_calls -O2 -pthread "$PWD/libgone.so" "${@:2}"
	software_record ./tangled_calls "$1"
	[ "$(fields ip history -qq | wc -l)" -gt 10 ] || fail "the trace has too few segments"
}

# expect_agreement VIEW...: a selection by time has every run followed, and builds no subtree.
# It also merges the threads more finely, which can change the order of rows.
expect_agreement() {
	"$BTPLUG" "$@" -j 1 >one 2>err
	"$BTPLUG" "$@" -j 4 >four 2>err
	expect_same four one
	[ "$(wc -l <one)" -gt 5 ] || fail "$* printed too little"
	"$BTPLUG" "$@" -j 1 --time 0, 2>err | sort >expected
	sort four >actual
	expect_same actual expected
}

expect_trees_agree() {
	expect_agreement functions --children --format tsv --all
	expect_agreement export --format folded --depth 50
}

test_threads_with_every_kind_of_transfer() {
	local kind
	record_tangled 3
	fields kind history --calls | sort -u >kinds
	for kind in call tail_call signal unwind switch; do
		expect_match kinds "^$kind\$"
	done
	expect_trees_agree
	expect_agreement callers fib --depth 3 --format tsv --all
	expect_agreement callees descend --depth 3 --format tsv --all
	expect_agreement export --format callgrind
}

test_gaps_and_the_callers_that_returns_reveal() {
	record_tangled 2
	rm libgone.so
	[ "$(fields gaps info)" -gt 5 ] || fail "the history has too few gaps"
	expect_trees_agree
	expect_agreement export --format callgrind
}

test_retpolines() {
	record_tangled 1 -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none -fno-plt
	expect_trees_agree
}

test_cycles_and_time_of_a_hardware_trace() {
	record_tangled 1
	mv perf.data plain.data
	"$TOOLS/derive" default plain.data perf.data >cycles
	expect_agreement export --format folded --depth 50 --weight cycles
	expect_agreement export --format callgrind
	expect_agreement functions --children --format tsv --all -i perf.data -i perf.data
}

test_threads_that_move_between_cpus() {
	record_tangled 3
	mv perf.data original
	"$TOOLS/spread_over_cpus" original perf.data
	expect_trees_agree
}

run_tests
