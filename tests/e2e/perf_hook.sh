#!/usr/bin/env bash
# btplug.so inside real perf.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

hook() {
	host perf script --dlfilter="$BUILD/btplug.so" "$@"
}

test_it_prints_what_the_shell_prints() {
	local words
	compile signals
	software_record ./signals
	"$BTPLUG" history >expected
	hook >rows
	expect_same rows expected
	mv perf.data 'other name'
	for words in 'history --calls -n 50' 'history --insns --format json -n 9' info 'dump -n 20'; do
		# shellcheck disable=SC2086
		"$BTPLUG" $words -i 'other name' >expected
		hook -i 'other name' --no-itrace --dlarg "$words" >rows
		expect_same rows expected
	done
}

test_fed_by_perf_it_gives_the_same_threads_addresses_and_symbols() {
	local columns=tid,comm,from,to,from_sym,to_sym,source
	compile signals
	software_record sh -c './signals; true'
	fields $columns history | sort -s -n -k 1,1 >expected
	hook --itrace=b --dlarg "history --format tsv --fields $columns" | tail -n +2 | tr '\t' ' ' | sort -s -n -k 1,1 >fed
	expect_same fed expected
	expect_status 0 hook --itrace=b --dlarg 'info --format json'
	jq -e --argjson branches "$(fields branches info)" '.kind == "samples" and .instructions == null and .branches == $branches' out
}

test_perfs_own_selection_applies() {
	software_record sh -c 'seq 3 | sort'
	hook --itrace=b --comms seq --dlarg '--format tsv --fields comm' | sort -u >names
	expect_eq "$(xargs <names)" "comm seq"
	expect_status 0 hook --comms seq
	expect_match err 'add --itrace=b'
}

# perf goes on at the next PSB, so the trace after the missing code has to be long enough for one.
test_a_decode_error_in_perf_is_a_gap() {
	compile dlopen
	compile loadable -shared -fPIC
	cp loadable gone
	# shellcheck disable=SC2046
	software_record ./dlopen ./gone $(printf './loadable %.0s' {1..100})
	rm gone
	hook --itrace=b --dlarg '--format tsv --fields kind' >kinds
	expect_eq "$(grep -c '^gap$' kinds)" 1 gaps
}

test_symfs_is_taken_from_perf() {
	compile steps
	software_record ./steps
	mkdir moved
	mv steps moved
	hook --symfs moved --dlarg '--format tsv --fields to_sym' >names
	expect_match names '^twice$'
}

# same_as_view 'VIEW OPTIONS' PERF_OPTIONS...
same_as_view() {
	# shellcheck disable=SC2086
	"$BTPLUG" $1 >expected
	hook "${@:2}" >rows
	expect_same rows expected
}

test_perfs_output_options_are_honoured() {
	compile steps
	software_record ./steps
	same_as_view 'history --fields comm,tid,from,from_sym' -F sym,ip,tid,comm,symoff
	same_as_view 'history --fields from_sym,to,to_sym' -F hw:addr,sym
	same_as_view 'history --fields +time,-kind' -F +time -F -flags,-period
	same_as_view 'history --insns' --insn-trace
	printf '#!/bin/sh\ncat\n' >xed
	chmod +x xed
	PATH=$PWD:$PATH same_as_view 'history --insns' --insn-trace --xed
	same_as_view 'history --insns --symbols twice --fields ip,source' --insn-trace -S twice -F ip,srcline
	same_as_view 'history --symbols twice,main' --symbols twice,main
	same_as_view 'functions --dso steps' --dsos steps --dlarg functions
}

test_perfs_output_options_are_refused_where_they_cannot_apply() {
	compile steps
	software_record ./steps
	expect_status 2 hook -F ip,iregs
	expect_match err "field 'iregs' is not in these rows; -F takes comm, pid"
	expect_status 2 hook -F ip --dlarg functions
	expect_status 2 hook -F ip --dlarg '--fields to'
	expect_status 2 hook -F pid,brstack
	expect_status 2 hook --insn-trace --dlarg blocks
	expect_status 2 hook --insn-trace --comms steps
	expect_match err 'but --comms leaves that to perf; select in --dlarg'
	expect_status 2 hook --symbols main --dlarg info
	expect_match err "info has no rows for perf's --symbols"
	expect_status 2 hook --graph-function twice
	expect_match err "history --calls --under twice'"
}

test_statuses() {
	compile steps
	software_record ./steps
	expect_status 2 hook --dlarg nonsense
	expect_match err "no view 'nonsense'"
	expect_status 2 hook --dlarg 'history --nonsense'
	expect_status 1 hook --itrace=e
	expect_match err 'perf delivered no branches'
}

test_perf_can_describe_it() {
	cp "$BUILD/btplug.so" .
	host perf script -v --list-dlfilters >list
	expect_match list 'btplug.so +Branch history'
	expect_match list 'info, history'
}

test_it_exports_only_the_hosts_entry_points() {
	expect_eq "$(nm -D --defined-only "$BUILD/btplug.so" | awk '{ print $3 }' | xargs)" \
		"filter_description filter_event gdb_init_reader perf_dlfilter_fns plugin_is_GPL_compatible start stop"
}

run_tests
