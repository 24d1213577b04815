#!/usr/bin/env bash
# Each limit of docs/formats.md, from both sides where that is cheap.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../bytes.sh
. "$ROOT/tests/bytes.sh"

# repeat COUNT TEXT
repeat() {
	awk -v count="$1" -v text="$2" 'BEGIN { while (count--) printf "%s", text }'
}

# assemble LINE...: builds ./code, which starts at 0x401000.
assemble() {
	printf '%s\n' .globl\ _start _start: "$@" | gcc -nostdlib -static -Wl,-Ttext=0x401000 -x assembler - -o code
}

test_a_record_of_the_largest_size() {
	{
		pipe_header 0 8
		record 200 0 $((65528 - 8)) && head -c $((65528 - 8)) /dev/zero
		sample 0x10 0x20
	} >stream
	expect_eq "$(fields from,to history -i stream)" '0x10 0x20'
}

test_entries_in_a_line() {
	{ repeat 2048 ' 0x10/0x20/P/-/-/0' && echo; } >text
	expect_eq "$(fields entries,warnings info -i text)" '2048 -'
	{ repeat 2049 ' 0x10/0x20/P/-/-/0' && printf '\n 0x30/0x40/P/-/-/1\n'; } >text
	expect_eq "$(fields entries info -i text 2>err)" 2049
	expect_status 0 "$BTPLUG" history -i text
	expect_match err 'line 1 .*limit of 2,048 entries.*the rest of it is left out'
}

test_the_length_of_a_line() {
	{
		printf ' 0x10/0x20/P/-/-/1'
		repeat $((1 << 20)) ' '
		printf '0x30/0x40/P/-/-/1\n 0x50/0x60/P/-/-/1\n'
	} >text
	expect_eq "$(fields from history -i text 2>err | xargs)" '0x10 0x50'
	expect_match err 'line 1 .*limit of 1 MiB.*the rest of it is left out'
}

# spin BYTES: PT of a loop, with six rounds to a byte, and then a PSB.
spin() {
	local psb
	psb=$(repeat 8 '\\x02\\x82')'\x99\x01\x5d\x00\x10\x40\x00\x02\x23'
	printf %b "$psb"
	head -c "$1" /dev/zero | tr '\0' '\376'
	printf %b "$psb"'\xfe'
}

test_branches_between_two_psbs() {
	assemble 'jz _start'
	spin 699000 >under
	spin 699100 >over
	"$BTPLUG" history --pt under --elf code -n 10 >rows
	expect_no_match rows 'without a PSB'
	"$BTPLUG" history --pt over --elf code -n 10 >rows
	expect_match rows 'over 4,194,304 branches without a PSB'
	expect_eq "$(tail -n 7 rows | grep -c cond)" 6 'branches after the next PSB'
}

# remap COUNT [forks]: 4,096 mappings, of which one is then replaced so many times, each time
# by a new child or else by the process itself. A sample follows each.
remap() {
	awk -v count="$1" -v forks="${2:-}" '
	function map(pid, page, name) {
		printf "PERF_RECORD_MMAP2 %d/%d: [%#x(0x1000) @ 0 00:00 0 0]: r-xp /missing/%s\n", pid, pid, page * 4096, name
	}
	BEGIN {
		for (i = 1; i <= 4096; i++) map(1, i, "base")
		for (i = 1; i <= count; i++) {
			pid = forks ? i + 1 : 1
			if (forks) printf "PERF_RECORD_FORK(%d:%d):(1:1)\n", pid, pid
			map(pid, 1, i)
			printf "%d/%d 0x1000/0x2000/P/-/-/0\n", pid, pid
		}
	}' >text
}

test_many_versions_of_an_address_space() {
	local how
	for how in '' forks; do
		remap 200 $how
		fields dso,to_dso branches -i text | sort -t / -k 3n >rows
		seq -f '/missing/%g /missing/base' 200 >expected
		expect_same rows expected
	done
}

test_too_many_mappings_are_refused_before_they_are_made() {
	local how
	# They would take 640 MiB. AddressSanitizer reserves far more than it uses.
	[ -n "${SANITIZER_RUNTIME:-}" ] || ulimit -v $((200 << 10))
	for how in '' forks; do
		remap 4200 $how
		expect_status 1 "$BTPLUG" info -i text
		expect_match err 'text: .*the limit of 16,777,216 mappings'
	done
}

# inflating BLOCKS: a zstd frame in which each four bytes give 128 KiB, of records of no known type.
inflating() {
	pipe_header 0 8
	record 81 0 $((6 + 4 * $1))
	printf %b '\x28\xb5\x2f\xfd\x00\x58' "$(repeat "$1" '\\x02\\x00\\x10\\x80')"
}

test_inflation() {
	inflating 16000 >stream
	# The 2 GB would end it with SIGXFSZ.
	ulimit -f $((200 << 10))
	expect_status 1 "$BTPLUG" info -i stream
	expect_match err 'the limit of 2000 times their size'
	inflating 8 >stream
	expect_status 0 "$BTPLUG" info -i stream
}

# innermost_named DEPTH: of functions f1 to fDEPTH, each inlined into the one before, the last that gets a row.
innermost_named() {
	local i
	{
		echo 'volatile int sink;'
		echo "#define f$(($1 + 1))()"
		for ((i = $1; i; i--)); do
			echo "static inline __attribute__((always_inline)) void f$i(void) { sink = $i; f$((i + 1))(); }"
		done
		echo 'int main(void) { f1(); }'
	} >nested.c
	gcc -g -O1 nested.c -o nested
	software_record ./nested
	fields sym functions --inline | sed -n 's/^f\([0-9]*\)$/\1/p' | sort -n | tail -n 1
}

# main is the first scope.
test_nesting_of_scopes() {
	expect_eq "$(innermost_named 255) $(innermost_named 260)" '255 255'
}

test_the_size_of_a_source_file() {
	local size
	echo 'int main(void) { return 0; }' >large.c
	gcc -g large.c -o large
	software_record ./large
	for size in 67108864:1 67108865:0; do
		truncate -s "${size%:*}" large.c
		expect_status 0 "$BTPLUG" annotate main --lines
		expect_match out large.c:1
		expect_eq "$(grep -c 'return 0' out)" "${size#*:}" "lines of text from ${size%:*} bytes"
	done
}

test_files_under_symfs() {
	compile steps
	software_record ./steps
	mkdir -p files/a files/z
	mv steps files/z/renamed
	"$BTPLUG" history --symfs files >rows
	expect_match rows twice
	(cd files/a && seq 200000 | xargs touch)
	"$BTPLUG" history --symfs files >rows 2>err
	expect_no_match rows twice
	expect_match err 'steps: not found; .*limit of 200,000 files'
}

# returns_to_the_unknown DEPTH
returns_to_the_unknown() {
	assemble "lea top(%rip), %rsp; mov \$$1, %ecx; call down; mov \$60, %eax; xor %edi, %edi; syscall" \
		'down: dec %ecx; jz up; call down; up: ret' '.bss; .skip 16 << 20; top:'
	software_record ./code
	fields kind history --calls --all | grep -c return || true
}

test_frames_in_a_call_stack() {
	expect_eq "$(returns_to_the_unknown 1048000)" 0
	[ "$(returns_to_the_unknown 1049000)" -ge 524000 ] || fail 'the outer half is still known'
}

# switches_back COUNT: each of so many coroutines starts the next, and the last goes back to the first.
switches_back() {
	local i
	{
		echo '#include <ucontext.h>'
		echo "static ucontext_t all[$1 + 1]; static char stacks[$1][16384];"
		for ((i = 0; i < $1; i++)); do
			echo "static void f$i(void) { swapcontext(all + $i, all + ($i + 1) % $1); _Exit(0); }"
		done
		echo 'int main(void) {'
		for ((i = 0; i < $1; i++)); do
			echo "getcontext(all + $i); all[$i].uc_stack = (stack_t){ stacks[$i], 0, 16384 };"
			echo "makecontext(all + $i, f$i, 0);"
		done
		echo "swapcontext(all + $1, all); }"
	} | gcc -static -include stdlib.h -x c - -o coroutines
	software_record ./coroutines
	fields kind,sym history --calls --all | grep -c '^switch f0$' || true
}

test_coroutine_stacks() {
	expect_eq "$(switches_back 257) $(switches_back 258)" '1 0'
}

test_the_length_of_an_lbr_run() {
	local size
	for size in 1048576:0 1048577:1; do
		assemble ".fill ${size%:*}, 1, 0x90" 'jmp _start'
		printf '%s\n' 'thread 1 1 0 code' "mmap 0x401000 0x101000 0x1000 $PWD/code" \
			"sample 1$(repeat 2 " $((0x401000 + ${size%:*}))/0x401000/P")" | "$TOOLS/make_lbr" perf.data
		expect_eq "$(fields rejected_runs info)" "${size#*:}" "rejected runs of ${size%:*} bytes"
	done
}

run_tests
