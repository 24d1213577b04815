#!/usr/bin/env bash
# The views of the call tree, and the selection of calls with --under and --call.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"
# shellcheck source=../exporting.sh
. "$ROOT/tests/exporting.sh"

record_calls() {
	compile known_calls -O2 -pthread -static
	software_record ./known_calls
}

# rows FIELDS VIEW...: sorted, on one line.
rows() {
	fields "$@" | sort | xargs
}

sum() {
	awk '{ sum += $1 } END { printf "%.0f", sum }'
}

total_of() {
	fields sym,total_insns functions --children "${@:2}" | of "$1"
}

test_counts_are_exact_with_recursion_tail_calls_exceptions_longjmp_and_threads() {
	record_calls
	expect_eq "$(rows sym,count callers fib)" 'fib 176 main 1'
	expect_eq "$(rows sym,count callers even)" 'main 1 odd 50'
	expect_eq "$(rows sym,count callees odd)" 'even 50'
	expect_eq "$(rows sym,count callers jumper)" 'jumper 3 lands 1'
	expect_eq "$(rows sym,count callers work)" 'catcher 3 handle 1000 lands 1 task 15 thrower 6'
	expect_eq "$(rows depth,sym,count callers task --depth 2)" '1 worker 15 2 start_thread 15'
	expect_eq "$(fields depth,sym,count callees worker --depth 5 | xargs)" '1 task 15 2 work 15'
	expect_eq "$(fields source callers handle)" \
		"known_calls.cc:$(grep -n 'handle(i)' "$ROOT/tests/programs/known_calls.cc" | cut -d : -f 1)"
}

test_totals_include_callees_and_count_recursion_once() {
	local name
	record_calls
	fields sym,insns functions | sed -E 's/^([^ ]*)\.cold/\1/' >plain
	fields sym,insns functions --children >own
	expect_eq "$(awk '{ print $NF }' own | sum)" "$(fields instructions info)"
	for name in fib work catcher thrower main; do
		expect_eq "$(of $name <own)" "$(awk -v name=$name '$1 == name { print $2 }' plain | sum)" "$name"
	done
	expect_eq "$(total_of fib)" "$(of fib <own)"
	expect_eq "$(total_of even)" $(($(of even <own) + $(of odd <own)))
	for name in catcher lands handle main; do
		expect_eq "$(total_of $name)" $(($(of $name <own) + $(fields insns callees $name | sum))) "$name"
	done
	fields total_insns functions --children | sort -c -n -r
	expect_eq "$(fields total_percent functions --children --min-percent 50 | awk '$1 < 50')" ''
	fields sym functions --children --min-percent 50 >large
	expect_match large '^main$'
}

test_a_plt_stub_belongs_to_what_it_calls() {
	compile known_calls -O2 -pthread -Wl,-z,lazy
	software_record ./known_calls
	fields sym,count,insns callees parses >actual
	expect_eq "$(wc -l <actual)" 1 rows
	expect_match actual "^[_a-zA-Z]*strto[lq] 7 $(total_of strtol@plt)\$"
	expect_eq "$(fields sym,count callers "$(cut -d ' ' -f 1 actual)" | of parses)" 7
}

# Both calls of the library are bound lazily, so that chain passes the resolver twice.
test_a_chain_of_tail_calls_may_pass_one_function_twice() {
	local name
	gcc -O2 -g -shared -fPIC -DLIBRARY -Wl,-z,lazy -o libchains.so "$ROOT/tests/programs/tail_chains.c"
	gcc -O2 -g -Wl,-z,lazy,-rpath,"$PWD" -o chains "$ROOT/tests/programs/tail_chains.c" libchains.so
	software_record ./chains
	expect_eq "$(rows sym,count callers heavy)" 'api 1'
	expect_eq "$(rows sym,count callees first)" 'dispatch 10'
	expect_eq "$(total_of api)" $(($(fields sym,insns functions | of api) + $(fields insns callees api)))
	expect_eq "$(fields sym functions --under first | sort | xargs)" 'dispatch first last second'
	for name in api first second; do
		expect_eq "$(fields insns calls $name | sum)" "$(total_of $name)" "$name"
	done
	# 2,000 tail calls that repeat no round for long.
	expect_eq "$(fields depth history --calls --under state_a | sort -n | tail -n 1)" 32
}

record_lookups() {
	if [ ! -e "$SHARED/lookups.data" ]; then
		(cd "$SHARED" && compile lookups -O2 -Wl,-z,lazy && software_record ./lookups && mv perf.data lookups.data)
	fi
	ln -s "$SHARED/lookups.data" perf.data
}

test_a_narrow_table_fits_and_tells_overloads_apart() {
	record_lookups
	COLUMNS=80 "$BTPLUG" callers malloc --depth 3 >table
	expect_match table ' libstdc\+\+ +operator new '
	expect_no_match table '.{81}'
	"$BTPLUG" callees main >table
	expect_match table ' 3 .* parse\(int\) '
	expect_match table ' 5 .* parse\(char const\*\) '
	expect_eq "$(fields sym callees main | grep -cx parse)" 2
}

lookups_line() {
	echo "lookups.cc:$(grep -n "$1" "$ROOT/tests/programs/lookups.cc" | cut -d : -f 1)"
}

test_source_is_the_line_of_the_call_in_the_users_code() {
	record_lookups
	expect_eq "$(fields source callers _M_realloc_insert)" "$(lookups_line grows)"
	expect_eq "$(fields source calls _M_realloc_insert | sort -u)" "$(lookups_line grows)"
	expect_eq "$(fields source callees main --inline -S push_back)" "$(lookups_line grows)"
	expect_eq "$(fields source callers score)" "$(lookups_line scores)"
}

test_a_trees_limit_counts_the_rows_that_pass_the_filters() {
	record_lookups
	expect_eq "$(fields dso callers malloc --depth 4 --dso lookups -n 2 | grep -c '/lookups$')" 2
}

test_stubs_have_no_rows_in_a_table_of_totals() {
	record_lookups
	"$BTPLUG" functions --children --all >table
	expect_match table ' main$'
	expect_no_match table '@plt|_dl_runtime_resolve'
	"$BTPLUG" functions --children -S memcmp@plt >table
	expect_match table ' 5 .* memcmp@plt$'
}

# Without its build id and debug link, a copy of the dynamic linker has no symbol for its resolver.
test_a_resolver_without_a_symbol_is_folded() {
	objcopy -S -R .note.gnu.build-id -R .gnu_debuglink /lib64/ld-linux-x86-64.so.2 ld-bare.so
	compile known_calls -O2 -pthread -Wl,-z,lazy,--dynamic-linker="$PWD/ld-bare.so"
	software_record ./known_calls
	fields sym functions >all
	expect_no_match all _dl_runtime_resolve
	fields sym,count callees parses >actual
	expect_eq "$(wc -l <actual)" 1 rows
	expect_match actual '^[_a-zA-Z]*strto[lq] 7$'
}

test_a_name_means_what_ran_in_every_view() {
	local view
	record_lookups
	for view in callers callees calls annotate paths 'paths --to' 'functions --under'; do
		# shellcheck disable=SC2086
		expect_status 0 "$BTPLUG" $view clone
		expect_match err "'clone' here means Shape::clone \(lookups:0x"
		# shellcheck disable=SC2086
		expect_status 2 "$BTPLUG" $view parse
		expect_match err "'parse' fits 2 functions that ran"
		expect_match err "  lookups:0x[0-9a-f]+  parse\(int\)  at $(lookups_line 'parse(int')  \([0-9]+ instructions\)\$"
	done
	expect_eq "$(rows sym,count callers "$(sed -nE 's/.*(lookups):(0x[0-9a-f]+)  parse\(int.*/\1@\2/p' err)")" 'main 3'
	expect_eq "$(rows sym,count callers scale)" 'main 7'
	expect_eq "$(fields call calls clone | wc -l)" 7
	expect_status 0 "$BTPLUG" callers main
	expect_no_match err 'here means'
}

test_the_name_of_an_ifunc_means_the_implementation_that_ran() {
	record_lookups
	fields sym,count functions --symbols memcmp >filtered
	expect_match filtered '^__memcmp_[a-z0-9_]+ [0-9]+$'
	expect_eq "$(fields sym,count callers memcmp | of parse)" 5
	expect_eq "$(fields caller calls memcmp | grep -cx parse)" 5
	expect_status 0 "$BTPLUG" functions --under memcmp
	expect_match err "'memcmp' here means .*, the implementation of that ifunc that ran"
	expect_status 0 "$BTPLUG" callers wcsnlen
	expect_match err 'the resolver of an ifunc; no implementation was seen to run'
}

test_an_alias_means_the_public_function_and_says_what_it_shares() {
	cat >aliases.c <<-'END'
		#include <strings.h>
		void body(void) {}
		void other(void) __attribute__((weak, alias("body")));
		int main(int count, char **words) {
			body();
			other();
			return bcmp(*words, *words, count) || !index(*words, 'a');
		}
	END
	gcc -g -fno-builtin -o aliases aliases.c
	software_record ./aliases
	expect_eq "$(fields sym,count callers bcmp | of main) $(fields sym,count callers index | of main)" '1 1'
	expect_status 0 "$BTPLUG" callers other
	expect_match err "'other' here means body .*the counts cover both names"
	expect_status 0 "$BTPLUG" callers body
	expect_no_match err 'here means'
}

test_inclusive_costs_are_those_of_callgrind() {
	local name
	record_calls
	valgrind -q --tool=callgrind --callgrind-out-file=theirs ./known_calls
	callgrind_annotate --threshold=100 --show-percs=no --auto=no --inclusive=yes theirs | tr -d , >expected
	for name in handle work task worker fib; do
		expect_eq "$(total_of $name)" "$(awk -v name=":$name\$" '$2 ~ name { print $1; exit }' expected)" "$name"
	done
}

test_the_slow_call_is_found_and_selected() {
	local call slow usual view
	record_calls
	read -r call slow < <(fields call,insns calls handle)
	expect_eq "$call" 617
	usual=$(fields call,insns calls handle --sort call | of 1)
	expect_eq "$(fields insns calls handle | sum)" "$(total_of handle)"
	expect_status 0 "$BTPLUG" calls handle
	tr -d , <out >table
	expect_match table "^  min $usual  median $usual  p90 $usual  p99 $usual  max $slow\$"
	expect_match table ' 999  #{40}$'
	expect_match table "^ *617 +[0-9]+ +$slow  main +known_calls.cc:"
	set -- --under handle --call 617
	expect_eq "$(fields instructions info "$@")" "$slow"
	for view in functions 'functions --children'; do
		# shellcheck disable=SC2086
		expect_eq "$(rows sym,count $view "$@")" 'handle 1 work 1'
	done
	expect_eq "$(fields depth,sym history --calls "$@" | xargs)" '0 handle 1 work'
	expect_eq "$(fields sym,iterations loops "$@")" 'work 10000'
	export_as folded "$@"
	expect_eq "$(cut -d ' ' -f 1 folded | xargs)" 'known_calls;handle known_calls;handle;work'
	expect_status 1 "$BTPLUG" functions --under handle --call 1001
	expect_match err 'no call 1001 of handle; the history has 1000'
	expect_status 2 "$BTPLUG" functions --call 1
	expect_match err 'needs --under'
}

# expect_selected_calls_match FUNC NUMBER...
expect_selected_calls_match() {
	local call
	fields call,insns calls "$1" >listed
	for call in "${@:2}"; do
		expect_eq "$(fields instructions info --under "$1" --call "$call")" "$(of "$call" <listed)" "$1 $call"
	done
}

test_under_selects_what_the_tree_counts() {
	local name
	record_calls
	for name in fib even thrower jumper task quits; do
		expect_eq "$(fields instructions info --under $name)" "$(total_of $name)" "$name"
	done
	expect_selected_calls_match fib 1 2 100
	expect_selected_calls_match even 1 51
	expect_selected_calls_match thrower 1 2
	expect_selected_calls_match jumper 2
	expect_eq "$(fields call,note calls quits)" '1 unfinished'
	expect_eq "$(fields note calls thrower | sort -u)" -
}

test_under_has_each_delivery_of_a_signal() {
	compile stacks -O2 -static
	software_record ./stacks
	expect_eq "$(fields sym,count,total_insns functions --children --under on_signal | of on_signal)" \
		"$(fields sym,count,total_insns functions --children | of on_signal)"
}

test_calls_of_several_threads_keep_their_numbers_on_a_hardware_clock() {
	record_calls
	mv perf.data original
	"$TOOLS/spread_over_cpus" original perf.data
	expect_eq "$(fields tid calls task | sort | uniq -c | awk '{ print $1 }' | xargs)" '5 5 5'
	expect_selected_calls_match task 1 5 6 11 15
}

# A selection by time makes the decoder list every run.
test_leaving_runs_out_changes_no_cycles_or_time() {
	local names=sym,count,insns,cycles,ns,total_insns,total_cycles,total_ns
	record_known -O1
	mv perf.data plain.data
	"$TOOLS/derive" timing plain.data perf.data >cycles
	fields $names functions --children >actual
	fields $names functions --children --time 0, >expected
	expect_same actual expected
	expect_eq "$(fields cycles functions --children | sum)" "$(<cycles)"
}

test_history_and_perfetto_leave_out_deep_and_short_calls() {
	local slow
	record_calls
	fields depth,sym history --calls --under main | awk '$1 < 2' >expected
	fields depth,sym history --calls --under main --depth 2 >actual
	expect_same actual expected
	expect_eq "$(fields depth,sym history --calls --under main --depth 2 -n 3)" "$(tail -n 3 expected)"
	slow=$(fields insns calls handle -n 1)
	export_as perfetto --under handle --min-duration 1us
	expect_eq "$(jq -r '.traceEvents[] | select(.ph != "M") | .name // .ph' perfetto | xargs)" 'handle work E E'
	expect_eq "$(jq '[.traceEvents[] | select(.ph != "M").ts] | (last - first) * 1000 | round' perfetto)" "$slow"
	expect_status 1 "$BTPLUG" export --format perfetto --min-duration 10s
	expect_status 2 "$BTPLUG" export --format folded --min-duration 1ms
}

record_library_call() {
	echo 'int getpid(void); void ask(void) { getpid(); } int main(void) { ask(); ask(); return 0; }' >asks.c
	gcc -g -o asks asks.c -Wl,-z,lazy
	software_record ./asks
}

test_stubs_use_up_no_level_of_a_history() {
	record_library_call
	expect_eq "$(fields depth,sym history --calls --under main --depth 2 | xargs)" '0 main 1 ask 1 ask'
	fields depth,sym history --calls --under main --depth 3 | sed -E 's/resolve.*/resolve/; s/_*getpid/getpid/' >actual
	expect_eq "$(xargs <actual)" \
		'0 main 1 ask 2 getpid@plt 3 _dl_runtime_resolve 4 getpid 1 ask 2 getpid@plt 3 getpid'
}

test_symbols_and_dso_keep_the_calls_of_and_by_a_function() {
	record_library_call
	expect_eq "$(fields sym history --calls -S ask | xargs)" 'ask getpid@plt ask getpid@plt'
	expect_eq "$(fields depth,sym history --calls -S ask --under main --depth 2 | xargs)" '1 ask 1 ask'
	expect_eq "$(fields sym history --calls -S ask -n 3 | xargs)" 'getpid@plt ask getpid@plt'
	expect_eq "$(fields depth history --calls --dso libc.so.6 --under ask --call 2)" 2
}

test_samples_give_what_they_can_and_say_so() {
	record_branchy
	expect_eq "$(fields sym,insns,cycles functions --children | of classify)" \
		"$(fields sym,insns,cycles functions | of classify)"
	expect_status 0 "$BTPLUG" callers classify
	expect_match out ' scan '
	expect_match err 'sampled runs'
	expect_eq "$(fields instructions info --under classify)" "$(total_of classify)"
	expect_status 0 "$BTPLUG" calls classify
	expect_match out '^Cycles in '
	expect_match err 'fits into one sample'
}

test_a_call_from_a_cold_part_is_a_call_from_its_function() {
	record_calls
	fields sym functions >all
	expect_match all '^thrower\.cold$'
	expect_eq "$(fields caller calls __cxa_throw | sort -u)" thrower
}

test_a_list_of_selected_calls_says_what_its_numbers_count() {
	record_calls
	expect_status 0 "$BTPLUG" calls task
	expect_no_match err 'these numbers'
	expect_status 0 "$BTPLUG" calls task --tid "$(fields tid calls task -n 1)"
	expect_match err 'give --call the same selection'
	expect_status 0 "$BTPLUG" calls work --under task
	expect_match err 'only the calls inside task'
}

test_an_overloaded_name_gets_a_hint_that_holds_in_another_build() {
	record_lookups
	mv perf.data old.data
	compile lookups -O1
	software_record ./lookups
	expect_status 2 "$BTPLUG" diff old.data perf.data --under parse
	expect_match err "give the parameters, as in 'parse\(int\)'"
	expect_status 0 "$BTPLUG" diff old.data perf.data --under 'parse(int)'
}

test_dso_takes_the_name_that_a_narrow_table_shows() {
	record_lookups
	expect_eq "$(fields sym callers malloc --dso libstdc++ | grep -c '^operator new$')" 1
	expect_eq "$(fields dso functions --dso libc | sed 's,.*/,,' | sort -u)" libc.so.6
	expect_eq "$(fields dso functions --dso lib)" ''
}

test_sampled_call_stacks_have_no_counts_and_no_numbers() {
	corpus_set lbr-call-stack
	expect_status 0 "$BTPLUG" callees main "${input[@]}"
	expect_match out '^Percent +Binary'
	expect_status 2 "$BTPLUG" functions --under main --call 1 "${input[@]}"
	expect_match err 'do not count calls'
}

test_code_of_which_samples_show_no_work_has_no_row() {
	corpus_set lbr-attr136
	expect_status 0 "$BTPLUG" functions --children "${input[@]}"
	expect_no_match out unknown
	expect_status 0 "$BTPLUG" callees main "${input[@]}"
	expect_match err 'main has no call in the history'
}

run_tests
