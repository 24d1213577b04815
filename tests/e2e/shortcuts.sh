#!/usr/bin/env bash
# Compares views that count packed runs or leave runs out with the same views built from every item.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# A selection by time has to look at each item, so selecting all times takes no shortcut.
expect_as_from_items() {
	local jobs
	"$BTPLUG" "$@" --format tsv -j 1 --time 0.000000001, >theirs 2>messages
	[ "$(wc -l <theirs)" -gt 1 ] || fail "$* gives no rows"
	for jobs in 1 3; do
		"$BTPLUG" "$@" --format tsv -j "$jobs" >ours 2>messages
		expect_same ours theirs
	done
}

expect_views_as_from_items() {
	expect_as_from_items info --fields threads,instructions,branches,cycles,pauses,signals,gaps
	expect_as_from_items blocks
	expect_as_from_items branches
	expect_as_from_items functions
	expect_as_from_items loops
	expect_as_from_items history --calls
	expect_as_from_items history
}

test_system_calls_and_large_code() {
	generate_text_tree text 50
	software_record grep -rI pudding text
	expect_views_as_from_items
	expect_as_from_items paths libc.so.6:malloc
}

test_cycles_and_time_are_shared_out_alike() {
	generate_text_tree text 50
	software_record grep -rI pudding text
	mv perf.data plain.data
	"$TOOLS/derive" timing plain.data perf.data >cycles
	expect_eq "$(fields cycles info)" "$(<cycles)"
	expect_views_as_from_items
	expect_as_from_items blocks --fields start,end,ns
}

test_traces_as_hardware_writes_them() {
	local insns
	generate_text_tree text 50
	software_record grep -rI pudding text
	mv perf.data plain.data
	insns=$(fields instructions info -i plain.data)
	"$TOOLS/derive" default plain.data perf.data >cycles
	expect_eq "$(fields instructions,cycles,gaps info)" "$insns $(<cycles) 0"
	expect_eq "$("$TOOLS/libipt_decode" count perf.data)" "$insns"
	expect_views_as_from_items
	expect_all_fast

	# This shape has no times to select by, so the rows of history stand for the items.
	"$TOOLS/derive" filtered plain.data perf.data
	expect_eq "$(fields instructions,branches,pauses info)" "$(fields from,to,kind,insns history --all |
		awk '{ insns += $4; branches += $1 != "-" && $2 != "-"; pauses += $3 == "resume" }
			END { print insns, branches, pauses }')"
	expect_eq "$("$TOOLS/libipt_decode" count perf.data)" "$(fields instructions info)"
	expect_all_fast
}

# A ranking uses cached path transitions, whereas a visit of one path follows every run.
test_paths_are_ranked_as_they_occur() {
	local hottest rank
	generate_text_tree text 50
	software_record grep -rI pudding text
	mv perf.data plain.data
	"$TOOLS/derive" timing plain.data perf.data >cycles
	hottest=$(fields dso,start functions | awk '$1 ~ /grep$/ && !seen++ { print "grep:" $2 }')
	for rank in 1 2 3 4 5 6; do
		"$TOOLS/path_ends" perf.data "$hottest" "$rank" cycles | awk '{ sum += $1 } END { print NR, sum }'
	done >theirs
	fields count,cycles paths "$hottest" -n 6 >ours
	expect_same ours theirs
}

# With several threads, those that decode also write the rows that were seen before.
expect_rows_as_on_one_thread() {
	"$BTPLUG" history "$@" -j 1 >theirs 2>messages
	"$BTPLUG" history "$@" -j 3 >ours 2>messages
	expect_same ours theirs
}

test_rows_are_written_on_the_decoding_threads() {
	generate_text_tree text 50
	software_record grep -rI pudding text
	expect_rows_as_on_one_thread
	expect_rows_as_on_one_thread --format json --fields tid,from,time,kind
	"$TOOLS/derive" filtered perf.data filtered.data
	expect_rows_as_on_one_thread -i filtered.data
}

test_signals() {
	compile signals -O2
	software_record ./signals
	expect_views_as_from_items
}

test_threads_on_several_cpus() {
	compile threads -O2 -pthread
	software_record ./threads
	expect_views_as_from_items
	mv perf.data plain.data
	"$TOOLS/spread_over_cpus" plain.data perf.data
	expect_views_as_from_items
	expect_as_from_items blocks --cpu 1
}

# Ten address spaces make enough run counts to compact them, and then to empty their key table again.
test_many_address_spaces_add_up() {
	compile many_spaces
	software_record ./many_spaces
	mv perf.data plain.data
	"$TOOLS/derive" timing plain.data perf.data >cycles
	expect_eq "$(fields sym,count blocks | grep -c '^jumps 10$')" 50000
	expect_eq "$(fields from_sym,count branches | grep -cE '^jumps(\+0x[0-9a-f]+)? 10$')" 50000
	expect_eq "$(fields cycles blocks | awk '{ sum += $1 } END { print sum }')" "$(<cycles)"
	expect_as_from_items blocks
}

test_many_merged_recordings_add_up() {
	local copies=() i
	generate_text_tree text 50
	software_record grep -rI pudding text
	"$TOOLS/derive" timing perf.data timed.data >cycles
	fields start,end,count,cycles,cycles_median,dso blocks -i timed.data >one
	for ((i = 0; i <= 300000 / $(wc -l <one); i++)); do
		copies+=(-i timed.data)
	done
	awk -v n="$i" '{ $3 *= n; if ($4 != "-") $4 *= n; print }' one | sort >theirs
	fields start,end,count,cycles,cycles_median,dso blocks "${copies[@]}" | sort >ours
	expect_same ours theirs
}

# expect_all_fast OPTIONS...
expect_all_fast() {
	local segments
	segments=$(fields segments info "$@")
	[ "$segments" -gt 0 ] || fail 'there are no segments'
	expect_eq "$(fields fast_segments info "$@")" "$segments"
}

test_hardware_traces_take_the_fast_path() {
	local set
	for set in pt-per-cpu pt-snapshot pt-aux-samples; do
		corpus_set "$set"
		expect_all_fast "${input[@]}"
	done
	corpus_file pt-kernel.data
	expect_all_fast -i "$file"
	corpus_file pt-raw-cycles
	expect_all_fast --pt "$file/pt.bin" --elf "$file/hello:0x563f851fa000" \
		--elf "$file/ld-2.33.so:0x7f68d5f4a000" --elf "$file/libc-2.33.so:0x7f68d5d57000"
}

run_tests
