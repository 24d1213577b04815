#!/bin/bash
# btplug record as a command: its arguments, its status, its files and its signals.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"

test_help_and_wrong_calls() {
	expect_status 0 "$BTPLUG" record --help
	expect_match out '^usage: btplug record'
	expect_status 2 "$BTPLUG" record
	expect_match err 'needs a command'
	expect_status 2 "$BTPLUG" record --fast true
	expect_match err 'no option --fast'
	expect_status 2 "$BTPLUG" record -o
	expect_match err '-o needs a value: -o FILE'
	expect_status 2 "$BTPLUG" record -o - true
	[ ! -e perf.data ]
}

test_streams_and_status_are_the_commands() {
	record 3 sh -c 'cat; echo complaint >&2; exit 3' <<<input
	expect_eq "$(cat out)" input
	expect_eq "$(grep -v '^btplug: ' err)" complaint
	expect_match err '^btplug: recording in software.*--software was given$'
	expect_match err '^btplug: wrote perf.data \([0-9.]+ MB\)$'
	expect_eq "$(wc -l <err)" 3 "lines of messages"
	expect_no_drafts
}

test_environment_and_descriptors_are_the_commands() {
	# shellcheck disable=SC2016 # for the recorded shell to expand
	local show='env | grep -v ^_=; for fd in 3 4 5 6 7 8 9; do [ -e /proc/self/fd/$fd ] && echo $fd; done; :'
	sh -c "$show" >expected
	record 0 sh -c "$show"
	expect_same out expected
	record 0 env LD_PRELOAD=libm.so.6 printenv LD_PRELOAD
	expect_eq "$(cat out)" libm.so.6
}

test_valgrind_settings_are_ignored() {
	echo '--leak-check=full' >.valgrindrc
	HOME=$PWD VALGRIND_OPTS=--no-such-option VALGRIND_LIB=/nowhere record 4 sh -c 'env true; exit 4'
	expect_eq "$(wc -l <err)" 2 "lines of messages"
}

test_paths_with_spaces() {
	mkdir 'the build' 'the output' 'the program'
	cp "$BTPLUG" "$BUILD/btplug-recorder" 'the build'
	compile dlopen
	mv dlopen 'the program/a name'
	expect_status 0 'the build/btplug' record --software -o 'the output/a file' -- \
		sh -c 'cd "the program" && "./a name"'
	mv 'the output/a file' perf.data
	expect_decodable perf.data
	branches >decoded
	expect_match decoded ' main\+0x0$'
}

test_command_that_cannot_run() {
	echo earlier >perf.data
	touch plain
	printf '#!/no/such/shell\n' >orphan
	chmod +x orphan
	expect_status 127 "$BTPLUG" record -- no-such-command
	expect_eq "$(cat err)" 'btplug: cannot run no-such-command: command not found'
	expect_status 127 "$BTPLUG" record -- ./missing
	expect_status 126 "$BTPLUG" record -- ./plain
	expect_match err 'Permission denied'
	expect_status 126 "$BTPLUG" record -- "$PWD"
	expect_status 126 "$BTPLUG" record --software -- ./orphan
	expect_match err 'bad interpreter'
	expect_eq "$(cat perf.data)" earlier
	expect_no_drafts
}

test_setuid_child_runs_unrecorded() {
	compile dlopen
	chmod u+s dlopen
	record 0 sh -c './dlopen && echo ran'
	expect_eq "$(cat out)" ran
	expect_match err 'dlopen\) is not recorded: it is setuid'
	expect_no_match err 'cut short'
}

test_unusable_output_stops_the_command() {
	mkfifo fifo
	local path
	for path in missing/perf.data . fifo; do
		expect_status 1 "$BTPLUG" record -o "$path" -- touch ran
		expect_match err "^btplug: cannot write $path: "
	done
	[ ! -e ran ] && [ -p fifo ]
}

test_output_through_a_link() {
	echo earlier >real
	ln -s real perf.data
	record 0 true
	[ -L perf.data ]
}

test_full_disk_keeps_the_earlier_file() {
	seq 20000 >numbers
	echo earlier >perf.data
	(
		trap '' XFSZ
		ulimit -f 200
		expect_status 1 "$BTPLUG" record --software -- gzip -k numbers
	)
	expect_match err '^btplug: cannot write .*perf.data: '
	gzip -dc numbers.gz | cmp - numbers
	expect_eq "$(cat perf.data)" earlier
	expect_no_drafts
}

test_missing_recorder() {
	cp "$BTPLUG" .
	expect_status 1 ./btplug record --software -- true
	expect_match err 'Install Valgrind'
}

# stop_spinning SIGNAL STATUS WHOM: signals btplug, the program, or their group as a terminal does.
stop_spinning() {
	local status=0 btplug program
	rm -f ready perf.data
	mkfifo ready
	set -m
	env --default-signal=INT "$BTPLUG" record --software -- ./crash spin >ready 2>err &
	btplug=$!
	set +m
	read -r program <ready
	local -A targets=([btplug]=$btplug [program]=$program [group]=-$btplug)
	kill -s "$1" -- "${targets[$3]}"
	wait "$btplug" || status=$?
	expect_eq "$status" "$2" "status after $1"
	expect_decodable perf.data
	expect_eq "$(entries spin | wc -l)" 1 "calls of spin"
	expect_no_drafts
}

test_signal_ends_the_command_and_keeps_the_recording() {
	compile crash
	stop_spinning INT 130 group
	stop_spinning TERM 143 btplug
	stop_spinning HUP 129 btplug
	stop_spinning KILL 137 program
	expect_match err 'history of 1 process is cut short'
}

test_child_that_outlives_the_command() {
	mkfifo go gone
	record 0 sh -c 'mkfifo up; (: >up; cat <go >gone) & cat up'
	expect_match err 'history of 1 process is cut short'
	echo alive >go
	expect_eq "$(cat gone)" alive
}

test_a_program_is_not_replaced_by_its_recording() {
	compile_steps
	cp steps before
	expect_status 1 "$BTPLUG" record -o steps -- ./steps
	expect_match err 'steps is a binary or a core file, and would be lost'
	expect_same steps before
}

test_a_script_is_not_replaced_by_its_recording() {
	local command
	mkdir bin
	printf '#!/bin/sh\ntouch ran\n' | tee before >bin/script
	chmod +x bin/script
	ln -s bin/script link
	for command in bin/script script ./link 'sh bin/script'; do
		# shellcheck disable=SC2086
		PATH=$PWD/bin:$PATH expect_status 1 "$BTPLUG" record -o bin/script -- $command
		expect_match err 'bin/script is part of the command, and would be lost'
	done
	expect_same bin/script before
	[ ! -e ran ]
}

test_a_command_may_read_the_recording_that_it_replaces() {
	record 0 true
	cp perf.data before
	record 0 cmp perf.data before
	! cmp -s perf.data before || fail "the recording is the earlier one"
}

test_the_advice_after_a_signal_names_the_file() {
	# shellcheck disable=SC2016 # for the recorded shell to expand
	expect_status 143 "$BTPLUG" record --software -o other.data -- sh -c 'kill $$'
	expect_match err 'btplug backtrace -i other.data shows'
}

run_tests
