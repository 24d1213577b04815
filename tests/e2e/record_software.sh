#!/bin/bash
# The software recorder's traces, as stock perf decodes them.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"
ulimit -c 0

sideband() {
	perf script --no-itrace --show-task-events --show-mmap-events
}

test_equals_single_stepping() {
	compile every_branch -static -nostdlib -fno-stack-protector
	expect_status 7 "$TOOLS/singlestep" ./every_branch
	mv out stepped
	record 7 ./every_branch
	perf script --itrace=i1i -F ip | tr -d ' ' >decoded
	expect_same decoded stepped
	perf script --itrace=be -D >packets
	[ "$(grep -c ' PSB$' packets)" -gt 1 ] || fail "the trace has only one PSB"
}

test_header() {
	compile dlopen
	record 0 ./dlopen
	perf report --header-only >header
	expect_match header '^# arch : x86_64$'
	expect_match header '^# cpudesc : btplug software recorder$'
	expect_match header 'name = intel_pt//u'
	expect_no_match header '^# cpuid'
	sideband | awk '/PERF_RECORD_MMAP2/ { print $NF }' | sort >mapped
	expect_no_match mapped 'valgrind|vgpreload|btplug-recorder'
	while read -r file; do
		echo "$(readelf -n "$file" | awk '/Build ID/ { print $3 }') $file"
	done <mapped >expected
	perf buildid-list | sort -k 2 >listed
	expect_same listed expected
	expect_match listed '/dlopen$'
}

test_long_trace_is_whole() {
	seq 100000 >numbers
	record 0 gzip -k numbers
	gzip -dc numbers.gz | cmp - numbers
	perf report -D --no-itrace | grep -a 'PERF_RECORD_AUXTRACE ' >records
	local offset=0 size at
	while read -r size at; do
		expect_eq "$((at))" "$offset" "offset"
		((size <= 1 << 20)) || fail "a payload of $size bytes"
		offset=$((offset + size))
	done < <(sed -E 's/.*size: ([^ ]+) +offset: ([^ ]+).*/\1 \2/' records)
	((offset > 2 << 20)) || fail "only $offset bytes of trace"
}

test_threads() {
	compile threads -pthread
	record 0 ./threads
	expect_eq "$(cat out)" 300020
	entries 'work_step|short_step|ping|pong' >calls
	expect_eq "$(grep work_step calls | sort | uniq -c | awk '{ print $1 }' | xargs)" \
		"60000 60000 60000" "steps of each worker"
	expect_eq "$(grep short_step calls | sort -u | wc -l)" 20 "short threads"
	expect_eq "$(grep -oE 'p[io]ng' calls | xargs)" \
		"ping pong ping pong ping pong ping pong ping pong" "order across threads"
	sideband >events
	expect_eq "$(grep -c PERF_RECORD_FORK events)" 25 "forks"
	expect_eq "$(grep -c PERF_RECORD_EXIT events)" 26 "exits"
	expect_eq "$(grep -c 'PERF_RECORD_COMM: worker' events)" 3 "renames"
}

test_signals() {
	compile signals
	record 0 ./signals
	expect_eq "$(cat out)" 7
	expect_eq "$(entries 'on_[a-z]+' resumed | cut -d ' ' -f 2 | uniq | xargs)" \
		"on_outer on_inner on_tick on_wake on_guard on_fault" "handlers"
	branches | grep -m 1 -B 1 ' on_guard+0x0$' >arrival || true
	expect_match arrival ' 0 repaired_fault\+0x[0-9a-f]+ \[unknown\]$'
	expect_match arrival '^[0-9]+ 0 .* on_guard\+0x0$'
}

test_libraries_at_one_address() {
	compile dlopen
	compile loadable -shared -fPIC
	mv loadable first.so
	compile loadable -shared -fPIC -DSECOND
	mv loadable second.so
	record 0 ./dlopen ./first.so ./second.so ./first.so
	expect_eq "$(xargs <out)" "55 1024 55"
	expect_eq "$(sideband | grep -E '/(first|second).so$' | grep -oE '\[0x[0-9a-f]+' | uniq | wc -l)" \
		1 "addresses"
	expect_eq "$(entries 'first|second' | cut -d ' ' -f 2 | uniq -c | xargs)" \
		"1 first 11 second 1 first"
}

test_fork_and_exec() {
	compile processes -pthread
	printf '#!/bin/sh\nexit 5\n' >script
	chmod +x script
	record 5 ./processes ./script
	expect_eq "$(xargs <out)" "5 5 5"
	expect_eq "$(entries 'in_child|after_failed_exec' | cut -d ' ' -f 2 | xargs)" \
		"in_child after_failed_exec"
	expect_eq "$(sideband | grep -c 'COMM exec: script:')" 4 "execs"
	expect_eq "$(perf script --itrace=b -F comm,tid | sort -u | grep -c script)" 4 "traced scripts"
	expect_no_match err 'cut short'
}

test_pipeline() {
	record 0 sh -c 'seq 300 | sort -r | head -n 1'
	expect_eq "$(cat out)" 99
	expect_eq "$(perf script --itrace=b -F comm | tr -d ' ' | sort -u | xargs)" "head seq sh sort"
}

test_fault_is_at_its_instruction() {
	local how status
	compile crash -no-pie
	for how in store:139 divide:136 trap:132; do
		status=${how#*:} how=${how%:*}
		record "$status" ./crash "$how"
		expect_eq "$(branches | tail -n 1 | cut -d ' ' -f 2,3)" "$(address_of "${how}_fault" crash | cut -c 3-) 0" "$how"
		expect_match err "was ended by signal"
		expect_eq "$(wc -l <err)" 3 "lines of messages for $how"
	done
}

test_branch_to_nowhere_is_kept() {
	compile crash
	record 139 ./crash null
	perf script --itrace=b -F flags,ip,addr,sym | tail -n 1 >last
	expect_match last 'call +[0-9a-f]+ null => +0 '
	record 139 ./crash wild
	branches | tail -n 2 >last
	expect_match last ' 123456789a wild\+0x'
}

test_other_deaths() {
	compile crash
	record 134 ./crash abort
	expect_eq "$(entries abort | wc -l)" 1 "calls of abort"
	record 139 ./crash overflow
	branches | tail -n 1 >last
	expect_match last ' overflow\+0x'
	record 137 ./crash killed
	expect_eq "$(entries killed | wc -l)" 1 "calls of killed"
}

test_unsupported_instruction_is_explained() {
	compile crash -no-pie
	record 132 ./crash unknown
	expect_match err 'unhandled instruction bytes: 0x6 '
	expect_eq "$(branches | tail -n 1 | cut -d ' ' -f 2)" "$(address_of unknown_fault crash | cut -c 3-)"
}

run_tests
