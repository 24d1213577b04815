#!/usr/bin/env bash
# Memory follows the code that ran and what is alive at once, not how often something happened.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# record_scale WHAT COUNT: into ./perf.data.
record_scale() {
	[ -x scale ] || compile scale -O0 -pthread
	software_record ./scale "$@"
}

# expect_peak MEGABYTES ARGUMENT...: runs btplug, and leaves its output in ./out and ./err.
expect_peak() {
	local peak
	expect_status 0 env time -f %M -o peak "$BTPLUG" "${@:2}"
	peak=$(($(<peak) / 1024))
	# AddressSanitizer keeps freed memory for a while.
	[ -n "${SANITIZER_RUNTIME:-}" ] || ((peak <= $1)) || fail "btplug ${*:2} took $peak MB, which is over $1"
}

test_rare_paths_are_left_out_and_frequent_ones_are_exact() {
	local note='fewer than [0-9]+ times .* left out: 40,000 of 44,400 executions \(90.09%\)'
	record_scale paths 40000
	expect_peak 200 paths branch_on_bits -j 2 --format tsv --fields count,percent
	expect_eq "$(tail -n +2 out | xargs)" '4000 9.01 400 0.90'
	expect_match err "$note"
}

test_reloaded_libraries_are_decoded_once() {
	echo 'void entry(void) {}' | gcc -shared -fPIC -x c - -o odd.so
	echo 'int calls; void entry(void) { calls++; }' | gcc -shared -fPIC -x c - -o even.so
	record_scale reloads 501
	expect_peak 64 functions -j 2 --symbols entry --format tsv --fields dso,count
	expect_eq "$(tail -n +2 out | sed 's|.*/||' | sort | xargs)" 'even.so 251 odd.so 250'
}

test_ended_threads_hold_no_caches() {
	record_scale threads 2000
	expect_peak 100 backtrace
	expect_match out 'exit'
	expect_peak 64 export -j 2 --format folded
	expect_match out ';thread_main '
}

run_tests
