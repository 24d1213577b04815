# shellcheck shell=bash
# Sourced after lib.sh by the tests of btplug record. They judge a recording by stock perf alone.

# record STATUS COMMAND...: records ./perf.data in software; perf must find no error in it.
record() {
	local status=$1
	shift
	expect_status "$status" "$BTPLUG" record --software -N -- "$@"
	expect_decodable perf.data
}

expect_decodable() {
	perf script -i "$1" --itrace=e >errors 2>&1
	expect_no_match errors .
}

# Prints TID FROM TO FROM_SYMBOL TO_SYMBOL for each branch; a symbol is NAME+OFFSET or [unknown].
branches() {
	perf script -i perf.data --itrace=b -F tid,ip,addr,sym,symoff |
		awk '{ print $1, $2, $5, $3, $6 }'
}

# entries REGEX: prints TID NAME for each arrival at the start of a function whose name matches.
# Resuming after a pause is no arrival, unless the second argument is "resumed".
entries() {
	branches | awk -v name="^($1)[+]0x0\$" -v resumed="${2:-}" \
		'$5 ~ name && (resumed || $2 != "0") { sub(/[+].*/, "", $5); print $1, $5 }'
}

expect_no_drafts() {
	expect_eq "$(find . -name '.btplug-*' -o -name '*.old')" "" "left behind"
}
