#!/usr/bin/env bash
# The rankings of traces whose counts are known.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"

expect_known_counts() {
	record_known "$@"
	expect_eq "$(fields count paths four_ways | xargs)" "600 250 100 50"
	expect_eq "$(fields percent paths four_ways | xargs)" "60.00 25.00 10.00 5.00"
	fields lines paths four_ways -n 1 >hottest
	expect_match hottest "known_counts.c:$(line_of 'the first way');"
	expect_no_match hottest "known_counts.c:$(line_of 'the last way');"
	expect_eq "$(fields count paths tree | xargs)" "512 511"
	expect_eq "$(fields count paths table | xargs)" "6 5 4 3 2 1"
	expect_eq "$(fields count paths interrupted)" 10
	expect_eq "$(fields count paths leaps)" 7

	fields sym,count,iterations,trips loops >rows
	expect_eq "$(of seven_trips <rows)" "100 700 7:100"
	expect_eq "$(of copied <rows)" "1 7 7:1"
	expect_eq "$(of nested <rows)" "40 120 3:40"
	expect_eq "$(of triangle <rows)" "1 4 4:1 4 10 1:1; 2:1; 3:1; 4:1"
	expect_no_match rows '^(four_ways|tree|table) '
	expect_eq "$(fields sym,source loops --sort depth | of triangle)" \
		"known_counts.c:$(line_of 'j < i;') known_counts.c:$(line_of 'i <= rows;')"

	fields sym,count functions >calls
	expect_eq "$(for name in four_ways tree helper on_signal; do of $name <calls; done | xargs)" "1000 1023 875 5"
	expect_eq "$(fields sym,count blocks | of interrupted)" 10 "a run across a system call and a signal"
	expect_eq "$(fields from_sym,kind,to_sym,target_percent branches | grep '^dispatch.* ind_call' | cut -d ' ' -f 3- | xargs)" \
		"helper 75.00 other_helper 25.00"
	expect_eq "$(fields sym,inlined_in functions --inline | of inlined)" host
}

test_counts_are_exact_at_O0() {
	expect_known_counts -O0
}

test_counts_are_exact_at_O2() {
	expect_known_counts -O2
}

test_counts_are_exact_without_pie_and_at_Os() {
	record_known -Os -no-pie
	expect_eq "$(fields count paths four_ways | xargs)" "600 250 100 50"
	expect_eq "$(fields sym,trips loops | of seven_trips)" "7:100"
}

sum() {
	awk '{ sum += $1 * (NF > 1 ? $2 : 1) } END { print sum }'
}

test_every_view_accounts_for_every_instruction() {
	local total
	compile signals -O2
	software_record ./signals
	total=$(fields instructions info)
	expect_eq "$(fields count,insns blocks | sum)" "$total"
	expect_eq "$(fields insns functions | sum)" "$total"
	expect_eq "$(fields insns functions --inline | sum)" "$total"
	expect_eq "$(fields count branches | sum)" "$(fields branches info)"
}

test_annotate_counts_each_instruction_as_history_lists_it() {
	record_known -O2 -no-pie
	fields ip,sym history --insns | awk '$2 ~ /^four_ways/ { print $1 }' | sort | uniq -c |
		awk '{ print $2, $1 }' >expected
	fields ip,count annotate four_ways | grep -v ' 0$' >annotated
	expect_same annotated expected
	expect_eq "$(fields taken annotate four_ways | grep -v -- - | head -n 1)" 40.00
	expect_eq "$(fields source,count annotate four_ways --lines | of "known_counts.c:$(line_of 'the last way')")" 50
	expect_eq "$(fields count,insns paths four_ways | sum)" "$(fields count annotate four_ways | sum)"
}

test_processes_of_one_pie_binary_merge() {
	compile known_counts -O1 -pie -fPIE
	software_record sh -c './known_counts; ./known_counts'
	expect_eq "$(fields count paths four_ways | xargs)" "1200 500 200 100"
	expect_eq "$(fields sym,start,count functions | of tree)" "$(address_of tree known_counts) 2046"
}

test_a_cold_part_and_an_exception_stay_on_the_path() {
	cat >cold.cc <<-'END'
		static volatile int sink;
		__attribute__((noipa)) void risky(int i) { if (i % 10 == 0) throw i; }
		__attribute__((noipa)) void careful(int i) { try { risky(i); sink++; } catch (int) { sink--; } }
		int main() { for (int i = 0; i < 50; i++) careful(i); }
	END
	g++ -O2 -g -o cold cold.cc
	software_record ./cold
	expect_eq "$(fields count paths careful | xargs)" "45 5"
	expect_eq "$(fields count paths risky)" 45
	expect_eq "$(fields sym,count functions | of risky.cold)" 0 "a jump to a cold part is no call"
}

test_loops_that_are_left_or_entered_between_two_runs() {
	local level
	cat >exits.cc <<-'END'
		#include <setjmp.h>
		#define APART extern "C" __attribute__((noipa))
		static volatile int sink, five = 5;
		static jmp_buf escape;
		APART void leap(bool now) { if (now) longjmp(escape, 1); }
		APART void fail(bool now) { if (now) throw 1; }
		APART void jumped_out(int at) { if (setjmp(escape)) sink++; else { int i = 0; do leap(i == at); while (++i < five); } if (at) sink++; }
		APART void thrown_out(int at) { try { int i = 0; do { if (i) fail(i == at); } while (++i < five); } catch (int) { if (at) sink++; } }
		APART void after_call() { int i = 0; leap(false); do sink++; while (++i < five); }
		APART void recursive(int depth) { int i = 0; do { if (depth) recursive(depth - 1); } while (++i < five - depth); }
		int main() { jumped_out(2); jumped_out(9); thrown_out(2); thrown_out(9); after_call(); recursive(1); }
	END
	for level in -O0 -Og; do
		g++ $level -o exits exits.cc
		software_record ./exits
		fields sym,count,iterations,trips loops >rows
		expect_eq "$(of jumped_out <rows)" "2 8 5:1" "longjmp takes no edge, so that entry has no trip count"
		expect_eq "$(of thrown_out <rows)" "2 8 3:1; 5:1"
		expect_eq "$(of after_call <rows)" "1 5 5:1"
		expect_eq "$(of recursive <rows)" "5 24 4:1; 5:4"
	done
}

test_code_without_a_line_goes_with_its_neighbours() {
	command -v clang >/dev/null || skip "no clang"
	clang -g -O0 -o known_counts "$ROOT/tests/programs/known_counts.c"
	software_record ./known_counts
	fields count,source annotate table >annotated
	expect_match annotated '^[1-9][0-9]* -$'
	fields path paths table >ways
	expect_match ways '[0-9]\* '
	expect_no_match ways 0x
}

test_paths_say_that_a_gap_may_hide_some() {
	echo 'int twice(int x) { return 2 * x; }' >lost.c
	echo 'int twice(int); int main(void) { return twice(0); }' >user.c
	gcc -shared -fPIC -o liblost.so lost.c
	gcc -g -o user user.c -L. -llost -Wl,-rpath,"$PWD"
	software_record ./user
	rm liblost.so
	expect_status 0 "$BTPLUG" paths main
	expect_match err 'has gaps'
	expect_status 0 "$BTPLUG" paths --to main
	expect_match err 'has gaps'
}

test_the_paths_to_a_place_are_ranked() {
	record_known -O0
	expect_eq "$(fields count,path paths --to helper --depth 1 | sed -E 's/\+0x[0-9a-f]+//' | xargs)" \
		"700 seven_trips>helper 100 four_ways>helper 75 dispatch>helper"
	expect_eq "$(fields count paths --to "known_counts.c:$(line_of 'the last way')")" 50
	expect_eq "$(fields count paths --to "known_counts:$(address_of tree known_counts)" | sum)" 1023
	expect_eq "$(fields count paths --to four_ways+1 --depth 2 | sum)" 1000
}

test_every_copy_of_a_line_counts_as_an_arrival() {
	local level
	cat >copies.c <<-'END'
		volatile int sink;
		__attribute__((noipa)) void other(int i) { sink = i; }
		static inline __attribute__((always_inline)) void copied(int i) {
			other(i ? sink : 2); other(i);
		}
		__attribute__((noipa)) void both(int i) {
			if (i < 70) { sink++; copied(1); sink--; }
			else { other(3); copied(i); other(4); }
		}
		int main(void) { for (int i = 0; i < 100; i++) both(i); }
	END
	for level in -O0 -O2; do
		gcc -g $level -o copies copies.c
		software_record ./copies
		expect_eq "$(fields count paths --to copies.c:4 | sum)" 100 $level
	done
}

test_an_occurrence_ends_at_its_row_of_history() {
	record_known -O2
	"$TOOLS/path_ends" perf.data four_ways 4 >ends
	expect_eq "$(wc -l <ends)" 50
	fields from,kind history | awk 'NR == FNR { wanted[$1]; next } FNR - 1 in wanted && $2 == "ret" { print FNR - 1, $1 }' ends - >rows
	expect_same rows ends
}

test_a_function_is_found_or_explained() {
	echo 'static int twin(void) { return 1; } int one(void) { return twin(); }' >one.c
	echo 'int one(void); static int twin(void) { return 2; } int main(void) { return one() + twin() + twin(); }' >two.c
	gcc -g -o twins one.c two.c
	software_record ./twins
	expect_status 2 "$BTPLUG" annotate twim
	expect_match err "no function 'twim'.*near matches: twin"
	expect_status 2 "$BTPLUG" annotate twin
	expect_match err 'twins:0x[0-9a-f]+  twin  at two.c:1'
	expect_eq "$(fields count paths "$(grep 'twin  at one.c:1' err | grep -oE 'twins:0x[0-9a-f]+')")" 1
	expect_eq "$(fields count paths two.c:twin)" 2
	for words in 'annotate qsort' 'paths qsort' 'paths --to qsort'; do
		# shellcheck disable=SC2086
		expect_status 0 "$BTPLUG" $words
		expect_match err 'qsort never ran'
		expect_no_match out .
	done
	expect_status 2 "$BTPLUG" paths --to one.c:99
	expect_status 2 "$BTPLUG" paths --to one+0x999
	expect_match err 'past the end'
	expect_status 2 "$BTPLUG" annotate
	expect_status 2 "$BTPLUG" paths main --to main
}

test_synthesized_stacks_name_every_kind_of_branch() {
	record_known -O0
	"$BTPLUG" history --format brstack --period 100 --depth 100 | xargs -n 1000 | tr ' ' '\n' >entries
	expect_eq "$(cut -d / -f 7 entries | sort -u | xargs)" "CALL COND IND IND_CALL RET UNCOND"
	expect_eq "$(cut -d / -f 8 entries | sort -u)" -
	"$ROOT/examples/synthesize" perf.data sampled.data
	"$BTPLUG" history -i sampled.data --format brstack | xargs -n 1000 | tr ' ' '\n' >entries
	expect_eq "$(cut -d / -f 7 entries | sort -u | xargs)" "CALL COND IND IND_CALL RET UNCOND"
	expect_eq "$(cut -d / -f 8 entries | sort -u | xargs)" "NON_SPEC_CORRECT_PATH SPEC_CORRECT_PATH SPEC_WRONG_PATH"
}

run_tests
