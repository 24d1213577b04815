#!/usr/bin/env bash
# The README and the walk-throughs: their commands run against an installed prefix, and must
# print what the pages show. scripts/rerun-page brings a page up to date.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../installing.sh
. "$ROOT/tests/installing.sh"

make_built install PREFIX="$SHARED/prefix" >/dev/null
export PATH=$SHARED/prefix/bin:$PATH PKG_CONFIG_PATH=$SHARED/prefix/lib/pkgconfig
export BTPLUG_GDB=$SHARED/gdb
printf '#!/usr/bin/env bash\nhost gdb -iex "unset environment LD_PRELOAD" "$@"\n' >"$BTPLUG_GDB"
chmod +x "$BTPLUG_GDB"
export -f host cc

# What depends on the environment and the C library: run-time addresses, the size of a trace, thread ids,
# the allocator's lines, and so the width of columns.
steady() {
	sed -E 's/0x[0-9a-f]{4,}/ADDRESS/g; s/^(-[0-9]+) +[0-9]+ +([a-z])/\1 TID \2/; s/malloc[.]c:[0-9]+/malloc.c/
		 s/[0-9,]+ bytes of/N bytes of/; s/ +/ /g' "$1"
}

# expect_true PAGE: it runs in a copy of its folder.
expect_true() {
	mkdir examples
	cp "$ROOT"/examples/*.c examples
	(cd "$(dirname "$1")" && "$ROOT/scripts/rerun-page" "$ROOT/$1") >rerun
	[[ $(cc --version) == *'(Debian 1'[24].* ]] ||
		skip "the pages show the code that Debian's GCC 12 and 14 make"
	steady "$ROOT/$1" >shown
	steady rerun >printed
	expect_same shown printed
}

test_the_readme() {
	expect_true README.md
}

test_the_smashed_stack() {
	expect_true examples/smashed-stack.md
}

test_who_wrote_this() {
	expect_true examples/who-wrote-this.md
}

test_the_hot_function_and_its_picture() {
	expect_true examples/hot-function.md
	sed -n 's/^<text[^>]*>//p' "$ROOT/docs/hot-path.svg" >shown
	sed -n 's/^<text[^>]*>//p' examples/classify.svg >drawn
	expect_same shown drawn
}

test_the_slow_call() {
	expect_true examples/slow-call.md
}

test_the_two_runs() {
	expect_true examples/two-runs.md
}

test_the_c_api() {
	expect_true examples/c-api.md
}

run_tests
