#!/usr/bin/env bash
# The history, info and dump views in the shell.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

record_steps() {
	compile steps "$@"
	software_record ./steps
}

line_of() {
	echo "steps.c:$(grep -n "$1" "$ROOT/tests/programs/steps.c" | cut -d : -f 1)"
}

test_rows_name_symbols_plt_entries_and_lines() {
	for flags in '-pie' '-no-pie' '-fcf-protection -Wl,-z,ibtplt' '-Wl,-z,now -gdwarf-4'; do
		# shellcheck disable=SC2086
		record_steps $flags
		fields kind,to_sym,source history >rows
		expect_eq "$(grep -c "^call twice $(line_of 'the call')$" rows)" 3 "calls with $flags"
		expect_match rows '^call printf@plt steps.c:'
	done
}

test_a_separate_debug_file_gives_names_and_lines() {
	compile steps
	objcopy --only-keep-debug steps steps.debug
	objcopy --strip-all --add-gnu-debuglink=steps.debug steps
	software_record ./steps
	fields kind,to_sym,source history >rows
	expect_match rows "^call twice $(line_of 'the call')$"
}

test_lines_and_instructions() {
	record_steps -O0
	fields source,text history --lines >lines
	expect_eq "$(grep -c "^$(line_of 'in twice') return 2 \* number;" lines)" 3
	fields sym,asm history --insns >insns
	expect_eq "$(grep -c '^twice pushq %rbp$' insns)" 3
}

test_lines_without_line_information_say_why() {
	compile crash -w -g0
	software_record ./crash trap
	expect_status 0 "$BTPLUG" history --lines -n 1
	expect_match err 'no line information'
	compile crash -w
	software_record ./crash trap
	expect_status 0 "$BTPLUG" history --lines -n 1
	expect_no_match err 'no line information'
}

test_a_crash_is_named_and_placed() {
	local mode
	compile crash
	expect_status 139 "$BTPLUG" record --software -- ./crash store
	expect_match err 'crash was ended by signal 11 \(Segmentation fault\)'
	for mode in --insns --lines; do
		"$BTPLUG" history $mode -n 3 | tail -n 1 >last
		expect_match last '^-- history ends at store\+0x[0-9a-f]+, crash.c:[0-9]+, which did not complete --$'
	done
	expect_status 139 "$BTPLUG" record --software -- ./crash heap
	expect_eq "$(fields kind,insns history -n 2 | xargs | sed -E 's/call [0-9]+/call/')" "ind_call fatal_signal 0"
}

test_recursion_that_leaves_no_trace_says_so() {
	compile crash -w
	software_record ./crash recurse
	expect_status 0 "$BTPLUG" history --calls -n 2
	expect_match err 'recursion of direct branches ran; PT does not say how often'
	fields dropped info >out
	expect_match out '^1 loop: '
	software_record ./crash overflow
	expect_eq "$(fields dropped info)" -
}

test_history_goes_on_after_generated_code() {
	compile crash
	software_record ./crash generated
	expect_eq "$(fields kind history -n 4 | xargs)" "ind_call gap start call fatal_signal"
}

test_a_table_shortens_long_names_and_tsv_does_not() {
	local name
	name=$(printf 'ns%s::' $(seq 20))'list<pair<int, int> >::operator<'
	compile steps
	objcopy --redefine-sym "twice=$name" steps
	software_record ./steps
	expect_status 0 "$BTPLUG" history
	expect_match out ' list<>::operator< +call '
	fields to_sym history >names
	grep -qxF "$name" names || fail "no whole name"
}

test_calls_are_indented() {
	record_steps -O0
	"$BTPLUG" history --calls --fields tree | grep -E '^ *(main|sum|twice)$' >shown
	expect_eq "$(sed "s/^$(sed -n '1s/main//p' shown)//" shown | tr ' \n' '.,')" "main,..sum,....twice,....twice,....twice,"
}

test_the_last_rows_are_the_end_of_all_rows() {
	local mode count
	compile threads -pthread
	software_record ./threads
	for mode in '-j 1' --insns --lines --calls -q; do
		# shellcheck disable=SC2086
		"$BTPLUG" history $mode --format tsv | tail -n +2 >all
		for count in 1 32 70000; do
			# shellcheck disable=SC2086
			"$BTPLUG" history $mode --format tsv -n $count | tail -n +2 >last
			tail -n $count all >expected
			expect_same last expected
		done
	done
}

test_the_interfaces_fields_are_there() {
	record_steps
	expect_eq "$("$BTPLUG" history --format tsv -n 0 | cut -f 1-13 | xargs)" \
		"tid from to from_sym to_sym kind insns cycles ipc pred spec time source"
	"$BTPLUG" history --format json | jq -se '.[0] | .from == null and .kind == "start" and .cycles == null and (.to | test("^0x"))'
	"$BTPLUG" info --format json |
		jq -e '.kind == "pt" and .branches > 0 and .cycles == null and .gaps == 0 and .recorder == "software" and
			has("samples") and has("entries") and has("rejected_runs") and has("wrong_path")'
	expect_eq "$(fields insns history | awk '{ sum += $1 } END { print sum }')" "$(fields instructions info)"
}

test_a_table_leaves_out_what_the_recording_lacks_and_says_so() {
	record_steps
	expect_status 0 "$BTPLUG" history -n 5
	expect_match out '^From +To +Kind +Insns'
	expect_no_match out 'Cycles|btplug'
	expect_match err 'No Cycles.*btplug record'
	expect_status 0 "$BTPLUG" history -n 5 --format tsv
	expect_match err 'times show the order of events'
}

test_selection() {
	local pid
	software_record sh -c 'seq 3 | sort'
	expect_eq "$(fields comm history --comm seq,sort | sort -u | xargs)" "seq sort"
	pid=$(fields pid history --comm seq -n 1)
	expect_eq "$(fields pid history --pid "$pid" | sort -u)" "$pid"
	expect_eq "$(fields branches info --tid "$pid")" "$(fields from,to history --tid "$pid" | grep -cv -- -)"
	fields time,from history >all
	{ fields time,from history --time 50%/1 && fields time,from history --time 50%/2; } >halves
	expect_same halves all
	expect_status 0 "$BTPLUG" history --tid 1
	expect_match err 'no rows: nothing .* matches'
}

test_missing_code_is_a_gap_that_symfs_fills() {
	local instructions
	record_steps
	instructions=$(fields instructions info)
	mkdir -p 'kept here/deep'
	mv steps 'kept here/deep/renamed'
	expect_status 0 "$BTPLUG" history
	expect_match out '^-- missing code at 0x[0-9a-f]+ in steps: history lost --$'
	expect_match err 'no code for .*/steps: not found'
	expect_match err 'pass --symfs FOLDER'
	expect_eq "$(fields missing_binaries info)" "$PWD/steps"
	# A gap has no ends, and what follows it starts anew.
	fields kind,from,to history | grep -A 1 '^gap' | grep -v '^--' >around
	expect_eq "$(sed 's/0x.*//' around | sort -u | tr '\n' ,)" "gap - -,start - ,"
	expect_eq "$(fields instructions,gaps info --symfs 'kept here')" "$instructions 0"
}

test_a_rebuilt_binary_is_refused() {
	record_steps -O0
	compile steps -O2
	expect_status 0 "$BTPLUG" info
	expect_match out '^Missing .*/steps has build id [0-9a-f]{40}, not the recorded [0-9a-f]{40}'
	fields to_sym history >names
	expect_no_match names '^(main|sum)'
}

copy_out() {
	dd if=perf.data iflag=skip_bytes,count_bytes skip="$1" count=$(($2 - $1)) status=none
}

test_bare_packets_decode_with_their_code() {
	local offset size start=0 end=0
	compile every_branch -static -nostdlib -fno-stack-protector
	software_record ./every_branch
	fields offset,size,layer dump | awk '$3 == "packet" { print $1, $2 }' >places
	# A record's packets lie together, after its header.
	while read -r offset size; do
		((offset == end)) || { copy_out "$start" "$end" && start=$((offset)); }
		end=$((offset + size))
	done <places >packets
	copy_out "$start" "$end" >>packets
	fields from,to,kind,from_sym history >expected
	fields from,to,kind,from_sym history --pt packets --elf every_branch >bare
	expect_same bare expected
}

test_standard_input_and_the_pipe_form() {
	record_steps
	fields from,to history >expected
	# shellcheck disable=SC2002
	cat perf.data | fields from,to history -i - >piped
	expect_same piped expected
	perf record -q -e cpu-clock:u -F 5000 -o - -- seq 2000000 >/dev/null 2>&1 || skip "perf cannot record here"
	perf record -q -e cpu-clock:u -F 5000 -o - -- sh -c 'seq 2000000 >/dev/null' >stream
	expect_eq "$(fields samples,events info -i - <stream)" "$(perf script -i - -F ip <stream | wc -l) cpu-clock:u"
}

test_dump_shows_perfs_packets() {
	record_steps
	perf report -D 2>/dev/null | awk '/^\.  [0-9a-f]+:/ { for (i = 3; i <= NF; i++) if ($i ~ /^(TNT|TIP|FUP|PSB|TSC)/) { print $i; next } }' >theirs
	fields name dump | grep -E '^(TNT|TIP|FUP|PSB|TSC)' >ours
	expect_same ours theirs
	expect_status 0 "$BTPLUG" dump
	expect_match out 'MMAP2 .*path=.*/steps$'
}

test_stacks_made_from_pt_hold_every_branch_once() {
	record_steps
	fields from,to history | grep -v -- - >expected
	"$BTPLUG" history --format brstack | awk '{ for (i = NF; i; i--) { split($i, f, "/"); print f[1], f[2] } }' >stacked
	expect_same stacked expected
}

run_tests
