#!/usr/bin/env bash
# What all exports have in common: their file, their options and their three hosts.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"
# shellcheck source=../exporting.sh
. "$ROOT/tests/exporting.sh"

expect_only() {
	expect_eq "$(find results -mindepth 1 -printf '%f\n')" "$1" "the folder"
}

test_a_failure_leaves_the_earlier_file_whole() {
	local format
	record_known -O0
	mkdir results
	echo earlier >results/file
	for format in "${FORMATS[@]}"; do
		expect_status 1 "$BTPLUG" export --format "$format" -o results/file --tid 1
		expect_match err 'nothing to export: nothing in the recording matches'
		(
			trap '' XFSZ
			ulimit -f 1
			expect_status 1 "$BTPLUG" export --format "$format" -o results/file
		)
		expect_match err 'cannot write results/file: File too large'
		expect_eq "$(cat results/file)" earlier
		expect_only file
	done
	# The same limit, when its signal is not ignored, kills an export half way.
	(ulimit -c 0 -f 1 && expect_status 153 "$BTPLUG" export --format folded -o results/file)
	expect_eq "$(cat results/file)" earlier
	expect_only file
}

test_the_file_is_like_any_other() {
	record_known -O0
	umask 027
	export_as folded
	expect_eq "$(stat -c %a folded)" 640
	"$BTPLUG" export --format folded >piped
	expect_same piped folded
	"$BTPLUG" export --format folded -o /dev/stdout | cat >piped
	expect_same piped folded
	echo earlier >target
	chmod 604 target
	ln -s target link
	"$BTPLUG" export --format folded -o link
	expect_same target folded
	expect_eq "$(stat -c %a target)" 604
	expect_status 1 "$BTPLUG" export --format folded -o absent/file
	expect_match err 'cannot write absent/file: No such'
	expect_status 1 "$BTPLUG" export --format folded -o /dev/full
	expect_match err 'No space'
}

test_no_input_is_written_over() {
	local file
	record_known -O0
	cp perf.data other.data
	cp known_counts other
	for file in perf.data known_counts other.data other; do
		cp $file before
		expect_status 1 "$BTPLUG" export --format folded -o $file
		expect_match err 'would be lost'
		expect_same $file before
	done
	echo '0x10/0x20/P/-/-/3' | tee stacks >before
	# shellcheck disable=SC2094 # the mistake under test
	expect_status 1 "$BTPLUG" export --format html -i - -o stacks <stacks
	expect_match err 'would be lost'
	expect_same stacks before
}

# expect_refusal STATUS REGEX OPTIONS...
expect_refusal() {
	expect_status "$1" "$BTPLUG" "${@:3}"
	expect_match err "$2"
	expect_no_match out .
}

test_a_usage_error_is_explained() {
	expect_refusal 2 'export needs --format' export
	expect_refusal 2 'did you mean callgrind' export --format calgrind
	expect_refusal 2 'did you mean --weight' export --format folded --wieght=ns
	expect_refusal 2 'goes with --format bolt' export --format html --binary a
	record_known -O0
	expect_refusal 1 'no cycles to weigh by' export --format folded --weight cycles
	expect_refusal 1 'no times to weigh by' export --format perfetto --weight ns
	expect_refusal 2 'did you mean insns' functions --sort -isnns
	expect_refusal 2 'did you mean from_sym' history --fields to,form_sym
}

test_gdb_and_perf_write_the_shells_files() {
	local format commands=()
	record_known -O0
	for format in "${FORMATS[@]}"; do
		export_as "$format"
		host perf script --dlfilter="$BUILD/btplug.so" --dlarg "export --format $format -o own"
		expect_same own "$format"
		commands+=(-ex "btrace-export --format $format -o debugged.$format")
	done
	host "${GDB:-gdb}" -nx -batch -ex "source $BUILD/btplug.gdb" -ex btrace-load "${commands[@]}"
	for format in "${FORMATS[@]}"; do
		expect_same "debugged.$format" "$format"
	done
}

test_overloads_stay_apart() {
	printf '%s\n' 'volatile int k; namespace n { void f(int, char) { for (k = 0; k < 9000; k++); }' \
		'void f(double) { for (k = 0; k < 9000; k++); } void g(int) { f(1, 1); f(1.0); } }' \
		'int main() { n::g(0); }' >both.cc
	g++ -g -o both both.cc
	software_record ./both
	export_as folded
	expect_match folded ';main;n::g;n::f\(int, char\) [0-9]+$'
	expect_match folded ';main;n::g;n::f\(double\) [0-9]+$'
	export_as callgrind
	expect_eq "$(grep -cE '^c?fn=.* n::f\((int, char|double)\)$' callgrind)" 2
	export_as html
	expect_match html '<h2 id=f[0-9]+><code>n::f\(double\)<'
	expect_eq "$(fields sym functions | grep -cx n::f)" 2
	expect_eq "$(fields source annotate --lines 'f(int,char)')" both.cc:1
	expect_eq "$(fields source annotate --lines 'n::g(int)')" both.cc:2
	expect_refusal 2 ambiguous annotate f
	expect_match err ' n::f\(int, char\) '
	expect_match err ' n::f\(double\) '
}

test_a_refusal_names_the_true_cause() {
	record_known -O0
	"$TOOLS/spread_over_cpus" perf.data timed.data
	expect_refusal 1 '^btplug: perf.data has no times' export --format folded --weight ns -i timed.data perf.data
	expect_refusal 2 "no file 'main'; FUNC goes first" annotate -i timed.data perf.data main
}

test_a_trace_without_branches_does_not_blame_the_code() {
	corpus_set pt-aux-samples
	expect_refusal 1 'nothing to export: .*branch=0' export --format folded "${input[@]}"
}

run_tests
