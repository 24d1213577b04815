#!/bin/bash
# btplug top in a real terminal: on saved recordings, and on streams that the tests replay.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"
# shellcheck source=../pmu.sh
. "$ROOT/tests/pmu.sh"

terminal() {
	tmux -u -S socket -f /dev/null "$@"
}

# Provides $SHARED/bin/btplug, which runs the real one with tests/programs/marked_frames.c preloaded.
wrap_btplug() {
	mkdir -p "$SHARED/bin"
	cd "$SHARED/bin"
	compile marked_frames -D_GNU_SOURCE -shared -fPIC
	cat >btplug <<-END
		#!/bin/bash
		LD_PRELOAD=\${LD_PRELOAD:-\$SANITIZER_RUNTIME}:${PWD@Q}/marked_frames exec ${BTPLUG@Q} "\$@"
	END
	chmod +x btplug
}

# start COMMAND [COLUMNS ROWS]: runs COMMAND in a terminal, which stays open and then shows the exit status.
start() {
	command -v tmux >/dev/null || skip "no tmux"
	[ -x "$SHARED/bin/btplug" ] || (wrap_btplug)
	trap 'terminal kill-server' EXIT
	cat >session <<-END
		trap : INT
		PATH=$(printf %q "$SHARED/bin"):\$PATH
		export LC_ALL=C.UTF-8
		unset NO_COLOR
		echo earlier text
		stty -g >before
		$1
		status=\$?
		stty -g >after
		echo "status \$status"
		read -r
	END
	terminal new-session -d -x "${2:-130}" -y "${3:-20}" bash session
}

press() {
	terminal send-keys "$@"
}

# wait_until COMMAND...: repeats COMMAND until it succeeds, for a minute at most.
wait_until() {
	local tries=1200
	while ((tries--)) && ! "$@"; do
		sleep 0.05
	done
	((tries >= 0))
}

# capture [OPTIONS of capture-pane]: copies the screen to ./screen, and fails unless top has drawn it
# completely and at its present size. tmux reads no output between the commands of one call.
capture() {
	local complete is_complete='#{?alternate_on,#{==:#{pane_title},#{pane_width}x#{pane_height}},1}'
	terminal display -p "$is_complete" ';' capture-pane -p "$@" | { read -r complete && cat >screen && ((complete)); }
}

screen_has() {
	capture "${@:2}" && grep -qE -- "$1" screen
}

screen_lacks() {
	capture && ! grep -qE -- "$1" screen
}

# shows REGEX [OPTIONS of capture-pane]: waits until a complete screen matches, and leaves the screen in ./screen.
shows() {
	wait_until screen_has "$@" || fail "no complete screen matches: $1" "$(cat screen)"
}

# resize COLUMNS ROWS: waits until top has drawn itself at that size.
resize() {
	terminal resize-window -x "$1" -y "$2"
	shows ''
}

# expect_left STATUS: top has ended, and the terminal is as it was.
expect_left() {
	shows "status $1\$"
	expect_match screen '^earlier text'
	expect_no_match screen '\? help'
	expect_same before after
	expect_eq "$(terminal display -p '#{alternate_on} #{cursor_flag}')" "0 1"
}

# as_row FIELDS VIEW [OPTIONS]: a regex for the first row of a view's table.
as_row() {
	"$BTPLUG" "${@:2}" --fields "$1" -n 1 2>/dev/null | tail -n 1 | sed -E 's/[+.]/\\&/g; s/^ *//; s/ +/ +/g'
}

function_row() {
	as_row percent,count,insns,cycles,ipc functions "$@"
}

# Provides ./branchy with its ./trace.data and sampled ./perf.data, which are made once.
use_branchy() {
	[ -d "$SHARED/branchy" ] || (mkdir "$SHARED/branchy" && cd "$SHARED/branchy" && record_branchy)
	ln -s "$SHARED"/branchy/{branchy,trace.data,perf.data} .
}

# start_on_pipe OPTIONS: what is then written to descriptor 3 is top's standard input.
start_on_pipe() {
	mkfifo pipe
	start "btplug top -i - -d 0.1 $* <pipe"
	exec 3>pipe
}

# Sets $head_size and $sample_size for ./stream, which has ten calls of twice.
make_small_stream() {
	compile_steps
	{
		printf 'thread 1 1 0 steps\nmmap 0x400000 0x3000 0 %s\n' "$PWD/steps"
		yes "sample $ret $ret/$((call + 5))/P/7 $call/$twice/M/1" | head -n 10 || true
	} >lines
	"$TOOLS/make_lbr" ten.data <lines
	head -n 2 lines | "$TOOLS/make_lbr" none.data
	"$TOOLS/to_stream" <ten.data >stream
	head_size=$("$TOOLS/to_stream" <none.data | wc -c)
	sample_size=$((($(wc -c <stream) - head_size) / 10))
}

send_head() {
	head -c "$head_size" stream >&3
}

send_samples() {
	tail -c $(($1 * sample_size)) stream >&3
}

test_totals_callers_and_callees() {
	local total
	use_branchy
	total=$(fields total_percent functions --children --symbols scan -i trace.data)
	start 'btplug top -i trace.data'
	shows " $total +branchy +scan\$"
	press t
	shows 'Functions 1/[0-9]+ by Total%'
	press / scan Enter e
	shows '^Callees of scan '
	shows ' 64,000 .* classify +branchy.c:'
	press Tab
	shows '^Callers of scan '
	shows ' 2,000 .* main +branchy.c:'
	expect_match screen '^scan has 2,000 calls'
	press q
	shows '^Functions '
}

test_one_walks_from_caller_to_callee_and_back() {
	local selected=$'\e\\[(0;)?7m.* '
	use_branchy
	start 'btplug top -i trace.data'
	shows classify
	press c
	shows "${selected}scan +branchy.c:" -e
	press Down
	shows "${selected}main +branchy.c:" -e
	press e
	shows '^Callees of main '
	expect_match screen ' classify '
	press 1
	wait_until screen_lacks ' classify '
	press Enter
	shows '^scan in branchy'
	press '?'
	shows '^Help'
	press q
	shows '^scan in branchy'
	press q
	shows '^Callees of main '
	expect_no_match screen ' classify '
	press q
	shows '^Callers of classify '
	shows "${selected}main +branchy.c:" -e
	resize 80 6
	press End
	shows "${selected}libc.so.6 .*_main +(-|[^ ]+:[0-9]+)" -e
	press q
	shows '^Functions '
}

test_live_callers_are_updated() {
	make_small_stream
	start_on_pipe
	send_head
	send_samples 3
	shows ' twice$'
	press / twice Enter c
	shows '^twice has 3 calls'
	send_samples 4
	shows '^twice has 7 calls'
	press Enter
	shows '^sum in steps'
	send_samples 1
	shows ' 8 samples'
	press q
	shows '^twice has 8 calls'
}

test_a_saved_recording_has_the_figures_of_the_views() {
	local missed
	use_branchy
	missed=$(fields from_sym,mispredicts branches 2>/dev/null | awk '/^classify/ { sum += $2 } END { print sum }')
	start 'btplug top'
	shows "$(function_row) .* classify"
	expect_match screen '^Functions 1/[0-9]+ by Percent \| synthetic timings'
	expect_eq "$(awk '$NF == "classify" { gsub(",", ""); print $7 }' screen)" "$missed" "mispredicts"
	press Tab
	shows "$(as_row percent,count,cycles_mean branches) .* $(as_row from_sym,to_sym branches)"
	press q
	expect_left 0
}

test_enter_annotates() {
	use_branchy
	start 'btplug top'
	shows classify
	press Enter
	shows "^$("$BTPLUG" annotate classify 2>/dev/null | sed -n 1p)"
	expect_match screen 'Mispred%.*IPC.*Instruction'
	press End
	shows 'synthetic: made up'
	expect_match screen 'Mispred%.*IPC.*Instruction'
	press Tab
	shows '[0-9] +branchy.c:[0-9]+ +letters\+\+'
	press Tab
	shows '^Rank .*Path'
	press Escape
	shows '^Functions'
	press Down Enter
	shows '^scan in branchy'
	press q b / 'scan+' Enter
	shows "^Branches 1/[0-9]+ with 'scan\\+'"
	press Down Enter
	shows $'^\e\\[7m.* [0-9a-f]{4}  (j[a-z]+|callq|retq)' -e
}

test_sorting_and_scrolling() {
	use_branchy
	start 'btplug top'
	shows classify
	press '>' '>'
	shows '^Functions 1/.* by Insns'
	press r
	shows 'by \+Insns'
	expect_no_match screen classify
	press End
	shows '^Functions ([0-9]+)/\1 '
	expect_match screen classify
	press Home NPage
	shows '^Functions 1[0-9]/'
	press b Right Right Right Right Right
	shows '^Branches 1/.* by Mispredicts'
	sed -n 3p screen >first
	expect_match first "$(as_row mispredicts,kind,from_sym,to_sym branches --sort mispredicts)"
	press '?'
	shows 'Enter +annotate'
}

test_any_size_will_do() {
	use_branchy
	start 'btplug top' 44 6
	shows '^ *[0-9.]+ .* classify$'
	expect_match screen '^Percent .*IPC.* Symbol'
	expect_no_match screen Insns
	resize 1 1
	press Down Enter End Tab q Tab NPage
	resize 130 20
	shows '^Percent .*Mispredicts .* To$'
	shows '^\? help'
}

test_signals_leave_the_terminal_as_it_was() {
	use_branchy
	start "btplug top; echo \"first \$?\"; sh -c 'echo \$\$ >pid; exec btplug top -i trace.data'"
	shows classify
	press C-c
	shows 'bytes of trace'
	kill -TERM "$(cat pid)"
	expect_left 143
	expect_match screen 'first 0$'
}

test_colour_can_be_refused() {
	use_branchy
	start 'btplug top; NO_COLOR=1 btplug top -i ./perf.data'
	shows classify
	press Enter
	shows $'\e\\[31m' -e
	press q q
	shows '\./perf.data'
	press Enter
	shows 'classify in branchy' -e
	expect_no_match screen $'\e\\[([0-9]+;)*3[1-7]m'
}

test_names_stay_text() {
	compile_steps
	objcopy --redefine-sym $'twice=a\e[31m\nb\xff日本' steps
	printf 'thread 1 1 0 x\nmmap 0x400000 0x3000 0 %s\nsample %s\n' "$PWD/steps" \
		"$ret $ret/$((call + 5))/P/7 $call/$twice/M/1" | "$TOOLS/make_lbr" $'odd\e[2J.data'
	start 'btplug top -i odd*'
	shows 'a[^ ]+\[31m[^ ]+b[^ ]+日本'
	expect_match screen 'odd[^ ]+\[2J.data'
	press Enter
	shows '\[31m.*日本 in steps'
}

test_without_the_code_there_are_branches_but_no_ipc() {
	printf 'thread 1 1 0 x\nmmap 0x1000 0x1000 0 /gone\nsample 0x1000 0x1020/0x1000/P/7 0x1030/0x1010/M/1\n' |
		"$TOOLS/make_lbr" perf.data
	start 'btplug top'
	shows '^Branches'
	expect_match screen ' 7.0 +- +0.00 +0 +- +gone@0x20'
	expect_match screen '^no code for /gone'
	press Enter
	shows '^No function is known there'
}

test_a_stream_updates_and_adds_up_to_its_file() {
	local half
	use_branchy
	"$TOOLS/to_stream" <perf.data >stream
	half=$(($(wc -c <stream) / 2 + 3))
	start_on_pipe --window 1000
	head -c "$half" stream >&3
	head -c "$half" stream >half.data
	shows "$(function_row -i half.data) .* classify"
	expect_match screen '^LIVE'
	press Enter
	shows '^classify in branchy'
	tail -c +$((half + 1)) stream >&3
	shows "^$("$BTPLUG" annotate classify 2>/dev/null | sed -n 1p)"
	exec 3>&-
	press q
	shows '^ENDED +Functions'
	expect_match screen "$(function_row) .* classify"
	press q
	expect_left 0
}

test_a_stream_of_pt_from_perf() {
	use_branchy
	start 'perf inject -i trace.data -o - | btplug top -i -'
	shows '^ENDED.*bytes of trace'
	expect_match screen "$(as_row percent,count,insns functions -i trace.data) .* classify"
}

test_pause_and_reset() {
	make_small_stream
	start_on_pipe --window 1000
	send_head
	shows 'waiting for history'
	send_samples 2
	shows '^ *100.00 +2 .* twice'
	press p
	shows '^PAUSED'
	# More than the pipe holds, so top has read on.
	for _ in {1..200}; do send_samples 10; done
	press Tab
	shows '^PAUSED +Branches.* 2 samples'
	press p
	shows '^LIVE.* 2,002 samples'
	press z
	shows 'waiting for history'
	send_samples 3
	shows ' 3 samples'
	expect_match screen '^ *50.00 +3 .* 100.00 +3 +call .* twice'
	press C-c
	expect_left 0
}

test_old_history_leaves_the_window() {
	make_small_stream
	start_on_pipe --window 0.2
	send_head
	send_samples 5
	shows 'waiting for history'
	while send_samples 1; do sleep 0.05; done 2>/dev/null &
	shows 'samples, last [0-9.]+ s'
	expect_match screen ' twice'
	press q
	wait
}

test_a_damaged_stream_keeps_what_came() {
	make_small_stream
	start '{ cat stream; head -c 64 /dev/zero; } | btplug top -i -'
	shows '^ENDED.* 10 samples'
	expect_match screen 'a record is damaged'
	press q
	expect_left 1
	expect_match screen '^btplug: standard input: a record is damaged'
}

test_a_pipe_may_hold_a_whole_file_or_be_named() {
	make_small_stream
	mkfifo named
	start 'cat ten.data | btplug top -i -; btplug top -i named'
	shows '^Functions.* 10 samples'
	press q
	cat stream >named
	shows '^ENDED.* 10 samples \| named'
}

test_an_overwritten_recording_is_let_go() {
	make_small_stream
	start 'btplug top -i ten.data'
	shows twice
	: >ten.data
	press Enter
	shows 'ten.data has been overwritten'
	press q
	expect_left 0
}

# Nothing shows that a renamed file has been cut until it is read, so this happens while a page is made.
test_a_recording_that_is_truncated_while_it_is_read_is_let_go() {
	make_small_stream
	start 'btplug top -i ten.data'
	shows twice
	mv ten.data moved
	: >moved
	press Enter
	shows 'was truncated while it was being read'
	expect_no_match screen 'never ran|no samples'
	press q
	shows 'start top again'
	expect_no_match screen twice
	press q
	expect_left 0
}

release() {
	wait_until [ -e waiting ]
	rm waiting
	: >go
}

# follow WORD...: starts top on tests/programs/traced.c, which first waits to be released.
follow() {
	compile traced -O1 -static -pthread
	mkfifo go
	timeout 200 sh -c 'echo $$ >pid && exec env -i "$@"' sh ./traced wait "$@" &
	program=$!
	wait_until [ -e waiting ]
	start "env $(printf '%q ' "${PMU_ENV[@]}") btplug top -d 0.1 --window 1000 -p $(cat pid)"
	shows "^LIVE.* process $(cat pid)"
	release
}

test_a_process_is_followed_in_pt_to_its_end() {
	use_pmu pt
	follow 3000 tick 500 thread
	shows '^ENDED.*bytes of trace'
	expect_match screen '^ *[0-9.~]+ +3,000 .* traced +tick$'
	expect_match screen '^ *[0-9.~]+ +500 .* traced +tock$'
	wait "$program"
}

test_a_process_is_sampled_and_outlives_top() {
	simulated_only
	use_pmu pt lbr
	follow 1000 tick wait thread wait last
	shows '^LIVE.* samples'
	shows ' traced +tick$'
	expect_no_match screen tock
	release
	shows ' traced +tock$'
	press / tock Enter Enter
	shows '^tock in traced'
	press C-c
	expect_left 0
	release
	wait "$program"
}

test_passing_over_lbr_says_why() {
	simulated_only
	use_pmu pt lbr
	PMU_ENV+=(SIMULATED_BUSY_LBR=1)
	follow 3000 tick
	shows '^ENDED.*bytes of trace'
	shows 'cannot use LBR'
	wait "$program"
}

test_what_cannot_be_shown_says_why() {
	make_small_stream
	mkdir sys
	expect_status 1 "$BTPLUG" top -i ten.data
	expect_match err 'needs a terminal'
	start 'btplug top; btplug top -i none.data; true | btplug top -i -; head -c 16 stream | btplug top -i -
		TERM=unheard-of btplug top -i ten.data; SYSFS_PATH=sys btplug top -p $$' 200
	expect_left 1
	expect_match screen '^btplug: perf.data: No such file'
	expect_match screen '^btplug: none.data has no branch data'
	expect_match screen '^btplug: standard input: is empty'
	expect_match screen '^btplug: standard input: the stream ended before'
	expect_match screen "TERM is 'unheard-of'"
	expect_match screen 'neither Intel PT nor LBR'
	expect_match screen 'btplug record -- COMMAND && btplug top'
}

test_wrong_calls() {
	local words
	for words in '-p' '-p 1,2' '-p 1 -i x' '-d 0' '--delay=nan' '--window' 'perf.data' '--format tsv'; do
		# shellcheck disable=SC2086
		expect_status 2 "$BTPLUG" top $words
		expect_match err '^usage: btplug top'
	done
}

test_only_the_command_links_ncurses() {
	readelf -d "$BTPLUG" >needs
	expect_match needs ncurses
	readelf -d "$BUILD/btplug.so" >needs
	expect_no_match needs 'ncurses|tinfo'
}

run_tests
