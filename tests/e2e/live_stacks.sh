#!/usr/bin/env bash
# Call stacks rebuilt from history, against those that GDB unwinds in the same live process.
# STOPS=N samples more places, and REPORT=FILE collects the counts.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../gdb.sh
. "$ROOT/tests/gdb.sh"
unset RUST_BACKTRACE

# sample_places COMMAND...: prints run-time addresses, evenly spaced among those that it branches to.
sample_places() {
	software_record "$@"
	"$BTPLUG" history --all --format brstack --period 211 --depth 1 2>/dev/null |
		awk -v stops="${STOPS:-16}" '
			match($0, /\/0x[0-9a-f]+/) && !seen[to = substr($0, RSTART + 1, RLENGTH - 1)]++ { all[n++] = to }
			END { for (at = 0; at < n; at += n > stops ? n / stops : 1) print all[int(at)] }'
}

# Reads both backtraces of each stop, and prints one of these:
#   equal
#   longer     equal as far as GDB can unwind: to a switch of stacks, or to an address that is in no code
#   shorter    equal as far as history knows the callers
#   different
# An inlined frame has no address in GDB's, and a function that made a tail call has no frame.
# Before it jumps to a landing pad, libgcc's unwinder overwrites its own saved registers and return
# address. GDB then shows false callers, so its backtrace counts only as far as the unwinder.
judge_stops() {
	awk -F '\t' '
		function judge() {
			if (real == rebuilt)
				print "equal"
			else if (is_cut && index(rebuilt, real) == 1)
				print "longer"
			else if (index(real, rebuilt) == 1)
				print "shorter"
			else
				print "different: GDB has" real "and history has" rebuilt
		}
		/ is \.(init|fini)$/ { split($0, word, /[ \t]+/); bounds[word[6]] = "x" word[2] }
		/^@begin/ { real = rebuilt = " "; is_cut = 0 }
		/^@end/ { judge() }
		/^#/ && !is_cut {
			split($0, word, " +")
			is_cut = / in runtime\.goexit / ||
				(/ in \?\? \(\)$/ && ("x" word[2] < bounds[".init"] || "x" word[2] > bounds[".fini"]))
			if (!is_cut && word[1] != "#0" && sub(/^0x0*/, "0x", word[2]))
				real = real word[2] " "
			is_cut = is_cut || / (coroutine|gogo|runtime\.(systemstack|mcall|morestack|goexit|mstart|asmcgocall|sigtramp)) /
			is_cut = is_cut || / _Unwind_(RaiseException|Resume) /
		}
		/^[1-9][0-9]*\t0x/ && $3 != "tail call" { rebuilt = rebuilt $2 " " }'
}

# compare_stacks PROGRAM [ARGUMENT...]: writes a verdict for each stop to ./verdicts.
compare_stacks() {
	sample_places "$@" | sed 's/^/tbreak */' >breakpoints
	# GDB cannot unwind the start of the dynamic linker, so the stops begin after it.
	cat >compare <<-'END'
		set backtrace past-main on
		set print frame-arguments none
		handle SIGURG SIGUSR1 SIGUSR2 SIGHUP SIGSEGV nostop noprint pass
		set breakpoint pending on
		tbreak __libc_start_main
		tbreak runtime.schedinit
		btrace-run --software
		info files
		source breakpoints
		continue
		while $_isvoid($_exitcode)
			echo @begin\n
			backtrace
			btrace-backtrace --all --format tsv --fields frame,ip,note
			echo @end\n
			continue
		end
	END
	# Without the C library's debug information, GDB adds no frames for its tail calls.
	PROGRAM=$1 in_gdb 'set debug-file-directory /nowhere' 'unset environment LD_PRELOAD' \
		"set args ${*:2} >/dev/null 2>&1" 'source compare' >out 2>&1 || true
	expect_match out 'exited normally'
	judge_stops <out >verdicts
	echo "${1##*/}: $(cut -d : -f 1 verdicts | sort | uniq -c | xargs)" >>"${REPORT:-/dev/null}"
	[ "$(grep -c equal verdicts)" -ge 3 ] || fail "too few stops" "$(tail -n 20 out)"
}

test_cxx_with_exceptions_signals_and_coroutines() {
	compile stacks -O2 -g0
	compare_stacks ./stacks
	expect_no_match verdicts 'shorter|different'
}

test_cxx_linker() {
	command -v ld.gold >/dev/null || skip "no ld.gold"
	compile linked -c
	compare_stacks "$(command -v ld.gold)" -r -o joined.o linked
	expect_no_match verdicts 'shorter|different'
}

test_rust() {
	rustc --version >/dev/null 2>&1 || skip "no rustc"
	rustc -O -o words "$ROOT/tests/programs/words.rs"
	strip -g words
	compare_stacks ./words
	expect_no_match verdicts 'shorter|different'
}

# A goroutine that has been resumed has only the frames that it has entered or returned to since.
test_go() {
	command -v go >/dev/null || skip "no go"
	go build -o workers "$ROOT/tests/programs/workers.go"
	compare_stacks ./workers
	expect_no_match verdicts different
}

run_tests
