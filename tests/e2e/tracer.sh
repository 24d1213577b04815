#!/usr/bin/env bash
# capture/pmu/, driven by tests/pmu/trace_process.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../pmu.sh
. "$ROOT/tests/pmu.sh"

TRACE=$BUILD/tests/pmu/trace_process
TRACED=$SHARED/traced
(cd "$SHARED" && compile traced -O1 -static -pthread)

trace() {
	with_pmu "$TRACE" "$@" >said
}

expect_said() {
	local line
	for line; do
		expect_match said "^$line$"
	done
}

# refused REGEX OPTION...: starting fails with that message.
refused() {
	expect_status 1 with_pmu "$TRACE" "${@:2}"
	expect_match err "$1"
}

# instructions [FILE]: their addresses, as single-stepping prints them.
instructions() {
	fields ip history --insns --all -i "${1:-perf.data}" | sed -n 's/^0x//p'
}

# calls_of FUNCTION [FILE...]
calls_of() {
	local name=$1 file
	shift
	for file in "${@:-perf.data}"; do
		fields to_sym,kind history --all -i "$file" 2>/dev/null || true
	done | grep -cE "^$name(\+0x0)? ind_call" || true
}

expect_no_gaps() {
	expect_eq "$(fields gaps info)" 0 gaps
}

expect_perf_agrees() {
	perf script --itrace=i1ie -F ip 2>perf.err | awk '{ print $1 }' >perfs
	instructions >ours
	expect_same ours perfs
}

# expect_end_of FILE WHOLE: the first is a proper end of the second.
expect_end_of() {
	tail -n "$(wc -l <"$1")" "$2" >end
	expect_same "$1" end
	[ "$(wc -l <"$1")" -lt "$(wc -l <"$2")" ] || fail "$1 is all of $2"
}

# attach 'OPTION...' COMMAND...: traces the command from where it waits, until it has gone.
attach() {
	local options=$1 program
	shift
	mkfifo go
	: >said
	timeout 200 sh -c 'echo $$ >pid && exec env -i "$@"' sh "$@" >program.out &
	program=$!
	until [ -e waiting ]; do
		kill -0 "$program"
		sleep 0.05
	done
	# shellcheck disable=SC2086
	trace $options -p "$(cat pid)" &
	wait_for said '^buffer'
	: >go
	wait $!
	wait "$program"
	rm go waiting
}

test_pt_is_every_instruction() {
	# Before main, the path depends on where the stack lies.
	local from_main
	from_main="/^$(address_of main "$TRACED" | cut -c 3-)\$/,\$p"
	use_pmu pt
	trace "$TRACED" 200 tick 5 yield last
	expect_said 'source: Intel PT.*' 'perf.data: whole' 'changed: 1' 'dropped: 0' 'ended: 1' 'ready: 0'
	env -i "$TOOLS/singlestep" "$TRACED" 200 tick 5 yield last | sed -n "$from_main" >stepped
	instructions | sed -n "$from_main" >traced
	expect_same traced stepped
	expect_no_gaps
	expect_perf_agrees
}

test_cycles_only_where_the_cpu_has_them() {
	use_pmu pt-plain
	trace "$TRACED"
	expect_said 'source: Intel PT'
	expect_eq "$(fields cycles info)" -
	use_pmu pt
	trace "$TRACED"
	expect_said 'source: Intel PT with cycle counts'
	[ "$(fields cycles info)" -gt 1000 ]
}

test_history_reaches_a_fault() {
	use_pmu pt
	trace "$TRACED" tick crash
	expect_said 'ended: 0'
	fields from_sym,to_sym,kind history -n 2 >rows
	expect_match rows '^main.* crash.* ind_call$'
	expect_match rows '^crash\+.* - interrupt$'
}

test_a_ring_that_wraps_keeps_the_end() {
	use_pmu pt
	use_one_cpu
	trace -t 16384 "$TRACED" 5000 tick last
	expect_said 'dropped: 0'
	expect_eq "$(calls_of tick)" 5000
	instructions >all
	expect_said 'tail.data: part'
	instructions tail.data >ending
	expect_end_of ending all
	trace -b 20000 "$TRACED" 5000 tick last
	expect_said 'buffer: 16384' 'perf.data: whole' 'dropped: 1'
	instructions >kept
	expect_end_of kept all
	expect_no_gaps
	expect_perf_agrees
}

test_what_another_cpu_overwrote_is_a_gap() {
	simulated_only
	use_pmu pt
	trace -b 16384 "$TRACED" 1 yield 5000 tick 1 yield last
	[ "$(fields gaps info)" -gt 0 ]
	expect_eq "$(calls_of last)" 1
}

test_a_tail_of_several_cpus_is_the_end() {
	use_pmu pt
	trace -t 16384 "$TRACED" 5 yield 5000 tick 5 yield last
	instructions >all
	instructions tail.data | tail -n 10000 >ending
	expect_end_of ending all
}

test_a_short_history_is_whole_in_its_tail() {
	use_pmu pt
	trace -t 1000000 "$TRACED" tick
	expect_said 'tail.data: whole'
	instructions >all
	instructions tail.data >ending
	expect_same ending all
}

test_threads_old_and_new() {
	use_pmu pt
	attach '' "$TRACED" 30 waiting-thread 20 thread 10 tick
	expect_said 'ended: 1' 'ready: 0'
	expect_eq "$(fields comm,to_sym,count branches | grep -E ' t[io]ck' | sed 's/+0x0//' | sort | xargs)" \
		'early tock 30 late tock 20 traced tick 10'
	expect_no_gaps
	perf script --itrace=ce -F comm,addr,sym | awk '/ t[io]ck/ { print $1 }' | sort | uniq -c >perfs
	expect_eq "$(xargs <perfs)" '30 early 20 late 10 traced'
}

test_libraries_loaded_later_have_build_ids() {
	use_pmu pt
	compile loadable -shared -fPIC && mv loadable first.so
	compile loadable -shared -fPIC -DSECOND && mv loadable second.so
	compile dlopen
	trace ./dlopen ./first.so ./second.so
	expect_no_gaps
	expect_eq "$(fields to_sym,kind history --all | grep -E '^(first|second)(\+0x0)? call' | cut -c 1 | xargs)" \
		'f s s s s s s s s s s s'
	cp second.so first.so
	"$BTPLUG" info >summary 2>&1
	expect_match summary 'first.so.*build id'
}

test_exec_and_the_vdso() {
	use_pmu pt
	compile traced -O0 -static -pthread
	trace "$TRACED" 3 tick clock exec ./traced 4 tick clock
	expect_no_gaps
	expect_eq "$(calls_of tick)" 7
	expect_eq "$(fields kind history --all | grep -c '^exec$')" 1
	fields dso branches >rows
	expect_match rows vdso
	expect_perf_agrees
}

# overwrite_before TEXT DISTANCE BYTES: in perf.data, before each occurrence of the text.
overwrite_before() {
	local offset
	grep -obUaF -- "$1" perf.data >offsets
	while IFS=: read -r offset _; do
		printf %b "$3" | dd of=perf.data bs=1 seek=$((offset - $2)) conv=notrunc status=none
	done <offsets
}

test_a_vdso_without_a_build_id_is_that_of_the_same_host_and_kernel() {
	use_pmu pt
	trace "$TRACED" clock
	# The size of the id in the MMAP2 record, as perf record --buildid-mmap leaves it.
	overwrite_before '[vdso]' 32 '\0'
	perf script --show-mmap-events --itrace=e >records 2>&1
	expect_match records '<>\]: r-xp \[vdso\]'
	expect_eq "$(fields missing_binaries,gaps info)" '- 0'
	overwrite_before "$(uname -r)" 0 X
	expect_eq "$(fields missing_binaries info)" '[vdso]'
}

test_stopping_keeps_the_history() {
	use_pmu pt
	trace -x "$TRACED" 7 tick signal tick last
	expect_eq "$(calls_of tick) $(calls_of last)" '7 0'
}

test_lost_switches_lose_history_and_invent_none() {
	simulated_only
	use_pmu pt
	use_one_cpu
	trace -l -b 131072 "$TRACED" 1000 yield 10 thread
	expect_said 'dropped: 1'
	expect_eq "$(calls_of tock) $(calls_of give_way)" '0 0'
	trace -b 131072 "$TRACED" 1000 yield 10 thread
	expect_said 'dropped: 0'
	expect_eq "$(calls_of tock) $(calls_of give_way)" '10 1000'
}

test_pt_is_taken_once() {
	simulated_only
	use_pmu pt
	attach '-k -b 32768' "$TRACED" wait 8000 tick last
	expect_said 'dropped: 0'
	[ -e take-0003.data ]
	local calls
	calls=$(calls_of tick take-*)
	# The run that a take ends in is cut.
	((calls <= 8000 && calls > 7990)) || fail "$calls calls"
	expect_eq "$(calls_of last take-*)" 1
}

test_a_full_ring_is_a_loss() {
	simulated_only
	use_pmu pt
	trace -k -l -b 16384 "$TRACED" 5000 tick 1 yield last
	expect_said 'dropped: 1'
	[ "$(calls_of tick take-0001.data)" -lt 5000 ]
	[ "$(fields gaps info -i take-0001.data)" -gt 0 ]
}

test_a_long_system_call_leaves_the_ring_alone() {
	use_pmu pt
	use_one_cpu
	trace -b 32768 "$TRACED" 7 tick read last
	expect_said 'dropped: 0'
	expect_eq "$(calls_of tick) $(calls_of last)" '7 1'
	expect_perf_agrees
}

test_mappings_are_seen_while_a_full_ring_has_stopped_pt() {
	simulated_only
	use_pmu pt
	use_one_cpu
	compile traced -O0 -static -pthread
	trace -k -l -x -b 16384 "$TRACED" 4000 tick exec ./traced signal 1000 tick last
	expect_said 'dropped: 1'
	expect_eq "$(calls_of last take-0002.data)" 1
	fields to_sym,dso branches --all -i take-0002.data >rows
	expect_match rows "^last.* $PWD/traced$"
}

test_overflows_are_gaps() {
	simulated_only
	use_pmu pt
	SIMULATED_OVERFLOW=997 trace "$TRACED" 300 tick 50 map last
	(($(fields gaps info) > 10 && $(calls_of tick) > 200 && $(calls_of tick) < 300))
	"$BTPLUG" history --all >rows
	expect_eq "$(grep -c 'gap' rows)" "$(grep -c 'gap.*overflow' rows)" 'gaps that are overflows'
}

test_threads_that_share_a_cpu_are_told_apart() {
	use_pmu pt
	use_one_cpu
	trace "$TRACED" 200 race
	expect_eq "$(fields comm,to_sym,count branches | grep -E ' t[io]ck' | sed 's/+0x0//' | sort | xargs)" \
		'late tock 200 traced tick 200'
	expect_no_gaps
}

test_samples_have_types_and_spec() {
	local rounds=2000
	use_pmu lbr
	[ -z "${REAL_PMU:-}" ] || rounds=50000000
	trace -s "$TRACED" "$rounds" tick
	expect_said 'source: LBR samples'
	"$BTPLUG" history --all --format brstacksym >stacks
	expect_match stacks '/tick\+0x0/[PM]/-/-/[0-9]+/IND_CALL/'
	expect_eq "$(perf script -F ip | wc -l)" "$(fields samples info)"
	simulated_only
	expect_no_match stacks SPEC
	expect_eq "$(fields rejected_runs info)" 0
	use_pmu amd-lbr
	trace "$TRACED" 100 tick
	"$BTPLUG" history --all --format brstacksym >stacks
	expect_match stacks '/0/IND_CALL/SPEC_CORRECT_PATH'
}

test_samples_are_bounded_and_taken_once() {
	local all taken
	simulated_only
	use_pmu lbr
	trace -t 16384 "$TRACED" 3000 tick
	expect_said 'tail.data: part' 'dropped: 0'
	all=$(fields samples info)
	[ "$(fields samples info -i tail.data)" -lt "$all" ]
	trace -b 16384 "$TRACED" 3000 tick 100 thread
	expect_said 'dropped: 1'
	[ "$(fields samples info)" -lt "$all" ]
	"$BTPLUG" history --all --format brstacksym >newest
	expect_match newest /tock
	trace -k -b 65536 "$TRACED" 3000 tick
	[ -e take-0002.data ]
	taken=$(for file in take-*; do perf script -F ip -i "$file"; done | wc -l)
	# Runs differ by a few instructions.
	((taken >= all - 1 && taken <= all + 1)) || fail "$taken samples of $all"
}

test_each_kind_of_core_has_its_event() {
	use_pmu hybrid
	trace "$TRACED" 300 tick 1 yield 300 tick 1 yield 300 tick
	expect_eq "$(perf script -F event,cpu | sort -u | xargs)" \
		'[000] cpu_core/cycles/u: [001] cpu_core/cycles/u: [002] cpu_atom/cycles/u:'
	use_pmu hybrid pt
	trace "$TRACED" 5 yield
	"$BTPLUG" info >summary
	expect_match summary 'cpu_atom'
}

test_the_choice_of_source() {
	use_pmu brs
	trace "$TRACED"
	expect_said 'source: AMD branch sampling'
	use_pmu pt lbr
	trace -s "$TRACED"
	expect_said 'source: LBR samples'
	SIMULATED_BUSY_PT=1 trace "$TRACED"
	expect_said 'source: LBR samples' 'passed over: cannot use Intel PT.*another tracer.*'
	SIMULATED_OLD_KERNEL=1 trace "$TRACED"
	expect_said 'source: Intel PT with cycle counts'
	with_pmu "$TRACE" -q
}

test_rings_shrink_to_what_may_be_locked() {
	simulated_only
	use_pmu pt
	pmu_setting mlock_kb 516
	ulimit -l 0
	trace "$TRACED"
	expect_said 'buffer: 262144'
	pmu_setting mlock_kb 4
	refused 'no permission to lock .*perf_event_mlock_kb is 4 and .ulimit -l' "$TRACED"
}

test_refusals_say_what_to_do() {
	use_pmu none
	refused 'this machine has neither Intel PT nor LBR' -q
	use_pmu pt
	refused 'no process 2147483647 is running' -p 2147483647
	SIMULATED_BUSY_PT=1 refused 'another tracer' -q
	SIMULATED_UNSTABLE_TSC=1 refused 'clock is not the TSC' -q
	pmu_setting paranoid 4
	refused 'no permission to use Intel PT.*perf_event_paranoid is 4; .sudo sysctl kernel.perf_event_paranoid=2' -q
}

test_a_pmu_that_the_kernel_lacks() {
	use_pmu pt
	pmu_file intel_pt/type 12345
	SYSFS_PATH=$PWD/sysfs expect_status 1 "$TRACE" -q
	expect_match err 'sysfs shows Intel PT with cycle counts, but the kernel refuses it'
}

# The rest use the real kernel's rings, inheritance and wake-ups.

test_the_kernels_ring_wraps() {
	use_pmu timer
	compile traced -O1 -pthread
	attach '-k -b 65536' "$TRACED" 100000000 waiting-thread thread exec ./traced 400000000 tick
	expect_said 'ended: 1' 'ready: 0'
	for file in take-*; do
		perf script -i "$file" -F comm,tid,time,ip,sym,dso --ns
	done >samples
	# A sample is 64 bytes.
	[ "$(wc -l <samples)" -gt 1024 ] || skip 'this machine is too fast to fill a ring'
	expect_eq "$(awk '{ print $2, $3 }' samples | sort | uniq -d)" '' 'repeated samples'
	expect_match samples "^ *early .* (tock|repeat|worker) \($TRACED\)"
	expect_match samples "^ *late .* (tock|repeat|worker) \($TRACED\)"
	expect_match samples "^ *traced .* (tick|repeat|main) \($PWD/traced\)"
}

test_endless_mappings_take_bounded_memory() {
	use_pmu timer
	attach '' "$TRACED" wait 400000 map 50000000 tick
	expect_said 'dropped: 1'
	[ "$(stat -c %s perf.data)" -lt 10000000 ]
	perf script -F ip,sym >samples
	expect_match samples ' (tick|repeat)$'
}

test_more_events_than_the_soft_limit_on_descriptors() {
	use_pmu timer
	ulimit -Sn 32
	attach '' "$TRACED" 40 idlers wait 50000000 tick
	perf script -F ip,sym >samples
	expect_match samples ' (tick|repeat)$'
}

test_too_few_descriptors() {
	use_pmu timer
	expect_status 1 with_pmu sh -c "ulimit -n 5 && exec '$TRACE' -q"
	expect_match err 'raise .ulimit -n'
}

run_tests
