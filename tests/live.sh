# shellcheck shell=bash
# Sourced after lib.sh by the tests of live debugging.

# shellcheck source=gdb.sh
. "$ROOT/tests/gdb.sh"

# debug COMMAND...: runs each in one GDB on ./live, or on $PROGRAM, and leaves all output in ./out.
# Temporary files go to ./tmp.
debug() {
	mkdir -p tmp
	TMPDIR=$PWD/tmp PROGRAM=${PROGRAM:-./live} in_gdb 'unset environment LD_PRELOAD' "$@" >out 2>&1 || true
	! grep -qE 'internal-error|Fatal signal|Error in sourced' out || fail "$(tail -n 30 out)"
}

# line_of COMMENT: the line of live.c that has it, as a location.
line_of() {
	echo "live.c:$(grep -nF "/* $1 */" "$ROOT/tests/programs/live.c" | cut -d : -f 1)"
}

# The lines of ./out that a regular expression matches, without their indent, apart by bars.
lines_of() {
	grep -E -- "$1" out | sed 's/^ *//' | paste -sd '|'
}

# The processes of a live run whose working folder is this one.
processes_here() {
	local folder=$PWD
	{ find /proc/[0-9]*/cwd -maxdepth 0 -lname "$folder" 2>/dev/null || true; } | cut -d / -f 3 |
		while read -r pid; do
			tr '\0' ' ' <"/proc/$pid/cmdline" 2>/dev/null | grep -E 'btplug-recorder|^cat' || true
		done
}

# Waits for a minute at most until no process or temporary file of a live run is left.
expect_nothing_left() {
	local tries=600
	while ((tries--)) && [ -n "$(processes_here)$(ls -A tmp)" ]; do
		sleep 0.1
	done
	expect_eq "$(processes_here)$(ls -A tmp)" '' 'what is left'
}
