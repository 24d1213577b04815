# shellcheck shell=bash
# Sourced after lib.sh by the tests that drive GDB. GDB names the debugger to use.

# in_gdb COMMAND...: runs each in one GDB with the btrace-* commands, on $PROGRAM if that is set.
in_gdb() {
	local command arguments=()
	for command; do
		arguments+=(-ex "$command")
	done
	host "${GDB:-gdb}" -nx -batch -ex "source $BUILD/btplug.gdb" "${arguments[@]}" ${PROGRAM:+"$PROGRAM"}
}

# start_gdb ARGUMENT...: one that reads descriptor 3 and adds to ./out. Sets $gdb to its pid.
# Temporary files go to ./tmp.
start_gdb() {
	mkfifo commands
	mkdir tmp
	: >out
	set -m # or the shell would start it with SIGINT ignored
	TMPDIR=$PWD/tmp LD_PRELOAD=${SANITIZER_RUNTIME:-} ASAN_OPTIONS=detect_leaks=0 \
		"${GDB:-gdb}" -nx -q -ex "source $BUILD/btplug.gdb" "$@" <commands >>out 2>&1 &
	# shellcheck disable=SC2034
	gdb=$!
	exec 3>commands
}

# start_gdb_on_terminal ROWS ARGUMENT...: likewise, for `press` and `see`. It ends with the test.
start_gdb_on_terminal() {
	command -v tmux >/dev/null || skip "no tmux"
	mkdir tmp
	trap 'tmux -S socket kill-server 2>/dev/null || true' EXIT
	tmux -S socket -f /dev/null new-session -d -x 140 -y "$1" \
		env TMPDIR="$PWD/tmp" LD_PRELOAD="${SANITIZER_RUNTIME:-}" ASAN_OPTIONS=detect_leaks=0 \
		"${GDB:-gdb}" -nx -q -x "$BUILD/btplug.gdb" -ex 'unset environment LD_PRELOAD' "${@:2}"
	see '^\(gdb\)'
}

press() {
	tmux -S socket send-keys "$@"
}

# see REGEX [COUNT]: waits until the screen has so many lines that match.
see() {
	local tries=600
	while ((tries--)) && tmux -S socket capture-pane -p -S - >screen && (($(grep -cE -- "$1" screen) < ${2:-1})); do
		sleep 0.1
	done
	(($(grep -cE -- "$1" screen) >= ${2:-1})) || fail "not on the screen: $1" "$(cat screen)"
}
