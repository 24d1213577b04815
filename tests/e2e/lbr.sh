#!/usr/bin/env bash
# Branch stacks, in files that the tests make over a real binary.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# Writes ./perf.data: stacks with every flag, type and spec value.
make_stacks() {
	local twice sum type
	compile_steps
	sum=$(address_of sum steps)
	{
		echo "thread 7 7 0 steps"
		echo "mmap 0x400000 0x2000 0 $PWD/steps"
		echo "sample $sum $ret/$((call + 5))/M/65535/6/3 $sum/$twice/M/0/1/1 $call/$twice/P/4/4/2 0/0/P/0/0/0"
		echo "thread 7 8 1 worker"
		for type in $(seq 0 14); do
			echo "sample $sum $call/$twice/PX/$type/$type/0 0x9000/$sum/MA/0/0/0"
		done
		echo "sample $sum"
	} | "$TOOLS/make_lbr" perf.data
}

# Newer perf prints the eighth field itself.
seven_fields() {
	sed -E 's#(( |^)([^ /]*/){6}[^ /]*)/[^ /]*#\1#g'
}

test_brstack_is_perfs_text_with_spec_last() {
	local format
	make_stacks
	for format in brstack brstacksym; do
		perf script -F $format | seven_fields >theirs
		"$BTPLUG" history --format $format | seven_fields >ours
		expect_same ours theirs
	done
	expect_eq "$("$BTPLUG" history --format brstack --tid 7 | xargs -n 1 | cut -d / -f 8 | xargs)" \
		"SPEC_CORRECT_PATH SPEC_WRONG_PATH NON_SPEC_CORRECT_PATH -"
}

test_rows_carry_every_flag() {
	local insns
	make_stacks
	insns=$(objdump -d steps --disassemble=twice | grep -c '^  40')
	fields kind,insns,cycles,ipc,pred,spec,note history --tid 7 >rows
	printf '%s\n' "call - 4 - ok NON_SPEC_CORRECT_PATH -" "cond - - - MISS SPEC_WRONG_PATH not retired" \
		"ret $insns 65535 - MISS SPEC_CORRECT_PATH cycles are a lower bound" >expected
	expect_same rows expected
	expect_eq "$(fields tx history --cpu 1 -n 2 | xargs)" "abort in_tx"
	expect_eq "$(fields kind,samples,entries,padding,wrong_path info)" "lbr 17 34 1 1"
	expect_eq "$(fields ip history --insns --comm steps | wc -l)" "$insns"
	expect_status 0 "$BTPLUG" history --tid 7
	expect_match out '^-- sample 1, taken at sum --$'
	expect_match out ' >65535 '
}

test_the_hook_gives_an_old_perf_the_spec_field() {
	make_stacks
	"$BTPLUG" history --format brstack >expected
	host perf script --dlfilter="$BUILD/btplug.so" -F brstack >own
	expect_same own expected
	host perf script --dlfilter="$BUILD/btplug.so" -F brstack --comms steps,worker >fed
	expect_same fed expected
	"$BTPLUG" history --format brstack --perfscript | grep -v PERF_RECORD >expected
	host perf script --dlfilter="$BUILD/btplug.so" -F ip,brstack >own
	expect_same own expected
}

test_fed_by_perf_the_rows_are_the_same() {
	make_stacks
	"$BTPLUG" history --format tsv >expected
	host perf script --dlfilter="$BUILD/btplug.so" --dlarg '--format tsv' --tid 7,8 >fed
	expect_same fed expected
}

test_samples_without_code_list_no_instructions() {
	make_stacks
	rm steps
	expect_status 0 "$BTPLUG" history --insns -n 3
	expect_no_match out 'sample'
	expect_match err 'no rows'
}

test_made_up_timings_say_so() {
	printf '%s\n' 'cpudesc synthetic timings' 'sample 1 1/2/P/3' | "$TOOLS/make_lbr" perf.data
	for view in info history dump; do
		expect_status 0 "$BTPLUG" $view
		expect_match err synthetic
	done
}

run_tests
