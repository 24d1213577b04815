#!/usr/bin/env bash
# How the rankings look: options, tables, colour, plots, and the three hosts.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"

VIEWS=(branches blocks functions loops 'annotate classify' 'annotate classify --lines'
	'paths classify' 'paths --to branchy.c:13')

test_every_field_sorts() {
	local view field
	record_branchy
	for view in "${VIEWS[@]}"; do
		# shellcheck disable=SC2086
		for field in $("$BTPLUG" $view --format tsv -n 0); do
			expect_status 0 "$BTPLUG" $view --sort "$field" -n 2 --format json
			expect_match out "\"$field\":"
		done
	done
	fields count branches --sort count | sort -c -nr
	fields count branches --sort +count | sort -c -n
	fields sym functions --sort sym | grep -v '^-$' | sort -c
	expect_status 2 "$BTPLUG" blocks --sort colour
	expect_match err "no field 'colour'.*cycles_median"
}

test_the_first_rows_are_those_of_the_whole_ranking() {
	local sort rows
	record_branchy
	for sort in percent +count sym,-insns cycles_max; do
		fields start,end blocks --sort "$sort" >whole
		for rows in 1 7 100; do
			fields start,end blocks --sort "$sort" -n "$rows" >first
			head -n "$rows" whole >expected
			expect_same first expected
		done
	done
	expect_status 0 "$BTPLUG" blocks
	expect_match err "the first 20 of $(wc -l <whole) rows"
}

test_durations_are_counted_for_a_column_and_for_an_order() {
	compile steps
	software_record ./steps
	"$TOOLS/derive" timing perf.data timed.data >/dev/null
	fields start,ns blocks -i timed.data --sort ns -n 5 >with_column
	expect_match with_column '[1-9][0-9]*$'
	fields start blocks -i timed.data --sort ns -n 5 >without
	cut -d ' ' -f 1 with_column >expected
	expect_same without expected
}

test_rows_are_cut_by_share_and_by_number() {
	record_branchy
	expect_eq "$(fields sym functions --min-percent 20 | xargs)" "classify scan"
	expect_eq "$("$BTPLUG" blocks | wc -l)" 21
	expect_eq "$("$BTPLUG" blocks --all | wc -l)" "$("$BTPLUG" blocks --format tsv | wc -l)"
	expect_eq "$(fields rank paths classify --sort cycles_mean -n 1)" 4
	expect_status 2 "$BTPLUG" blocks --min-percent 101
	expect_status 2 "$BTPLUG" blocks --format dot
}

test_tables_fit_100_columns_and_say_that_they_are_synthetic() {
	local view
	record_branchy
	for view in "${VIEWS[@]}"; do
		# shellcheck disable=SC2086
		expect_status 0 "$BTPLUG" $view --min-percent 5
		expect_match out '[0-9]'
		expect_no_match out $'.{101}|\033'
		expect_match err synthetic
	done
}

test_long_names_are_shortened_only_in_a_table() {
	local view
	cat >names.cc <<-'END'
		#include <map>
		#include <string>
		int main() { std::map<std::string, int> seen; for (int i = 0; i < 300; i++) seen[std::to_string(i * 7 % 100)]++; }
	END
	g++ -O1 -g -o names names.cc
	software_record ./names
	for view in branches loops 'functions --inline' 'paths --to malloc' 'paths main'; do
		# shellcheck disable=SC2086
		expect_status 0 "$BTPLUG" $view --all
		expect_no_match out '.{101}'
	done
	expect_match out '^ +1 .*[0-9]  ([0-9]+[TN] )+loop$'
	fields sym functions --inline >whole
	expect_match whole '.{101}'
}

test_total_and_mean_cycles_have_their_own_titles() {
	record_branchy
	expect_status 0 "$BTPLUG" blocks --fields cycles,cycles_mean
	expect_match out '^ *Total +Cycles$'
}

test_annotate_has_every_column_and_explains_it() {
	local title
	record_branchy
	expect_status 0 "$BTPLUG" annotate classify
	expect_match out '^Percent +Count +Branch% +Mispred% +Cycles +IPC +WrongPath +Instruction$'
	for title in Percent Count Branch% Mispred% Cycles IPC WrongPath; do
		expect_match out "^$title +[a-z]"
	done
	expect_match out "^branchy.c:8 +if \(c >= 'a'\)$"
	expect_match out "> $(grep -m 1 -oE 'jle 0x[0-9a-f]+' out | cut -c 7-)  cmpl .*%rbp"
	expect_status 0 "$BTPLUG" annotate scan --syntax intel -i trace.data
	expect_match out 'mov rbp, rsp'
	expect_match out 'call 0x[0-9a-f]+ <classify>'
	expect_match out '^Percent +share of the instructions'
	expect_match err 'no cycles or prediction'
}

test_colour_is_only_for_a_terminal() {
	record_branchy
	TERM=xterm NO_COLOR='' script -qec "'$BTPLUG' annotate classify" /dev/null >coloured
	expect_match coloured $'^\033\\[31m .* pushq'
	expect_match coloured '^Colours '
	TERM=xterm NO_COLOR=1 script -qec "'$BTPLUG' annotate classify" /dev/null >plain
	expect_match plain pushq
	expect_no_match plain $'\033\\[3'
}

test_the_plot_has_weights_and_a_bold_path() {
	record_known -O0
	expect_status 0 "$BTPLUG" paths four_ways --format dot
	expect_match out 'label=" 600 \(60%\) ".*bold'
	expect_match out 'label=" 400 \(40%\) ", weight=1\]'
	PATH=/nowhere expect_status 1 "$BTPLUG" paths four_ways --format svg -o plot.svg
	expect_match err 'Install Graphviz'
	[ ! -e plot.svg ]
}

test_names_stay_text_in_a_plot() {
	command -v dot >/dev/null || skip "no Graphviz"
	printf '%s\n' 'int f(void) { return sizeof' '"<b>\"]; &lt; \\N"; }' 'int main(void) { return f(); }' >odd.c
	gcc -g -o odd odd.c
	objcopy --redefine-sym 'f=a"];<i>&amp;\G' odd
	software_record ./odd
	expect_status 0 "$BTPLUG" paths 'a"];<i>&amp;\G' --format svg
	grep -qF 'a&quot;];&lt;i&gt;&amp;amp;\G: the hottest' out
	grep -qF '&lt;b&gt;\&quot;]; &amp;lt; \\N' out
}

test_gdb_and_perf_print_the_shells_rows() {
	local view
	record_branchy
	for view in "${VIEWS[@]}"; do
		# shellcheck disable=SC2086
		"$BTPLUG" $view >expected
		host "${GDB:-gdb}" -nx -batch -ex "source $BUILD/btplug.gdb" -ex btrace-load -ex "btrace-$view" |
			grep -vE '^(Loaded |btplug: )' >debugged
		expect_same debugged expected
		host perf script --dlfilter="$BUILD/btplug.so" --dlarg "$view" >own
		expect_same own expected
		host perf script --dlfilter="$BUILD/btplug.so" --dlarg "$view" --comms branchy >fed
		expect_same fed expected
	done
}

test_gdb_draws_a_plot() {
	command -v dot >/dev/null || skip "no Graphviz"
	record_branchy
	"$BTPLUG" paths classify --format svg >expected
	host "${GDB:-gdb}" -nx -batch -ex "source $BUILD/btplug.gdb" -ex btrace-load \
		-ex 'btrace-paths classify --format svg -o plot.svg'
	expect_same plot.svg expected
}

test_the_demo_shows_every_view() {
	expect_status 0 "$ROOT/examples/profile-demo"
	expect_match out 'WrongPath +Instruction'
	expect_match out '^Path 4, '
}

run_tests
