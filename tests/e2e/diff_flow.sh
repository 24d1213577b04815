#!/usr/bin/env bash
# diff --flow: the decisions that only one run made.
# shellcheck disable=SC2016 # $pc is GDB's
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../comparing.sh
. "$ROOT/tests/comparing.sh"
# shellcheck source=../replay.sh
. "$ROOT/tests/replay.sh"
# shellcheck source=../live.sh
. "$ROOT/tests/live.sh"

record_pass_and_failure() {
	build program "$@"
	record_as passed ./program 2 2 0
	record_as failed ./program 2 2 3
}

test_a_planted_condition_is_the_first_row() {
	local level
	for level in -O0 -O2; do
		record_pass_and_failure $level
		own_decisions only,source,sym,count passed.data failed.data >rows
		expect_eq "$(head -n 1 rows)" "new $(line_with planted) validate 1"
		own_decisions only,source passed.data failed.data | tail -n +2 | sort >rows
		expect_eq "$(xargs <rows)" "new $(line_with verdict) old $(line_with verdict)"
		expect_eq "$(fields only,source diff --flow failed.data passed.data -n 1)" "old $(line_with planted)"
	done
}

test_with_threads() {
	record_pass_and_failure -O1 -DTHREADED
	expect_eq "$(fields only,source,count diff --flow passed.data failed.data -n 1)" "new $(line_with planted) 4"
	record_as again ./program 2 2 0
	expect_eq "$(own_decisions source passed.data again.data)" ''
}

test_a_row_has_its_callers_and_what_was_folded() {
	record_pass_and_failure -O0
	"$BTPLUG" diff --flow passed.data failed.data --format json -n 1 >row
	expect_eq "$(jq -r '.stack[0:2] | map(split(" ")[0]) | join(" ")' row)" 'check_all main'
	expect_eq "$(jq -r .decision row)" "not taken, to $(line_with consequence)"
	jq -e '.folded_decisions >= 4 and .folded_insns > 100' row
	own_decisions source passed.data failed.data --unfold >rows
	expect_match rows "^$(line_with downstream)\$"
}

test_inlined_library_code_is_charged_to_the_line_that_called_it() {
	local COMPARED=$ROOT/tests/programs/compared_library.cc
	compile compared_library -O2 -Wl,-z,lazy
	record_as old ./compared_library
	record_as new ./compared_library grow
	"$BTPLUG" diff --flow old.data new.data --format json --symbols keep -n 1 >row
	expect_eq "$(jq -r '"\(.only) \(.source) \(.sym)"' row)" "new $(line_with push) keep"
	jq -r '.library, .stack[]' row >shown
	expect_match shown 'push_back \(stl_vector.h:[0-9]+\)$'
	expect_eq "$(sed -n 2p shown)" "compare ($(line_with keep))"
	expect_match shown "^main \\($(line_with sort)\\)"
	expect_no_match shown '_dl_runtime_resolve|@plt'
	# The cost of those lines is the caller's too, also in a function that was only inlined.
	fields source diff compare old.data new.data >lines
	expect_match lines "^$(line_with push)\$"
	expect_no_match lines '\.h:'
	expect_eq "$(fields source diff keep old.data new.data -n 1)" "$(line_with push)"
}

test_a_decision_names_the_line_that_came_next() {
	printf '%s\n' 'volatile int n;' 'int main(int argc, char **argv) {' 'if (argc > 1 && !n)' 'n++;' 'return 0; }' >both.c
	gcc -g -o both both.c
	record_as old ./both
	record_as new ./both x
	expect_eq "$(own_decisions only,decision old.data new.data | xargs)" 'new not taken, to both.c:4 old taken, to both.c:5'
}

test_several_passing_runs_cancel_noise() {
	build program -O0
	record_as idle ./program 0 2 0
	record_as passed ./program 2 2 0
	record_as failed ./program 2 2 3
	expect_eq "$(fields sym diff --flow idle.data failed.data -n 1)" checksum
	expect_eq "$(fields sym diff --flow idle.data passed.data failed.data -n 1)" validate
	# A decision of the old side counts only if every old run made it.
	expect_eq "$(own_decisions sym failed.data idle.data passed.data | sort -u)" ''
}

test_an_indirect_target_is_a_decision() {
	printf '%s\n' 'volatile int n; void one(void) { n++; } void two(void) { n--; }' \
		'void (*volatile table[])(void) = { 0, one, two };' \
		'int main(int argc, char **argv) { table[argc](); return 0; }' >table.c
	gcc -g -o table table.c
	record_as old ./table
	record_as new ./table x
	expect_eq "$(own_decisions only,decision old.data new.data | xargs)" 'new called two old called one'
}

test_builds_are_matched_by_source_line() {
	build optimised -O2
	build plain -O0
	(printf '\n\n\n' && cat "$COMPARED") >compared.c
	COMPARED=compared.c build moved -O2 -no-pie
	record_as passed ./optimised 2 2 0
	record_as plain ./plain 2 2 0
	record_as moved ./moved 2 2 0
	expect_eq "$(own_decisions source passed.data plain.data)" ''
	expect_eq "$(own_decisions source passed.data moved.data)" ''
	record_as plain ./plain 2 2 3
	record_as moved ./moved 2 2 3
	expect_eq "$(fields source diff --flow passed.data plain.data -n 1)" "$(line_with planted)"
	expect_eq "$(fields source diff --flow passed.data moved.data -n 1)" "$(COMPARED=compared.c line_with planted)"
}

test_load_addresses_play_no_part() {
	gcc -g -shared -fPIC -Dmain=run -o libcompared.so "$COMPARED"
	echo 'int run(int, char **); int main(int argc, char **argv) { return run(argc, argv); }' >main.c
	gcc -o near main.c ./libcompared.so
	gcc -o far main.c -Wl,--no-as-needed -lm ./libcompared.so
	record_as passed ./near 2 2 0
	record_as failed ./far 2 2 3
	expect_eq "$(fields source diff --flow passed.data failed.data -n 1)" "$(line_with planted)"
}

test_goto_stands_on_the_deciding_branch() {
	local flags branch
	for flags in -O0 '-O0 -DTHREADED'; do
		# shellcheck disable=SC2086 # several flags
		record_pass_and_failure -no-pie $flags
		branch=$(fields from diff --flow passed.data failed.data -n 1)
		LOAD=failed.data replay 'btrace-diff --flow passed.data' 'btrace-goto 1' 'print/x $pc' stepi 'btrace-goto 99'
		expect_eq "$(values)" "$branch"
		expect_match out "^$(line_with consequence | cut -d : -f 2)\\s+complain"
		expect_match out 'the last btrace-diff has no row 99'
	done
	# The passing run is taken to the same branch, where it decides otherwise.
	LOAD=passed.data replay 'btrace-diff --flow failed.data' 'btrace-goto 1' 'print/x $pc'
	expect_eq "$(values)" "$branch"
}

# Only the third of the eight calls of validate goes on to complain, so a wrong moment shows.
test_goto_takes_rows_of_any_selection() {
	local branch selection commands=() expected=()
	record_pass_and_failure -no-pie -O0
	branch=$(fields from diff --flow passed.data failed.data -n 1)
	for selection in '--under validate' '--under validate --call 3' '--under check_all --comm program' '--comm program'; do
		commands+=("btrace-diff --flow passed.data $selection" 'btrace-goto 1' 'print/x $pc' stepi)
		expected+=("$branch")
	done
	LOAD=failed.data replay "${commands[@]}"
	expect_eq "$(values)" "${expected[*]}"
	expect_eq "$(stops)" 'planted,consequence,planted,consequence,planted,consequence,planted,consequence'
}

test_goto_takes_rows_of_one_cpu_and_of_a_time_range() {
	local branch cpu
	record_pass_and_failure -no-pie -O0 -DTHREADED
	branch=$(fields from diff --flow passed.data failed.data -n 1)
	"$TOOLS/spread_over_cpus" passed.data old.data
	"$TOOLS/spread_over_cpus" failed.data new.data
	cpu=$(fields cpu history -i new.data --under complain | sed -n 1p)
	LOAD=new.data replay "btrace-diff --flow old.data --symbols validate --unfold --cpu $cpu" 'btrace-goto 1' 'print/x $pc' \
		'btrace-diff --flow old.data --symbols validate --time 1%-100%' 'btrace-goto 1' 'print/x $pc' stepi
	expect_eq "$(values)" "$branch $branch"
	expect_eq "$(stops)" 'planted,planted,consequence'
}

# The selection begins in the middle of the run that has the branch.
test_goto_takes_rows_of_an_inlined_function() {
	local branch
	printf '%s\n' 'volatile int n;' '__attribute__((always_inline)) static inline void check(int argc)' \
		'{ if (argc > 1) n++; n--; }' 'int main(int argc, char **argv) { n = 1; n = 2; check(argc); return 0; }' >inlined.c
	gcc -g -no-pie -o inlined inlined.c
	record_as old ./inlined
	record_as new ./inlined x
	branch=$(fields from diff --flow old.data new.data --under check -n 1)
	LOAD=new.data replay 'btrace-diff --flow old.data --under check' 'btrace-goto 1' 'print/x $pc'
	expect_eq "$(values)" "$branch"
}

test_a_live_history_is_compared_up_to_its_stop() {
	local branch
	record_pass_and_failure -no-pie -O0
	branch=$(fields from diff --flow passed.data failed.data -n 1)
	PROGRAM=./program debug "break $(line_with verdict)" 'btrace-run --software 2 2 3' \
		'btrace-diff passed.data --under check_all --symbols complain --format tsv --fields sym,change' \
		'btrace-diff --flow passed.data' 'btrace-goto 1' 'print/x $pc' 'btrace-leave' continue \
		'btrace-goto 1' 'btrace-diff --flow passed.data --under validate' 'btrace-goto 1' 'print/x $pc'
	expect_match out '^complain\snew$'
	expect_match out "^ *1 +new +1 +[0-9,]+ +$(line_with planted) +validate"
	expect_eq "$(grep -c 'the program has not ended' out)" 2
	expect_match out 'the history has changed since btrace-diff'
	expect_eq "$(values)" "$branch $branch"
}

test_a_failing_statement_in_sqlite() {
	local table='create table t(a unique); insert into t values(1);'
	command -v sqlite3 >/dev/null || skip "no sqlite3"
	record_as passed sqlite3 :memory: "$table insert into t values(2)"
	record_as failed sqlite3 :memory: "$table insert into t values(1)"
	# The search of the index finds the key, and then the statement halts.
	own_decisions only,sym passed.data failed.data -n 10 >rows
	expect_match rows '^new sqlite3Btree[A-Za-z]*Moveto'
	expect_match rows '^new sqlite3VdbeExec'
}

run_tests
