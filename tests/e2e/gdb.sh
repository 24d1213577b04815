#!/usr/bin/env bash
# btplug.so inside real GDB.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../gdb.sh
. "$ROOT/tests/gdb.sh"

record_steps() {
	compile steps
	software_record ./steps
}

results() {
	grep -vE '^(Loaded |btplug: )'
}

test_gdb_prints_the_same_rows_as_the_shell() {
	local words
	record_steps
	for words in 'history --all --format tsv' 'history --calls --all --format json' info 'dump -n 9'; do
		# shellcheck disable=SC2086
		"$BTPLUG" $words >expected
		in_gdb 'btrace-load perf.data' "btrace-$words" | results >rows
		expect_same rows expected
	done
}

test_the_note_on_missing_columns_comes_once() {
	record_steps
	in_gdb btrace-load btrace-functions btrace-blocks btrace-functions >out 2>&1
	expect_eq "$(grep -c 'this recording has no cycles;' out)" 1
}

test_a_history_is_its_last_32_rows_numbered_back() {
	record_steps
	in_gdb btrace-load btrace-history | results >rows
	expect_eq "$(awk '{ print $1 }' rows | xargs)" "# $(seq -32 -1 | xargs)"
	"$BTPLUG" history -n 32 >expected
	cut -c 6- rows >unnumbered
	expect_same unnumbered expected
}

test_each_command_has_help() {
	local name
	for name in load info history dump; do
		in_gdb "help btrace-$name" >text
		expect_match text "^Usage: btrace-$name"
		expect_match text '^  --'
	done
}

test_btplug_gdb_starts_it_and_sourcing_again_is_harmless() {
	record_steps
	BTPLUG_GDB=${GDB:-gdb} host "$BTPLUG" gdb -nx -batch -ex btrace-load -ex "source $BUILD/btplug.gdb" -ex btrace-info >out 2>err
	expect_match out '^Instructions +[0-9]'
	expect_no_match err .
}

test_no_input_crashes_or_hangs_gdb() {
	local name
	record_steps
	: >empty
	mkfifo fifo
	head -c 100 perf.data >short
	for name in missing empty fifo short steps . /dev/zero - "'unclosed" '--pt empty' 'a b c' --nonsense; do
		expect_status 1 in_gdb "btrace-load $name"
		expect_eq "$(grep -c '^btplug: ' out)" 1 "messages for $name"
		in_gdb btrace-load "btrace-load $name" 'btrace-history -n 1' >out 2>err
		expect_match out '^-1 .* syscall '
	done
	expect_status 1 in_gdb btrace-history
	expect_match out 'no recording is loaded'
}

test_a_file_overwritten_in_place_is_not_read() {
	record_steps
	expect_status 0 in_gdb btrace-load 'shell : >perf.data' btrace-history 'print 6 * 7'
	expect_match out 'perf.data has been overwritten'
	expect_match out '= 42$'
}

test_names_and_arguments_stay_text() {
	# shellcheck disable=SC2016
	local name='we"ird $arg0 \n'$'\n''shell touch ran'$'\n''end é'
	compile steps
	objcopy --redefine-sym "twice=$name" steps
	software_record ./steps
	mkdir 'a földer'
	mv perf.data 'a földer/it is.data'
	"$BTPLUG" history --calls -i 'a földer/it is.data' --format tsv >expected
	expect_match expected 'shell touch ran'
	in_gdb 'btrace-load "a földer/it is.data"' 'btrace-history --calls --all --format tsv' | results >rows
	expect_same rows expected
	in_gdb 'btrace-load a\ földer/it\ is.data' >out
	expect_match out '^Loaded a földer/it is.data'
	[ ! -e ran ] || fail "a name was run as a command"
}

test_it_works_in_any_language_and_radix() {
	record_steps
	for setting in 'language rust' 'language fortran' 'language ada' 'radix 16'; do
		in_gdb "set $setting" btrace-load 'btrace-history -n 3 -j 1 -j 1 -j 1 -j 1 -j 1 -j 1' >out 2>err
		expect_eq "$(grep -c '^-[123] ' out)" 3 "rows under $setting"
		expect_no_match err .
	done
}

test_hooks_of_echo_do_not_reach_the_arguments() {
	record_steps
	printf '%s\n' 'define hook-echo' 'echo <<' end 'define hookpost-echo' 'echo >>\n' end >hooks
	in_gdb 'source hooks' 'btrace-load "perf.data"' 'btrace-history -n 2 --format tsv --fields kind' >out
	expect_eq "$(tr -d '<>' <out | results | xargs)" "$(fields kind history -n 2 | xargs echo kind)"
}

test_a_low_soft_limit_on_descriptors_is_no_obstacle_and_stays() {
	record_steps
	ulimit -Sn 256
	BTPLUG_GDB=${GDB:-gdb} host "$BTPLUG" gdb -nx -batch -ex btrace-load -ex 'shell ulimit -n' >out
	expect_match out '^Loaded '
	expect_match out '^256$'
}

test_ordinary_debugging_is_unaffected() {
	record_steps
	in_gdb 'file steps' 'break twice' run btrace-load 'btrace-history -n 1' bt delete continue >out 2>&1
	expect_match out '^-1 .* syscall '
	expect_match out '^#2 .* in main '
	expect_match out 'exited normally'
}

test_mi_gets_rows_and_errors() {
	record_steps
	printf '%s\n' btrace-history btrace-load 'btrace-history -n 1' |
		host "${GDB:-gdb}" -nx -q --interpreter=mi -ex "source $BUILD/btplug.gdb" >out
	expect_match out '^\^error'
	expect_match out '^~"-1 .* syscall '
}

test_ctrl_c_ends_a_long_command_and_leaves_no_file() {
	local gdb round
	seq 10000 >numbers
	software_record gzip numbers
	start_gdb -ex btrace-load
	for round in 1 2 3 4 5; do
		: >out
		echo 'btrace-history --insns --all' >&3
		wait_for out '_start'
		kill -INT "$gdb"
		wait_for out 'Quit'
		echo "btrace-history -n $round --fields kind" >&3
		wait_for out '^syscall$'
		expect_eq "$(sed -n '/Kind$/,$p' out | grep -cE '^[a-z_]+$')" "$round" "rows after Ctrl-C"
	done
	kill -KILL "$gdb"
	expect_eq "$(ls -A tmp)" "" "left behind"
}

run_tests
