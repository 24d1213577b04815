#!/usr/bin/env bash
# The rankings of branch stacks: cycles, prediction and speculation.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"

# expect_close FILE FILE: the same keys, with last fields that differ by at most 2.
expect_close() {
	[ "$(wc -l <"$1")" -ge 3 ] || fail "$1 has too few rows"
	paste -d ' ' <(sort "$1") <(sort "$2") |
		awk '$1 != $3 || $2 - $4 > 2 || $4 - $2 > 2 { print; bad = 1 } END { exit bad }'
}

test_samples_of_a_trace_give_its_ratios() {
	local file
	record_branchy
	for file in trace perf; do
		fields sym,start,end,count blocks -i $file.data |
			awk '$1 == "classify" { count[$2 "-" $3] = $4; sum += $4 }
				END { for (block in count) print block, 100 * count[block] / sum }' >$file.blocks
		fields ip,taken annotate classify -i $file.data | grep -v -- - >$file.taken
		fields path paths classify -i $file.data >$file.paths
	done
	expect_close trace.blocks perf.blocks
	expect_close trace.taken perf.taken
	expect_same perf.paths trace.paths
	expect_status 0 "$BTPLUG" paths classify
	expect_match err 'complete paths; [0-9,]+ more \([0-9.]+%\) were too long to see'
}

retired() {
	fields start,end,count,insns,cycles_mean,cycles_median blocks -i "$1"
	fields from,to,count,mispred,percent branches -i "$1" | awk '$3'
	fields sym,count,insns,cycles functions -i "$1"
	fields sym,count,iterations,trips,cycles loops -i "$1"
	fields count,path,cycles_mean,mispredicts paths classify -i "$1"
	fields count,path,cycles_mean paths --to classify -i "$1"
	fields ip,percent,count,taken,mispred,cycles_mean annotate classify -i "$1"
}

test_wrong_path_entries_change_no_retired_count() {
	record_branchy
	{
		"$BTPLUG" dump -i trace.data --format tsv --fields name,detail
		"$BTPLUG" history -i trace.data --format tsv --fields start,from,to,kind,insns,tid
	} | awk -f "$ROOT/examples/synthesize.awk" | sed -E 's# [^ ]+/P/0/[0-9]/1##g' | "$TOOLS/make_lbr" without.data
	expect_eq "$(fields wrong_path info -i without.data)" 0
	retired without.data >expected
	retired perf.data >actual
	expect_same actual expected

	fields wrong_path,mispredicts,spec_wrong_path branches --sort wrong_path >ranked
	expect_eq "$(awk '$1 != $2' ranked)" "" "each mispredict led to one"
	expect_eq "$(awk '{ sum += $3 } END { print sum }' ranked)" "$(fields wrong_path info)"
	sort -c -s -k 1,1nr ranked
	expect_match ranked '^[0-9]{4} '
}

# Sets $call, $twice and $ret, and prints the lines that map ./steps.
steps_header() {
	compile_steps
	printf '%s\n' "thread 7 7 0 steps" "mmap 0x400000 0x2000 0 $PWD/steps"
}

test_unknown_cycles_stay_out_and_saturated_ones_are_flagged() {
	steps_header >lines
	for cycles in 0 0 0 10 20 31 65535; do
		echo "sample $twice $ret/$((call + 5))/P/$cycles $call/$twice/M/1"
	done >>lines
	"$TOOLS/make_lbr" perf.data <lines
	expect_eq "$(fields count,timed,cycles_mean,cycles_median,cycles_max,saturated blocks)" "7 4 16399.00 25.50 65535 1"
	expect_status 0 "$BTPLUG" blocks
	expect_match out ' >16399\.0 +25\.5 +>65,535 +<0\.00 '
	expect_match err saturated
	expect_eq "$(fields kind,mispred branches --sort kind | xargs)" "call 100.00 ret 0.00"
}

test_work_in_an_aborted_transaction_is_marked() {
	steps_header >lines
	{
		echo "sample $twice $((call + 5))/$twice/MA/1 $ret/$((call + 5))/PX/1 $call/$twice/P/1"
		echo "sample $twice $ret/$((call + 5))/PX/1 $call/$twice/P/1"
	} >>lines
	"$TOOLS/make_lbr" perf.data <lines
	expect_eq "$(fields tx history | xargs)" "- rolled_back abort - in_tx"
	expect_eq "$(fields sym,count,aborted blocks | of twice)" "2 1"
	expect_status 0 "$BTPLUG" annotate twice
	expect_match out '^Percent .* Aborted '
}

test_the_corpus_skylake_blocks() {
	corpus_set lbr-skylake
	"$BTPLUG" blocks "${input[@]}" --sort start,end --min-percent 1 \
		--fields start,end,count,insns,cycles_mean,cycles_median,cycles_max | tail -n +2 | tr -s ' ' >rows
	cat >expected <<-'END'
		0x18d0 0x18e3 8,794 7 10.2 11 297
		0x18d0 0x18f4 5,404 11 21.0 19 380
		0x18f9 0x1905 9,699 3 1.0 1 91
		0x1901 0x1905 5,425 2 1.7 1 10
		0x1957 0x1967 15,312 4 1.0 1 40
		0x196c 0x1982 15,304 6 1.5 1 371
		0x19da 0x19de 10,078 2 1.0 1 3
		0x19da 0x1a26 4,598 18 18.6 19 229
		0x1a12 0x1a26 10,117 6 5.6 5 38
		0x1a60 0x1a60 14,940 1 1.0 1 4
		0x1a65 0x1a6e 15,047 4 1.0 1 4
	END
	expect_same rows expected
	expect_eq "$(fields sym,ipc functions "${input[@]}" | xargs)" "compute_flag 0.72 main 1.78"
}

test_the_corpus_westmere_annotates_without_cycles() {
	corpus_set lbr-westmere
	expect_status 0 "$BTPLUG" annotate longest_match "${input[@]}"
	expect_match out '^Percent +Count +Branch% +Mispred% +Instruction$'
	expect_match out '[0-9]\.[0-9]{2} +[0-9]+\.[0-9]{2} +[0-9a-f]+ +j'
	expect_match err 'no cycles'
}

test_the_corpus_call_stacks_say_what_a_count_is() {
	corpus_set lbr-call-stack
	expect_status 0 "$BTPLUG" functions "${input[@]}"
	expect_match out '^Count +Binary +Symbol$'
	expect_match err 'a call is counted once for every sample'
}

test_the_corpus_pt_cycles_are_all_accounted_for() {
	corpus_file pt-raw-cycles
	input=(--pt "$file/pt.bin" --elf "$file/hello:0x563f851fa000"
		--elf "$file/ld-2.33.so:0x7f68d5f4a000" --elf "$file/libc-2.33.so:0x7f68d5d57000")
	for view in blocks functions 'functions --inline'; do
		# shellcheck disable=SC2086
		fields cycles $view "${input[@]}" >rows
		expect_eq "$(awk '{ sum += $1 } END { print sum }' rows)" 217419 "$view"
	done
	expect_status 0 "$BTPLUG" blocks "${input[@]}" -n 1
	expect_match out '^ +~5\.39 '
	expect_status 0 "$BTPLUG" annotate main "${input[@]}"
	expect_match out '~60 cycles, IPC ~0\.13'
}

run_tests
