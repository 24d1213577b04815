#!/usr/bin/env bash
# Inlined functions: all of their copies count, and library code is charged to the user's line.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

record_inlined() {
	if [ ! -e "$SHARED/inlined.data" ]; then
		(cd "$SHARED" && compile inlined -O1 && software_record ./inlined && mv perf.data inlined.data)
	fi
	ln -s "$SHARED/inlined.data" perf.data
}

sum() {
	awk '{ sum += $1 } END { print sum + 0 }'
}

# count_of_line FUNC WORD: the count of the line that has this word.
count_of_line() {
	fields count,text annotate "$1" --lines | awk -v word="$2" '$0 ~ word { print $1 }'
}

test_annotate_adds_up_all_copies() {
	record_inlined
	expect_eq "$(count_of_line tally counted)" 505
	expect_eq "$(count_of_line inlined.c:tally 'even..;')" 505
	expect_eq "$(count_of_line twice doubled)" 1011
	expect_eq "$(count_of_line "inlined:$(address_of twice "$SHARED/inlined")" doubled)" 1
	expect_eq "$(fields count annotate tally | sum)" "$(fields insns functions --inline --symbols tally | sum)"
	"$BTPLUG" annotate tally >table
	expect_match table '^tally in inlined, 2 copies: '
	expect_eq "$(grep -o '^-- inlined in [a-z]* at inlined.c' table | xargs)" \
		'-- inlined in many at inlined.c -- inlined in few at inlined.c'
	expect_status 2 "$BTPLUG" annotate libc.so.6:tally
}

test_paths_go_through_each_copy() {
	record_inlined
	fields count,inlined_in paths tally >rows
	expect_eq "$(xargs <rows)" '500 many 500 many 5 few 5 few'
	expect_eq "$(fields path paths tally | grep -oE '[TN] ' | sort | xargs)" 'N N T T'
	expect_eq "$(fields count,inlined_in paths twice | xargs)" '1000 many 10 few 1 -'
	"$BTPLUG" paths tally --format dot >plot
	expect_match plot 'inlined in few at inlined.c'
}

test_callers_count_all_copies() {
	local own leaf
	record_inlined
	own=$(fields insns functions --inline --symbols tally | sum)
	leaf=$(fields insns functions --symbols leaf)
	expect_eq "$(fields sym,count callers tally | xargs)" 'many - few -'
	expect_eq "$(fields insns callers tally | sum)" $((own + leaf * 505 / 506))
	expect_eq "$(fields total_insns functions --children --inline --symbols tally)" $((own + leaf * 505 / 506))
	expect_eq "$(fields sym,count callers twice | xargs)" 'many - few - main 1'
	expect_eq "$(fields sym,count callers leaf | xargs)" 'many 500 few 5 main 1'
	expect_eq "$(fields sym,count callers leaf --inline | xargs)" 'tally 505 main 1'
	expect_eq "$(fields sym,count callees tally)" 'leaf 505'
}

test_under_selects_all_copies_and_what_they_call() {
	local name
	record_inlined
	for name in tally twice; do
		expect_eq "$(fields instructions info --under $name)" \
			"$(fields total_insns functions --children --inline --symbols $name)"
		expect_eq "$(fields insns functions --children --under $name | sum)" "$(fields instructions info --under $name)"
		expect_eq "$(fields count annotate $name --under $name | sum)" "$(fields count annotate $name | sum)"
	done
	expect_eq "$(fields sym,count functions --under tally --sort sym | xargs)" 'few 0 leaf 505 many 0'
	expect_eq "$(fields sym,count functions --under twice --symbols twice)" 'twice 1'
	expect_eq "$(fields sym,count callers leaf --under tally | xargs)" 'many 500 few 5'
	expect_eq "$("$BTPLUG" export --format folded --inline --under tally | cut -d ' ' -f 1 | sort | xargs)" \
		'inlined;few;tally inlined;few;tally;leaf inlined;many;tally inlined;many;tally;leaf'
	expect_eq "$(fields ip history --insns --under tally | wc -l)" "$(fields instructions info --under tally)"
	expect_status 2 "$BTPLUG" functions --under no_such_function
}

test_under_gives_a_copy_its_share_of_the_cycles() {
	record_inlined
	"$BUILD/tests/tools/derive" timing perf.data timed.data >/dev/null
	fields total_cycles functions --children --inline --symbols tally -i timed.data >whole
	fields cycles functions --under tally -i timed.data | sum >selected
	# The two round a run's shares differently.
	expect_eq "$(paste whole selected | awk '{ print ($1 > 0 && $2 > 0.9 * $1 && $2 < 1.1 * $1) }')" 1
}

test_paths_lead_to_each_copy() {
	record_inlined
	expect_eq "$(fields count paths --to tally --depth 1 | sum)" 1010
	expect_eq "$(fields count paths --to twice --depth 1 | sum)" 1011
}

test_stacks_can_have_inlined_frames() {
	record_inlined
	"$BTPLUG" export --format folded >plain
	"$BTPLUG" export --format folded --inline >inlined
	expect_no_match plain tally
	expect_match inlined ';main;many;tally;leaf [0-9]+$'
	expect_eq "$(awk '/;tally [0-9]+$/ { print $NF }' inlined | sum)" "$(fields insns functions --inline --symbols tally | sum)"
	expect_eq "$(awk '{ print $NF }' inlined | sum)" "$(awk '{ print $NF }' plain | sum)"
	"$BTPLUG" export --format html -n 0 --inline >page
	expect_match page 'title="tally: '
	expect_status 2 "$BTPLUG" export --format bolt --inline
}

# callgrind_cost INCLUSIVE FUNC: what callgrind_annotate reads from ./callgrind.
callgrind_cost() {
	callgrind_annotate --threshold=100 --show-percs=no --auto=no --inclusive="$1" callgrind 2>warnings |
		tr -d , | awk -v name="inlined.c:$2( |$)" '$0 ~ name { print $1 }' | sort -u
	expect_no_match warnings .
}

test_callgrind_can_have_inlined_functions() {
	local name
	record_inlined
	"$BTPLUG" export --format callgrind --inline -o callgrind
	for name in tally twice many; do
		expect_eq "$(callgrind_cost no $name) $(callgrind_cost yes $name)" \
			"$(fields insns,total_insns functions --children --inline --symbols $name | xargs)"
	done
	expect_eq "$(callgrind_annotate --threshold=100 --tree=caller --auto=no callgrind | grep -B2 '\*.*:tally' |
		grep -oE '(few|many) \([0-9,]+x' | sort -u | xargs)" 'few (10x many (1,000x'
	expect_match callgrind "^totals: $(fields instructions info)\$"
}

test_perfetto_can_have_inlined_slices() {
	record_inlined
	"$BTPLUG" export --format perfetto --inline -o timeline
	# Prints the callers of leaf, and then the instructions in all slices of tally.
	awk -F '"' '$4 == "B" { stack[++depth] = $(NF - 1); if (stack[depth] == "leaf") print stack[depth - 1] }
		$4 == "E" && stack[depth--] == "tally" { insns += substr($NF, 2) }
		END { print insns, depth }' timeline | uniq -c >found
	expect_eq "$(xargs <found)" "505 tally 1 main 1 $(fields total_insns functions --children --inline --symbols tally) 0"
	expect_match timeline '"cat":"inlined","name":"twice"'
}

test_an_inlined_row_keeps_its_plain_name_for_scripts() {
	compile templates -O2
	software_record ./templates
	fields sym,scoped_sym functions --inline --symbols basic_string::size | sort -u >names
	expect_match names '^size std::.*basic_string<.*::size$'
	expect_eq "$(wc -l <names)" 1
}

test_paths_show_the_users_lines_and_name_any_other_file() {
	compile templates -O2
	software_record ./templates
	expect_status 0 "$BTPLUG" paths main
	expect_no_match out '^  [a-z_]+\.h:'
	expect_match out '^  templates\.cc:[0-9]+ \([a-z_]+\.h:[0-9]+\) +(not )?taken'
	COLUMNS=80 expect_status 0 "$BTPLUG" paths main --inline
	expect_match out '^ +1 .* [a-z_]+\.h:[0-9]+[TN] '
	expect_match out '^  basic_string\.h:'
	expect_status 0 "$BTPLUG" paths main --format dot
	expect_no_match out '\.h:'
	fields lines paths main >listed
	expect_match listed 'basic_string\.h:'
	expect_status 2 "$BTPLUG" paths --to main --inline
}

test_library_code_is_charged_to_the_users_line() {
	local line
	compile templates -O2
	software_record ./templates
	line=$(grep -n "the library's code" "$ROOT/tests/programs/templates.cc" | cut -d : -f 1)
	expect_status 0 "$BTPLUG" annotate total_size --lines
	expect_no_match out '\.h:'
	expect_match err 'counted for the line that called it; --inline'
	grep " templates.cc:$line " out | tr -s ' ' >charged
	expect_status 0 "$BTPLUG" annotate total_size --lines --inline
	grep " templates.cc:$line " out | tr -s ' ' | cut -c 1-30 >opened
	expect_eq "$(cat opened)" "$(cut -c 1-30 charged)"
	sed -n "/ templates.cc:$line /,/ templates.cc:/p" out >details
	expect_match details ' 1,000 .* basic_string\.h:[0-9]+ .*basic_string<.*::size$'
	fields source annotate total_size --lines >sources
	expect_match sources '^basic_string\.h:'
	expect_status 2 "$BTPLUG" annotate total_size --inline
	expect_status 2 "$BTPLUG" annotate size
	expect_match err 'fits [0-9]+ inlined functions that ran'
	expect_match err '  stl_vector.h:.*::size  at '
	fields count annotate 'vector<..basic_string..>::size' | sum >total
	expect_no_match total '^0$'
	expect_status 2 "$BTPLUG" callers 'map::operator[]'
	expect_match err 'names several inlined functions'
}

test_a_table_has_no_column_of_unknown_counts() {
	record_inlined
	"$BTPLUG" callers tally >table
	expect_match table '^Percent +Insns '
	"$BTPLUG" callers twice >table
	expect_match table '^Percent +Count +Insns '
}

test_a_header_that_two_binaries_inlined_is_named_by_binary() {
	local name
	echo 'static inline __attribute__((always_inline)) void bump(volatile int *n) { ++*n; }' >bump.h
	echo 'void in_library(int *n) { bump(n); bump(n); }' >library.c
	echo 'void in_library(int *n); int main(void) { int n = 0; bump(&n); in_library(&n); return 0; }' >main.c
	gcc -g -O1 -include bump.h -shared -fPIC -o library.so library.c
	gcc -g -O1 -include bump.h -o main main.c "$PWD/library.so"
	software_record ./main
	expect_status 2 "$BTPLUG" callers bump
	sed -nE 's/^btplug:   ([^ ]+) .*/\1/p' err >names
	expect_eq "$(while read -r name; do fields sym callers "$name"; done <names | xargs)" 'in_library main'
}

test_code_without_a_line_is_labelled() {
	printf '%s\n' '.file 1 "bare.c"' '.globl main' '.type main, @function' 'main:' 'nop' '.loc 1 1' 'xor %eax, %eax' ret \
		'.size main, . - main' '.section .note.GNU-stack' >bare.s
	gcc -Wa,--gdwarf-4 -o bare bare.s
	software_record ./bare
	"$BTPLUG" annotate main --lines >table
	expect_match table ' 1 +\[no line\]$'
}

run_tests
