#!/bin/bash
# Programs of the system give the same output and status natively, under btplug record --software
# and under btrace-run.
# shellcheck disable=SC2016 # the programs expand their own scripts
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../gdb.sh
. "$ROOT/tests/gdb.sh"
ulimit -c 0

# same STATUS PROGRAM [ARGUMENT...]: runs it in the three ways, with ./input on standard input.
same() {
	local status=$1 program word quoted='' verdict
	program=$(type -P "$2") || skip "no $2"
	shift 2
	[ -e input ] || seq 500 | sed 's/$/ pears/' >input
	expect_status "$status" "$program" "$@" <input
	mv out native

	expect_status "$status" "$BTPLUG" record --software -N -- "$program" "$@" <input
	expect_same out native
	expect_no_match err 'not recorded|recorder failed|cut short'

	for word; do
		quoted+=" '${word//\'/\'\\\'\'}'"
	done
	PROGRAM=$program SHELL=/bin/sh in_gdb 'unset environment LD_PRELOAD' 'handle SIGUSR1 nostop' \
		"set args $quoted <input >debugged" btrace-run >gdb.out 2>&1
	expect_same debugged native
	printf -v verdict 'exited with code %02o' "$status"
	[ "$status" != 0 ] || verdict='exited normally'
	expect_match gdb.out "$verdict"
}

test_shell_pipeline() { same 3 sh -c 'sort -r | uniq -c | head -n 5; exit 3'; }
test_bash() { same 0 bash -c 'trap "echo caught" USR1; kill -USR1 $$; diff <(echo a) <(echo b); echo $((7 ** 9))'; }
test_perl() { same 7 perl -ne '$n{length()}++; END { if (fork) { wait; print "$_ $n{$_}\n" for sort keys %n; exit 7 } }'; }
test_awk() { same 0 awk '{ sum += sqrt($1) } END { printf "%.12g\n", sum }'; }
test_sed() { same 0 sed -E 's/([0-9])([0-9])/\2\1/'; }
test_grep() { same 1 grep -c apples; }
test_grep_with_its_jit() { same 0 grep -P '^(\d)\1+ (?=p)'; }
test_sort() { same 0 sort -k 1,1nr; }
test_gzip() { same 0 gzip -9n; }
test_xz_with_threads() { same 0 xz -0 -T 2 --block-size=1000; }
test_tar() { same 0 tar -cf - input; }
test_find() { same 0 find . -name input -exec wc -l '{}' +; }
test_git() { same 0 git hash-object --stdin; }
test_jq() { same 0 jq -Rn '[inputs | split(" ")[0] | tonumber] | add / length'; }
test_readelf() { same 0 readelf -hl /bin/sh; }

test_make_in_parallel() {
	printf 'all: a b c\n\t@cat $^; rm $^\na b c:\n\t@echo $@ >$@\n' >Makefile
	same 0 make -s -j 3
}

test_compiler() {
	echo 'int twice(int x) { return 2 * x; }' >input
	same 0 gcc -S -x c -o - -
}

test_sqlite() {
	echo 'create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 500)
		select i from n; select sum(i * i), avg(i) from t;' >input
	same 0 sqlite3
}

test_luajit() {
	same 0 luajit -e 'local s = 0 for i = 1, 1e5 do s = s + (i % 7 == 0 and i or 1) end print(s, (jit.status()))'
}

run_tests
