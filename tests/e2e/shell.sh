#!/bin/bash
# The btplug command itself: help, the man page, completion, paging and doctor.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

commands() {
	"$BTPLUG" --help | awk '/^  [a-z]/ { print $1 }'
}

options_of() {
	"$BTPLUG" help "$1" | awk '/^  -/ { sub(",", "", $1); print $1 }'
}

test_version() {
	expect_status 0 "$BTPLUG" --version
	expect_match out '^btplug [0-9]+\.[0-9]+\.[0-9]+$'
	expect_status 1 sh -c "'$BTPLUG' --version >/dev/full"
}

test_each_command_has_help_with_an_example() {
	local name
	expect_eq "$(commands | grep -cxE 'record|doctor|history|annotate')" 4
	for name in $(commands); do
		"$BTPLUG" help "$name" >explained
		expect_match explained "^Example: btplug $name"
		[ "$name" = gdb ] || expect_eq "$("$BTPLUG" "$name" --help)" "$(cat explained)"
	done
}

test_a_mistyped_name_gets_a_suggestion() {
	expect_status 2 "$BTPLUG" hisotry
	expect_match err "no command 'hisotry' \(did you mean history\?\)"
	expect_status 2 "$BTPLUG" help recrod
	expect_match err 'did you mean record'
	expect_status 2 "$BTPLUG" --verison
	expect_match err 'did you mean --version'
	expect_status 2 "$BTPLUG" record --sofware true
	expect_match err 'did you mean --software'
	expect_status 2 "$BTPLUG" $'zzz\e[2J'
	expect_no_match err $'did you mean|\e'
}

test_the_man_page_has_each_command_and_option() {
	local name option
	command -v groff >/dev/null || skip "no groff"
	groff -ww -man -Tascii -P-cbou -rLL=200n "$BUILD/btplug.1" >page 2>warnings
	expect_eq "$(cat warnings)" ""
	for name in $(commands); do
		sed -n "/^   btplug $name\\b/,/Example: btplug $name/p" page >section
		expect_match section Example
		for option in $(options_of "$name"); do
			expect_match section " $option([ ,]|$)"
		done
	done
	expect_eq "$(grep -c '^ *--symfs DIR' page)" 1
}

# completions WORD...: prints the completions of the last word. The words are split as bash splits a line.
completions() {
	(
		set +eu
		# shellcheck source=/dev/null
		. "$BUILD/btplug.bash"
		COMP_WORDS=(btplug "$@") COMP_CWORD=$#
		_btplug
		printf '%s\n' "${COMPREPLY[@]}" | sort -u | xargs
	)
}

test_completion() {
	local name
	expect_eq "$(completions '')" "$(commands | sort | xargs)"
	for name in $(commands); do
		completions "$name" - | tr ' ' '\n' >offered
		expect_eq "$(options_of "$name" | grep -vxFf offered)" "" "the options that $name lacks"
	done
	mkdir folder
	touch file.data
	expect_eq "$(completions --no-pager hi)" history
	expect_eq "$(completions help rec)" record
	expect_eq "$(completions history --format '')" "brstack brstacksym json table tsv"
	expect_eq "$(completions blocks --format = '')" "json table tsv"
	expect_eq "$(completions annotate main --syntax i)" intel
	expect_eq "$(completions annotate main -M '')" "att intel"
	expect_eq "$(completions export --format '')" "autofdo bolt callgrind folded html llvm perfetto"
	expect_eq "$(completions export --weight '')" "cycles insns ns"
	expect_eq "$(completions info -i f)" "file.data folder"
	expect_eq "$(completions functions -i a.data b.data fil)" file.data
	expect_eq "$(completions functions -i a.data -n 1 fil)" ""
	expect_eq "$(completions info --symfs f)" folder
	expect_eq "$(completions info -i file.data --symf)" --symfs
	expect_eq "$(completions record -o x -- sha256su)" sha256sum
	expect_eq "$(completions record sort fil)" file.data
	expect_eq "$(completions record sort --soft)" ""
}

# on_terminal [VARIABLE=VALUE...] WORDS: leaves what the terminal got in ./screen.
on_terminal() {
	timeout 60 env -u PERF_PAGER -u LESS -u BTPLUG_PAGER -u NO_COLOR TERM=xterm "${@:1:$#-1}" \
		script -qec "'$BTPLUG' ${*: -1}" /dev/null >screen
}

test_only_a_terminal_is_paged() {
	local marking='PAGER=sed s/^/paged:/'
	software_record true
	on_terminal "$marking" functions
	expect_match screen '^paged:Percent'
	expect_match screen '^paged:btplug: Percent is of'
	expect_no_match screen '^[^p]'
	on_terminal "$marking" 'functions 2>messages'
	expect_match messages '^btplug: Percent is of'
	on_terminal "$marking" BTPLUG_PAGER='sed s/^/own:/' 'help record'
	expect_match screen '^own:usage'
	on_terminal PAGER='printenv LESS' info
	expect_match screen '^FRSX'

	on_terminal "$marking" '--no-pager functions'
	expect_match screen '^Percent'
	on_terminal "$marking" 'functions | cat'
	expect_match screen '^Percent'
	on_terminal "$marking" TERM=dumb functions
	expect_match screen '^Percent'
	on_terminal PAGER= functions
	expect_match screen '^Percent'
	expect_status 2 on_terminal "$marking" 'functions --nonsense'
	expect_match screen '^btplug: there is no option'
}

test_a_missing_pager_loses_nothing() {
	software_record true
	on_terminal PAGER='no-such-pager -x' functions
	expect_match screen '^btplug: no pager: cannot run no-such-pager'
	expect_match screen '^Percent'
}

test_quitting_the_pager_ends_the_work() {
	software_record true
	on_terminal PAGER='head -n 2' 'history --insns'
	expect_eq "$(wc -l <screen)" 2
}

test_an_interrupt_waits_for_the_pager() {
	software_record true
	# The pager can reach the end of its input only once btplug has taken the signal.
	# shellcheck disable=SC2016
	on_terminal PAGER='read -r line; kill -TERM $PPID; cat >/dev/null; grep State /proc/$PPID/status' \
		'history --insns; echo "status $?"'
	expect_match screen '^State:.[RSD]'
	expect_match screen '^status 143'
}

test_colour_goes_through_the_pager_unless_refused() {
	compile steps
	software_record ./steps
	on_terminal PAGER='cat -v' 'annotate twice'
	expect_match screen '\^\[\[[0-9;]+m'
	on_terminal PAGER='cat -v' NO_COLOR=1 'annotate twice'
	expect_match screen twice
	expect_no_match screen '\^\['
}

test_doctor_without_hardware() {
	mkdir sys scratch
	SYSFS_PATH=$PWD/sys TMPDIR=$PWD/scratch BTPLUG_GDB=no-such-gdb expect_status 0 "$BTPLUG" doctor
	expect_match out '^Intel PT +no'
	expect_match out '^LBR +no'
	expect_match out '^Permission +(yes|no) '
	expect_match out '^Attaching +no .*neither'
	expect_match out '^perf +yes +perf version'
	expect_match out '^GDB +no +cannot run no-such-gdb'
	expect_match out '^Recorder +yes'
	expect_match out '^Record with: btplug record -- COMMAND'
	expect_match out 'in software.*neither Intel PT nor LBR'
	expect_eq "$(ls -A scratch)" ""
}

test_doctor_with_hardware() {
	# shellcheck source=../perf.sh
	. "$ROOT/tests/perf.sh"
	use_perf intel_pt/type=8 intel_pt/caps/psb_cyc=1 cpu/caps/branches=32
	expect_status 0 "$BTPLUG" doctor
	expect_match out '^Intel PT +yes'
	expect_match out '^PT cycles +yes'
	expect_match out '^LBR +yes'
	expect_match out 'will use Intel PT with cycle counts'
}

test_doctor_tries_the_bare_name_of_the_hook() {
	mkdir -p exec/dlfilters
	cp "$BUILD/btplug.so" .
	# The one in the current folder does not count, but one that is installed on this machine would.
	if [[ $(ldconfig -p) != *btplug.so* ]] && [ ! -e /usr/lib/btplug.so ]; then
		PERF_EXEC_PATH=$PWD/exec "$BTPLUG" doctor >out
		expect_match out '^perf hook +no'
	fi
	mv btplug.so exec/dlfilters
	printf '#!/bin/bash\nLD_PRELOAD=%q ASAN_OPTIONS=detect_leaks=0 exec %q "$@"\n' \
		"${SANITIZER_RUNTIME:-}" "$(command -v perf)" >exec/perf
	chmod +x exec/perf
	PERF_EXEC_PATH=$PWD/exec PATH=$PWD/exec:$PATH "$BTPLUG" doctor >out
	expect_match out '^perf hook +yes'
}

test_doctor_fails_if_nothing_can_record() {
	mkdir sys
	cp "$BTPLUG" alone
	SYSFS_PATH=$PWD/sys expect_status 1 ./alone doctor
	expect_match out '^Recorder +no +.*missing'
	expect_match out '^Nothing can be recorded'
}

test_doctor_needs_no_path_to_try_the_recorder() {
	PATH=/nonexistent expect_status 0 "$BTPLUG" doctor
	expect_match out '^Recorder +yes'
	expect_no_match err .
}

run_tests
