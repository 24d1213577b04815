#!/usr/bin/env bash
# Recorded programs: the branches are perf's and the instructions libipt's, in order.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

by_thread() {
	sort -s -n -k 1,1
}

expect_perfs_branches() {
	perf script --itrace=b -F tid,ip,addr | awk '{ print $1, "0x" $2, "0x" $4 }' | by_thread >theirs
	fields tid,from,to history | sed 's/ -/ 0x0/g' | by_thread >ours
	expect_same ours theirs
	expect_eq "$(fields gaps,branches info)" "0 $(grep -cv ' 0x0\b' theirs)" "gaps and branches"
}

expect_libipts_instructions() {
	"$TOOLS/libipt_decode" insns perf.data | by_thread >theirs
	"$BTPLUG" history --insns --format tsv --fields tid,ip | tail -n +2 | by_thread >ours
	expect_same ours theirs
	expect_eq "$(fields instructions info)" "$(wc -l <theirs)" instructions
}

expect_exact() {
	software_record "$@"
	expect_perfs_branches
	expect_libipts_instructions
	expect_eq "$(fields fast_segments info)" "$(fields segments info)" "segments on the fast path"
}

test_grep() {
	generate_text_tree text 330
	expect_exact grep -rI pudding text
}

test_gzip() {
	seq 8000 >numbers
	expect_exact gzip -k numbers
}

test_threads() {
	compile threads -pthread
	expect_exact ./threads
	[ "$(fields threads info)" -gt 20 ] || fail "too few threads"
	fields time history | sort -c -n
}

test_threads_that_move_between_cpus() {
	local columns=tid,from,to,kind,insns
	compile threads -pthread
	software_record ./threads
	fields $columns history >per_thread
	mv perf.data original
	"$TOOLS/spread_over_cpus" original perf.data
	expect_eq "$(fields mode info)" per-cpu
	expect_perfs_branches
	fields $columns history >per_cpu
	expect_same per_cpu per_thread
	tail -n 3000 per_cpu >expected
	fields $columns history -n 3000 >last
	expect_same last expected
}

test_signals_and_longjmp() {
	compile signals
	expect_exact ./signals
	fields kind,to_sym history >kinds
	expect_match kinds '^signal on_'
	expect_match kinds '^sigreturn '
	expect_eq "$(grep '^signal ' kinds | grep -c '+0x' || true)" 0 "signals that enter no function"
}

test_libraries_that_share_addresses() {
	compile dlopen
	compile loadable -shared -fPIC -o first.so
	compile loadable -shared -fPIC -DSECOND -o second.so
	software_record ./dlopen ./first.so ./second.so ./first.so
	expect_perfs_branches
	expect_eq "$(fields to_sym,to_dso history | sed -n 's|^entry .*/||p' | xargs)" "first.so second.so first.so"
}

test_fork_and_exec() {
	software_record sh -c 'seq 300 | sort -r | head -n 1'
	expect_perfs_branches
	expect_eq "$(fields kind,comm history | sed -n 's/^exec //p' | sort | xargs)" "head seq sort"
}

test_any_number_of_decoding_threads_gives_the_same() {
	compile threads -pthread
	software_record ./threads
	"$BTPLUG" history --format tsv -j 1 >one
	"$BTPLUG" history --format tsv -j 5 >five
	expect_same one five
}

test_quick_modes_give_perfs_addresses() {
	generate_text_tree text 200
	software_record grep -rI pudding text
	perf script --itrace=iqq -F ip | awk '{ print "0x" $1 }' >theirs
	fields ip history -qq >ours
	expect_same ours theirs
	expect_eq "$(fields psb_addresses info)" "$(wc -l <ours)"
	fields name,detail dump | awk '$1 ~ /^(TIP|TIP.PGE|FUP)$/ { print $2 }' >stated
	mkdir nothing
	fields ip history -q --symfs nothing >ours
	expect_same ours stated
}

test_a_call_through_null_is_the_last_thing_shown() {
	compile crash
	software_record ./crash null
	expect_eq "$(fields kind,to history -n 2 | xargs)" "ind_call 0x0 fatal_signal -"
	expect_eq "$(fields gaps info)" 0 gaps
}

run_tests
