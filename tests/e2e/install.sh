#!/usr/bin/env bash
# make install and make uninstall, as far as they can be tried in a folder of one's own.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../installing.sh
. "$ROOT/tests/installing.sh"

test_a_prefix_with_spaces_works_and_is_emptied_again() {
	local prefix="$PWD/my tools & more"
	make_built install PREFIX="$prefix" >said
	expect_match said "source $prefix/lib/btplug/btplug.gdb"
	PKG_CONFIG_PATH=$prefix/lib/pkgconfig expect_working "$prefix" "$prefix/lib/btplug/btplug.so"
	make_built uninstall PREFIX="$prefix"
	expect_no_files "$prefix"
}

test_a_staged_system_install_names_its_final_places() {
	local stage="$PWD/a stage"
	umask 077
	make_built install DESTDIR="$stage"
	expect_eq "$(readlink "$stage$(perf --exec-path)/dlfilters/btplug.so")" /usr/local/lib/btplug/btplug.so
	expect_match "$stage/usr/local/lib/btplug/btplug.gdb" 'load /usr/local/lib/btplug/btplug\.so$'
	expect_match "$stage/usr/local/lib/pkgconfig/btplug.pc" '^prefix=/usr/local$'
	expect_no_match "$stage/usr/local/lib/pkgconfig/btplug.pc" rpath
	expect_eq "$(find "$stage" ! -perm -o=r)" "" "unreadable"
	expect_eq "$("$stage/usr/local/bin/btplug" --version)" "$("$BTPLUG" --version)"
	make_built uninstall DESTDIR="$stage"
	expect_no_files "$stage"
}

test_a_private_prefix_gets_nothing_outside_itself() {
	make_built install DESTDIR="$PWD/stage" PREFIX=/opt/btplug/
	expect_eq "$(cd stage && echo */*)" opt/btplug
}

test_perf_finds_the_bare_name_in_its_filter_folder() {
	make_built install PREFIX="$PWD/prefix" DLFILTERDIR="$PWD/perf-core/dlfilters" >said
	expect_match said 'dlfilter=btplug\.so$'
	export PERF_EXEC_PATH=$PWD/perf-core PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig
	expect_listed_by_perf
	expect_working "$PWD/prefix" btplug.so
}

test_the_filter_of_another_installation_is_left_alone() {
	local goal
	mkdir filters
	ln -s /elsewhere/btplug.so filters/btplug.so
	for goal in install uninstall; do
		expect_status 0 make_built $goal PREFIX="$PWD/prefix" DLFILTERDIR="$PWD/filters"
		expect_match err 'stays as it is'
		expect_eq "$(readlink filters/btplug.so)" /elsewhere/btplug.so
	done
}

test_uninstall_keeps_what_it_did_not_install() {
	make_built install PREFIX="$PWD/prefix" LIBDIR="$PWD/prefix/lib64"
	expect_match prefix/lib64/pkgconfig/btplug.pc "^libdir=$PWD/prefix/lib64$"
	touch prefix/bin/other prefix/lib/btplug/notes
	make_built uninstall PREFIX="$PWD/prefix" LIBDIR="$PWD/prefix/lib64"
	expect_eq "$(find prefix ! -type d | sort | xargs)" "prefix/bin/other prefix/lib/btplug/notes"
}

test_a_prefix_may_start_with_a_tilde_but_not_be_relative() {
	# shellcheck disable=SC2088 # as a shell that does not expand it passes it on
	HOME=$PWD make_built install PREFIX='~/.local'
	[ -x .local/bin/btplug ]
	expect_status 2 make_built install DESTDIR="$PWD/stage/" PREFIX=tools
	expect_match err 'PREFIX must be an absolute path'
	[ ! -e stage ]
}

# declared_in HEADER...: the names of the functions.
declared_in() {
	sed -nE '/^(static|typedef)/d; /^[a-z]/ s/.*\b(bt_\w+)\(.*/\1/p' "$@"
}

test_the_library_exports_its_headers_and_nothing_else() {
	local header
	make_built install PREFIX="$PWD/prefix"
	for header in prefix/include/btplug/*.h; do
		gcc -std=c11 -Wall -Wextra -Werror -Iprefix/include -fsyntax-only -x c "$header"
	done
	declared_in prefix/include/btplug/*.h | sort >declared
	nm -D --defined-only prefix/lib/libbtplug.so | awk '{ print $3 }' | sort >exported
	expect_same declared exported
}

test_the_headers_go_together_in_either_order() {
	local order
	for order in cat tac; do
		printf '#include "%s"\n' "$ROOT"/include/btplug/*.h | "$order" >all.c
		echo 'enum bt_step moved; struct bt_approach_step step;' >>all.c
		gcc -std=c11 -Wall -Wextra -Werror -I"$ROOT/include" -fsyntax-only all.c
	done
	printf '%s\n' '#include <btplug/approaches.h>' \
		'const struct bt_step *steps(const struct bt_approach_ranking *r) { return r->steps; }' >alone.c
	gcc -std=c11 -Wall -Wextra -Werror -I"$ROOT/include" -fsyntax-only alone.c
}

test_pkg_config_gives_back_an_odd_prefix() {
	local prefix="$PWD/it's #1,\"b\""
	make_built install PREFIX="$prefix"
	eval "cc -o callers \"\$ROOT/examples/callers.c\" $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs btplug)"
	ldd callers >libraries
	grep -qF "$prefix/lib/libbtplug" libraries
}

test_doctor_gives_the_path_of_a_module_that_perf_does_not_find() {
	make_built install PREFIX="$PWD/prefix"
	PERF_EXEC_PATH=$PWD host prefix/bin/btplug doctor >said
	expect_match said "^perf hook +no .*--dlfilter=$PWD/prefix/lib/btplug/btplug.so\$"
}

test_dist_outside_git_says_what_it_needs() {
	GIT_DIR=$PWD/none expect_status 2 make_built dist BUILD="$PWD/build"
	expect_match err 'needs git and a clone'
	expect_no_match err fatal
}

test_cxx_links_to_every_function() {
	local header
	for header in "$ROOT"/include/btplug/*.h; do
		{
			echo "#include <btplug/${header##*/}>"
			declared_in "$header" | sed 's/.*/auto *use_& = &;/'
		} >"${header##*/}.cc"
	done
	expect_match recording.h.cc use_bt_recording_open
	g++ -Wall -Wextra -Werror -shared -fPIC -Wl,--no-undefined -I"$ROOT/include" ./*.cc \
		"$BUILD"/libbtplug.so.*
}

run_tests
