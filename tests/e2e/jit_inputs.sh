#!/usr/bin/env bash
# What JIT compilers leave behind, when it is odd or cut short.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# jit_name MAPPING NAME: prints what a branch to code of that name, in that mapping, is said to reach.
jit_name() {
	echo "5000 10 $2" >perf-7.map
	printf '%s\n' 'thread 7 7 0 node' "mmap 0x5000 0x1000 0 $1" 'sample 1 1/0x5000' | "$TOOLS/make_lbr" perf.data
	fields to_sym history --symfs .
}

test_a_name_keeps_its_at_sign() {
	expect_eq "$(jit_name //anon 'JS:*parse node_modules/@scope/a.js:1')" 'JS:*parse node_modules/@scope/a.js:1'
}

test_every_kind_of_anonymous_memory_has_names() {
	local mapping
	for mapping in '/anon_hugepage (deleted)' '/dev/zero (deleted)' '/SYSV00000000 (deleted)' '[anon:code]' '[heap]'; do
		expect_eq "$(jit_name "$mapping" compiled)" compiled "the name in $mapping"
	done
}

test_a_cut_jitdump_gives_its_first_function_and_a_warning() {
	compile jit
	software_record ./jit dump
	truncate -s -3 jit-*.dump
	expect_status 0 "$BTPLUG" history --format tsv --fields to_sym
	expect_match out '^JS:first'
	expect_match err 'jit-[0-9]+.dump is cut short or damaged at offset 0x77;'
}

run_tests
