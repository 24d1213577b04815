# shellcheck shell=bash
# The benchmark's recordings, each made when it is first needed. To add one, define
# make_NAME FILE, which also prints what the recording is. NAME-default and NAME-filtered are
# the same flow in the packets that hardware would have written.

# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

INSNS=${BENCH_INSNS:-200000000}
FOLDER=${BENCH_FOLDER:-/usr/include}
RECORDINGS=${BENCH_KEEP:-$WORK}
CC1_SOURCE=decoder/base/pool.c
DERIVE=$BUILD/tests/tools/derive
[[ $INSNS =~ ^[1-9][0-9]*$ ]] || fail 'BENCH_INSNS takes a whole number above 0'

# use NAME: sets `data` and `title`.
use() {
	local file=$RECORDINGS/$1.data said
	if [ ! -s "$file.title" ]; then
		mkdir -p "$RECORDINGS"
		rm -f "$file"
		case $1 in
		*-*) said=$(make_shaped "${1#*-}" "${1%-*}" "$file") ;;
		*) said=$("make_$1" "$file") ;;
		esac
		echo "$said; $((($(stat -c %s "$file") + 500000) / 1000000)) MB" >"$file.title"
	fi
	data=$file
	# shellcheck disable=SC2034 # for the caller
	title=$(<"$file.title")
}

# record FILE COMMAND...: prints its instructions. The command's own status does not matter.
record() {
	rm -f "$1"
	"$BTPLUG" record --software -o "$1" -- "${@:2}" >/dev/null 2>"$WORK/messages" || true
	[ -s "$1" ] || fail "cannot record ${*:2}" "$(cat "$WORK/messages")"
	fields instructions info -i "$1"
}

# record_repeating FILE OPERAND COMMAND...: names the operand as often as it takes.
record_repeating() {
	local insns operands=("$2") times
	insns=$(record "$1" "${@:3}" "$2")
	times=$(((INSNS + insns / 2) / insns))
	while ((${#operands[@]} < times)); do
		operands+=("$2")
	done
	((times <= 1)) || insns=$(record "$1" "${@:3}" "${operands[@]}")
	echo "${#operands[@]} times: $insns instructions"
}

make_grep() {
	local size
	size=$(record_repeating "$1" "$FOLDER" grep -rI pudding)
	echo "grep -rI pudding $FOLDER, $size"
}

make_gzip() {
	local size
	{ find "$FOLDER" -type f -print0 | sort -z | xargs -0 cat 2>/dev/null || true; } |
		head -c 500000 >"$WORK/text"
	size=$(record_repeating "$1" "$WORK/text" gzip -c)
	echo "gzip of 500 kB from $FOLDER, $size"
}

# prepare_cc1: sets `cc1` to the command.
prepare_cc1() {
	quietly gcc -E -D_GNU_SOURCE -I"$ROOT" -I"$ROOT/include" "$ROOT/$CC1_SOURCE" -o "$WORK/source.i"
	cc1=("$(gcc -print-prog-name=cc1)" -quiet -O2 "$WORK/source.i" -o "$WORK/source.s")
}

make_cc1() {
	local cc1 insns blocks
	prepare_cc1
	insns=$(record "$1" "${cc1[@]}")
	blocks=$(fields count blocks -i "$1" | wc -l)
	echo "cc1 -O2 $CC1_SOURCE: $insns instructions, $blocks blocks"
}

# The recorder does not randomize addresses, so a preloaded library makes each address space differ.
make_processes() {
	local cc1 insns
	prepare_cc1
	# shellcheck disable=SC2016 # for the recorded shell to expand
	insns=$(record "$1" sh -c 'for name in z.so.1 zstd.so.1 lzma.so.5 deflate.so.0 elf.so.1 ipt.so.2; do
		LD_PRELOAD=lib$name "$@"; done' sh "${cc1[@]}")
	echo "six processes of cc1, each with its libraries at other addresses: $insns instructions"
}

make_perl() {
	local insns
	# shellcheck disable=SC2016 # for perl to expand
	insns=$(record "$1" perl -e '
		sub fib { my $n = shift; $n < 2 ? $n : fib($n - 1) + fib($n - 2) }
		for my $i (1 .. $ARGV[0]) {
			my $key = "key" . $i * 7919 % 5003;
			$list{$key} .= sprintf("%d,", $i);
			$list{$key} =~ s/^(\d+),(\d+),/$2,/;
			fib(4);
		}' $((INSNS / 20000 + 1)))
	echo "perl with hashes, regular expressions and recursion: $insns instructions"
}

# Prints the function of the current workload that has the most calls, as DSO:ADDRESS.
most_called_function() {
	fields dso,start functions --sort count -i "$data" | sed -n '1{s|.*/||;s/\t/:/;p}'
}

# make_shaped SHAPE WORKLOAD FILE
make_shaped() {
	use "$2"
	quietly "$DERIVE" "$1" "$data" "$3" >"$3.cycles"
	[ -s "$3.cycles" ] || rm "$3.cycles"
	echo "the $2 trace in hardware's $1 shape: $(fields instructions,pauses info -i "$3" |
		awk '{ print $1, "instructions,", $2, "pauses" }')"
}

# repeat_to BYTES IN OUT: prints how often that takes.
repeat_to() {
	local times=$(($1 / $(stat -c %s "$2") + 1))
	quietly "$DERIVE" repeat "$times" "$2" "$3"
	echo "$times"
}

make_lbr() {
	local times
	record "$WORK/short.data" grep -rI pudding "$ROOT/decoder" "$ROOT/plugin" "$ROOT/tests" >/dev/null
	quietly "$ROOT/examples/synthesize" "$WORK/short.data" "$WORK/stacks.data"
	times=$(repeat_to 205000000 "$WORK/stacks.data" "$1")
	echo "branch stacks cut from a short grep, with synthetic timings, $times times over"
}

make_tenfold() {
	use grep
	quietly "$DERIVE" repeat 10 "$data" "$1"
	echo 'the grep trace, 10 times over'
}

make_gigabyte() {
	local times
	use grep
	times=$(repeat_to 1000000000 "$data" "$1")
	echo "the grep trace, $times times over"
}
