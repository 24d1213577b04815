#!/usr/bin/env bash
# calls --explain: one call beside a typical one.
# shellcheck disable=SC2016 # $pc is GDB's
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../comparing.sh
. "$ROOT/tests/comparing.sh"
# shellcheck source=../replay.sh
. "$ROOT/tests/replay.sh"

COMPARED=$ROOT/tests/programs/explained.c

record_requests() {
	build program -no-pie "$@"
	software_record ./program quit
}

# explained FIELDS OPTIONS...: those fields of the rows for call 7.
explained() {
	fields "$1" calls serve --explain 7 "${@:2}"
}

# cost_of CALL [FIELD]: as the calls view lists it.
cost_of() {
	fields "call,${2:-insns}" calls serve | awk -v call="$1" '$1 == call { print $2 }'
}

test_the_extra_cost_and_its_decision_are_found() {
	local flags extra each
	for flags in -O0 -O2 '-O1 -DTHREADED'; do
		# shellcheck disable=SC2086 # several flags
		record_requests $flags
		extra=$(($(cost_of 7) - $(cost_of 4)))
		each=$(fields insns calls tick -n 1)
		expect_eq "$(explained typical_call | sort -u)" 4
		expect_eq "$(explained sym,typical_count,count,delta_insns,delta_total_insns | grep ^tick)" \
			"tick 5 205 $((200 * each)) $((200 * each))"
		expect_eq "$(explained delta_insns | awk '{ sum += $1 } END { print sum }')" "$extra"
		expect_eq "$(explained sym --children | tail -n 1)" tick
		expect_eq "$(explained sym,delta_total_insns | grep -E '^(look_up|serve)' | sort | xargs)" "look_up $extra serve $extra"
		expect_eq "$(explained sym,change,total_insns | grep ^rebuild)" "rebuild new $(fields insns calls rebuild)"
		expect_eq "$(explained call,source,sym,count --flow | xargs)" \
			"7 $(line_with miss) look_up 1 4 $(line_with miss) look_up 1"
		expect_eq "$(explained sym --flow --unfold | sort -u | xargs)" 'look_up rebuild'
	done
}

test_the_table_names_both_calls_and_has_both_kinds_of_row() {
	record_requests -O0
	expect_status 0 "$BTPLUG" calls serve --explain 7
	tr -d , <out >table
	expect_match table "^Call 7 of serve took $(cost_of 7) instructions"
	expect_match table "^Call 4 took $(cost_of 4) instructions and is taken as typical: the median of the other 9 calls"
	expect_match table '^ *\+[0-9]+ +\+[0-9]+ +205 +5 +program +tick$'
	expect_match table "^1 +7 +1 +[0-9]+ +$(line_with miss) +look_up"
	expect_status 0 "$BTPLUG" calls serve --explain 7 --format json
	expect_eq "$(jq -c 'select(.sym == "tick") | [.count, .typical_call, .delta_cycles]' out)" '[205,4,null]'
	expect_match err 'call 4 took .* typical'
	host perf script --dlfilter "$BUILD/btplug.so" --dlarg 'calls serve --explain 7' >out
	expect_eq "$(tr -d , <out)" "$(cat table)"
}

test_any_two_calls_can_be_compared() {
	record_requests -O0
	expect_eq "$(explained sym,typical_count,typical_call --against 2 | grep ^tick)" 'tick 1 2'
	expect_eq "$(fields sym,delta_insns calls serve --explain 2 --against 1 | grep ^tick)" \
		"tick -$((8 * $(fields insns calls tick -n 1)))"
	expect_status 0 "$BTPLUG" calls tick --explain 1
	expect_match out '^Call 2 took'
	expect_match err 'every function took the same instructions'
	expect_match err 'both calls made the same decisions'
	expect_status 0 "$BTPLUG" calls serve --explain 11 --flow
	expect_match out '^Call 11 of serve is unfinished'
	expect_match out "^[12] +11 +1 +[0-9,]+ +$(line_with quit) "
}

test_cycles_and_time_agree_with_the_calls_view() {
	local measure typical total error
	record_requests -O0
	mv perf.data plain.data
	"$TOOLS/derive" timing plain.data perf.data >cycles
	for measure in cycles ns; do
		typical=$(fields call,note,$measure calls serve --sort +$measure | awk '$1 != 7 && $2 == "-" && ++n == 5 { print $3 }')
		expect_eq "$(cost_of "$(explained typical_call --sort $measure -n 1)" $measure)" "$typical"
		total=$(explained sym,total_$measure --sort $measure | sed -n 's/^serve //p')
		expect_eq "$(explained $measure --sort $measure | awk '{ sum += $1 } END { print sum }')" "$total"
		# The timing packets at the call's two ends are shared out in another way.
		error=$((total - $(cost_of 7 $measure)))
		((${error#-} * 10 < total)) || fail "$measure: $total is off by $error"
	done
	expect_eq "$(explained typical_call --sort insns -n 1)" 4
}

test_goto_takes_the_decisions() {
	local branch
	record_requests -O0 -DTHREADED
	branch=$(explained from --flow -n 1)
	replay 'btrace-calls serve --explain 7' 'btrace-goto 1' 'print/x $pc' stepi 'btrace-goto 2' 'print/x $pc' stepi \
		'btrace-goto 3'
	expect_eq "$(values)" "$branch $branch"
	expect_eq "$(stops)" 'miss,refill,miss,refill'
	expect_match out 'the last btrace-calls has no row 3'
}

test_bad_requests_are_refused() {
	local options
	record_requests -O0
	expect_status 1 "$BTPLUG" calls serve --explain 12
	expect_match err 'no call 12 of serve; the history has 11'
	expect_status 1 "$BTPLUG" calls rebuild --explain 1
	expect_match err 'no other finished call'
	for options in '--against 7' '--under main' '--sort call' '--sort cycles' '--min-percent 1' '--flow --children' \
		'--unfold --format tsv' '--fields caller' '--flow --fields only'; do
		# shellcheck disable=SC2086 # several words
		expect_status 2 "$BTPLUG" calls serve --explain 7 $options
		expect_eq "$(cat out)" ''
	done
	expect_status 2 "$BTPLUG" calls serve --flow
	expect_match err 'go with --explain'
	"$ROOT/examples/synthesize" perf.data stacks.data
	expect_status 1 "$BTPLUG" calls tick --explain 1 -i stacks.data
	expect_match err 'needs a trace'
}

run_tests
