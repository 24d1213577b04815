# shellcheck shell=bash
# Sourced after lib.sh by the tests of an installed btplug.

# make_in FOLDER ARGUMENTS...: free of the options and variables of the make that runs the tests.
make_in() {
	env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u PREFIX -u DESTDIR -u LIBDIR -u DLFILTERDIR \
		make -s -C "$@"
}

# make_built ARGUMENTS...: on the build under test, which other tests are using, so it stays as it is.
make_built() {
	make_in "$ROOT" -o all BUILD="$BUILD" "$@"
}

# A program that links a sanitized library must be sanitized too.
cc() {
	if [[ ${SANITIZER_RUNTIME:-} && $* == *-lbtplug* ]]; then
		set -- "$@" -fsanitize=address,undefined
	fi
	command cc "$@"
}

# expect_working PREFIX FILTER: the installation there records a program, and shows its history in
# GDB (live too), through perf with --dlfilter=FILTER, and to a program on its library. It has its manual.
expect_working() {
	local call='main\+0x[0-9a-f]+ +classify +call .* crash\.c:'
	cc -g -o crash "$ROOT/examples/crash.c"
	expect_status 139 "$1/bin/btplug" record --software -- ./crash

	host "$1/bin/btplug" gdb -nx -batch -ex btrace-load -ex 'btrace-history -n 5' >by-command
	expect_match by-command "$call"
	echo "source $1/lib/btplug/btplug.gdb" >"$HOME/.gdbinit"
	host gdb -batch -ex btrace-load -ex 'btrace-history -n 5' >by-gdbinit
	rm "$HOME/.gdbinit"
	expect_same by-command by-gdbinit

	host "$1/bin/btplug" gdb -nx -batch -ex 'unset environment LD_PRELOAD' -ex 'btrace-run --software' \
		-ex 'btrace-history -n 5' ./crash >live
	expect_match live "$call"

	host perf script --dlfilter="$2" --dlarg 'history -n 5' >by-perf
	expect_match by-perf "$call"

	eval "cc -o callers \"\$ROOT/examples/callers.c\" $(pkg-config --cflags --libs btplug)"
	expect_eq "$(./callers perf.data triple | xargs)" "main main" "the callers"

	MANPATH=$1/share/man man btplug >manual
	expect_match manual '^ *btplug - '
	bash -c '. "$1" && complete -p btplug' - "$1/share/bash-completion/completions/btplug"
}

expect_listed_by_perf() {
	host perf script --list-dlfilters >filters
	expect_match filters 'btplug\.so +Branch history'
}

# expect_no_files FOLDER
expect_no_files() {
	expect_eq "$(find "$1" ! -type d -o -name '*btplug*')" "" "left behind"
}
