# shellcheck shell=bash
# Sourced by every end-to-end test file. A file defines functions named test_*
# and ends with run_tests. Each function runs in an empty folder of its own,
# under errexit, and fails with its first failing command.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "${BUILD:-$ROOT/build}" && pwd)
BTPLUG=$BUILD/btplug
TOOLS=$BUILD/tests/tools
SHARED=$(mktemp -d) # what the tests of one file have in common
trap 'rm -rf "$SHARED"' EXIT
# perf keeps binaries under $HOME, where a later test would find them.
export HOME=$SHARED LC_ALL=C DEBUGINFOD_URLS='' PERF_PAGER=cat ROOT BUILD BTPLUG TOOLS
unset COLUMNS
readonly SKIPPED=77

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

skip() {
	echo "$1"
	exit "$SKIPPED"
}

# expect_eq ACTUAL EXPECTED [WHAT]
expect_eq() {
	[ "$1" = "$2" ] || fail "${3:-value} differs" "expected: $2" "actual:   $1"
}

# expect_match FILE REGEX
expect_match() {
	grep -qE -- "$2" "$1" || fail "$1 does not match: $2" "$(head -n 40 "$1")"
}

# expect_no_match FILE REGEX
expect_no_match() {
	[ -f "$1" ] || fail "$1 is missing"
	! grep -qE -- "$2" "$1" || fail "$1 matches: $2" "$(grep -m 5 -E -- "$2" "$1")"
}

# expect_same FILE FILE: equal, and not for want of content.
expect_same() {
	[ -s "$1" ] || fail "$1 is empty"
	cmp -s "$1" "$2" || fail "$1 and $2 differ" "$(diff "$1" "$2" | head -n 20)"
}

# expect_status STATUS COMMAND...: leaves the output in ./out and ./err.
expect_status() {
	local expected=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	[ "$status" = "$expected" ] || fail "$*: status $status, not $expected" "$(head -n 20 err)"
}

# compile NAME [FLAGS...]: builds tests/programs/NAME.c or NAME.cc as ./NAME.
compile() {
	local name=$1 source=$ROOT/tests/programs/$1
	shift
	if [ -f "$source.cc" ]; then
		g++ -g -o "$name" "$source.cc" "$@"
	else
		gcc -g -o "$name" "$source.c" "$@"
	fi
}

# host COMMAND...: runs gdb or perf, with the runtime that a sanitized module needs.
host() {
	if [ -n "${SANITIZER_RUNTIME:-}" ]; then
		LD_PRELOAD=$SANITIZER_RUNTIME ASAN_OPTIONS=detect_leaks=0 timeout 300 "$@"
	else
		timeout 300 "$@"
	fi
}

# corpus_file NAME: sets $file to NAME in one of the folders of $CORPUS, or skips the test.
corpus_file() {
	local folder
	for folder in ${CORPUS:-}; do
		[[ $folder == /* ]] || folder=$ROOT/$folder
		file=$folder/$1
		[ ! -e "$file" ] || return 0
	done
	skip "no $1 in CORPUS"
}

# corpus_set NAME: likewise for a folder with a perf.data and its code; sets $input to the options that open it.
corpus_set() {
	corpus_file "$1"
	# shellcheck disable=SC2034
	input=(-i "$file/perf.data" --symfs "$file")
}

# software_record COMMAND...: into ./perf.data, whatever the status; the output goes to ./program.out.
software_record() {
	"$BTPLUG" record --software -N -- "$@" >program.out 2>record.err || [ -s perf.data ]
}

# generate_text_tree FOLDER FILES: files of made-up words, the same each time, for grep to search.
generate_text_tree() {
	mkdir -p "$1"/{a,b,c,d}
	awk -v folder="$1" -v files="$2" 'BEGIN {
		state = 1
		for (i = 0; i < files; i++) {
			file = sprintf("%s/%c/%d.txt", folder, 97 + i % 4, i)
			for (n = 1500 + i * 37 % 4000; n > 0; n--) {
				state = state * 16807 % 2147483647
				pick = state % 400
				printf "%s", pick < 10 ? "\n" : pick < 70 ? " " : sprintf("%c", 97 + pick % 26) >file
			}
			print "" >file
			close(file)
		}
	}'
}

# address_of SYMBOL BINARY
address_of() {
	nm "$2" | awk -v name="$1" '$3 == name { sub(/^0+/, "", $1); print "0x" $1 }'
}

# Builds ./steps, and sets the addresses of the function $twice, of the $call to it and of its $ret.
# shellcheck disable=SC2034
compile_steps() {
	compile steps -no-pie -O0
	twice=$(address_of twice steps)
	call=0x$(objdump -d steps | awk '/call.*<twice>/ { sub(":", ""); print $1 }')
	ret=0x$(objdump -d steps --disassemble=twice | awk '/\tret/ { sub(":", ""); print $1 }')
}

# fields NAMES VIEW [OPTIONS...]: prints those fields of a view's rows, apart by spaces.
fields() {
	"$BTPLUG" "${@:2}" --format tsv --fields "$1" | tail -n +2 | tr '\t' ' '
}

# wait_for FILE REGEX: for a minute at most.
wait_for() {
	local tries=600
	while ((tries--)) && ! grep -qE -- "$2" "$1"; do
		sleep 0.1
	done
	expect_match "$1" "$2"
}

# Runs the test_* functions whose names match $ONLY, and prints a line for each.
run_tests() {
	local name file status
	file=$(basename "$0" .sh)
	for name in $(compgen -A function test_ | grep -E -- "${ONLY:-.}"); do
		mkdir "$SHARED/$name"
		(
			set -eu -o pipefail
			cd "$SHARED/$name"
			"$name"
		) >"$SHARED/log" 2>&1 </dev/null
		status=$?
		case $status in
		0) echo "ok   $file: ${name#test_}" ;;
		"$SKIPPED") echo "skip $file: ${name#test_} ($(tail -n 1 "$SHARED/log"))" ;;
		*)
			echo "FAIL $file: ${name#test_} (status $status)"
			tail -n 60 "$SHARED/log" | sed 's/^/     | /'
			;;
		esac
		rm -rf "${SHARED:?}/$name"
	done
}
