#!/usr/bin/env bash
# Annotated breakpoints, from a live history and from a loaded profile.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../replay.sh"
. "$(dirname "$0")/../live.sh"

RUN='btrace-run --software'

test_a_hit_has_the_known_branches_and_counts() {
	local stepped
	compile live
	debug 'btrace-break -n 2 visit if amount > 1' "$RUN 3" continue continue
	expect_eq "$(lines_of ' -> ' | sed -E 's/\+0x[0-9a-f]+|, at [^|]*//g' | cut -d '|' -f 1-2)" 'count -> seldom, call|seldom -> visit, call'
	expect_eq "$(lines_of 'way in' | sed 's/A rare way in: //g; s/ arrivals so far (1.00%).//g')" '1 of 100|2 of 200|3 of 300'
	sed -n 's/^  Since the last hit: \(.*\) instructions.$/\1/p' out | tr -d , >counted

	# GDB's own stepping is the oracle.
	cat >steps <<-'EOF'
		set $here = $pc
		set $steps = 1
		stepi
		while $pc != $here || amount == 1
		  stepi
		  set $steps++
		end
		print $steps
	EOF
	debug 'tbreak visit if amount > 1' 'run 3' 'source steps'
	stepped=$(values)
	expect_eq "$(paste -sd ' ' counted)" "$stepped $stepped"
}

test_a_hit_can_continue_and_tells_the_usual_path_from_a_rare_one() {
	compile live
	debug 'btrace-break --continue -n 1 visit' "$RUN 1"
	expect_eq "$(grep -c 'first arrival' out) $(grep -c 'The usual way in' out)" '1 98'
	expect_eq "$(lines_of 'way in' | tr '|' '\n' | tail -n 2 | paste -sd '|')" \
		'The usual way in: 99 of 99 arrivals so far (100.00%).|A rare way in: 1 of 100 arrivals so far (1.00%).'
	expect_match out '^total 1099$'
}

# The program sends itself the signal with a bare syscall, so that no branch follows the handler.
test_a_path_continues_across_a_signal_handler() {
	cat >interrupted.c <<-'END'
		#include <signal.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		volatile int sink;
		void in_handler(void) { sink++; }
		void handler(int signal) { in_handler(); }
		void goal(void) { sink++; }
		void sender(long pid, long signal) {
			long number = SYS_kill;
			asm volatile("syscall" : "+a"(number) : "D"(pid), "S"(signal) : "rcx", "r11", "memory");
			goal();
		}
		int main(void) {
			signal(SIGUSR1, handler);
			for (int i = 0, pid = getpid(); i < 4; i++)
				sender(pid, i % 2 ? SIGUSR1 : 0);
		}
	END
	cc -g -O0 -o live interrupted.c
	local quiet='handle SIGUSR1 nostop noprint' names='s/\+0x[0-9a-f]+|, at [^|]*//g'
	local path='main -> sender, call|sender -> goal, call' inner='handler -> in_handler, call'

	debug "$quiet" 'btrace-break --continue -n 2 goal' "$RUN"
	expect_eq "$(lines_of ' -> ' | sed -E "$names")" "$path|$path|$path|$path"
	expect_match out '4 of 4 arrivals'

	# A hit inside the handler has none of the interrupted code's branches.
	debug "$quiet" 'btrace-break --continue -n 2 goal' 'btrace-break --continue -n 2 in_handler' "$RUN"
	expect_eq "$(lines_of ' -> ' | sed -E "$names")" "$path|$inner|$path|$path|$inner|$path"

	"$BTPLUG" record --software -o signals.data -- ./live 2>err
	expect_eq "$("$BTPLUG" paths -i signals.data --to goal --depth 2 --format tsv --fields count,path |
		sed -E "1d; $names" | xargs)" '4 main>sender sender>goal'
}

test_counts_stay_exact_over_a_long_history() {
	compile live
	debug 'btrace-break --continue seldom' 'ignore 1 700' "$RUN 1500" 2>&1
	expect_match out 'The usual way in: 1,500 of 1,500 arrivals'
	expect_eq "$(grep 'Since the last hit' out | uniq -c | awk '{ print $1 }')" 799
}

test_a_buffer_that_has_overflowed_gives_a_lower_bound() {
	compile live
	debug 'btrace-buffer 128K' "btrace-break $(line_of print)" "$RUN 20000"
	expect_match out 'Since recording began: at least [0-9,]+ instructions'
}

test_conditions_commands_and_hooks_keep_working() {
	compile live
	cat >script <<-EOF
		define hook-stop
		  echo hook\\n
		end
		break visit if amount > 1
		commands
		  silent
		  if total > 100
		    echo second\\n
		  end
		end
		btrace-break --on 1
		btrace-break --continue seldom
		commands
		  echo later\\n
		end
		$RUN 3
		continue
		btrace-break --off
		continue
		info breakpoints
	EOF
	debug 'source script'
	expect_eq "$(lines_of '^hook|^second|^later|Since|^Breakpoint 1,' | sed -E 's/Since[^|]*/annotation/g')" \
		'hook|annotation|later|hook|annotation|hook|annotation|later|hook|annotation|second|hook|later'
	expect_no_match out 'btrace-hit|_btplug'
}

test_threads_count_their_own_instructions() {
	compile live
	# In batch mode, GDB 18 leaves the commands of a hit in another thread until after the next command.
	debug 'btrace-break --continue usual' "$RUN threads" echo
	expect_eq "$(grep -c 'Since recording began' out)" 2
	expect_eq "$(grep 'Since the last hit' out | uniq -c | awk '{ print $1, $(NF - 1), $NF }')" '18 this thread.'
	expect_match out ' of 20 arrivals'
}

test_libraries_at_one_address_are_counted_apart() {
	compile dlopen
	compile loadable -shared -fPIC
	mv loadable first.so
	compile loadable -shared -fPIC -Dfirst=other
	mv loadable other.so
	PROGRAM=dlopen debug 'set breakpoint pending on' 'btrace-break --continue entry' "$RUN ./first.so ./other.so ./first.so"
	expect_eq "$(sed -n 's/^Breakpoint 1, entry.*/hit/p; s/.*\(first arrival\|of [0-9]* arrivals\).*/\1/p' out | paste -sd ,)" \
		'hit,first arrival,hit,first arrival,hit,of 2 arrivals'
}

test_a_hit_inside_a_call_from_gdb_shows_no_other_path() {
	compile live
	debug 'btrace-break visit' "$RUN 1" 'call visit(5)' btrace-hit
	expect_eq "$(grep -c ' -> visit' out)" 1
	expect_match out 'no history reaches this place'
}

test_the_list_has_the_known_counts() {
	compile live
	debug 'set breakpoint pending on' 'btrace-break visit if amount > 1' "break $(line_of print)" 'break nowhere' 'watch forever if 0' \
		'delete 4' "$RUN 2" continue continue 'btrace-breakpoints --format tsv --fields number,hits,count,cycles_mean,callers' btrace-breakpoints
	expect_eq "$(grep -P '^[0-9]\t' out | tr '\t' ' ' | paste -sd '|')" '1 2 200 - usual 99%; seldom 1%|2 1 1 - main 100%|3 0 - - -'
	expect_match out '^Num +Where +Hits +Count +Block% +Func% +Taken% +Callers$'
}

test_the_callers_of_a_breakpoint_are_found_through_retpolines_and_parts() {
	local form list='btrace-breakpoints --format tsv --fields count,callers'
	for form in thunk thunk-inline; do
		compile indirect -O2 -fcf-protection=none -mindirect-branch=$form -mfunction-return=$form
		software_record ./indirect
		PROGRAM=indirect debug 'btrace-load perf.data' 'break target' "$list"
		expect_match out '^122.call_in_loop 82%; threaded 10%; tail_call 8%$'
	done
	gcc -o shapes "$ROOT/tests/programs/shapes.S"
	software_record ./shapes
	PROGRAM=shapes debug 'btrace-load perf.data' 'break leaf' "$list"
	expect_match out '[^.]split [0-9]+%'
}

test_a_way_that_was_never_taken_before_is_not_usual() {
	echo 'void goal(void) {} int main(void) { goal(); goal(); }' >twice.c
	gcc -g -o twice twice.c
	PROGRAM=twice debug 'btrace-break --continue goal' "$RUN"
	expect_eq "$(lines_of 'ways? in')" 'One of the ways in: 1 of 2 arrivals so far (50.00%).'
}

# The profile has another path and load address than the run, which records nothing.
test_an_lbr_profile_from_elsewhere_annotates_an_ordinary_run() {
	local fields=count,cycles_mean,ipc,taken,mispred,wrong_path place
	compile live
	software_record ./live 400
	"$ROOT/examples/synthesize" perf.data lbr.data
	place=$(objdump -d live --disassemble=count | awk '/\tjle/ && !seen++ { sub(":", ""); print "0x" $1 }')
	fields ip,$fields annotate count -i lbr.data 2>/dev/null | sed -n "s/^$place //p" >expected
	mkdir laptop
	cp live laptop/
	PROGRAM=laptop/live debug 'btrace-load lbr.data' "tbreak *count + $((place - $(address_of count live)))" 'btrace-break visit if amount > 1' \
		"btrace-breakpoints --format tsv --fields $fields" 'run 1' continue
	grep -P -m 1 '^[0-9]+\t' out | tr '\t' ' ' >listed
	expect_same expected listed
	expect_match listed '^[0-9]+ [0-9.]+ [0-9.]+ [0-9.]+ [0-9.]+ [0-9]+$'
	expect_match out 'In lbr.data \(synthetic timings\): count [0-9,]+ in the samples; this block has .*% of the cycles, .* each, IPC '
	expect_match out 'A rare way in: .* calls there .* return to seldom\+'
}

test_a_profile_is_matched_by_build_id_under_any_name() {
	compile live
	software_record ./live 10
	mv live renamed
	PROGRAM=renamed debug btrace-load 'btrace-break seldom' 'run 1'
	expect_match out 'In perf.data: count 10;'
	PROGRAM=/bin/true debug btrace-load 'btrace-info' 'file renamed' 'break visit' 'btrace-breakpoints --format tsv --fields count'
	expect_match out '^1000$'
}

test_another_build_gets_no_figures() {
	compile live
	software_record ./live 1
	compile live -O1
	debug btrace-load 'btrace-break seldom' 'run 1' 'btrace-breakpoints --format tsv --fields hits,count'
	expect_match out 'perf.data has no binary with the build id'
	expect_match out $'^1\t-$'
}

test_a_live_path_is_compared_with_the_loaded_profile_too() {
	compile live
	software_record ./live 10
	debug btrace-load 'btrace-break visit if amount > 1' "$RUN 1" 'btrace-breakpoints --format tsv --fields count' \
		'btrace-breakpoints --loaded --format tsv --fields count'
	expect_match out 'A rare way in: 10 of 1,000 arrivals there'
	expect_eq "$(lines_of '^[0-9]+$')" '100|1000'
}

test_options_end_where_the_words_for_gdb_or_the_program_begin() {
	compile live
	debug 'btrace-break -n2 -function visit' 'btrace-break -n 0x4 --continue seldom if 1 - -1' 'info breakpoints' \
		'btrace-run --software --software -h' 'show args' 'btrace-run --software -- -- 1' 'show args'
	expect_eq "$(lines_of '^ +btrace-hit|only if')" 'btrace-hit -n 2|	stop only if 1 - -1|btrace-hit -n 4'
	expect_match out 'started is "--software -h"'
	expect_match out 'started is "-- 1"'
}

test_a_run_without_arguments_takes_none_from_an_earlier_command() {
	compile live
	debug 'set args 1' 'btrace-break --continue seldom' btrace-run 'show args'
	expect_match out 'exited normally'
	expect_match out 'started is "1"'
}

test_bad_arguments_say_why_and_change_nothing() {
	compile live
	debug btrace-breakpoints 'btrace-break --on' 'break main' 'btrace-break nowhere' 'btrace-break visit if (' 'btrace-break -n 0 visit' \
		'btrace-break --on 9' 'btrace-break --fast visit' btrace-hit 'info breakpoints' 'btrace-break --on' 'run 1'
	expect_eq "$(grep -c 'there are no breakpoints' out) $(grep -c 'see help btrace-break' out)" '2 2'
	expect_match out 'syntax error'
	expect_match out 'there is no breakpoint 9'
	expect_match out 'the program is not running'
	expect_no_match out '^ +btrace-hit|^2 '
	expect_match out 'no history reaches this place'
}

run_tests
