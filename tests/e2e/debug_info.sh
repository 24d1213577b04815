#!/usr/bin/env bash
# Debug information that is split, shared or compressed gives what the plain form gives.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# build COMPILER [FLAGS...]: ./program. Its build id is fixed, so one recording serves all builds.
build() {
	local source=$ROOT/tests/programs/two_units.c
	rm -f ./*.dwo program.dwp
	"$@" -O2 -g -c "$source" -o first.o
	"$@" -O2 -g -c "$source" -o second.o -DSECOND
	gcc -static -nostdlib -Wl,--build-id=0x0123456789abcdef first.o second.o -o program
}

# Prints all that comes from debug information: lines, inlined calls, and where those were made.
describe() {
	fields sym,source history --insns "$@"
	fields sym,inlined_in,insns functions --inline "$@"
	"$BTPLUG" annotate inner "$@"
	fields count,path paths --to two_units.c:17 "$@"
}

record_plain() {
	command -v "$1" >/dev/null || skip "no $1"
	build "$@"
	software_record ./program
	describe >plain 2>plain.err
	expect_match plain '^inner second '
	expect_match plain '^-- inlined in first at two_units.c:'
}

expect_as_plain() {
	describe "$@" >described 2>err
	expect_same described plain
	expect_no_match err 'debug information'
}

# expect_fault REGEX: the reason is given, and -g is not advised.
expect_fault() {
	"$BTPLUG" functions --inline >out 2>err
	expect_match err "cannot read all the debug information of $PWD/program: $1"
	"$BTPLUG" annotate second --lines >out 2>err
	expect_no_match err ' -g'
}

# expect_split COMPILER [FLAGS...]: as .dwo files, and then as a package alone.
expect_split() {
	record_plain "$@"
	build "$@" -gsplit-dwarf
	expect_as_plain
	[ -n "${packer:-}" ] || return 0
	"$packer" first.dwo second.dwo -o program.dwp
	rm ./*.dwo
	expect_as_plain
}

test_split_dwarf_4_of_gcc() {
	packer=dwp expect_split gcc -gdwarf-4
}

test_split_dwarf_5_of_gcc() {
	expect_split gcc -gdwarf-5
	build gcc -gsplit-dwarf -fdebug-types-section -gz
	expect_as_plain
	build gcc -gsplit-dwarf -gdwarf64
	expect_as_plain
}

test_split_dwarf_4_of_clang() {
	packer=llvm-dwp-16 expect_split clang -gdwarf-4
	build clang -gdwarf-4 -gsplit-dwarf -fsplit-dwarf-inlining
	expect_as_plain
}

test_split_dwarf_5_of_clang() {
	packer=llvm-dwp-16 expect_split clang -gdwarf-5 -ffunction-sections
	build clang -ffunction-sections -gsplit-dwarf=single
	expect_as_plain
}

test_dwo_files_are_found_under_symfs_and_must_be_of_the_build() {
	record_plain gcc
	build gcc -gsplit-dwarf
	mkdir -p moved/objects
	mv second.dwo moved/objects
	expect_fault 'second.dwo is missing'
	expect_eq "$(fields source annotate second -n 1)" "$(awk '$1 == "second" { print $2; exit }' plain)" "the skeleton's line"
	cp first.dwo second.dwo
	expect_fault 'second.dwo is missing, damaged or of another build'
	expect_as_plain --symfs moved
}

test_compressed_sections() {
	local how
	record_plain gcc
	cp program whole
	for how in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$how whole program
		(($(stat -c %s program) < $(stat -c %s whole))) || fail "$how compressed nothing"
		expect_as_plain
	done
	build gcc -gsplit-dwarf
	objcopy --compress-debug-sections=zstd second.dwo
	expect_as_plain
}

# overwrite SECTION OFFSET: damages four bytes of a section of ./program.
overwrite() {
	local start
	start=$(objdump -h program | awk -v name="$1" '$2 == name { print $6 }')
	printf '\177\177\177\177' | dd of=program bs=1 seek=$((0x$start + $2)) conv=notrunc status=none
}

test_unreadable_debug_information_is_reported() {
	local section
	record_plain gcc
	cp program whole
	objcopy --compress-debug-sections=zstd whole program
	overwrite .debug_info 24
	expect_fault 'section .debug_info is damaged, or compressed in an unknown way'
	expect_match err 'second has no line information; its debug information cannot be read'
	for section in .debug_info .debug_line; do
		cp whole program
		overwrite $section 4
		expect_fault 'it is damaged, or too new for libdw'
	done
	objcopy --strip-debug --add-gnu-debuglink=plain whole program
	"$BTPLUG" annotate second --lines >out 2>err
	expect_match err 'the debug file that its .gnu_debuglink names is missing'
	objcopy --strip-debug whole program
	"$BTPLUG" annotate second --lines >out 2>err
	expect_match err 'compile it with -g'
}

test_a_dwz_file_is_found_by_a_relative_link() {
	local option
	command -v dwz >/dev/null || skip "no dwz"
	record_plain gcc
	cp program whole
	mkdir common
	for option in --quiet --dwarf-5; do
		cp whole program
		cp whole twin
		dwz $option -m common/shared.debug -r program twin
		expect_as_plain
		mv common/shared.debug common/renamed.debug
		expect_fault 'its dwz file common/shared.debug is missing'
	done
}

run_tests
