#!/bin/bash
# The registers and memory that the software recorder stores. There are two independent witnesses:
# what a program reports of its own state, and what the instruction set says each instruction does.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
ulimit -c 0

compile_values() {
	grep -qw avx2 /proc/cpuinfo || skip 'the processor lacks AVX2'
	[ -x "$SHARED/values" ] ||
		(cd "$SHARED" && compile values -O2 -no-pie -march=haswell -pthread -lm)
	cp "$SHARED/values" .
}

# record_values STATUS [OPTION...] -- COMMAND...: leaves the command's output in ./reported.
record_values() {
	expect_status "$1" "$BTPLUG" record --values "${@:2}"
	mv out reported
}

# check MODE...: for $pid in $data.
check() {
	"$TOOLS/check_values" "${data:-perf.data}" "${pid:-0}" "$@"
}

probes() {
	check probes "$(address_of probed_here values)"
}

# figure FILE NAME
figure() {
	awk -v name="$2" '$1 == name { print $2 }' "$1"
}

# expect_flow COUNT: every one of the last instructions has values that agree with what it does.
expect_flow() {
	check flow "$1" >checked
	expect_match checked '^unavailable 0$'
	(($(figure checked loads) > 500 && $(figure checked stores) > 0)) || fail 'too little was checked' "$(<checked)"
}

# expect_exact STATUS SCENE
expect_exact() {
	compile_values
	record_values "$1" -- ./values "$2"
	probes | sort >replayed
	sort reported >expected
	expect_same replayed expected
	expect_flow 20000
}

test_string_vector_atomic_and_x87_instructions() { expect_exact 0 instructions; }
test_system_calls_that_fill_buffers() { expect_exact 0 syscalls; }
test_memory_that_is_unmapped_moved_or_discarded() { expect_exact 0 mappings; }
test_realloc_and_a_shrinking_heap() { expect_exact 0 heap; }
test_signals_and_faults() { expect_exact 0 signals; }
test_proc_mem_process_vm_writev_and_robust_futexes() { expect_exact 0 indirect_writes; }
test_threads() { expect_exact 0 threads; }
test_a_thread_that_ends_with_its_process() { expect_exact 0 sleeper; }
test_a_call_through_a_wild_pointer() { expect_exact 139 wild_call; }

test_shared_memory_and_changed_files_are_unknown() {
	compile_values
	record_values 0 -- ./values shared
	pid=$(fields pid history -n 1)
	probes >replayed
	expect_same replayed reported
}

test_a_failed_spawn() {
	compile_values
	record_values 0 -- ./values failed_spawn
	pid=$(fields pid history -n 1)
	expect_flow 20000
}

test_asynchronous_io_makes_memory_unknown() {
	compile_values
	./values async_io >/dev/null || skip 'io_submit is not allowed'
	record_values 0 -- ./values async_io
	probes >replayed
	expect_same replayed reported
}

test_counting_goes_on_around_code_that_no_file_holds() {
	expect_exact 0 generated_code
}

test_history_older_than_the_log_is_unavailable() {
	local kept
	compile_values
	record_values 0 --value-log 1M -- ./values long_run
	probes >replayed
	kept=$(grep -c '^line' replayed)
	((kept > 1 && kept < 50)) || fail "$kept of 100 probes have values"
	{
		head -n -"$kept" reported | sed 's/.*/too old/'
		tail -n "$kept" reported
	} >expected
	expect_same replayed expected
	check reach >figures
	expect_match figures '^bytes 1048576$'
	expect_match figures '^dropped 1$'
	expect_flow 10000000
}

test_writes_name_who_wrote_and_both_values() {
	compile_values
	record_values 0 -- ./values writes
	check writes "$(address_of watched values)" 8 >found
	cat >expected <<-END
		instruction 0 writes 0000000000000000 0000000000000001
		instruction 0 writes 0000000000000001 0000000000000001
		instruction 0 write_in_thread 0000000000000001 0000000000000002
		syscall 0 syscall 0000000000000002 0000000000000003
		instruction 0 write_by_rep 0000000000000003 0404040404040404
		instruction 0 writes 0404040404040404 0504040404040404
	END
	expect_same found expected
}

test_a_buffer_is_unknown_only_while_other_threads_run_in_its_call() {
	expect_exact 0 blocked_read
	expect_eq "$(check writes "$(address_of watched values)" 8 | tail -n 1)" \
		'syscall 0 syscall 0000000000000006 0000000000000007'
}

test_system_calls_have_their_numbers() {
	compile_values
	record_values 0 -- ./values syscalls
	# openat, write, read, pipe2, write, write, ioctl, write, readv, write, clock_gettime, futex,
	# write and exit_group
	expect_eq "$(check syscalls | tail -n 14 | xargs)" '257 1 0 293 1 1 16 1 19 1 228 202 1 231'
}

test_a_forked_child_and_a_program_after_exec() {
	local pid
	compile_values
	record_values 0 -- ./values family
	grep -E '^[0-9]+$' err >children
	expect_eq "$(wc -l <children)" 2
	while read -r pid; do
		probes
		expect_flow 5000
	done <children | sort >replayed
	sort reported >expected
	expect_same replayed expected
}

test_real_programs() {
	generate_text_tree tree 8
	record_values 0 -- grep -rc pudding\\\|ab tree
	expect_flow 60000
	expect_match checked '^unknown_loads 0$'
	# shellcheck disable=SC2016 # for perl
	record_values 0 -- perl -ne '$n{$_} += sqrt length for split; END { printf "%d %f\n", scalar %n, $n{a} }' tree/a/0.txt
	expect_flow 150000
}

test_the_end_of_a_bounded_recording() {
	compile_values
	record_values 0 --buffer 128K -- ./values long_run
	probes >replayed
	tail -n "$(wc -l <replayed)" reported >expected
	expect_same replayed expected
}

test_a_trigger_stores_the_state_at_its_call() {
	compile_values
	record_values 0 --trigger save_registers:8 -- ./values instructions
	probes >replayed
	head -n 7 reported >expected
	expect_same replayed expected
	expect_flow 5000
}

# save_in_gdb COMMAND...: runs the commands, and then saves the history as ./perf.data.
save_in_gdb() {
	printf '%s\n' "$@" 'btrace-save perf.data' >script
	host gdb -nx -batch -ex 'unset environment LD_PRELOAD' -x "$BUILD/btplug.gdb" -x script ./values >session 2>&1 || fail "$(<session)"
}

test_saving_a_stopped_process_and_an_ended_one() {
	compile_values
	save_in_gdb 'break exit' 'btrace-run --software signals threads >reported' 'handle all nostop noprint pass' \
		'continue'
	expect_eq "$(stat -c %a perf.data)" 600
	probes >replayed
	expect_flow 5000
	grep -Fxf replayed reported >expected
	expect_same replayed expected
	save_in_gdb 'btrace-run --software syscalls >reported'
	probes >replayed
	expect_same replayed reported
}

test_what_the_debugger_changes_is_logged() {
	compile_values
	# shellcheck disable=SC2016 # for GDB
	save_in_gdb 'break write_by_rep' 'btrace-run --software writes' 'set var watched = 9' \
		'call (void)write_in_thread(0)' 'set var $r11 = 1' 'stepi' 'delete' 'break exit' 'continue'
	check writes "$(address_of watched values)" 8 | tail -n 4 | cut -d ' ' -f 1,4- >found
	cat >expected <<-END
		debugger 0000000000000003 0000000000000009
		debugger 0000000000000009 0000000000000002
		instruction 0000000000000002 0404040404040404
		instruction 0404040404040404 0504040404040404
	END
	expect_same found expected
	expect_flow 10000
}

test_perf_decodes_the_recording_which_only_its_owner_reads() {
	compile_values
	(umask 0 && record_values 0 -- ./values writes)
	expect_eq "$(stat -c %a perf.data)" 600
	expect_status 0 perf script --itrace=i1i -F ip
	expect_eq "$(<err)" ''
	expect_eq "$(wc -l <out)" "$(fields instructions info)"
}

test_damaged_values_are_refused_and_the_history_is_kept() {
	local size instructions
	compile_values
	record_values 0 -- ./values writes
	size=$(stat -c %s perf.data)
	instructions=$(fields instructions info)
	cp perf.data whole.data
	printf 'damage' | dd of=perf.data bs=1 seek=$((size - 20000)) conv=notrunc status=none
	expect_status 1 check reach
	expect_match err 'the stored values are damaged'
	expect_eq "$(fields instructions info)" "$instructions"
	head -c $((size - 20000)) whole.data >perf.data
	expect_status 1 check reach
	expect_eq "$(fields instructions info)" "$instructions"
}

test_values_are_stored_only_on_request() {
	software_record true
	expect_status 1 check reach
	expect_match err 'has no values'
	expect_status 2 "$BTPLUG" record --values -p 1
	expect_match err 'software recorder cannot attach'
	expect_status 2 "$BTPLUG" record --value-log 512K -- true
}

run_tests
