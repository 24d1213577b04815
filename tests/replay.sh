# shellcheck shell=bash
# Sourced after lib.sh by the tests of replay.

# shellcheck source=gdb.sh
. "$ROOT/tests/gdb.sh"

# replay COMMAND...: runs each in one GDB that has ./perf.data loaded, and leaves all output in ./out.
replay() {
	in_gdb "btrace-load ${LOAD:-}" 'unset environment LD_PRELOAD' "$@" >out 2>&1 || true
	! grep -qE 'internal-error|Error in sourced|does not match this frame' out || fail "$(tail -n 30 out)"
}

# record_program NAME [FLAGS...]
record_program() {
	compile "$@"
	software_record "./$1"
}

# at COMMENT: the line of stepping.c that has it, as a location.
at() {
	echo "stepping.c:$(grep -nF "/* $1 */" "$ROOT/tests/programs/stepping.c" | cut -d : -f 1)"
}

# The comments of the source lines that GDB has shown, apart by commas.
stops() {
	sed -nE 's#^(0x[0-9a-f]+\s+)?[0-9]+\s.*/\* (.*) \*/$#\2#p' out | paste -sd ,
}

# The functions of each backtrace, on a line.
backtraces() {
	sed -nE 's/^#([0-9]+) +(0x[0-9a-f]+ in )?(<[^>]*>|[^ ]+).*/\1 \3/p' out |
		awk '$1 == 0 && NR > 1 { print "" } { sub(/^[0-9]+/, ""); printf "%s", $0 } END { print "" }' |
		sed 's/^ //'
}

# The values that print has shown, apart by spaces.
values() {
	sed -nE 's/^[$][0-9]+ = //p' out | paste -sd ' '
}
