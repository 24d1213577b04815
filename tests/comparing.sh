# shellcheck shell=bash
# Sourced after lib.sh by the tests of btplug diff.

COMPARED=$ROOT/tests/programs/compared.c

# build NAME FLAGS...: compiles $COMPARED as ./NAME.
build() {
	gcc -g -pthread -o "$1" "$COMPARED" "${@:2}"
}

# record_as NAME COMMAND...: into ./NAME.data.
record_as() {
	software_record "${@:2}"
	mv perf.data "$1.data"
}

# line_with COMMENT: the location of the line of $COMPARED that has the comment.
line_with() {
	echo "${COMPARED##*/}:$(grep -nF "/* $1 */" "$COMPARED" | cut -d : -f 1)"
}

# own_decisions FIELDS OPTIONS...: those fields of the rows of --flow outside the runtime libraries.
own_decisions() {
	fields "scope,$1" diff --flow "${@:2}" | sed -n 's/^program //p'
}
