#!/usr/bin/env bash
# make test-install: the package, the archive and the installs of one build from a fresh clone.
# Each installation is tried with no build tree in place, and removed again.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../installing.sh
. "$ROOT/tests/installing.sh"

CLONE=$SHARED/clone

# The origin holds the files as they are now, so the tests also see what is not yet committed.
build_a_clone() (
	set -e
	git init -q --bare "$SHARED/origin.git"
	git=(git -C "$ROOT" --git-dir="$SHARED/origin.git" --work-tree=. -c user.name=test -c user.email=)
	"${git[@]}" add -A
	"${git[@]}" commit -qm snapshot
	git clone -q "file://$SHARED/origin.git" "$CLONE"
	make_in "$CLONE"
	mv "$CLONE" "$SHARED/built"
)

# make_in_clone ARGUMENTS...: the tree is where it was built only while make runs.
make_in_clone() {
	local status=0
	mv "$SHARED/built" "$CLONE"
	make_in "$CLONE" "$@" || status=$?
	mv "$CLONE" "$SHARED/built"
	return "$status"
}

# One that is there already is somebody's, and these tests would replace and then remove it.
need_a_system_without_btplug() {
	[ "$EUID" = 0 ] || skip "it needs root"
	[ ! "$(btplug_in_system)" ] || skip "btplug is installed already"
}

btplug_in_system() {
	find /usr{,/local}/{bin,lib,libexec,include,share} -maxdepth 4 -name '*btplug*' 2>/dev/null || true
}

expect_working_from_anywhere() {
	expect_eq "$(command -v btplug)" "$1/bin/btplug"
	expect_listed_by_perf
	expect_working "$1" btplug.so
}

test_a_clone_installs_into_a_prefix() {
	local prefix="$PWD/a prefix"
	make_in_clone install PREFIX="$prefix"
	PKG_CONFIG_PATH=$prefix/lib/pkgconfig expect_working "$prefix" "$prefix/lib/btplug/btplug.so"
}

local_folders() {
	find /usr/local -maxdepth 4 -type d | sort
}

remove_from_usr_local() {
	make_in_clone uninstall
	local_folders | comm -13 folders - | tac | xargs -rd '\n' rmdir --ignore-fail-on-non-empty
}

test_a_clone_installs_into_the_system() {
	need_a_system_without_btplug
	local_folders >folders
	(
		trap remove_from_usr_local EXIT
		make_in_clone install
		expect_working_from_anywhere /usr/local
	)
	expect_eq "$(btplug_in_system)" "" "left behind"
}

test_the_package_installs() {
	need_a_system_without_btplug
	make_in_clone deb
	(
		trap 'dpkg --purge btplug' EXIT
		dpkg --path-include='*' --install "$SHARED"/built/build/btplug_*.deb
		PATH=/usr/bin:$PATH expect_working_from_anywhere /usr
	)
	expect_eq "$(btplug_in_system)" "" "left behind"
}

# The libraries are here for the build, so installing cannot show that the package asks for them.
test_the_package_depends_on_all_that_it_loads() {
	local library
	expect_status 0 make_in_clone deb
	expect_no_match err 'objdump|dpkg-shlibdeps'
	dpkg-deb --extract "$SHARED"/built/build/btplug_*.deb files
	dpkg-deb --field "$SHARED"/built/build/btplug_*.deb Depends | tr -s ',| ' '\n' >depends
	objdump -p files/usr/lib/btplug/btplug{,.so} | awk '$1 == "NEEDED" { print $2 }' | sort -u >needed
	expect_match needed libipt
	while read -r library; do
		dpkg-query --search "*/$library" | cut -d : -f 1 | grep -qxFf - depends ||
			fail "nothing that the package depends on has $library"
	done <needed
	expect_match depends '^valgrind$'
}

test_the_archive_holds_the_source() {
	make_in_clone dist
	tar xf "$SHARED"/built/build/btplug-*.tar.gz
	diff -r -x .git -x build "$SHARED/built" "$("$SHARED/built/build/btplug" --version | tr ' ' -)"
}

build_a_clone >"$SHARED/build.log" 2>&1
[ -d "$SHARED/built" ] || fail "FAIL system: a fresh clone does not build" "$(tail -n 40 "$SHARED/build.log")"
run_tests
