#!/usr/bin/env bash
# make demo, which is what a newcomer runs first.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# The sanitizer's runtime is for the hosts alone: in the example, it would catch the crash.
gdb() {
	host gdb "$@"
}

perf() {
	host perf "$@"
}

export -f host gdb perf

test_it_shows_the_example_in_gdb_and_through_perf() {
	"$ROOT/examples/demo" >out 2>err
	expect_eq "$(grep -cE '^ *(-[0-9]+ +)?main\+0x[0-9a-f]+ +classify +call .* crash\.c:' out)" 2 "calls shown"
}

run_tests
