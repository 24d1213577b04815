#!/usr/bin/env bash
# Code that does not run from an ELF file's own mapping: copies, archives, memfds and bare bytes.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

record() {
	[ -e "$SHARED/moved_code" ] || (cd "$SHARED" && compile moved_code)
	software_record "$SHARED/moved_code" "$@"
}

# calls_of FUNCTION [OPTIONS...]
calls_of() {
	fields count functions --symbols "$@"
}

# library NAME [FLAGS...]: ./NAME.so, whose function NAME lies at the start of its second page.
library() {
	echo "int $1(void) { return 1; }" >"$1.c"
	gcc -g -O1 -shared -nostdlib "${@:2}" "$1.c" -o "$1.so"
	expect_eq "$(address_of "$1" "$1.so")" 0x1000
}

test_the_recorder_tells_a_copy_of_text_from_other_code() {
	local how
	for how in remap refill; do
		record $how
		expect_eq "$(calls_of leaf) $(fields gaps info)" "20 0" "calls and gaps for $how"
		expect_status 0 "$BTPLUG" functions --symbols leaf
		expect_no_match err 'no code for'
	done
	record alter
	expect_eq "$(calls_of leaf) $(fields gaps info)" "10 10" "calls and gaps for a changed copy"
}

# name_with MAPPING...: the name of 0x600000 in ./large after these "ADDRESS SIZE OFFSET PATH".
name_with() {
	{ printf 'mmap %s\n' "$@" && echo 'sample 1 1/0x600000'; } | "$TOOLS/make_lbr" perf.data
	fields to_sym history 2>err
}

test_perfs_anonymous_memory_is_taken_for_text_only_where_the_layout_says_so() {
	local text="0x400000 0x600000 0x1000 $PWD/large" other="0x1000 0x1000 0 $PWD/other" memory
	printf '.globl _start\n_start: .skip 0x200000\nhot: .skip 0x400000\n' | as -o large.o
	ld -Ttext=0x400000 large.o -o large
	for memory in //anon '/anon_hugepage (deleted)' '/huge/libhugetlbfs.tmp.a1B2c3 (deleted)'; do
		expect_eq "$(name_with "$text" "0x600000 0x200000 0 $memory")" hot "the name in $memory"
		expect_match err "anonymous memory replaced text of large, and is assumed"
	done
	expect_eq "$(name_with "$text" '0x200000 0xa00000 0 //anon')" hot "in more than an executable's text"
	expect_eq "$(name_with "$other" "$text" '0x600000 0x200000 0 //anon')" hot "in a library's huge page"
	expect_eq "$(name_with "$other" "$text" '0x600000 0x1000 0 //anon')" - "in a small page of a library"
	expect_eq "$(name_with "$other" "$text" '0x200000 0xa00000 0 //anon')" - "around a library"
	expect_no_match err assumed
	# A recording that began after the move.
	expect_eq "$(name_with "0x400000 0x200000 0x1000 $PWD/large" '0x600000 0x400000 0 //anon')" hot "after the rest"
	expect_eq "$(name_with '0x400000 0x400000 0 //anon' "0x800000 0x200000 0x401000 $PWD/large")" hot "before the rest"
	expect_eq "$(name_with "0x400000 0x200000 0x1000 $PWD/large" '0x600000 0x600000 0 //anon')" - "past the segment"
}

test_libraries_in_an_archive_keep_their_names_and_lines() {
	library one
	library two -Wl,--build-id=none
	truncate -s 32K one.so
	{ head -c 8192 /dev/zero && cat one.so two.so; } >app.apk
	record map app.apk 0x3000 0 0xb000 0
	expect_eq "$(fields gaps info)" 0 gaps
	expect_eq "$(fields sym,count,source functions --dso app.apk --sort sym | xargs)" 'one 10 one.c:1 two 10 two.c:1'
	expect_eq "$(calls_of two -i perf.data -i perf.data)" 20 "merged calls"
	expect_eq "$(fields count annotate two -n 1)" 10
}

test_a_file_of_bare_code_must_be_the_recorded_file() {
	printf '\x90\x90\xb8\x01\0\0\0\xc3' >code.bin
	record map code.bin 0 1
	expect_eq "$(fields gaps info) $(fields insns functions --dso code.bin)" '0 30'
	mkdir copies
	cp code.bin copies
	cp code.bin successor
	mv successor code.bin
	expect_eq "$(fields missing_binaries info)" "$PWD/code.bin" "missing with another file at the path"
	expect_eq "$(fields gaps info --symfs copies)" 0 "gaps with a copy"
	echo 'a text of the same name' >copies/code.bin
	expect_eq "$(fields missing_binaries info --symfs copies)" "$PWD/code.bin" "missing with a text"
}

test_a_library_in_a_memfd_is_found_by_build_id_or_by_name() {
	mkdir copies
	library entry
	record memfd entry.so
	expect_eq "$(fields missing_binaries info)" '/memfd:plugin (deleted)'
	mv entry.so copies
	expect_eq "$(calls_of entry --symfs copies)" 10 "calls, by build id"
	library entry -Wl,--build-id=none
	record memfd entry.so
	mv entry.so copies/plugin
	expect_eq "$(calls_of entry --symfs copies)" 10 "calls, by name"
}

run_tests
