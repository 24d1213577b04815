#!/usr/bin/env bash
# Input that cannot be used, usage errors, and output that cannot be written.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../gdb.sh
. "$(dirname "$0")/../gdb.sh"

expect_one_message() {
	expect_status "$1" "$BTPLUG" "${@:3}"
	expect_eq "$(wc -l <err)" 1 "lines of message for ${*:3}"
	expect_match err "^btplug: .*$2"
	expect_eq "$(cat out)" "" output
}

test_unusable_files() {
	local view
	: >empty
	echo 'some text' >text
	printf 'PERFILE2' >magic
	for view in info history dump; do
		expect_one_message 1 'perf.data: No such file.*btplug record' $view
		expect_one_message 1 'missing: No such file' $view -i missing
		expect_one_message 1 'empty: is empty' $view -i empty
		expect_one_message 1 'text: is not a perf.data' $view -i text
		expect_one_message 1 'magic: is cut short' $view -i magic
		expect_one_message 1 'is a folder' $view -i .
		expect_one_message 1 'not a regular file' $view -i /dev/zero
		expect_one_message 1 'no PSB' $view --pt text
	done
	expect_one_message 1 'standard input: is not a perf.data' info -i - < <(yes)
}

test_no_branch_data() {
	"$TOOLS/make_lbr" perf.data <<<'thread 1 1 0 idle'
	expect_one_message 1 'has no branch data.*btplug record -- COMMAND' history
	expect_status 0 "$BTPLUG" info
	expect_match out '^Source +no branch data'
	expect_match out '^Events +cycles'
}

test_wrong_calls() {
	"$TOOLS/make_lbr" perf.data <<<'sample 1 1/2'
	expect_one_message 2 "no command 'histroy'" histroy
	expect_one_message 2 'no option --colour' history --colour
	expect_one_message 2 'named with -i' history perf.data
	expect_one_message 2 "no field 'size'.* from, to" history --fields tid,size
	expect_one_message 2 'table, tsv and json' info --format brstack
	expect_one_message 2 '--calls does not apply' info --calls
	expect_one_message 1 'need Intel PT' history -q
	expect_one_message 1 'nowhere: is not a folder' history --symfs nowhere
	expect_status 2 "$BTPLUG"
	expect_match err '^Usage: btplug COMMAND'
}

test_a_cut_trace_gives_its_beginning_and_one_warning() {
	generate_text_tree text 200
	software_record grep -rI pudding text
	fields from,to history >whole
	head -c $(($(stat -c %s perf.data) / 2)) perf.data >half
	fields from,to history -i half 2>err | grep -v -- - >part
	grep -v -- - whole >known
	head -n "$(wc -l <part)" known >beginning
	expect_same part beginning
	expect_eq "$(grep -c 'offset 0x' err)" 1 warnings
}

test_a_full_disk_is_reported_and_a_closed_pipe_is_not() {
	software_record true
	expect_status 1 sh -c "'$BTPLUG' history >/dev/full"
	expect_match err 'cannot write the output: No space'
	(trap '' PIPE && "$BTPLUG" history --insns 2>err | head -n 1 >/dev/null)
	expect_no_match err .
}

record_long_loop() {
	echo 'volatile int sum; int main(int n) { for (int i = 0; i < n * n * 60000; i++) if (i % 3) sum++; }' >loop.c
	gcc -g loop.c -o loop
	software_record ./loop four times longer
	mkdir whole
	cp perf.data loop whole
}

# expect_truncation_fails COMMAND...: a listing waits while its pipe is full, so each file is cut in the middle of it.
expect_truncation_fails() {
	local file status
	for file in perf.data "$PWD/loop"; do
		status=0
		"$@" 2>err | { grep -q '^main' && : >"$file" && cat; } >/dev/null || status=$?
		expect_eq $status 1 "the status after $file was cut"
		expect_match err "$file was truncated while it was being read"
		cp whole/* .
	done
}

test_a_file_that_is_truncated_during_a_command_is_an_error() {
	record_long_loop
	expect_truncation_fails timeout 60 "$BTPLUG" history -j 1
	software_record ./loop
	in_gdb btrace-load 'pipe btrace-history --all -j 1 --fields kind,insns | head -c 1 >/dev/null; : >perf.data; tail -n 3' \
		'btrace-load whole/perf.data' 'btrace-history -n 1' >out 2>&1
	expect_match out 'perf.data was truncated while it was being read'
	expect_match out ' syscall '
}

test_truncation_is_an_error_in_the_perf_hook() {
	record_long_loop
	expect_truncation_fails host timeout 60 perf script --dlfilter="$BUILD/btplug.so" --dlarg 'history -j 1'
}

# Nothing shows that a renamed file has been cut until it is read, so this happens in the middle of a search.
test_truncation_ends_a_replay_and_says_why_at_once() {
	record_long_loop
	in_gdb btrace-load btrace-replay 'break main' 'shell mv perf.data moved; : >moved' reverse-continue 'echo afterwards\n' \
		btrace-info 'btrace-load whole/perf.data' 'btrace-history -n 1' >out 2>&1
	sed '/^afterwards/q' out >at-once
	expect_match at-once 'was truncated while it was being read'
	expect_no_match out '^(Breakpoint 1, |Instructions)'
	expect_match out 'has been truncated since the recording was loaded'
	expect_match out ' syscall '
}

run_tests
