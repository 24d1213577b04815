# shellcheck shell=bash
# Writes the pipe form of perf.data a field at a time, for inputs that no perf would make.

# number SIZE VALUE...: little-endian.
number() {
	local size=$1 value i text=
	shift
	for value; do
		for ((i = 0; i < size; i++)); do
			printf -v text '%s\\x%02x' "$text" $((value >> 8 * i & 255))
		done
	done
	printf %b "$text"
}

# record TYPE MISC BODY_SIZE: its header.
record() {
	number 4 "$1"
	number 2 "$2" $(($3 + 8))
}

# pipe_header FLAGS BRANCH_FILTER: with one event, whose samples have an address and a stack.
pipe_header() {
	printf PERFILE2
	number 8 16
	record 64 0 88
	number 4 0 80
	number 8 0 1 0x801 0 "$1" 0 0 0 "$2" 1
}

# sample FROM TO [FLAGS [MISC]]: with one entry.
sample() {
	record 9 "${4:-2}" 40
	number 8 "$2" 1 "$1" "$2" "${3:-2}"
}
