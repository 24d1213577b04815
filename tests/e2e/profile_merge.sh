#!/usr/bin/env bash
# Several recordings, added up by build id.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"

# record_as NAME COMMAND...: records the command into NAME.data.
record_as() {
	software_record "${@:2}"
	mv perf.data "$1.data"
}

build_branchy() {
	gcc -g -O0 -o "$1" "$ROOT/examples/branchy.c" "${@:2}"
}

# Prints each row with its last field multiplied by the argument.
times() {
	awk -v factor="$1" '{ $NF *= factor; print }'
}

own_counts() {
	fields sym,insns functions "$@" | grep -E '^(main|scan|classify) '
	fields sym,start,end,count blocks "$@" | grep '^classify'
	fields from_sym,to_sym,count branches --sort from "$@" | grep '^classify' |
		awk '{ sum[$1 " " $2] += $3 } END { for (key in sum) print key, sum[key] }' | sort
	fields sym,iterations loops "$@" | grep '^scan'
	fields ip,count annotate classify "$@"
	fields blocks,count paths classify "$@"
	fields path,count paths --to classify "$@"
}

test_one_build_adds_up_under_any_path_and_address() {
	mkdir gone kept
	build_branchy gone/first
	cp gone/first kept/second
	record_as a gone/first
	record_as b /lib64/ld-linux-x86-64.so.2 kept/second
	[ "$(fields to,to_sym history -i a.data | grep -m 1 ' classify$')" != \
		"$(fields to,to_sym history -i b.data | grep -m 1 ' classify$')" ] || fail "loaded at one address"
	own_counts -i a.data | times 2 >expected
	rm -r gone
	own_counts -i a.data -i b.data >actual
	expect_same actual expected
	expect_eq "$(fields sym,dso functions -i a.data b.data | of classify)" "$PWD/gone/first"
	expect_eq "$(fields count annotate classify -i b.data a.data b.data | head -n 1)" 192000
}

test_paths_to_a_place_takes_bare_recordings() {
	build_branchy branchy
	record_as a ./branchy
	fields path,count paths --to classify -i a.data | times 3 >expected
	expect_eq "$(awk '{ sum += $NF } END { print sum }' expected)" 192000
	fields path,count paths --to classify -i a.data a.data a.data >before
	expect_same before expected
	fields path,count paths -i a.data a.data a.data --to classify >after
	expect_same after expected
	expect_status 2 "$BTPLUG" paths -i a.data scan --to classify
	expect_match err "no file 'scan', and --to takes the place of FUNC"
	expect_status 1 "$BTPLUG" paths --to classify -i a.data a.data absent.data
	expect_match err 'absent.data: No such file'
	expect_status 2 "$BTPLUG" paths -i a.data --to classify a.data
	expect_match err 'not both; further recordings go directly after -i FILE'
}

test_a_stripped_copy_takes_names_and_lines_from_another() {
	local other
	mkdir whole split deployed
	build_branchy whole/branchy
	objcopy --only-keep-debug whole/branchy split/branchy.debug
	objcopy --strip-all --add-gnu-debuglink=split/branchy.debug whole/branchy split/branchy
	cp split/branchy deployed
	record_as whole whole/branchy
	record_as split split/branchy
	record_as deployed deployed/branchy
	expect_status 2 "$BTPLUG" annotate classify -i deployed.data
	own_counts -i whole.data | times 2 >expected
	"$BTPLUG" annotate classify --lines -i whole.data whole.data >expected_lines
	expect_match expected_lines 'branchy.c:9 +letters'
	for other in whole split; do
		own_counts -i deployed.data "$other.data" >actual
		expect_same actual expected
		"$BTPLUG" annotate classify --lines -i deployed.data "$other.data" >lines
		expect_same lines expected_lines
	done
	export PERF_BUILDID_DIR=$PWD/cache
	"$BTPLUG" record --software -o whole.data -- whole/branchy >/dev/null 2>&1
	rm -r whole split
	"$BTPLUG" annotate classify --lines -i deployed.data whole.data >from_cache
	expect_same from_cache expected_lines
}

test_builds_at_one_path_stay_apart() {
	mkdir builds
	build_branchy branchy -Wl,--build-id=0x1111111111111111111111111111111111111111
	record_as a ./branchy
	mv branchy builds/old
	build_branchy branchy -Wl,--build-id=0x2222222222222222222222222222222222222222
	record_as b ./branchy
	set -- -i a.data -i b.data -i b.data --symfs builds
	expect_eq "$(fields sym,dso,count functions "$@" | of classify)" \
		"$PWD/branchy#22222222 128000 $PWD/branchy#11111111 64000"
	expect_status 2 "$BTPLUG" annotate classify "$@"
	expect_match err ' branchy#11111111:0x'
	expect_match err ' branchy#22222222:0x'
	expect_eq "$(fields count annotate 'branchy#11111111:classify' "$@" | head -n 1)" 64000
}

# samples NAME CYCLES: a call and its return in ./steps, with no build id recorded.
samples() {
	"$TOOLS/make_lbr" "$1.data" <<-EOF
		thread 1 1 0 steps
		mmap 0x401000 0x1000 0x1000 $PWD/steps
		sample $call $ret/$((call + 5))/P/$2/0/0 $call/$twice/P/$2/0/0
	EOF
}

test_cycles_are_of_the_recordings_that_have_them() {
	compile_steps
	samples timed 7
	samples untimed 0
	expect_eq "$(fields count,timed,cycles,cycles_mean blocks -i timed.data -i untimed.data -i timed.data 2>err)" \
		"3 2 14 7.00"
	expect_match err 'only 2 of 3 recordings have cycles'
}

test_code_without_cycles_is_still_in_order() {
	compile_steps
	samples timed 7
	record_branchy
	perf script -i perf.data --show-mmap-events -F pid,tid,brstack |
		sed -E 's#(/[-PM]/[-X]/[-A])/[0-9]+#\1/0#g' >untimed.text
	expect_eq "$(fields sym functions -i timed.data -i untimed.text -n 3 | xargs)" "twice classify scan"
}

test_a_kernel_adds_up_across_boots() {
	local base
	printf 'ffffffff81000000 T _text\nffffffff81000100 T caller\nffffffff81000200 T callee\nffffffff81000300 T end\n' >kallsyms
	for base in 81 9a; do
		sed "s/BASE/0xffffffff${base}000/g" >$base.text <<-EOF
			PERF_RECORD_MMAP2 -1/0: [BASE000(0x1000) @ BASE000 <abcdef0123456789>]: r-xp [kernel.kallsyms]_text
			idle 1/1 BASE110/BASE200/P/-/-/1
		EOF
	done
	expect_eq "$(fields from,from_sym,to_sym,count branches -i 9a.text -i 81.text --kallsyms kallsyms)" \
		"0xffffffff9a000110 caller+0x10 callee 2"
}

test_what_does_not_add_up_is_refused() {
	local view
	record_branchy
	expect_status 1 "$BTPLUG" functions -i trace.data -i perf.data
	expect_match err 'trace.data holds a whole trace, but perf.data holds samples of all branches'
	for view in history info dump; do
		expect_status 2 "$BTPLUG" $view -i trace.data -i trace.data
		expect_match err "$view shows one recording"
	done
	expect_status 1 "$BTPLUG" functions -i trace.data -i absent.data
	expect_match err absent.data
	expect_status 1 "$BTPLUG" functions -i trace.data -i trace.data --time 10%/1
	expect_match err 'needs one recording'

	echo 'thread 1 1 0 idle' | "$TOOLS/make_lbr" none.data
	expect_eq "$(fields sym,count functions -i none.data -i trace.data 2>err | of classify)" 64000
	expect_match err 'none.data has no branch data, and is left out'
	expect_status 1 "$BTPLUG" functions -i none.data -i none.data
}

test_gdb_ranks_several_and_replays_none() {
	build_branchy branchy
	record_as a ./branchy
	mkfifo pipe
	host gdb -nx -batch -x "$BUILD/btplug.gdb" -ex 'btrace-load -i a.data -i pipe' \
		-ex 'btrace-load a.data a.data' -ex 'btrace-history' -ex 'btrace-replay' -ex 'btrace-backtrace' \
		-ex 'btrace-functions -n 1' ./branchy >out 2>&1
	expect_match out 'pipe: GDB cannot read'
	expect_match out 'history shows one recording'
	expect_match out 'this needs one history'
	expect_match out '128,000 .* classify'
}

run_tests
