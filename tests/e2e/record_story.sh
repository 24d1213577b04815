#!/bin/bash
# A software recording says how its processes ended, and outlives its binaries.
# shellcheck disable=SC2016 # the recorded shells and GDB expand their own variables
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"
# shellcheck source=../gdb.sh
. "$ROOT/tests/gdb.sh"
ulimit -S -c 0

processes() {
	"$BTPLUG" info --format json --fields processes | jq -r '.processes[]' | cut -d ' ' -f 2-
}

# chain [OPTION...]: the functions of a backtrace, up to main.
chain() {
	fields sym backtrace "$@" 2>/dev/null | sed '/^main$/q' | xargs
}

test_info_lists_processes_and_their_ends() {
	compile crash
	mkfifo ready
	record 3 sh -c './crash store; ./crash "two words"; ./crash spin >ready & read pid <ready; sh -c "kill -9 $pid"; wait; exit 3'
	processes >listed
	expect_match listed '^`sh -c .*exit 3.`: exited with status 3$'
	expect_match listed '^`./crash store`: killed by SIGSEGV \(Segmentation fault\)$'
	expect_match listed "^\`./crash 'two words'\`: exited with status 2$"
	expect_match listed 'killed by SIGKILL \(Killed\); its history is cut short$'
	expect_match <("$BTPLUG" info) '^Processes +[0-9]+ `sh -c'
}

test_crashed_child_is_named_and_found() {
	local pid
	compile crash
	record 0 sh -c './crash store; /bin/true'
	pid=$(sed -nE 's/^btplug: process ([0-9]+) \(.\/crash store\) was ended by signal 11.*/\1/p' err)
	expect_match err "btplug backtrace --pid $pid shows where"
	expect_eq "$(chain --pid "$pid")" 'store main'
	expect_eq "$(chain)" 'store main' 'the default thread'
	in_gdb btrace-load 'btrace-find signal' bt 'btrace-find signal' >out 2>&1 || true
	expect_match out "^Process $pid .*killed by SIGSEGV"
	expect_match out '^#0 .*store \(\)'
	expect_match out 'there is no signal before this place'
}

test_fatal_signal_ends_the_history() {
	local how
	compile crash
	for how in store:139 null:139 wild:139 divide:136; do
		record "${how#*:}" ./crash "${how%:*}"
		fields kind,note history >rows
		expect_match <(tail -n 1 rows) 'killed by SIG(SEGV|FPE)'
		expect_no_match rows '^interrupt .*killed'
		expect_eq "$(grep -c 'killed by' rows)" 1 "marked rows for $how"
	done
	record 134 ./crash abort
	expect_match <(fields kind,note history -n 1) '^syscall killed by SIGABRT'
}

test_backtrace_is_the_same_in_every_host() {
	compile crash
	record 139 ./crash wild
	expect_match err 'btplug backtrace shows'
	"$BTPLUG" backtrace >shell 2>err
	expect_match shell '^Called 0x123456789a, which is in no code'
	expect_match shell '^#1 .* in wild at .*crash.c:[0-9]+$'
	expect_match err 'crash wild`: killed by SIGSEGV'
	in_gdb btrace-load btrace-backtrace 2>&1 | sed -n '/^Called/,$p' >debugger
	expect_same debugger shell
	host perf script --dlfilter "$BUILD/btplug.so" --dlarg backtrace >hook 2>err
	expect_same hook shell
	expect_eq "$(fields frame,sym backtrace -n 3 2>err | xargs)" '0 - 1 wild 2 main'
	expect_status 1 "$BTPLUG" backtrace --tid 1
	expect_match err 'no history of that thread'
}

test_rebuilt_program_is_found_in_the_cache() {
	export PERF_BUILDID_DIR=$PWD/cache
	compile crash
	expect_status 139 "$BTPLUG" record --software -- ./crash store
	compile steps
	cat steps >crash
	expect_eq "$(chain)" 'store main'
	perf --buildid-dir "$PWD/cache" script --itrace=b -F ip,sym >decoded
	expect_match decoded ' store$'
}

test_cache_can_be_skipped_and_may_fail() {
	PERF_BUILDID_DIR=$PWD/cache expect_status 0 "$BTPLUG" record --software -N -- true
	[ ! -e cache ]
	touch file
	PERF_BUILDID_DIR=$PWD/file expect_status 0 "$BTPLUG" record --software -- true
	expect_match err 'cannot copy .* to the build-id cache'
	expect_decodable perf.data
}

test_core_file_has_stack_libraries_and_variables() {
	# AddressSanitizer would turn core files off in btplug, and so in the program.
	export ASAN_OPTIONS=disable_coredump=0
	compile demanding -w -pthread
	ulimit -S -c unlimited || skip "core files are not allowed"
	record 134 ./demanding abort
	expect_match err "core file of demanding is $(echo vgcore.*)$"
	gdb -nx -batch -ex 'info threads' -ex 'info sharedlibrary' -ex 'frame function crash_in_library' \
		-ex 'print local' -ex 'print thread_local' -ex up ./demanding vgcore.* >out 2>&1
	expect_match out 'terminated with signal SIGABRT'
	expect_match out '^  2 +Thread'
	expect_match out 'Yes.*libc.so'
	expect_match out '^\$1 = 2.5$'
	expect_match out '^\$2 = 8$'
	expect_match out 'in main \(argc=2'
}

# wrapped HOW: records long_run in a buffer that drops its start.
wrapped() {
	[ -e long_run ] || compile long_run -w -pthread
	expect_status 132 "$BTPLUG" record --software -N --buffer 128K -- ./long_run "$1"
	expect_match <(processes) 'the buffer dropped the start of its history'
}

test_wrapped_buffer_has_whole_call_stacks() {
	local how
	for how in plain longjmp coroutine thread; do
		wrapped "$how"
		expect_eq "$(chain)" 'work inner outer main' "the chain for $how"
	done
	expect_match <(fields sym backtrace --tid "$(fields pid,tid history | awk '$1 != $2 { tid = $2 } END { print tid }')") '^idle$'
	wrapped signal
	expect_match <(chain) '^work on_signal .*kill inner outer main$'
	expect_decodable perf.data
}

test_replay_and_exports_have_the_dropped_callers() {
	wrapped plain
	"$BTPLUG" export --format folded -o folded
	expect_match folded 'main;outer;inner;work;spin;step [0-9]+$'
	expect_eq "$(grep -vc 'main;outer;inner;work' folded)" 0 'stacks without the callers'
	PROGRAM=./long_run in_gdb btrace-load btrace-replay 'btrace-goto begin' bt 'frame function spin' finish bt >out 2>&1
	expect_eq "$(grep -cE '^#[0-9] .* main \(' out)" 2 'backtraces that reach main'
	expect_match out '^#0 +(0x[0-9a-f]+ in )?work \('
}

test_buffer_bounds_many_processes() {
	local size
	expect_status 0 "$BTPLUG" record --software -N --buffer 128K -- \
		sh -c 'for i in $(seq 60); do /bin/echo $i; done'
	size=$(stat -c %s perf.data)
	((size > 64 << 10 && size < 160 << 10)) || fail "the recording has $size bytes"
	expect_decodable perf.data
	expect_eq "$(fields gaps info)" 0 gaps
	processes >listed
	expect_match listed 'echo 60`'
	expect_no_match listed 'echo 1`'
}

test_perf_inject_copies_a_recording_that_has_private_features() {
	compile crash
	expect_status 139 "$BTPLUG" record --values -N -- ./crash null
	"$BTPLUG" info >story
	expect_match story 'killed by SIGSEGV'
	perf inject -i perf.data -o copy.data
	perf inject -i perf.data -o - >piped.data
	expect_eq "$(fields instructions info -i copy.data)" "$(fields instructions info)"
	expect_eq "$(fields instructions info -i piped.data)" "$(fields instructions info)"
}

run_tests
