# shellcheck shell=bash
# Sourced after lib.sh by the tests that debug tests/programs/variables.c.

# shellcheck source=replay.sh
. "$ROOT/tests/replay.sh"
# shellcheck source=live.sh
. "$ROOT/tests/live.sh"

PROGRAM=./variables
QUIET='handle SIGUSR1 SIGSEGV nostop noprint'

# at COMMENT: the line of variables.c that has it, as a location.
at() {
	echo "variables.c:$(grep -nF "/* $1 */" "$ROOT/tests/programs/variables.c" | cut -d : -f 1)"
}

# at_the_end COMMAND...: runs each at a live stop near the end of a run with values.
at_the_end() {
	debug 'btrace-last-branch off' "$QUIET" "tbreak $(at ends)" 'btrace-run --values' "$@"
}

# The old and new value of each hit of a watchpoint, as "1>2 2>3".
changes() {
	sed -nE '/^Old value = /{s///;N;s/\nNew value = />/p}' out | paste -sd ' '
}
