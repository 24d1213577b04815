#!/usr/bin/env bash
# The forms in which recordings and their code reach a user.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# Writes ./perf.data: two threads that call twice(), in a folder with an awkward name.
make_stacks() {
	local twice call ret
	mkdir 'bin (old)'
	compile_steps
	mv steps 'bin (old)'
	printf '%s\n' 'thread 7 7 0 web server 2' "mmap 0x400000 0x2000 0 $PWD/bin (old)/steps" \
		"sample $ret $ret/$((call + 5))/MX/9/6 $call/$twice/P/4/4" 'thread 7 8 1 cafe' \
		"sample $ret $ret/$((call + 5))/PA/65535 $call/$twice//0 0/0" | "$TOOLS/make_lbr" perf.data
}

ROWS=from,to,from_sym,kind,insns,cycles,pred,tx

# expect_rows_of FILE [FIELDS]: are those of ./perf.data.
expect_rows_of() {
	fields "${2:-$ROWS}" history >expected
	fields "${2:-$ROWS}" history -i "$1" >rows 2>err
	expect_same rows expected
	expect_no_match err .
}

test_perfs_text_with_any_other_columns() {
	local columns
	make_stacks
	for columns in brstack ip,brstack pid,ip,brstack tid,cpu,ip,sym,symoff,dso,brstack; do
		perf script -F $columns --show-mmap-events --show-task-events --header >text
		expect_rows_of text
	done
	perf script -F comm,pid,tid,cpu,time,event,ip,brstack --show-mmap-events --ns >text
	expect_rows_of text $ROWS,comm,pid,tid,cpu,time
	fields from,to history -i - <text >piped
	expect_eq "$(wc -l <piped)" 4
}

test_text_as_other_systems_save_it() {
	make_stacks
	perf script -F ip,brstack --show-mmap-events >text
	{ printf '\xef\xbb\xbf' && sed 's/$/\r\n\r/' text; } >windows
	expect_rows_of windows
	printf %s "$(cat text)" >unended
	expect_rows_of unended
	sed 's/$/ \t /' text >padded
	expect_rows_of padded
	tr '\n' '\r' <text >returns
	expect_rows_of returns
}

test_text_with_six_to_eight_fields_and_call_chains() {
	printf '%s\n' ' 0x10/0x20/P/-/-/1 ' ' 0x10/0x20/M/X/A/2/IND_CALL ' '# a comment 0x1/0x2/P/-/-/0' \
		'prog 12 [003] 5.25: 100 cycles: ' $'\t          401000 main (/prog)' $'\t          402000 start (/prog)' \
		' 0x10/0x20/-/-/-/3/FAULT_DATA/SPEC_WRONG_PATH  0x30/0x40/PN/-/-/4/NEWER/NEWER/MORE ' >text
	expect_eq "$("$BTPLUG" history -i text --format brstack | xargs)" "0x10/0x20/P/-/-/1//- 0x10/0x20/M/X/A/2/IND_CALL/- \
0x10/0x20/-/-/-/3/FAULT_DATA/SPEC_WRONG_PATH 0x30/0x40/PN/-/-/4//-"
	expect_eq "$(fields comm,tid,cpu,time history -i text -n 1)" "prog 12 3 5.250000000"
}

test_text_of_two_events_says_so() {
	local stack='0x10/0x20/P/-/-/1' first
	for first in "prog 12 5.25: 100 cycles:u: $stack" "  cycles:u:  $stack" \
		$'prog 12 5.25: cycles:u: \n\t          401000 main (/prog)\n '$stack; do
		printf '%s\n' "$first" "sshd: root 12 5.5: 100 cycles:u:            401000 $stack" "sshd: 12 $stack" >text
		expect_eq "$(fields warnings info -i text)" - "warnings for one event"
		echo "prog 12 5.75: 7 branch-misses:u: $stack" >>text
		expect_status 0 "$BTPLUG" history -i text
		expect_match err 'mixes the events cycles:u and branch-misses:u'
	done
}

test_the_repeat_counts_of_aggregated_text_are_honoured() {
	printf '%s\n' 3 $'\t          4005dc' $'\t          400634' ' 0x10/0x20/P/-/-/1' '' '40 ' '' '          4005dc 0x30/0x40/P/-/-/1' \
		' 0x50/0x60/P/-/-/1' '' '12345 ' $'\t          4005dc' ' 0x50/0x60/P/-/-/1' >text
	expect_eq "$(fields from,count branches -i text | xargs)" '0x30 40 0x10 3 0x50 2'
	printf '%s\n' 99999999999999999999 ' 0x10/0x20/P/-/-/1' >text
	expect_status 1 "$BTPLUG" branches -i text
	expect_match err 'at line 2, its repeat counts pass the limit'
}

test_a_cycle_column_that_is_constant_is_left_out() {
	local cycles
	for cycles in 1 2; do
		{ echo " 0x10/0x20/P/-/-/$cycles" && printf ' 0x30/0x40/P/-/-/1%.0s\n' {2..2000}; } >text$cycles
	done
	expect_status 0 "$BTPLUG" history -i text1 --fields cycles --format tsv -n 1
	expect_eq "$(xargs <out)" "cycles -"
	expect_match err 'no measurement'
	expect_eq "$(fields cycles history -i text2 -n 1)" 1
}

test_the_cores_of_a_hybrid_cpu_keep_their_own_timings() {
	local stack
	make_stacks
	stack=$("$BTPLUG" history --format brstack --tid 7 | xargs -n 1 | cut -d / -f 1,2 | xargs)
	printf '%s\n' "mmap 0x400000 0x2000 0 $PWD/bin (old)/steps" "sample 1 ${stack/ //P/10 }" "sample 1 ${stack/ //P/20 }" \
		'event 1' "sample 1 ${stack/ //P/90 }" | EVENTS='cpu_core/cycles/ cpu_atom/cycles/' "$TOOLS/make_lbr" perf.data
	expect_eq "$(fields cores info)" "cpu_core; cpu_atom"
	expect_eq "$(fields count,cycles_mean blocks 2>err)" "3 15.00"
	expect_match err 'cycles cover cpu_core alone'
	expect_eq "$(fields count,cycles_mean blocks --core cpu_atom)" "1 90.00"
	expect_eq "$(fields cycles history | xargs)" "- 10 - 20 - 90"
}

test_damaged_text_keeps_what_precedes_the_damage() {
	printf '%s\n' ' 0x10/0x20/P/-/-/1' ' 0x30/0x40/P/-/-/1  0x50/0x6' ' 0x70/0x80/Q' >text
	expect_status 0 "$BTPLUG" history -i text --format tsv --fields from
	expect_eq "$(xargs <out)" "from 0x10 0x30"
	expect_match err 'line 2 is damaged.*2 such'
	echo 'main+0x1/f+0x0/P/-/-/0 in /0x' >text
	expect_status 1 "$BTPLUG" history -i text
	expect_match err 'perf script -F ip,brstack'
}

test_what_the_installed_perf_writes() {
	local options
	perf record -q -e cpu-clock:u -o trial -- true || skip "perf cannot record here"
	for options in -q -z --threads '--threads -z'; do
		rm -rf perf.data
		# shellcheck disable=SC2086
		perf record -q -e cpu-clock:u -F 5000 $options -- sh -c 'seq 3000000 >/dev/null'
		perf script -F ip >samples
		[ -s samples ] || fail "no samples with $options"
		expect_eq "$(fields samples,warnings info)" "$(wc -l <samples) -" "samples with $options"
	done
}

expect_twice_named() {
	fields kind,to_sym,source history >rows
	expect_eq "$(grep -c '^call twice steps.c:' rows)" 3 "named calls"
}

test_a_debuglink_without_a_build_id_goes_by_its_checksum() {
	compile steps -Wl,--build-id=none
	objcopy --only-keep-debug steps steps.debug
	objcopy --strip-all --add-gnu-debuglink=steps.debug steps
	software_record ./steps
	expect_twice_named
	echo >>steps.debug
	fields to_sym history >rows
	expect_no_match rows twice
}

test_the_caches_of_perf_and_debuginfod() {
	local id
	compile steps -Wl,--build-id=0x0123456789abcdef
	software_record ./steps
	id=0123456789abcdef
	mkdir -p "cache/.build-id/01/${id#01}" "downloads/$id"
	cp steps "cache/.build-id/01/${id#01}/elf"
	mv steps "downloads/$id/executable"
	PERF_BUILDID_DIR=$PWD/cache expect_twice_named
	DEBUGINFOD_CACHE_PATH=$PWD/downloads expect_twice_named
}

test_a_deleted_file_is_not_taken_for_its_successor() {
	compile steps -no-pie
	printf '%s\n' "mmap 0x400000 0x2000 0 $PWD/steps (deleted)" "sample 1 1/$(address_of twice steps)" |
		"$TOOLS/make_lbr" perf.data
	expect_eq "$(fields to_sym history)" -
	expect_eq "$(fields to_sym history --symfs .)" twice
}

test_without_a_build_id_another_build_is_told_by_its_layout() {
	compile steps -no-pie
	printf '%s\n' "mmap 0x426000 0x150000 0x26000 $PWD/steps" 'sample 1 1/0x426000' | "$TOOLS/make_lbr" perf.data
	expect_status 0 "$BTPLUG" history
	expect_match err 'steps is another build'
}

test_code_whose_file_offset_is_not_its_address() {
	compile steps -Wl,-Ttext=0x345670 -Wl,-z,noseparate-code
	software_record ./steps
	expect_twice_named
}

test_stacks_of_a_32_bit_program() {
	# As 64-bit code, the first two would be one instruction.
	printf '.globl _start\n_start: inc %%eax\nnop\njmp _start\n' | as --32 -o loop.o
	ld -m elf_i386 -Ttext=0x1000 -o loop loop.o
	printf '%s\n' "mmap 0x1000 0x1000 0x1000 $PWD/loop" 'sample 0x1000 0x1002/0x1000 0x1002/0x1000' |
		"$TOOLS/make_lbr" perf.data
	expect_eq "$(fields asm history --insns | xargs)" "incl %eax nop jmp 0x1000"
}

test_a_debug_file_without_lines_gives_names() {
	compile steps -g0
	objcopy --only-keep-debug steps steps.debug
	objcopy --strip-all --add-gnu-debuglink=steps.debug steps
	software_record ./steps
	expect_eq "$(fields kind,to_sym history | grep -c '^call twice$')" 3 "named calls"
}

# calls_with_mini_debug FILE: the names of main and its first callee, with that as ./bare's MiniDebugInfo.
calls_with_mini_debug() {
	objcopy --add-section .gnu_debugdata="$1" bare steps
	fields kind,to_sym history | sed -n '/^ind_call main$/,$s/^\(ind_\)\?call //p' | sed -n 1,2p | xargs
}

test_mini_debug_info_adds_to_the_dynamic_symbols() {
	local each
	command -v xz >/dev/null || skip "no xz"
	compile steps -g0 -Wl,--export-dynamic-symbol=main
	software_record ./steps
	objcopy --only-keep-debug steps mini
	objcopy --strip-all --keep-symbol=sum mini
	strip -o bare steps
	xz mini
	expect_eq "$(calls_with_mini_debug mini.xz)" 'main sum'
	head -c -20 mini.xz >cut.xz
	echo 'no ELF file' | xz >text.xz
	{ xz -dc mini.xz && head -c 256M /dev/zero; } | xz -0 -T 1 >huge.xz
	for each in cut.xz text.xz huge.xz bare; do
		expect_eq "$(calls_with_mini_debug $each)" 'main -' "the names with $each"
	done
}

test_a_file_that_is_no_recording_is_told_what_it_is() {
	local each
	echo ' 0x10/0x20/P/-/-/1' >text
	gzip -k text
	iconv -f utf-8 -t utf-16 text >wide
	printf 2ELIFREP >swapped
	for each in text.gz:compressed wide:UTF-16 swapped:big-endian "$BTPLUG:a binary"; do
		expect_status 1 "$BTPLUG" info -i "${each%:*}"
		expect_match err "(is|on a) ${each##*:}"
	done
}

test_a_file_cut_among_its_features_gives_the_offset() {
	make_stacks
	truncate -s -8 perf.data
	expect_status 0 "$BTPLUG" history
	expect_match err "ends at offset $(printf %#x "$(stat -c %s perf.data)"), inside its list of features"
	expect_match out twice
}

test_a_threads_folder_that_is_not_whole_says_so() {
	local samples part
	perf record -q -e cpu-clock:u -F 5000 --threads -- sh -c 'seq 3000000 >/dev/null' || skip "perf cannot record here"
	expect_status 0 "$BTPLUG" info -i perf.data/data
	expect_match err 'name the folder'
	samples=$(fields samples info)
	((samples > 0)) || fail "no samples"
	for part in perf.data/data.*; do
		mv "$part" "perf.data/data.$((${part##*.} + 1000))"
	done
	expect_eq "$(fields samples info 2>err)" "$samples" samples
	expect_match err 'data.0 is missing.*999 more'
}

test_a_program_replaced_while_recording_is_not_decoded_as_its_successor() {
	compile steps -O2
	mv steps successor
	compile steps -O0
	software_record sh -c './steps; mv successor steps; ./steps'
	expect_status 0 "$BTPLUG" history --format tsv --fields tid,to_sym,note
	expect_match err 'no code for .*steps \(deleted\)'
	expect_no_match out 'does not match'
	expect_eq "$(awk '$2 == "twice" { print $1 }' out | uniq -c | awk '{ print $1 }')" 3 "calls, by process"
}

test_two_files_at_one_path_in_perfs_recording_draw_a_warning() {
	compile steps -O2
	mv steps successor
	compile steps -O0
	perf record -q -e cpu-clock:u -o same -- sh -c './steps; ./steps' || skip "perf cannot record here"
	expect_eq "$(fields warnings info -i same)" -
	perf record -q -e cpu-clock:u -- sh -c './steps; mv successor steps; ./steps'
	expect_status 0 "$BTPLUG" info
	expect_match err 'several files had the path .*/steps,'
}

test_stacks_of_another_architecture_are_named_but_not_checked() {
	make_stacks
	expect_eq "$(fields insns history --tid 7 | grep -c '^[0-9]')" 1 "checked runs"
	printf '\xb7' | dd of='bin (old)/steps' bs=1 seek=18 conv=notrunc status=none # e_machine: AArch64
	expect_eq "$(fields kind,insns history --tid 7 | xargs)" "call - ret -"
	expect_eq "$(fields to_sym history --tid 7 | head -n 1)" twice
}

test_the_running_kernels_vdso_serves_only_with_the_recorded_id() {
	local id line='PERF_RECORD_MMAP2 7/7: [0x7000(0x2000) @ 0 <%s>]: r-xp [vdso]\n 0x7100/0x7200/P/-/-/0\n'
	perf record -q -N --buildid-all -e cpu-clock:u -- true || skip "perf cannot record here"
	id=$(perf buildid-list | awk '$2 == "[vdso]" { print $1 }')
	[ -n "$id" ] || skip "the vDSO has no build id"
	printf %b "${line/\%s/$id}" >same
	printf %b "${line/\%s/aa}" >other
	export PERF_BUILDID_DIR=$PWD/none
	expect_eq "$(fields missing_binaries info -i same)" -
	expect_eq "$(fields missing_binaries info -i other)" '[vdso]'
}

test_text_without_mappings_says_how_to_get_them() {
	echo ' 0x30/0x40/P/-/-/1 0x10/0x20/P/-/-/2' >text
	expect_status 0 "$BTPLUG" blocks -i text
	expect_match err 'no rows: .*--show-mmap-events'
}

test_a_forked_process_in_text_has_its_parents_code() {
	compile steps -no-pie
	printf '%s\n' "PERF_RECORD_MMAP2 7/7: [0x400000(0x2000) @ 0 00:00 0 0]: r-xp $PWD/steps" \
		'PERF_RECORD_FORK(8:8):(7:7)' "steps 8/8 0x1/$(address_of twice steps)/P/-/-/0" >text
	expect_eq "$(fields pid,to_sym history -i text)" "8 twice"
}

run_tests
