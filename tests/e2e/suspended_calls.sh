#!/usr/bin/env bash
# Calls whose goroutine or coroutine is suspended and resumed.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# spin_under FUNC [OPTION...]: the instructions of spin in that selection.
spin_under() {
	fields insns functions --symbols spin --under "$@" 2>/dev/null
}

# expect_call_is_selected FUNC N: --call selects as many instructions as calls gives.
expect_call_is_selected() {
	expect_eq "$(fields insns functions --all --under "$1" --call "$2" 2>/dev/null | awk '{ sum += $1 } END { print sum }')" \
		"$(fields call,insns calls "$1" 2>/dev/null | awk -v call="$2" '$1 == call { print $2 }')" "call $2"
}

# spin_stacks: each folded stack that ends in spin, with its instructions.
spin_stacks() {
	"$BTPLUG" export --format folded 2>/dev/null | sed -nE 's/^[^;]*;(.*);spin /\1 /p' | sort | paste -sd '|'
}

test_a_goroutine_is_told_by_its_later_returns_on_any_thread() {
	local costs
	compile goroutines -O0 -pthread
	software_record ./goroutines
	expect_eq "$(fields call,note calls main.handle --sort call 2>/dev/null | xargs)" \
		'1 - 2 - 3 - 4 unfinished 5 unfinished'
	read -ra costs < <(fields insns calls main.handle --sort call 2>/dev/null | xargs)
	expect_eq $((costs[0] - costs[1])) $((4 * (1000 - 100)))
	expect_eq "$(spin_under main.handle --call 1) $(spin_under main.handle --call 2)" '4002 402'
	expect_eq "$(spin_under main.first)" $((4002 + 42))
	expect_call_is_selected main.handle 1
	expect_call_is_selected main.handle 2
	expect_eq "$(spin_stacks)" 'main.first;main.handle 4044|main.second;main.handle 402|main.twin;main.handle 44'
	expect_eq "$(fields sym,count,insns callers main.handle | grep first)" "main.first 2 $((costs[0] + costs[2]))"
}

test_goroutines_with_the_same_stack_are_not_guessed() {
	compile goroutines -O0 -pthread
	software_record ./goroutines
	expect_status 0 "$BTPLUG" calls main.handle
	expect_match out '^2 of the 5 calls are unfinished, after [0-9]+ instructions in all'
	expect_match err '2 of the 5 calls were suspended and resumed'
	expect_match err '2 of the 5 calls were suspended, and no resumption could be matched'
	expect_eq "$(spin_under main.handle --call 4)" 11
	expect_status 0 "$BTPLUG" calls main.handle --format tsv
	expect_match err '2 of the 5 calls are unfinished'
}

test_a_blocked_goroutine_is_not_matched_if_others_may_be_unseen() {
	compile goroutines -O0 -pthread
	software_record ./goroutines late
	expect_eq "$(fields note calls main.handle 2>/dev/null | grep -c unfinished)" 4
}

test_a_coroutine_goes_on_with_its_call() {
	local costs
	compile generators -O0 -Wl,-z,now
	software_record ./generators
	expect_eq "$(fields call,note calls handle --sort call | xargs)" '1 - 2 -'
	read -ra costs < <(fields insns calls handle --sort call | xargs)
	expect_eq $((costs[1] - costs[0])) $((6 * (1000 - 100)))
	expect_eq "$(spin_under handle --call 2)" 6003
	expect_call_is_selected handle 2
}

test_coroutines_with_the_same_stack_are_not_guessed() {
	compile generators -O0
	software_record ./generators twice
	expect_eq "$(fields note calls handle 2>/dev/null | xargs)" 'unfinished unfinished unfinished unfinished'
	expect_eq "$(spin_under handle --call 1)" 201
}

test_go() {
	command -v go >/dev/null || skip "no go"
	go build -o waits "$ROOT/tests/programs/waits.go"
	software_record ./waits
	expect_eq "$(fields note calls main.handle --all | sort | uniq -c | xargs)" '20 -'
	expect_eq "$(fields call calls main.handle -n 1 2>/dev/null)" 7
	expect_call_is_selected main.handle 7
	expect_eq "$(fields sym,count callers main.handle)" 'main.main 20'
	expect_eq "$("$BTPLUG" export --format folded 2>/dev/null | grep -F ';main.handle' | cut -d ';' -f 2,3 | sort -u)" \
		'runtime.main;main.main'
}

run_tests
