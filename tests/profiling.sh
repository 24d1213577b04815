# shellcheck shell=bash
# Sourced after lib.sh by the tests of the ranking views.

# record_known FLAGS...: tests/programs/known_counts.c, into ./perf.data.
record_known() {
	compile known_counts "$@"
	software_record ./known_counts
}

# Records examples/branchy.c into ./trace.data, and cuts that into the samples of ./perf.data.
record_branchy() {
	gcc -g -O0 -o branchy "$ROOT/examples/branchy.c"
	software_record ./branchy
	mv perf.data trace.data
	"$ROOT/examples/synthesize" trace.data perf.data
}

# of SYMBOL: of lines that begin with a symbol, the rest of those with this one, on one line.
of() {
	awk -v name="$1" '$1 == name { $1 = ""; print }' | xargs
}

# line_of TEXT: in known_counts.c.
line_of() {
	grep -nF -- "$1" "$ROOT/tests/programs/known_counts.c" | cut -d : -f 1
}
