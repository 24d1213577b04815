#!/usr/bin/env bash
# The calls of inlined functions: numbering them, selecting one, and listing them in a history.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../gdb.sh
. "$ROOT/tests/gdb.sh"

# record_once NAME FLAGS...
record_once() {
	if [ ! -e "$SHARED/$1.data" ]; then
		(cd "$SHARED" && compile "$@" && software_record "./$1" && mv perf.data "$1.data")
	fi
	ln -s "$SHARED/$1.data" perf.data
	PROGRAM=$SHARED/$1
}

record_blurred() {
	record_once inlined_calls -O2 -pthread -static
}

record_simple() {
	record_once inlined -O1 -static
}

sum() {
	awk '{ sum += $1 } END { print sum + 0 }'
}

line_with() {
	grep -n "$2" "$ROOT/tests/programs/$1" | sed "s/:.*//; s/^/$1:/"
}

test_calls_are_counted_however_the_compiler_moves_their_code() {
	local name counts=''
	record_blurred
	for name in hoisted interleaved skip_word count_down recurse escape task store; do
		counts+="$name $(fields call calls $name --all | wc -l) "
		expect_eq "$(fields sym,kind history --calls --inline | grep -c "^$name.inlined$")" \
			"$(fields call calls $name --all | wc -l)" "$name"
	done
	expect_eq "$counts" 'hoisted 100 interleaved 100 skip_word 4 count_down 20 recurse 6 escape 1 task 6 store 1 '
	# Without these, the compiler would have made the test easy.
	[ "$(fields kind history --under interleaved | grep -c start)" -ge 200 ] || fail 'nothing is interleaved'
	expect_eq "$(fields asm history --insns --under hoisted | grep -c div)" 1
}

test_the_calls_add_up_to_the_functions_cost() {
	local name
	record_blurred
	for name in hoisted interleaved skip_word count_down escape task; do
		expect_eq "$(fields insns calls $name --all | sum)" "$(fields insns callers $name | sum)" "$name"
	done
	expect_eq "$(fields insns calls recurse -n 1)" "$(fields insns callers recurse | sum)"
	expect_eq "$(fields call calls recurse | xargs)" '1 2 3 4 5 6'
	expect_eq "$(fields call calls skip_word | xargs)" '4 3 2 1'
	expect_eq "$(fields call,caller,source,note calls interleaved -n 1 | xargs)" \
		"38 mix $(line_with inlined_calls.c 'the call of interleaved') -"
}

# expect_calls_selected FUNC COUNT [OPTION...]: each of the first calls selects what calls lists.
expect_calls_selected() {
	local call tid insns
	fields call,tid,insns calls "$1" --sort call -n "$2" "${@:3}" >listed
	expect_eq "$(wc -l <listed)" "$2"
	while read -r call tid insns; do
		expect_eq "$(fields tid history --insns --under "$1" --call "$call" "${@:3}" | uniq -c | xargs)" \
			"$insns $tid" "call $call of $1"
	done <listed
}

test_one_call_can_be_selected() {
	record_blurred
	expect_calls_selected hoisted 3
	expect_calls_selected interleaved 2
	expect_calls_selected recurse 6
	expect_calls_selected escape 1
	expect_calls_selected task 6
	expect_calls_selected task 3 --tid "$(fields tid calls task --sort insns | tail -n 1)"
	expect_eq "$(fields sym,count functions --under interleaved --call 38 | xargs)" 'work 1 mix 0'
	expect_eq "$(fields sym,count calls interleaved --explain 38 -n 1 | xargs)" 'work 1'
	expect_status 1 "$BTPLUG" info --under task --call 7
	expect_match err 'there is no call 7 of task; the history has 6'
}

test_calls_have_their_share_of_the_cycles() {
	record_simple
	"$BUILD/tests/tools/derive" timing perf.data timed.data >/dev/null
	fields cycles calls tally --all -i timed.data | sum >listed
	expect_no_match listed '^0$'
	expect_eq "$(<listed)" "$(fields cycles info --under tally -i timed.data)"
	expect_calls_selected tally 3 -i timed.data
}

test_samples_show_the_inlined_calls_that_fit_into_them() {
	local call
	record_simple
	"$ROOT/examples/synthesize" perf.data samples.data
	fields call,insns,note calls tally --all -i samples.data | grep -v unfinished >finished
	expect_eq "$(cut -d ' ' -f 2 finished | sort -nu | xargs)" "$(fields insns calls tally --all | sort -nu | xargs)"
	call=$(sort -k 2,2nr -k 1,1n finished | sed -n '1s/ .*//p')
	expect_eq "$(fields instructions info --under tally --call "$call" -i samples.data)" "$(fields insns calls tally -n 1)"
	expect_eq "$(fields sym backtrace --under tally --call "$call" -n 1 -i samples.data)" \
		"$(fields call,caller calls tally --all -i samples.data | sed -n "s/^$call //p")"
	expect_eq "$(fields sym,kind history --calls --inline -i samples.data | grep -c '^tally.inlined$')" \
		"$(fields call calls tally --all -i samples.data | wc -l)"
}

test_inlined_and_real_calls_are_numbered_together() {
	record_simple
	expect_eq "$(fields caller calls twice --sort call --all | uniq -c | xargs)" '10 few 1000 many 1 main'
	expect_eq "$(fields sym functions --under twice --call 1011)" twice
	expect_eq "$(fields sym functions --under twice --call 1010)" many
	expect_eq "$(fields call,caller calls "inlined:$(address_of twice "$PROGRAM")" | xargs)" '1 main'
	expect_status 0 "$BTPLUG" calls twice
	expect_match err '1,010 of the 1,011 calls were inlined'
	expect_status 1 "$BTPLUG" info --under tally --call 1011
	expect_match err 'there is no call 1011 of tally; the history has 1010'
}

test_a_function_that_gcc_splits_has_each_call_once() {
	cat >split.c <<-'END'
		int puts(const char *), number;
		static void report(int wanted) { if (__builtin_expect(!wanted, 1)) return; TEN(TEN(puts("");)) }
		int main(void) { for (; number < 5; number++) { report(number == 3); report(number == 1); } }
	END
	gcc -g -O2 -static '-DTEN(x)=x x x x x x x x x x' -o split split.c
	nm split >symbols
	expect_match symbols 'report\.part'
	software_record ./split
	expect_eq "$(fields caller calls report --all | uniq -c | xargs)" '10 main'
}

test_copies_in_other_units_are_numbered() {
	local flags
	echo 'inline __attribute__((always_inline)) void bump(void) { extern volatile int sink; sink++; }' >bump.h
	echo '#include "bump.h"' | tee symbol.c >main.c
	echo 'void bump(void); volatile int sink; void (*volatile pointer)(void) = bump;' >>symbol.c
	echo 'extern void (*volatile pointer)(void); int main(void) { bump(); pointer(); bump(); }' >>main.c
	for flags in -O1 '-O1 -flto'; do
		# shellcheck disable=SC2086
		gcc -g $flags -static -o units symbol.c main.c
		software_record ./units
		expect_eq "$(fields call calls bump --sort call | xargs)" '1 2 3' "$flags"
		expect_eq "$(fields sym functions --under bump --call 2)" bump "$flags"
	done
}

test_goto_stops_at_the_last_instruction_of_a_call() {
	local last
	record_blurred
	last=$(fields ip history --insns --under interleaved --call 38 -n 1)
	# shellcheck disable=SC2016
	in_gdb btrace-load 'btrace-goto call interleaved 38' 'print/x $pc' 'btrace-history --calls -n 1' \
		'btrace-goto call recurse 3' 'btrace-backtrace --format tsv --fields sym' >out 2>&1
	expect_match out '^End of call 38 of interleaved\.$'
	expect_match out "= $last\$"
	expect_match out '^ *-1 .* work$'
	expect_eq "$(grep -c '^descend$' out)" 3
}

test_history_shows_inlined_calls_as_levels() {
	record_simple
	expect_eq "$(fields depth,sym,kind history --calls --inline --under few --call 2 | xargs)" \
		'0 few call 1 tally inlined 2 leaf call 1 twice inlined'
	expect_eq "$(fields sym history --calls --inline --under few --call 2 --depth 2 | xargs)" 'few tally twice'
	expect_eq "$(fields depth,sym,kind history --calls --inline --under tally --call 2 | xargs)" \
		'0 few start 1 tally inlined_start 2 leaf call'
	expect_eq "$(fields sym history --calls --inline -S tally | sort | uniq -c | xargs)" '505 leaf 1010 tally'
	expect_eq "$(fields sym,kind history --calls --inline | grep -v inlined)" "$(fields sym,kind history --calls | grep -v inlined)"
	"$BTPLUG" history --calls --inline --under few --call 1 >table
	expect_match table "^$(line_with inlined.c 'tally(number)') +tally  \(inlined\)$"
	expect_eq "$("$BTPLUG" history --calls --inline --under many -n 1 --format json | jq -c '[.sym, .kind, .from, .from_sym]')" \
		'["twice","inlined",null,"many"]'
	expect_status 2 "$BTPLUG" history --inline
}

test_history_goes_back_to_an_interleaved_call() {
	record_blurred
	expect_eq "$(fields depth,sym,kind history --calls --inline --under reorder | xargs)" \
		'0 reorder call 1 postponed inlined 1 overtaking inlined 1 postponed inlined_continued 2 squared call'
	# Every inlined row lies one level under the row of the function that called it.
	fields depth,sym,from_sym,kind history --calls --inline --under main |
		awk '{ name[$1] = $2 } $NF ~ /^inlined/ { print name[$1 - 1] == $3 }' >placed
	expect_eq "$(sort -u placed)" 1
}

test_backtrace_is_taken_at_the_end_of_the_selection() {
	record_blurred
	expect_eq "$(fields sym backtrace --under descend --call 3 -n 4 | xargs)" 'descend descend descend main'
	expect_eq "$(fields sym backtrace --under descend -n 2 | xargs)" 'descend main'
	expect_eq "$(fields sym backtrace --under work --call 38 -n 3 | xargs)" 'work mix main'
	expect_eq "$(fields ip backtrace --under interleaved --call 38 -n 1)" \
		"$(fields ip history --insns --under interleaved --call 38 -n 1)"
	expect_eq "$(fields tid backtrace --under task --call 5 -n 1)" "$(fields call,tid calls task | sed -n 's/^5.//p')"
	expect_status 1 "$BTPLUG" backtrace --under descend --call 7
	expect_status 1 "$BTPLUG" backtrace --under descend --tid 1
	expect_match err 'nothing inside descend'
	expect_status 2 "$BTPLUG" backtrace --call 1
}

test_a_call_that_crashes_is_unfinished() {
	compile inlined_calls -O2 -pthread -static
	software_record ./inlined_calls crash || true
	expect_eq "$(fields call,note calls store | xargs)" '1 unfinished'
	expect_eq "$("$BTPLUG" backtrace --under store --call 1 2>&1)" "$("$BTPLUG" backtrace 2>&1)"
	"$BTPLUG" backtrace --under mix >out 2>&1
	expect_no_match out SIGSEGV
}

run_tests
