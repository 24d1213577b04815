#!/usr/bin/env bash
# Code that is in no ordinary binary: the kernel's, and a JIT compiler's.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

LINKED=0xffffffff81000000
BOOTED=0xffffffff9a000000

# link_kernel NAME ADDRESS: _text calls work, which is two instructions.
link_kernel() {
	printf '%s\n' '.globl _text' '_text: call work' 'jmp _text' 'work: nop' ret | as -o kernel.o
	ld -e _text -Ttext="$2" --build-id=none -o "$1" kernel.o
}

# Writes a stack of that kernel, booted elsewhere, to the file named.
record_kernel() {
	printf '%s\n' 'thread -1 0 0 swapper' "mmap $BOOTED 0x1000 $BOOTED [kernel.kallsyms]_text" 'thread 7 7 0 prog' \
		"sample $BOOTED ${BOOTED%0}8/${BOOTED%0}5 $BOOTED/${BOOTED%0}7" | "$TOOLS/make_lbr" "$1"
}

# write_kallsyms ADDRESS
write_kallsyms() {
	printf '%s\n' "${1#0x} T _text" "$(printf %x $(($1 + 7))) t work" "$(printf %x $(($1 + 9))) D data"
}

expect_kernel_rows() {
	expect_eq "$(fields from_sym,to_sym,insns history "${@:2}" | xargs)" "_text work - work+0x1 _text+0x5 $1"
}

test_without_them_it_says_what_would_help() {
	record_kernel perf.data
	expect_status 0 "$BTPLUG" history
	expect_match err 'perf record --kcore, or --vmlinux'
	expect_no_match err symfs
}

test_vmlinux_gives_code_wherever_the_kernel_was_put() {
	record_kernel perf.data
	link_kernel vmlinux $LINKED
	expect_kernel_rows 2 --vmlinux vmlinux
	expect_status 1 "$BTPLUG" history --vmlinux "$BTPLUG"
	expect_match err 'is not a vmlinux'
}

test_kallsyms_gives_names_even_from_another_boot() {
	record_kernel perf.data
	write_kallsyms $LINKED >kallsyms
	expect_kernel_rows - --kallsyms kallsyms
	sed -i 's/^[0-9a-f]*/0000000000000000/' kallsyms
	expect_eq "$(fields from_sym history --kallsyms kallsyms | xargs)" "- -"
}

test_a_kcore_folder_gives_both() {
	mkdir -p perf.data/kcore_dir
	record_kernel perf.data/data
	link_kernel perf.data/kcore_dir/kcore $BOOTED
	strip perf.data/kcore_dir/kcore
	write_kallsyms $BOOTED >perf.data/kcore_dir/kallsyms
	expect_kernel_rows 2
}

test_a_jitdump_gives_each_function_that_had_an_address() {
	compile jit
	software_record ./jit dump
	expect_eq "$(fields gaps info)" 0 gaps
	fields from_sym,kind,insns history | grep -E '^(JS|second)' >rows
	printf '%s\n' 'JS:first script.js:1+0x1 ret 2' 'second+0x2 jump 3' 'second+0x5 ret 1' >expected
	expect_same rows expected
	expect_eq "$(fields sym,count,insns functions | grep ^second)" "second 1 4"
	rm jit-*.dump
	expect_status 0 "$BTPLUG" info
	expect_match err 'JIT code is missing: .*jit-[0-9]+.dump: not found'
}

test_a_perf_map_gives_names() {
	compile jit
	software_record ./jit map
	fields kind,to_sym history --symfs . >rows
	expect_match rows '^ind_call JS:first script.js:1$'
	expect_match rows '^gap '
}

run_tests
