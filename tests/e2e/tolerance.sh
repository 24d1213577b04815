#!/usr/bin/env bash
# Input from a newer perf or a killed one, and paths that are awkward.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../bytes.sh
. "$ROOT/tests/bytes.sh"

expect_quiet_rows() {
	fields from,to,pred,cycles history -i "$1" >rows 2>err
	expect_eq "$(xargs <rows)" "$2"
	expect_eq "$(fields warnings info -i "$1")" - warnings
}

# word_at OFFSET FILE
word_at() {
	od -An -tu8 -j "$1" -N 8 "$2" | tr -d ' '
}

# overwrite OFFSET FILE: with standard input.
overwrite() {
	dd of="$2" bs=1 seek="$1" conv=notrunc status=none
}

test_unknown_records_are_skipped() {
	local type
	{
		pipe_header 0 8
		sample 0x10 0x20 0x52
		for type in 63 127 255; do
			record "$type" 0xffff 16 && number 8 -1 -1
		done
		record 200 0 0
		sample 0x30 0x40 0x71
	} >stream
	expect_quiet_rows stream '0x10 0x20 ok 5 0x30 0x40 MISS 7'
}

test_unknown_features_are_skipped() {
	{
		pipe_header 0 8
		record 80 0 16 && number 8 200 -1
		record 80 0 16 && number 8 -1 -1
		sample 0x10 0x20 0x52
	} >stream
	expect_quiet_rows stream '0x10 0x20 ok 5'
	# In the file form, the last feature becomes number 200, and has the file's header for content.
	printf '%s\n' 'cpudesc some chip' 'sample 1 0x10/0x20/P/5' | "$TOOLS/make_lbr" perf.data
	expect_eq "$(word_at 72 perf.data)" $((1 << 6 | 1 << 8 | 1 << 12 | 1 << 15)) features
	number 8 $((1 << 6 | 1 << 8 | 1 << 12)) 0 0 $((1 << 200 % 64)) | overwrite 72 perf.data
	number 8 0 104 | overwrite $(($(word_at 40 perf.data) + $(word_at 48 perf.data) + 3 * 16)) perf.data
	expect_quiet_rows perf.data '0x10 0x20 ok 5'
	"$BTPLUG" info >summary
	expect_match summary 'some chip'
}

test_unknown_flag_bits_are_ignored() {
	{
		pipe_header $((0xffff << 48)) $((8 | 0xff << 40))
		sample 0x10 0x20 $((0x52 | -1 << 34)) $((2 | 0x0ff8))
	} >stream
	expect_quiet_rows stream '0x10 0x20 ok 5'
}

# zstd_of FILE: the start of a stream, with one block that is stored as it is.
zstd_of() {
	printf '\x28\xb5\x2f\xfd\x00\x58'
	number 3 $(($(stat -c %s "$1") << 3))
	cat "$1"
}

# compressed TYPE FILE: a record of either type. The newer states its size, and is padded.
compressed() {
	local size
	size=$(stat -c %s "$2")
	if [ "$1" = 81 ]; then
		record 81 0 "$size" && cat "$2"
	else
		record 83 0 $((8 + size + (-size & 7))) && number 8 "$size" && cat "$2" && head -c $((-size & 7)) /dev/zero
	fi
}

test_compressed_records_of_both_types_can_part_a_sample() {
	local type
	{ sample 0x10 0x20 0x52 && sample 0x30 0x40 0x71; } >plain
	zstd_of plain | split -b 70 - part
	for type in 81 83; do
		{ pipe_header 0 8 && compressed $type partaa && compressed $type partab; } >stream
		expect_quiet_rows stream '0x10 0x20 ok 5 0x30 0x40 MISS 7'
	done
}

test_compression_does_not_nest() {
	sample 0x30 0x40 >plain
	zstd_of plain >inner
	{ compressed 81 inner && sample 0x10 0x20 0x52; } >plain
	zstd_of plain >outer
	{ pipe_header 0 8 && compressed 81 outer; } >stream
	expect_quiet_rows stream '0x10 0x20 ok 5'
}

test_a_32_bit_producer_has_32_bit_code() {
	{
		pipe_header 0 8
		record 80 0 24 && number 8 6 && number 4 12 && printf i686 && number 8 0
		record 9 2 64 && number 8 0x1000 2 0x1002 0x1000 2 0x1002 0x1000 2
	} >stream
	# inc, nop and a jump back. As 64-bit code, the first two would be one instruction.
	printf '\x40\x90\xeb\xfc' >code
	expect_eq "$(fields runs,instructions info -i stream --raw code:0x1000)" '1 3'
}

test_a_file_left_by_a_killed_perf() {
	local perf
	perf record -q -e cpu-clock:u -o trial -- true || skip "perf cannot record here"
	: >perf.data
	mkfifo gate
	perf record -q -e cpu-clock:u -F 1000 -m 1 -- timeout 300 sh -c 'while [ ! -e enough ]; do :; done; read -r line <gate' &
	perf=$!
	while [ "$(stat -c %s perf.data 2>/dev/null || echo 0)" -lt 30000 ]; do
		kill -0 "$perf"
		sleep 0.05
	done
	# perf must be idle when it is killed, because it cannot read a file that ends inside a record.
	touch enough
	exec 3>gate
	wait_for "/proc/$perf/stat" '\) S '
	kill -KILL "$perf"
	exec 3>&-
	wait "$perf" || true
	expect_eq "$(word_at 48 perf.data)" 0 'the size of the data, in the header'
	expect_status 0 "$BTPLUG" info
	cat out err >said
	expect_eq "$(grep -c 'perf did not finish the file' said)" 1 warnings
	# perf reads it once the header has the size.
	cp perf.data mended
	number 8 $(($(stat -c %s mended) - $(word_at 40 mended))) | overwrite 48 mended
	number 8 0 0 0 0 | overwrite 72 mended
	perf script -F ip -i mended >samples
	[ -s samples ]
	expect_eq "$(fields samples info)" "$(wc -l <samples)" samples
}

test_unfinished_pt_gives_the_whole_history() {
	compile steps
	software_record ./steps
	fields from,to,to_sym history >expected
	head -c $(($(word_at 40 perf.data) + $(word_at 48 perf.data))) perf.data >unfinished
	number 8 0 | overwrite 48 unfinished
	fields from,to,to_sym history -i unfinished >rows 2>err
	expect_same rows expected
	expect_match err 'perf did not finish the file'
}

test_paths_with_spaces_and_accents_in_each_host() {
	local here='dossier été/naïve 日本' there='ailleurs (ü)' words='history --all --format tsv --fields to_sym,source'
	mkdir -p "$here" "$there"
	cp "$ROOT/tests/programs/steps.c" "$here/mon café.c"
	gcc -g -o "$here/à pas" "$here/mon café.c"
	"$BTPLUG" record --software -o "$here/trace ñ.data" -- "./$here/à pas" >/dev/null 2>&1
	for locale in C C.UTF-8; do
		export LC_ALL=$locale
		# shellcheck disable=SC2086
		"$BTPLUG" $words -i "$here/trace ñ.data" --symfs "$there" >expected
		expect_eq "$(grep -c $'^twice\tmon café.c:' expected)" 3 "calls in the $locale locale"
		host perf script -i "$here/trace ñ.data" --dlfilter="$BUILD/btplug.so" \
			--dlarg "$words --symfs '$there'" >rows
		expect_same rows expected
		host gdb -nx -batch -ex "source $BUILD/btplug.gdb" \
			-ex "btrace-load '$here/trace ñ.data' --symfs '$there'" -ex "btrace-$words" >said
		grep -v '^Loaded ' said >rows
		expect_same rows expected
		# The next round can only find it through --symfs.
		[ "$locale" != C ] || mv "$here/à pas" "$there"
	done
}

run_tests
