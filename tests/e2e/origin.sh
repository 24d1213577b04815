#!/usr/bin/env bash
# A recording whose timings are not measured says so, however much of its end is lost.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"

# expect_timings_after_cuts FILE TIMINGS: cut in its records, and in its features. Leaves ./cut.data.
expect_timings_after_cuts() {
	local records_end size
	records_end=$(od -An -tu8 -j 40 -N 16 "$1" | awk '{ print $1 + $2 }')
	for size in $((records_end + 8)) $((records_end * 3 / 4)); do
		head -c $size "$1" >cut.data
		expect_eq "$(fields timings info -i cut.data)" "$2" "the timings of $size bytes"
	done
}

test_a_cut_software_recording_gains_no_times() {
	record_branchy
	expect_timings_after_cuts trace.data order-only
	expect_eq "$(fields recorder info -i cut.data)" software
	expect_status 0 "$BTPLUG" export --format perfetto -i cut.data
	expect_match out '"clock":"instructions"'
}

test_cut_synthetic_timings_stay_synthetic() {
	record_branchy
	expect_timings_after_cuts perf.data synthetic
	expect_status 0 "$BTPLUG" functions -i cut.data
	expect_match err 'made up, not measured'
	expect_eq "$(host perf script -F ip | wc -l)" "$(fields samples info)" "perf's samples"
	"$TOOLS/derive" timing trace.data timed.data
	expect_timings_after_cuts timed.data synthetic
}

test_a_cut_hardware_trace_stays_measured() {
	corpus_set pt-per-cpu
	expect_timings_after_cuts "$file/perf.data" measured
}

test_cut_samples_without_a_mark_in_their_event_stay_synthetic() {
	record_branchy
	sed 's/made_up/\x0\x0\x0\x0\x0\x0\x0/' perf.data >older.data
	expect_status 1 cmp -s perf.data older.data
	expect_timings_after_cuts older.data synthetic
}

run_tests
