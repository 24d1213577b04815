#!/usr/bin/env bash
# lld and mold pack segments into shared pages of the file, and have PLTs of their own.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# expect_linked_by LINKER [FLAGS...]: a PIE calls into a library, and both are decoded and named.
expect_linked_by() {
	local offset address
	command -v "ld.$1" >/dev/null || skip "no ld.$1"
	compile loadable -shared -fPIC -fuse-ld="$1" "${@:2}"
	compile linked -pie -fPIE -fuse-ld="$1" "${@:2}" "$PWD/loadable"
	read -r offset address < <(readelf -lW linked | awk '/LOAD.* R E / { print $2, $3 }')
	((offset != address)) || fail "the code's offset is its address"
	software_record ./linked
	expect_eq "$(fields gaps info)" 0 gaps
	fields kind,from_sym,to_sym,source history | sed -E 's/\+0x[0-9a-f]+//g' >rows
	expect_match rows '^call main entry@plt linked.c:6$'
	expect_match rows '^call entry first loadable.c:26$'
	expect_match rows '^ret entry main '
	expect_eq "$(grep -c '^cond first first ' rows)" 3 "turns of the loop"
}

test_lld() {
	expect_linked_by lld
}

test_lld_with_a_second_plt() {
	expect_linked_by lld -Wl,-z,force-ibt
}

test_lld_with_retpolines() {
	expect_linked_by lld -Wl,-z,retpolineplt
}

test_mold() {
	expect_linked_by mold
}

test_the_plt_of_32_bit_code() {
	local options entry
	printf '.globl far\n.type far, @function\nfar: ret\n' | as --32 -o far.o
	printf '.globl _start\n_start: call far@PLT\n' | as --32 -o near.o
	ld -m elf_i386 -shared -o far.so far.o
	for options in -no-pie -pie '-pie -z now' '-pie -z ibtplt'; do
		# shellcheck disable=SC2086
		ld -m elf_i386 $options -Ttext-segment=0x10000 -o near near.o far.so
		entry=0x$(objdump -d near | awk '/call.*<far@plt>/ { print $(NF - 1) }')
		printf '%s\n' "mmap 0x10000 0x2000 0 $PWD/near" "sample 1 1/$entry" | "$TOOLS/make_lbr" perf.data
		expect_eq "$(fields to_sym history)" far@plt "the name with $options"
	done
}

run_tests
