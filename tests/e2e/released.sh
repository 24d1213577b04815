#!/usr/bin/env bash
# What programs that were written against a release rely on. `make lint-released` checks the names.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../installing.sh
. "$ROOT/tests/installing.sh"

record_small_program() {
	compile freestanding -O1 -static -nostdlib
	software_record ./freestanding
}

# The program's loop makes 4 trips, which recurse to depths of 0, 13, 26 and 39.
test_a_program_on_the_released_api_gives_the_same_results() {
	local instructions
	record_small_program
	ln -s "$BUILD"/libbtplug.so.* libbtplug.so
	cc -Wall -Wextra -Werror -I"$ROOT/include" -o client "$ROOT/tests/released/client.c" \
		-L. -lbtplug -Wl,-rpath,"$BUILD"
	./client perf.data descend >printed
	instructions=$(fields instructions info)
	printf '%s\n' "instructions $instructions" 'deepest 42' "steps $((instructions - 1))" \
		'calls 82' 'entries 82' 'iterations 4' 'paths 2' 'arrivals 82' >expected
	expect_same expected printed
}

test_new_tsv_columns_come_after_the_released_ones() {
	local view released columns
	record_small_program
	while IFS=: read -r view released; do
		# shellcheck disable=SC2086 # a view and its options
		columns=$("$BTPLUG" $view --format tsv | sed -n 1p | tr '\t' ' ')
		[[ " $columns " == "$released "* ]] || fail "$view has: $columns" "it had:$released"
	done <"$ROOT/tests/released/columns.txt"
}

run_tests
