#!/usr/bin/env bash
# The exports of call stacks: perfetto and folded.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"
# shellcheck source=../exporting.sh
. "$ROOT/tests/exporting.sh"

# Prints TID DEPTH KIND NAME for each slice, and fails unless they nest and time never falls.
slices() {
	jq -r '.traceEvents[] | select(.ph == "B" or .ph == "E") | [.ph, .tid, .ts, .cat, .name] | @tsv' perfetto |
		awk -F '\t' '$3 < time[$2] { print "time falls at event " NR >"/dev/stderr"; exit 1 }
			{ time[$2] = $3 }
			$1 == "B" { print $2, depth[$2]++, $4, $5 }
			$1 == "E" && !depth[$2]-- { print "nothing to end at event " NR >"/dev/stderr"; exit 1 }
			END { for (tid in depth) if (depth[tid]) { print "open slices" >"/dev/stderr"; exit 1 } }'
}

entries_by_thread() {
	grep -E '^[0-9]+ [0-9]+ (call|tail_call|signal) ' | sed -E 's/ ([^ ]*@0x[0-9a-f]+|\[.*\])$/ -/' |
		sort -s -k 1,1n
}

expect_slices_match_history() {
	export_as perfetto "$@"
	slices | entries_by_thread >actual
	fields tid,depth,kind,sym history --calls "$@" | entries_by_thread >expected
	expect_same actual expected
}

# Cuts each name before its first space or parameter.
first_words() {
	sed -E 's/^(.[^ (]*).* /\1 /'
}

# expect_folded_totals FIELD OPTIONS...: each function's own weight is that field of `functions`.
expect_folded_totals() {
	export_as folded --weight "$@"
	sed -E 's/.*;//; s/^([^ ]*@0x[0-9a-f]+|\[.*\]) /- /' folded | first_words | sum_by_name >actual
	fields "sym,$1" functions "${@:2}" | sed -E 's/^([^ ]*)\.cold /\1 /' | first_words | sum_by_name >expected
	expect_same actual expected
}

test_a_timeline_is_strict_json_and_says_what_its_clock_is() {
	compile_steps
	software_record ./steps
	export_as perfetto
	expect_match err 'instructions stand in for time'
	json_pp <perfetto >/dev/null
	expect_eq "$(jq -r '.otherData.clock, (.traceEvents[] | select(.name == "process_name").args.name)' perfetto)" \
		$'instructions\nsteps [1 ns = 1 instruction]'
	expect_eq "$(jq '[.traceEvents[] | select(.ph == "E")][-1] | (.ts * 1000 | round), .args.insns' perfetto | uniq)" \
		"$(fields instructions info)"
	export_as perfetto --depth 2
	expect_eq "$(slices | cut -d ' ' -f 2 | sort -u | xargs)" "0 1"
}

test_tail_calls_exceptions_and_coroutines() {
	compile stacks -O2 -static
	software_record ./stacks
	expect_slices_match_history
	expect_match actual ' tail_call odd$'
	expect_folded_totals insns
}

test_signals_and_threads() {
	local program
	for program in signals threads; do
		compile $program -O1 -pthread
		software_record ./$program
		expect_slices_match_history
		expect_folded_totals insns
	done
	[ "$(slices | cut -d ' ' -f 1 | sort -u | wc -l)" -gt 2 ] || fail "too few threads"
}

test_more_stacks_than_are_kept_lose_no_weight() {
	printf '%s\n' 'void b(int n); void a(int n) { if (n) { a(n - 1); b(n - 1); } }' \
		'void b(int n) { if (n) { a(n - 1); b(n - 1); } }' 'int main(void) { a(19); return 0; }' >tree.c
	gcc -o tree tree.c
	software_record ./tree
	expect_eq "$("$BTPLUG" export --format folded | awk '{ sum += $NF } END { printf "%.0f %d", sum, (NR > 2 ^ 20) }')" \
		"$(fields instructions info) 1"
}

test_a_stripped_program_is_named_by_its_addresses() {
	record_known -O1 -s
	expect_folded_totals insns
	expect_match folded ';known_counts@0x[0-9a-f]+ [0-9]+$'
}

test_a_stack_has_each_caller() {
	record_branchy
	export_as folded -i trace.data
	expect_match folded "^branchy;_start;.*;main;scan;classify $(fields sym,insns functions -i trace.data | of classify)\$"
	export_as folded -i trace.data --depth 1
	expect_match folded '^branchy;_start;\[deeper\];classify [0-9]+$'
}

test_a_caller_from_before_the_history_is_open_from_its_start() {
	local times
	compile signals -O1
	software_record ./signals
	times=$(fields time,sym history --calls | awk '$2 == "kill" || $2 == "raise" { time = $1 } END { print time }'),
	expect_slices_match_history --time "$times"
	slices >all
	expect_match all '^[0-9]+ 0 return '
	expect_folded_totals insns --time "$times"
}

test_a_hardware_trace_is_on_its_own_clock() {
	compile threads -O1 -pthread
	software_record ./threads
	mv perf.data original
	"$TOOLS/spread_over_cpus" original perf.data
	expect_slices_match_history
	expect_no_match err 'stand in'
	expect_eq "$(jq '.traceEvents[0].ts * 1000 | round' perfetto)" \
		"$(fields time history --calls | awk 'NR == 1 { sub(/[.]/, ""); sub(/^0+/, ""); print }')"
}

test_each_sample_has_its_own_slices() {
	record_branchy
	expect_slices_match_history
	expect_match err 'laid end to end'
	expect_eq "$(grep -c '"cat":"sample"' perfetto)" "$(fields samples info)"
	expect_folded_totals insns
	expect_match err 'only the callers that its sample shows'
	expect_folded_totals cycles
	expect_match err 'synthetic'
}

test_sampled_call_stacks_are_folded_as_they_are() {
	compile_steps
	"$TOOLS/make_lbr" perf.data 0x801 <<-EOF
		thread 1 1 0 steps
		mmap 0x401000 0x1000 0x1000 $PWD/steps
		sample $ret $call/$twice/P/0/0/0
		sample $ret $call/$twice/P/0/0/0
		sample 0xffffffff81000000 $call/$twice/P/0/0/0
	EOF
	export_as folded
	expect_eq "$(cat folded)" $'steps;sum;twice 2\nsteps;sum;twice;[unknown] 1'
	expect_status 1 "$BTPLUG" export --format perfetto
	expect_match err 'only some branches'
}

test_a_gap_ends_every_slice() {
	compile_steps
	software_record ./steps
	rm steps
	expect_slices_match_history
	expect_match perfetto '"name":"gap: missing code"'
	expect_match err 'no code for .*steps'
}

test_merged_recordings_keep_their_threads_apart() {
	record_known -O1
	export_as perfetto
	slices | cut -d ' ' -f 2- >one
	export_as perfetto -i perf.data -i perf.data
	slices >both
	expect_eq "$(cut -d ' ' -f 1 both | uniq | wc -l)" 2 threads
	cut -d ' ' -f 2- both >actual
	cat one one >expected
	expect_same actual expected
	expect_folded_totals insns -i perf.data -i perf.data
}

test_names_stay_text() {
	record_odd_names
	export_as perfetto
	json_pp <perfetto >/dev/null
	expect_eq "$(jq --arg name "${ODD_NAME%?}"$'\xef\xbf\xbd' '[.traceEvents[] | select(.name == $name)] | length' perfetto)" 1
	export_as folded
	expect_match folded '^<b>:;.*;main;a":<script>x\(\)</script>&amp:\\\\n\\x1b\[1m\\xff [0-9]+$'
	expect_eq "$(grep -cvE '^<b>:;.* [0-9]+$' folded)" 0
}

run_tests
