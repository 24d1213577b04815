#!/usr/bin/env bash
# The costs of two runs compared: by function, by line, with callees, and as flame graphs.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../comparing.sh
. "$ROOT/tests/comparing.sh"

# Records ./old.data, and ./new.data of a program with another name and a regression.
record_regression() {
	build before "$@"
	build after -DSLOWER "$@"
	record_as old ./before 2 2 0
	record_as new ./after 2 2 0
}

# insns_of FUNCTION NAME: as the functions view counts them in ./NAME.data.
insns_of() {
	fields sym,insns functions -i "$2.data" | awk -v name="$1" '$1 == name { print $2 }'
}

test_a_planted_regression_is_the_first_row() {
	local level old new
	for level in -O0 -O2; do
		record_regression $level
		old=$(insns_of checksum old) new=$(insns_of checksum new)
		expect_eq "$(fields sym,old_count,new_count,old_insns,new_insns,delta_insns,change diff old.data new.data -n 1)" \
			"checksum 1000 1000 $old $new $((new - old)) dearer"
		expect_eq "$(fields sym,delta_insns,change diff new.data old.data -n 1)" "checksum $((old - new)) cheaper"
		fields source,new_count,change diff checksum old.data new.data -n 2 >lines
		expect_match lines "^$(line_with regression) 50000 new\$"
	done
}

test_more_calls_are_told_from_dearer_calls() {
	build program -O0
	record_as old ./program 2 2 0
	record_as new ./program 3 9 0
	fields sym,old_count,new_count,change diff old.data new.data >rows
	expect_match rows '^lookup 200 900 more calls$'
	expect_match rows '^checksum 1000 1000 dearer$'
	expect_eq "$(fields sym diff old.data new.data --sort count -n 1)" lookup
	record_as new ./program 2 0 3
	fields sym,change diff old.data new.data >rows
	expect_match rows '^lookup gone$'
	expect_match rows '^complain new$'
}

test_the_same_run_has_no_difference() {
	build program -O2 -DTHREADED
	record_as old ./program 2 2 0
	record_as new ./program 2 2 0
	expect_status 0 "$BTPLUG" diff old.data old.data --children
	expect_match err 'no rows'
	fields dso diff old.data new.data >rows
	expect_no_match rows program
}

test_functions_are_matched_across_clones_and_inlining() {
	build before -O1
	build after -O1 -DINLINED
	objcopy --redefine-sym checksum=checksum.constprop.0 after
	record_as old ./before 2 2 0
	record_as new ./after 2 2 0
	fields sym,old_count,new_count,change diff old.data new.data >rows
	expect_no_match rows checksum
	expect_match rows '^lookup 200 - inlined$'
}

test_lines_are_matched_after_an_edit() {
	build before -O0
	(printf '\n\n\n' && cat "$COMPARED") | sed 's|^\tsink++; /\* after|\tsink -= seed; /* added */\n&|' >compared.c
	COMPARED=compared.c build after -O0
	record_as old ./before 2 2 0
	record_as new ./after 2 2 0
	expect_eq "$(fields source,new_count,change diff checksum old.data new.data)" \
		"$(COMPARED=compared.c line_with added) 1000 new"
}

test_a_program_that_was_rebuilt_in_place() {
	build program -O1
	record_as old ./program 2 2 0
	mkdir kept
	mv program kept
	build program -O1 -DSLOWER
	software_record ./program 2 2 0
	mv old.data perf.data.old
	expect_eq "$(fields sym,change diff -n 1 --symfs kept)" "checksum dearer"
	expect_status 1 "$BTPLUG" diff --fail-above 5
	expect_match err 'perf.data.old has gaps'
}

test_children() {
	local growth
	record_regression -O0
	growth=$(($(insns_of checksum new) - $(insns_of checksum old)))
	fields sym,delta_insns diff old.data new.data --children >rows
	expect_match rows "^main $growth\$"
	expect_match rows "^checksum $growth\$"
}

test_under_compares_one_function_and_its_callees() {
	record_regression -O0
	expect_eq "$(fields sym,delta_insns diff old.data new.data --under main)" \
		"checksum $(($(insns_of checksum new) - $(insns_of checksum old)))"
	expect_status 0 "$BTPLUG" diff old.data new.data --under check_all --fail-above 0
	expect_status 3 "$BTPLUG" diff old.data new.data --under checksum --fail-above 100
	record_as failed ./before 2 2 3
	expect_eq "$(own_decisions source old.data failed.data --under validate)" "$(line_with planted)"
}

test_fail_above_is_exact() {
	local old new
	record_regression -O0
	old=$(fields instructions info -i old.data) new=$(fields instructions info -i new.data)
	set -- diff old.data new.data --fail-above
	expect_status 0 "$BTPLUG" "$@" "$((100 * (new - old) / old + 1))"
	expect_status 3 "$BTPLUG" "$@" "$((100 * (new - old) / old - 1))%"
	expect_match out checksum
	expect_match err 'more than --fail-above allows'
	expect_status 0 "$BTPLUG" diff new.data old.data --fail-above 1
}

test_samples_are_scaled_and_noise_is_marked() {
	record_regression -O0
	"$ROOT/examples/synthesize" old.data old-samples.data
	"$ROOT/examples/synthesize" new.data new-samples.data
	fields sym,old_insns,new_insns,change diff old-samples.data new-samples.data >rows
	expect_eq "$(awk 'NR == 1 { print $1, $4 }' rows)" "checksum dearer"
	expect_match rows ' noise$'
	awk '{ old += $2; new += $3 } END { exit !(old > 0.99 * new && old < 1.01 * new) }' rows
	expect_status 1 "$BTPLUG" diff old-samples.data new-samples.data --fail-above 5
	expect_status 1 "$BTPLUG" diff old-samples.data new-samples.data --flow
	expect_match err 'needs traces'
}

test_differential_flame_graphs() {
	record_regression -O0
	"$BTPLUG" export --format folded -i new.data --diff old.data >stacks
	expect_match stacks ";main;checksum $(insns_of checksum old) $(insns_of checksum new)\$"
	expect_eq "$(awk '{ sum += $NF } END { print sum }' stacks)" \
		"$("$BTPLUG" export --format folded -i new.data | awk '{ sum += $NF } END { print sum }')"
	"$BTPLUG" export --format folded -i new.data --diff old.data --depth 1 >stacks
	expect_match stacks '^[^;]*;checksum '
	expect_eq "$(sed 's/ [0-9]* [0-9]*$//' stacks | grep ';' | sort | uniq -d)" ''
	"$BTPLUG" export --format html -i new.data --diff old.data >red
	expect_match red 'hsl\(0,[^>]*>checksum<'
	expect_eq "$(grep -c '^<div class=flame>' red)" 2
	tr -d , <red >plain
	expect_match plain "title=\"checksum: [0-9.]+% $(insns_of checksum old); from $(insns_of checksum old) to $(insns_of checksum new) "
	"$BTPLUG" export --format html -i old.data --diff new.data >blue
	expect_match blue 'hsl\(215,[^>]*>checksum<'
	expect_status 2 "$BTPLUG" export --format callgrind -i new.data --diff old.data
}

test_a_differential_flame_graph_can_show_inlined_calls() {
	build program -O1 -DINLINED
	record_as old ./program 2 2 0
	record_as new ./program 2 4 0
	"$BTPLUG" export --format folded -i new.data --diff old.data >plain
	expect_no_match plain ';lookup '
	"$BTPLUG" export --format folded -i new.data --diff old.data --inline >stacks
	expect_eq "$(awk '/;main;lookup / { print $NF / $(NF - 1) }' stacks)" 2
}

test_under_a_function_that_only_one_side_ran() {
	build program -O0
	record_as passed ./program 2 2 0
	record_as failed ./program 2 2 3
	expect_eq "$(fields change diff passed.data failed.data --under complain | sort -u)" new
	expect_eq "$(fields change diff failed.data passed.data --under complain | sort -u)" gone
	expect_status 3 "$BTPLUG" diff passed.data failed.data --under complain --fail-above 5
	expect_match err 'complain did not run in passed.data'
	expect_status 1 "$BTPLUG" diff failed.data passed.data --under complain --fail-above 5
	fields sym diff passed.data failed.data --children >totals
	expect_match totals '^complain$'
	expect_no_match totals '@plt|_dl_runtime_resolve'
}

test_bad_requests_are_refused() {
	record_regression -O0
	expect_status 2 "$BTPLUG" diff old.data nwe
	expect_match err "no recording 'nwe'"
	expect_status 1 "$BTPLUG" diff old.data new.data --under after:checksum
	expect_match err 'in the old recording, old.data'
	expect_status 1 "$BTPLUG" diff missing.data new.data
	expect_match err missing.data
	expect_status 1 "$BTPLUG" diff checksun old.data new.data
	expect_match err 'no function of that name'
	expect_status 1 "$BTPLUG" diff old.data new.data --sort cycles
	expect_status 1 "$BTPLUG" diff old.data new.data --comm after
	expect_match err 'nothing to compare in old.data'
	expect_status 2 "$BTPLUG" diff old.data old.data new.data
	expect_status 2 "$BTPLUG" diff old.data new.data --unfold
	expect_status 2 "$BTPLUG" diff old.data new.data --flow --fail-above 1
	expect_status 2 "$BTPLUG" diff old.data new.data --fail-above much
}

test_in_perf() {
	record_regression -O1
	host perf script -i new.data --dlfilter "$BUILD/btplug.so" --dlarg 'diff old.data -n 1' >out
	expect_match out 'dearer +after +checksum'
}

run_tests
