#!/usr/bin/env bash
# The profiles for compilers, judged by the tools that read them: llvm-profgen and AutoFDO.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../exporting.sh
. "$ROOT/tests/exporting.sh"

find_profgen() {
	local folder
	for folder in /usr/lib/llvm-16/bin /usr/lib/llvm-*/bin; do
		[ ! -x "$folder/llvm-profgen" ] || { PATH=$folder:$PATH && return; }
	done
	skip "no llvm-profgen"
}

record_branchy_with() {
	gcc -gdwarf-4 -O0 "$@" -o branchy "$ROOT/examples/branchy.c"
	software_record ./branchy
}

# Prints the entries of classify in ./profile, and the counts of its lines 2 to 9.
counts_of_classify() {
	awk -F '[: ]+' '/^[^ ]/ { inside = $1 ~ /^classify/; if (inside) print $NF }
		inside && $2 ~ /^[2-9]$/ { print $3 }' profile | xargs
}

# Of 64,000 characters: 40,000 letters, 8,000 digits, 12,000 spaces and 4,000 others.
readonly EXACT_COUNTS='64000 64000 40000 24000 8000 16000 12000 4000'

# The linkers put the first executable segment at different offsets from the file and the page.
test_llvm_profgen_gets_exact_line_counts() {
	local flags
	find_profgen
	for flags in -pie -no-pie -fuse-ld=lld; do
		[ $flags != -fuse-ld=lld ] || command -v ld.lld >/dev/null || continue
		record_branchy_with $flags
		export_as llvm
		llvm-profgen --binary=branchy --unsymbolized-profile=llvm --format=text --output=profile
		expect_eq "$(counts_of_classify)" "$EXACT_COUNTS" "the counts with $flags"
		expect_match profile '^main:[0-9]+:1$' # called from the C library
	done
}

test_a_launcher_is_told_from_its_library() {
	gcc -g -shared -fPIC -Dmain=run -o libbranchy.so "$ROOT/examples/branchy.c"
	echo 'int run(void); int main(void) { return run(); }' >main.c
	gcc -o launcher main.c ./libbranchy.so
	software_record ./launcher
	expect_status 0 "$BTPLUG" export --format llvm
	expect_match err 'that program took only [0-9]+ of the [0-9]+ branches; libbranchy.so took'
	expect_status 0 "$BTPLUG" export --format llvm --binary libbranchy.so
	expect_no_match err 'took only'
}

test_llvm_profgen_reads_branch_stacks_with_their_mappings() {
	find_profgen
	record_branchy_with -pie
	"$BTPLUG" history --format brstack --perfscript >script
	llvm-profgen --binary=branchy --perfscript=script --format=text --output=profile 2>log
	expect_no_match log 'No relevant mmap event|Invalid'
	expect_match profile '^classify:[0-9]+:64000$'
}

test_perfscript_text_opens_as_a_recording() {
	record_branchy_with -pie
	"$ROOT/examples/synthesize" perf.data stacks.data
	"$BTPLUG" history -i stacks.data --format brstack --perfscript >script
	fields sym,count,insns functions -i stacks.data | grep -E '^(classify|scan) ' >expected
	fields sym,count,insns functions -i script | grep -E '^(classify|scan) ' >actual
	expect_same actual expected
	expect_status 2 "$BTPLUG" history --perfscript
	expect_match err 'goes with --format brstack'
}

test_autofdo_gets_exact_line_counts() {
	local flags
	command -v create_gcov >/dev/null || skip "no AutoFDO"
	for flags in -pie -no-pie; do
		record_branchy_with $flags
		export_as autofdo
		create_gcov --binary=branchy --profiler=text --profile=autofdo --gcov=afdo -gcov_version=1
		dump_gcov -gcov_version=1 afdo >profile
		expect_eq "$(counts_of_classify)" "$EXACT_COUNTS" "the counts with $flags"
	done
}

test_bolt_has_no_runs_in_the_plt() {
	local start size run
	record_branchy_with -no-pie -Wl,-z,lazy
	read -r size start < <(objdump -h branchy | awk '$2 == ".plt" { print $3, $4 }')
	export_as bolt
	expect_match bolt "^B [0-9a-f]+ $(printf %x $((0x$start + 16))) 1 0\$"
	while read -r run; do
		((0x$run < 0x$start || 0x$run >= 0x$start + 0x$size)) || fail "a run begins at $run"
	done < <(awk '$1 ~ /^[Ff]$/ { print $2 }' bolt)
}

run_tests
