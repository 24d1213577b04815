#!/bin/bash
# A program under the software recorder behaves as it does natively, in the cases where Valgrind
# by itself differs.
# shellcheck disable=SC2016 # the recorded shells expand their own scripts
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"
ulimit -c 0

# as_natively COMMAND...: its output and status are the same when it is recorded.
as_natively() {
	local status=0
	"$@" >native 2>native.err || status=$?
	expect_status "$status" "$BTPLUG" record --software -N -- "$@"
	expect_same out native
}

# calls_of NAME: how often the history reaches the entry of a function.
calls_of() {
	fields to_sym,kind history | awk -v name="$1" '$1 == name && $2 ~ /call|jump/' | wc -l
}

test_patched_text_runs_as_patched_and_is_a_gap() {
	local how
	compile patching -w
	for how in writable already-writable protected-again proc-mem; do
		as_natively ./patching "$how"
		expect_eq "$(cat out)" 300 "the sum for $how"
		expect_eq "$(calls_of stale)" 100 "jumps of the old code for $how"
		expect_eq "$(calls_of after_call)" 200 "calls beside the gaps for $how"
		expect_eq "$(fields gaps info)" 100 "gaps for $how"
	done
}

test_code_changed_through_its_file() {
	local how
	compile patching -w
	for how in file-in-memory file-mapped file-written; do
		as_natively ./patching "$how"
		expect_eq "$(cat out)" 300 "the sum for $how"
		fields from_dso,to_dso history >binaries
		expect_no_match binaries '/code'
		# Before the file is known to change, a gap may take in the caller's next branches too.
		(($(fields gaps info) >= 100 && $(calls_of after_call) >= 100)) || fail "no gaps for $how"
	done
}

test_forward_branches_do_not_overflow_the_log() {
	compile demanding -w -pthread
	record 0 ./demanding branches
	(($(fields branches info) > 200 * 120000)) || fail "only $(fields branches info) branches"
}

test_stack_is_as_large_as_its_limit() {
	compile demanding -w -pthread
	ulimit -S -s 8192
	(ulimit -S -s 65536) || skip "the hard limit on the stack is too low"
	record 139 ./demanding stack
	as_natively ./demanding raised-stack
	as_natively sh -c 'ulimit -s 65536; ./demanding stack'
	ulimit -S -s 65536
	as_natively ./demanding stack
}

test_limits_can_be_set_and_are_inherited() {
	local show='ulimit -Sn; ulimit -Hn; ulimit -s'
	ulimit -S -n 300
	as_natively sh -c "$show; sh -c '$show'; ulimit -Sn 400; sh -c '$show'; ulimit -n 200; sh -c '$show'"
	expect_no_match err 'not recorded'
}

test_names_of_the_program() {
	compile demanding -w -pthread
	ln -s demanding link
	as_natively ./link names
	PATH=$PWD:$PATH as_natively link names
	as_natively ./demanding exec ./link
	expect_eq "$(cat out)" 'other ./link link'
	as_natively ./demanding exec link
	as_natively ./demanding exec /proc/self/exe
}

test_failed_exec_returns_its_error() {
	local path
	compile demanding -w -pthread
	printf '#!/no/such/shell\n' >orphan
	echo text >plain
	chmod +x orphan plain
	for path in ./orphan ./plain ./missing "$PWD" /dev/null; do
		as_natively ./demanding exec "$path"
		as_natively ./demanding spawn "$path"
	done
}

test_child_keeps_its_environment() {
	as_natively env -i VALGRIND_LIB=/mine LD_LIBRARY_PATH=/usr/libexec/valgrind env
}

test_unusable_tmpdir_is_no_obstacle() {
	as_natively sh -c 'TMPDIR=/nonexistent /bin/echo one'
	expect_no_match err 'not recorded'
	expect_match <(fields processes info) '/bin/echo one`: exited with status 0'
}

test_child_with_a_low_limit_runs_unrecorded() {
	local limit
	for limit in 'f 1:file size' 'v 100000:memory' 'n 20:open files'; do
		as_natively sh -c "(ulimit -${limit%:*}; /bin/echo limited); /bin/echo after"
		expect_match err "is not recorded: its .*${limit#*:}"
		expect_match <(fields processes info) 'status 0; not recorded.*after`: exited with status 0$'
		expect_decodable perf.data
	done
}

test_child_that_outgrows_its_file_size_limit() {
	seq 200000 >numbers
	as_natively sh -c '(ulimit -f 4000; gzip <numbers | cksum)'
	expect_match err '\(gzip\) is not recorded: its file size limit'
}

test_chroot_and_another_user() {
	[ "$(id -u)" = 0 ] || skip "needs root"
	mkdir root
	compile demanding -w -pthread -static
	mv demanding root
	chroot root /demanding || skip "chroot is not allowed"
	as_natively chroot root /demanding names
	expect_match err 'is not recorded: the recorder needs /proc'
	mkdir private
	cp "$BTPLUG" "$BUILD/btplug-recorder" private
	BTPLUG=private/btplug
	chmod 755 private/btplug-recorder
	as_natively setpriv --reuid 65534 id -u
	expect_no_match err 'not recorded'
	chmod 700 private/btplug-recorder
	as_natively setpriv --reuid 65534 sh -c 'id -u'
	expect_match err 'is not recorded: its user may not run'
}

test_thread_limit_is_one_line_and_can_be_raised() {
	compile demanding -w -pthread
	record 125 ./demanding threads 520
	expect_match err 'recorder failed in .* at most 512 threads at once; set BTPLUG_MAX_THREADS'
	expect_eq "$(wc -l <err)" 3 "lines of messages"
	BTPLUG_MAX_THREADS=600 record 0 ./demanding threads 520
	BTPLUG_MAX_THREADS=many expect_status 1 "$BTPLUG" record --software -- true
	expect_match err 'BTPLUG_MAX_THREADS must be a number'
}

test_unknown_instruction_is_blamed_on_the_recorder() {
	compile crash
	record 132 ./crash unknown
	expect_match err 'the recorder raised it, because Valgrind does not know the instruction'
	record 132 ./crash trap
	expect_no_match err 'recorder raised'
}

run_tests
