#!/usr/bin/env bash
# Each allocation of a view fails in turn. The view must then either print all that it otherwise
# would, or fail and say that memory ran out.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# These tests make thousands of short runs, and a search for leaks would be most of each.
export ASAN_OPTIONS=detect_leaks=0

# expect_whole_or_error VIEW [OPTIONS...]
expect_whole_or_error() {
	local number=0 status errors=0 faults=()
	"$BTPLUG" "$@" >whole 2>notes
	[ -s whole ] || fail "$* prints nothing"
	rm -f all-allocations-tried
	until [ -e all-allocations-tried ]; do
		status=0
		FAILING_ALLOCATION=$((++number)) "$BUILD/tests/btplug-failing" "$@" >out 2>err || status=$?
		if [ "$status" = 0 ]; then
			cmp -s whole out && cmp -s notes err || faults+=("$number: other output, and no error")
		elif [[ $status = 1 && $(<err) =~ (out of|Cannot allocate)\ memory && $(<err) != *Sanitizer* ]]; then
			errors=$((errors + 1))
		else
			faults+=("$number: status $status: $(head -n 3 err)")
		fi
	done
	[ "${#faults[@]}" = 0 ] || fail "$*, with FAILING_ALLOCATION set to" "${faults[@]}"
	[ "$errors" -gt 0 ] || fail "$*: no allocation failed"
}

record_small_program() {
	compile freestanding -O1 -static -nostdlib
	software_record ./freestanding
}

test_listings() {
	record_small_program
	expect_whole_or_error info -j 1
	expect_whole_or_error history -j 1
	expect_whole_or_error history -j 1 --insns
	expect_whole_or_error history -j 1 --lines
	expect_whole_or_error history -j 1 --calls
	expect_whole_or_error history -j 1 --calls --inline --depth 3
	expect_whole_or_error dump
}

test_profiles() {
	record_small_program
	expect_whole_or_error functions -j 1 --inline
	expect_whole_or_error functions -j 1 --children --under work
	expect_whole_or_error info -j 1 --under add
	expect_whole_or_error callers -j 1 descend --depth 3
	expect_whole_or_error callees -j 1 work
	expect_whole_or_error calls -j 1 descend
	expect_whole_or_error calls -j 1 add
	expect_whole_or_error backtrace --under add --call 2
	expect_whole_or_error branches -j 1 --format json
	expect_whole_or_error blocks -j 1 -i perf.data -i perf.data
	expect_whole_or_error loops -j 1
	expect_whole_or_error annotate -j 1 work
	expect_whole_or_error paths -j 1 work
	expect_whole_or_error paths -j 1 --to descend
}

# Only a longer run gives the decoding threads subtrees to build.
test_call_trees_from_subtrees() {
	sed 's/i < 40/i < 1000/' "$ROOT/tests/programs/freestanding.c" >longer.c
	gcc -g -O1 -static -nostdlib -o longer longer.c
	software_record ./longer
	"$TOOLS/derive" timing perf.data timed.data >cycles
	expect_whole_or_error export -j 1 --format folded
	expect_whole_or_error export -j 1 --format folded -i timed.data
}

test_exports() {
	local format
	record_small_program
	for format in folded callgrind perfetto html; do
		expect_whole_or_error export -j 1 --format "$format"
	done
	expect_whole_or_error export -j 1 --format callgrind --inline
	expect_whole_or_error export -j 1 --format perfetto --inline
	expect_whole_or_error export -j 1 --format bolt --binary freestanding
}

test_comparisons() {
	sed 's/i += 13/i += 14/' "$ROOT/tests/programs/freestanding.c" >even.c
	gcc -g -O0 -static -nostdlib -o even even.c
	software_record ./even
	mv perf.data old.data
	record_small_program
	expect_whole_or_error diff -j 1 old.data perf.data
	expect_whole_or_error diff -j 1 old.data perf.data --flow
	expect_whole_or_error export -j 1 --diff old.data --format folded --depth 2
	expect_whole_or_error export -j 1 --diff old.data --format html
	expect_whole_or_error calls -j 1 descend --explain 1
}

test_branch_stacks() {
	record_small_program
	"$ROOT/examples/synthesize" perf.data stacks.data
	expect_whole_or_error history -j 1 -i stacks.data
	expect_whole_or_error blocks -j 1 -i stacks.data
}

test_shared_libraries() {
	compile steps
	software_record ./steps
	expect_whole_or_error functions -j 1 --fields sym,dso,count
}

run_tests
