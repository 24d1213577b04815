#!/usr/bin/env bash
# Memory follows the code that ran and what is alive at once, not how often something happened.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../replay.sh
. "$ROOT/tests/replay.sh"

# record_scale WHAT COUNT: into ./perf.data.
record_scale() {
	[ -x scale ] || compile scale -O0 -pthread
	software_record ./scale "$@"
}

# expect_peak MEGABYTES ARGUMENT...: runs btplug, and leaves its output in ./out and ./err.
expect_peak() {
	local peak
	expect_status 0 env time -f %M -o peak "$BTPLUG" "${@:2}"
	peak=$(($(<peak) / 1024))
	# AddressSanitizer keeps freed memory for a while.
	[ -n "${SANITIZER_RUNTIME:-}" ] || ((peak <= $1)) || fail "btplug ${*:2} took $peak MB, which is over $1"
}

test_rare_paths_are_left_out_and_frequent_ones_are_exact() {
	local note='fewer than [0-9]+ times .* left out: 40,000 of 44,400 executions \(90.09%\)'
	record_scale paths 40000
	expect_peak 200 paths branch_on_bits -j 2 --format tsv --fields count,percent
	expect_eq "$(tail -n +2 out | xargs)" '4000 9.01 400 0.90'
	expect_match err "$note"
	expect_peak 200 paths --to "scale.c:$(grep -n 'i % 10 ==' "$ROOT/tests/programs/scale.c" | cut -d : -f 1)" --depth 64 -j 2
	expect_match err 'fewer than [0-9]+ times .* left out: [0-9,]+ of [0-9,]+ executions'
	expect_match err 'A smaller --depth'
}

test_reloaded_libraries_are_decoded_once() {
	echo 'void entry(void) {}' | gcc -shared -fPIC -x c - -o odd.so
	echo 'int calls; void entry(void) { calls++; }' | gcc -shared -fPIC -x c - -o even.so
	record_scale reloads 501
	expect_peak 64 functions -j 2 --symbols entry --format tsv --fields dso,count
	expect_eq "$(tail -n +2 out | sed 's|.*/||' | sort | xargs)" 'even.so 251 odd.so 250'
}

# Each library makes a new address space, so the tables of runs fill and are emptied, even inside running loops.
test_loops_and_decisions_are_exact_in_many_address_spaces() {
	local i
	echo 'void entry(void) {}' | gcc -shared -fPIC -x c - -o 0.so
	for ((i = 1; i < 300; i++)); do cp 0.so $i.so; done
	cat >many.c <<-END
		#include <dlfcn.h>
		#include <stdio.h>
		volatile int never;
		void branches(void) { for (int trip = 0; trip < 3; trip++) { $(printf 'if (never) never++; %.0s' {1..2000}) } }
		int main(int argc, char **argv) {
			char name[20];
			for (int i = 0; i < 300; i++) {
				if (argc > 1 && i >= 297)
					putchar('.');
				sprintf(name, "./%d.so", i);
				void *library = dlopen(name, RTLD_NOW);
				branches();
				dlclose(library);
			}
		}
	END
	gcc many.c -o many
	software_record ./many
	expect_peak 200 loops -j 2 --dso many --format tsv --fields count,iterations
	expect_eq "$(tail -n +2 out | xargs)" '300 900 1 300'
	expect_peak 200 paths branches -j 2 --format tsv --fields count
	expect_eq "$(tail -n +2 out | xargs)" '600 300 300'
	mv perf.data old.data
	software_record ./many dots >/dev/null
	expect_peak 200 diff --flow --unfold old.data perf.data -j 2 --dso many --format tsv --fields only,count
	expect_eq "$(tail -n +2 out | sort | xargs)" 'new 297 new 3 new 300 old 300'
}

test_merged_recordings_share_their_code_and_still_add_up() {
	local inputs=() one
	record_scale paths 100
	one=$(fields insns functions --symbols branch_on_bits 2>err)
	while ((${#inputs[@]} < 2 * 200)); do
		inputs+=(-i perf.data)
	done
	expect_peak 48 functions "${inputs[@]}" -j 2 --symbols branch_on_bits --format tsv --fields count,insns
	expect_eq "$(tail -n +2 out | xargs)" "$((200 * 111)) $((200 * one))"
}

test_ended_threads_hold_no_caches() {
	record_scale threads 2000
	expect_peak 100 backtrace
	expect_match out 'exit'
	expect_peak 64 export -j 2 --format folded
	expect_match out ';thread_main '
}

# The tree of 2^20 stacks is built in parts. With --comm, only a return after the last part reveals main.
test_a_call_tree_in_parts_adds_up() {
	local totals=(functions --children -j 2 --symbols 'main,left,right' --format tsv --fields 'sym,count,total_percent') tree
	record_scale stacks 19
	expect_peak 256 "${totals[@]}" --comm stacks
	expect_match out $'^main\t0\t(99.9|100)'
	expect_match out $'^left\t524288\t99.9'
	expect_match out $'^right\t524287\t'
	tree=$(fields total_insns functions --children --symbols left)
	expect_peak 256 export -j 2 --format folded
	expect_eq "$(awk '/;left/ { sum += $NF } END { print sum }' out)" "$tree"
	expect_peak 256 export -j 2 --format html
	expect_match out 'title="make_stacks: 9[0-9.]*%'
	cp perf.data large.data
	record_scale stacks 1
	expect_peak 256 diff --children perf.data large.data -j 2 --symbols left --format tsv --fields new_insns
	expect_eq "$(tail -n +2 out)" "$tree"
}

# The 2^21 stacks of the new run go through a temporary file.
test_a_differential_flame_graph_of_millions_of_stacks_adds_up() {
	local old new
	record_scale stacks 18 && mv perf.data old.data
	record_scale stacks 20
	old=$(fields total_insns functions --children --symbols make_stacks -i old.data)
	new=$(fields total_insns functions --children --symbols make_stacks)
	expect_peak 200 export --diff old.data -j 2 --format folded --depth 12
	expect_eq "$(awk '/;make_stacks/ { old += $(NF - 1); new += $NF } END { print old, new }' out)" "$old $new"
	expect_eq "$(sed 's/ [0-9]* [0-9]*$//' out | grep ';make_stacks' | sort | uniq -d)" ''
	expect_peak 200 export --diff old.data -j 2 --format html
	tr -d , <out >plain
	expect_match plain "title=\"make_stacks: [0-9.]+% $new; from $old to $new "
	TMPDIR=$PWD/missing expect_status 1 "$BTPLUG" export --diff old.data --format folded
	expect_match err "cannot make a temporary file in $PWD/missing"
}

# A profile of 70,000 blocks is large enough to be freed for a call tree, and emptied for the loops.
test_a_session_computes_a_large_profile_again() {
	local view views=('blocks -n 3' loops loops 'branches -n 3' 'paths spin' 'callers spin' loops 'paths spin' 'blocks -n 3') commands=()
	cat >large.c <<-END
		void spin(void) { for (volatile int trip = 0; trip < 5; trip++) {} }
		int main(void) { __asm__(".rept 70000; jmp 1f; nop; 1:; .endr"); spin(); }
	END
	gcc large.c -o large
	software_record ./large
	for view in "${views[@]}"; do
		commands+=("btrace-$view --format tsv")
		# shellcheck disable=SC2086 # a view and its options
		"$BTPLUG" $view --format tsv
	done >expected 2>err
	expect_match expected $'\tspin'
	replay "${commands[@]}"
	grep -F $'\t' out >actual
	expect_same actual expected
}

# The index saves the stack of 2,000 frames for each piece of the trace, which makes about 40 MB.
test_a_large_index_is_kept_in_a_file() {
	cat >deep.c <<-END
		void halfway(void) {}
		void dive(int depth) {
			if (depth) dive(depth - 1);
			else for (int i = 0; i < 20000000; i++) if (i == 10000000) halfway();
		}
		int main(void) { dive(1999); }
	END
	gcc deep.c -o deep
	software_record ./deep
	# shellcheck disable=SC2016 # GDB's shell expands it
	replay btrace-replay 'shell grep -c "rw-s .*/btplug\.[^/]* (deleted)$" /proc/$PPID/maps | sed "s/^/mapped /"' \
		'break halfway' reverse-continue 'backtrace 2002'
	expect_match out '^mapped [1-9]'
	expect_match out '^#0 .* halfway '
	expect_match out '^#2000 .* dive '
	expect_match out '^#2001 .* main '
	TMPDIR=$PWD/missing replay btrace-replay 'btrace-history -n 1' || true
	expect_match out "cannot make a temporary file in $PWD/missing: .*; TMPDIR chooses the folder"
	expect_match out '^ *-1 '
}

# A tree of 2^17 stacks is large enough to be freed for other results.
test_a_session_computes_again_what_it_has_freed() {
	local view views=('callers left' loops 'callers left' 'paths right' 'functions --children' 'calls left -n 1' 'callees left') commands=()
	record_scale stacks 16
	for view in "${views[@]}"; do
		commands+=("btrace-$view --format tsv")
		# shellcheck disable=SC2086 # a view and its options
		"$BTPLUG" $view --format tsv
	done >expected 2>err
	replay "${commands[@]}"
	grep -F $'\t' out >actual
	expect_same actual expected
}

test_rankings_in_one_session_equal_those_of_fresh_commands() {
	local view views=(blocks branches 'blocks --time 0%-50%' functions loops 'loops --under take_paths' loops
		'paths take_paths' 'paths branch_on_bits' 'paths branch_on_bits --time 0%-50%' 'annotate take_paths'
		'functions --children' 'callers branch_on_bits' 'callees take_paths --depth 2' 'callees take_paths --inline'
		'functions --children --inline' 'functions --children --time 0%-50%' 'callers branch_on_bits' blocks) commands=()
	record_scale paths 20 && mv perf.data other.data
	record_scale paths 300
	for view in "${views[@]}"; do
		commands+=("btrace-$view --format tsv")
		# shellcheck disable=SC2086 # a view and its options
		"$BTPLUG" $view --format tsv
	done >expected 2>err
	"$BTPLUG" blocks -i other.data --format tsv >>expected 2>err
	replay "${commands[@]}" 'btrace-load other.data' 'btrace-blocks --format tsv'
	grep -F $'\t' out >actual
	expect_same actual expected
}

# The loop of count has a path that runs 69,300 times, which is more than btrace-hot remembers.
test_hot_goes_to_the_same_places_whatever_it_remembers() {
	local row where='btrace-history -n 1' remembering=() fresh=()
	compile live -O0 -pthread
	software_record ./live 700
	for row in -1000 -340000 -100; do
		remembering+=("$where" "btrace-goto $row" 'btrace-hot count' 'btrace-hot count' "echo at\\n" "$where")
		# The paths of another function replace what it remembers.
		fresh+=("$where" "btrace-goto $row" 'btrace-paths usual' 'btrace-hot count' 'btrace-paths usual' 'btrace-hot count' "echo at\\n" "$where")
	done
	replay "${fresh[@]}"
	grep -A 3 -x at out | grep '=>' >expected
	replay "${remembering[@]}"
	grep -A 3 -x at out | grep '=>' >actual
	expect_same actual expected
	expect_eq "$(sort -u actual | wc -l)" 3 'distinct places'
}

run_tests
