#!/usr/bin/env bash
# The exports that other programs read and judge: callgrind, bolt and html.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../profiling.sh
. "$ROOT/tests/profiling.sh"
# shellcheck source=../exporting.sh
. "$ROOT/tests/exporting.sh"

# own_lines FILE: what callgrind_annotate says of the test program's functions, their calls and its lines.
own_lines() {
	local inclusive
	for inclusive in no yes; do
		callgrind_annotate --threshold=100 --show-percs=no --auto=no --inclusive=$inclusive "$1" 2>warnings |
			grep -E 'branchy.c:(scan|classify)' | sed -E 's/^ *//; s/ \[.*//' | sort
		expect_no_match warnings .
	done
	callgrind_annotate --show-percs=no --auto=no "$1" branchy.c |
		sed -nE '/static void classify/,/int main/ { s/ +/ /g; s/^ //; s/=> .*:/=> /; p }'
}

# jumps FILE: SOURCE COUNTS TARGET of the program's two hot functions, in the order of the sources.
jumps() {
	awk '/^fn=/ { is_own = /(scan|classify)$/ }
		is_own && jump { print $1, jump; jump = "" }
		is_own && /^(jump|jcnd)=/ { jump = $1 " " $2 " " $3 }' "$1" | sort
}

# Spells out each name that a number stands for.
expand_names() {
	awk -F '[=()]' '/^c?fn=/ { if (NF > 3 && $4) name[$3] = substr($0, index($0, ")") + 2); $0 = $1 "=" name[$3] } 1' "$1"
}

test_callgrind_counts_what_callgrind_itself_does() {
	cp "$ROOT/examples/branchy.c" .
	gcc -g -O0 -o branchy branchy.c
	software_record ./branchy
	valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes --compress-pos=no --compress-strings=no \
		--callgrind-out-file=theirs ./branchy >/dev/null
	export_as callgrind
	own_lines theirs >expected
	own_lines callgrind >actual
	expect_same actual expected
	expect_match actual '=> classify \(64,000x\)'
	jumps theirs >expected
	expand_names callgrind >expanded
	jumps expanded >actual
	expect_same actual expected
	expect_match callgrind "^totals: $(fields instructions info)\$"
}

test_callgrind_has_the_cycles_and_mispredicts_of_samples() {
	record_branchy
	export_as callgrind
	expect_match callgrind '^events: Ir Cycles Mispredicts$'
	expect_match callgrind '^desc: Synthetic'
	expect_match err 'of the sampled runs'
	expect_eq "$(callgrind_annotate --show-percs=no --auto=no callgrind | tr -d , | awk '/branchy.c:classify/ { print $1, $2, $3 }')" \
		"$(fields sym,insns,cycles functions | of classify) $(fields from_sym,mispredicts branches |
			awk '/^classify/ { sum += $2 } END { print sum }')"
}

test_callgrind_annotate_reads_any_name() {
	record_odd_names
	export_as callgrind
	callgrind_annotate --auto=no callgrind >out 2>warnings
	expect_no_match warnings .
	expect_match out '<i>.c:a";<script>x\(\)</script>&amp;\\\\n\\x1b\[1m\\xff '
}

# The program chooses what it does by the name that it is called by.
find_bolt() {
	local folder
	for folder in /usr/lib/llvm-16/bin /usr/lib/llvm-*/bin; do
		[ ! -x "$folder/perf2bolt" ] || { PATH=$folder:$PATH && return; }
	done
	skip "no BOLT"
}

# edges FUNCTION: the counts of the edges within it, in BOLT's text profile.
edges() {
	awk -v name="$1" '$2 == name && $5 == name { print $NF }' fdata | sort -n | xargs
}

test_bolt_makes_a_program_that_runs() {
	local flags
	find_bolt
	for flags in -pie -no-pie; do
		gcc -g -O0 $flags -Wl,--emit-relocs -o branchy "$ROOT/examples/branchy.c"
		software_record ./branchy
		export_as bolt
		expect_match err "the profile of $PWD/branchy"
		perf2bolt branchy -p bolt --pa -o fdata >log
		expect_match log 'traces mismatching disassembled function contents: [0-9]( |$)'
		# Of 64,000 characters: 40,000 letters, 8,000 digits, 12,000 spaces and 4,000 others.
		expect_eq "$(edges classify/1)" "4000 4000 8000 8000 12000 12000 16000 24000 40000 40000"
		expect_eq "$(edges scan/1)" "2000 2000 64000 64000"
		llvm-bolt branchy -o optimised -data=fdata -reorder-blocks=ext-tsp >log
		expect_match log 'modified layout of [1-9]'
		./optimised >actual
		expect_same actual program.out
	done
}

test_bolt_takes_samples_and_any_one_binary() {
	find_bolt
	record_branchy
	export_as bolt
	perf2bolt branchy -p bolt --pa -o fdata >log
	expect_eq "$(awk '$2 == "classify/1" { sum += $7 } END { print sum }' fdata)" \
		"$(fields from_sym,mispredicts branches | awk '/^classify/ { sum += $2 } END { print sum }')"
	export_as bolt -i trace.data --binary libc.so.6
	expect_match err 'the profile of .*/libc.so.6'
	expect_match bolt "^B X:0 $(fields sym,start functions -i trace.data | awk '/^(_IO_|__)?printf / { print substr($2, 3) }') 1 0\$"
	expect_status 1 "$BTPLUG" export --format bolt --binary brancy
	expect_match err 'did you mean branchy'
}

# browse OPTION: opens ./html in Chromium, which is told to reach for nothing else.
browse() {
	local as_root=()
	command -v chromium >/dev/null || skip "no Chromium"
	[ "$(id -u)" != 0 ] || as_root=(--no-sandbox)
	cp html report.html
	timeout 200 chromium --headless "${as_root[@]}" --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync \
		--user-data-dir="$(mktemp -d -p "$PWD")" "$1" "file://$PWD/report.html" 2>browser.err
}

test_the_report_has_functions_source_and_plots() {
	command -v dot >/dev/null || skip "no Graphviz"
	record_branchy
	export_as html -n 2
	browse --dump-dom >dom
	sed 's/<[^>]*>/ /g; s/  */ /g' dom >text
	expect_match text "^ [0-9.]+ [0-9,]+ $(fields sym,insns functions | of classify | sed -E 's/...$/,&/') .* branchy classify \$"
	expect_match text "^ [0-9,]+ [0-9.]+ [0-9.]+ .* 8 if \(c &gt;= 'a'\) \$"
	expect_match text 'synthetic: made up'
	expect_match text 'classify: the hottest path, in bold'
	expect_eq "$(grep -c '<svg' dom)" 2 plots
	expect_eq "$(grep -oE '(href|src)="[^"]*"' dom | sort -u | xargs)" "href=#branches href=#f1 href=#f2 href=#functions href=#stacks"
	expect_no_match dom 'url\(|@import|<script |<link'
	expect_eq "$(grep -o '<script' dom | wc -l)" 1 scripts
}

test_the_report_lists_paths_without_graphviz() {
	record_branchy
	PATH=/nowhere expect_status 0 "$BTPLUG" export --format html -o html -i trace.data
	expect_match err 'has no plots.*Install Graphviz'
	expect_no_match html '<svg'
	expect_match html '>40,000</td>.*>8N return<'
	expect_match html 'Path 4, step by step'
}

test_names_stay_text_in_a_browser() {
	record_odd_names
	export_as html
	browse --dump-dom >dom
	expect_match dom '<code>a";&lt;script&gt;x\(\)&lt;/script&gt;&amp;amp;\\\\n\\x1b\[1m\\xff</code>'
	expect_match dom '&lt;/td&gt;&lt;img src=x&gt;'
	sed -E 's/(title|data-long)="[^"]*"//g; /^<script>$/d' dom >elements
	expect_no_match elements '<(script|img|i)[ >]|<b>;'
}

test_the_report_adds_up_the_branches_of_all_commands() {
	compile_steps
	"$TOOLS/make_lbr" perf.data <<-EOF
		thread 1 1 0 one
		mmap 0x401000 0x1000 0x1000 $PWD/steps
		sample $twice $call/$twice/P/0/0/0
		sample $twice $call/$twice/P/0/0/0
		thread 1 2 0 two
		sample $twice $call/$twice/M/0/0/0
	EOF
	expect_eq "$(fields comm,count branches | xargs)" "one 2 two 1"
	export_as html
	sed -n '/id=branches/,/<\/table>/ { s/<[^>]*>/ /g; s/  */ /g; /twice/p }' html >rows
	expect_eq "$(cut -d ' ' -f 2-4 rows)" "100.00 3 33.33"
}

test_the_report_gives_its_reader_no_options() {
	compile_steps
	software_record ./steps
	rm steps
	export_as html
	expect_match err 'pass --symfs'
	expect_match html 'no code for .*steps'
	expect_no_match html 'symfs'
}

test_sources_are_found_from_a_relative_build_folder() {
	local source
	mkdir -p project/src
	for source in steps.c src/steps.c; do
		cp "$ROOT/tests/programs/steps.c" project/$source
		(cd project && gcc -g -fdebug-prefix-map="$PWD=project" -o ../steps $source)
		software_record ./steps
		expect_status 0 "$BTPLUG" annotate twice
		expect_match out 'steps.c:[0-9]+ +return'
		export_as callgrind
		expect_match callgrind "=\\([0-9]+\\) project/$source\$"
		rm project/$source
	done
}

test_a_source_has_one_name_from_any_build_folder() {
	local folder
	mkdir -p a b far/real
	ln -s far/real link
	echo 'static int next(int x) { return x + 1; }' | tee shared.h >far/shared.h
	for folder in a b link; do
		printf '#include "./../shared.h"\nint in_%s(int x) { return next(x); }\n' $folder >$folder/part.c
		(cd $folder && gcc -g -c part.c)
	done
	echo 'int in_a(int), in_b(int), in_link(int); int main(void) { return in_a(in_b(in_link(-3))); }' >main.c
	gcc -g -o parts main.c {a,b,link}/part.o
	software_record ./parts
	export_as callgrind
	sed -n "s|.*) $PWD/\(.*shared.h\)\$|\1|p" callgrind | sort >names
	printf '%s\n' link/./../shared.h shared.h | diff - names
}

test_a_source_newer_than_its_binary_is_noted() {
	cp "$ROOT/examples/branchy.c" .
	gcc -g -o branchy branchy.c
	software_record ./branchy
	export_as html
	expect_status 0 "$BTPLUG" annotate classify
	cat html err >all
	expect_no_match all 'newer than'
	touch -d '1 hour' branchy.c
	export_as html
	expect_match html 'branchy.c is newer than the binary'
	expect_status 0 "$BTPLUG" annotate classify
	expect_match err 'branchy.c is newer than the binary'
}

test_callgrind_has_each_call_of_a_tail_call_cycle() {
	printf '%s\n' 'int odd(unsigned n);' \
		'__attribute__((noipa)) int even(unsigned n) { return n ? odd(n - 1) : 1; }' \
		'__attribute__((noipa)) int odd(unsigned n) { return n ? even(n - 1) : 0; }' \
		'int main(void) { return !even(100); }' >cycle.c
	gcc -O2 -o cycle cycle.c
	software_record ./cycle
	export_as callgrind
	expect_eq "$(expand_names callgrind | awk -F '[= ]' '/^fn=/ { from = $2 } /^cfn=/ { to = $2 }
		/^calls=/ && to ~ /^(even|odd)$/ { print from, to, $2 }' | sort | xargs)" \
		"even odd 50 main even 1 odd even 50"
}

test_bolt_finds_a_binary_by_any_path_and_tells_builds_apart() {
	local id
	for id in 11111111 22222222; do
		gcc -Wl,--build-id=0x$id$id$id$id$id -o steps "$ROOT/tests/programs/steps.c"
		software_record ./steps
		mv perf.data $id.data
		mkdir -p "builds/.build-id/${id:0:2}"
		cp steps "builds/.build-id/${id:0:2}/${id:2}$id$id$id$id"
	done
	export_as bolt -i 22222222.data --binary ./steps
	expect_match err "the profile of $PWD/steps\."
	set -- -i 11111111.data 22222222.data --symfs builds
	expect_status 1 "$BTPLUG" export --format bolt "$@" --binary steps
	expect_match err 'steps#11111111.*steps#22222222'
	export_as bolt "$@" --binary 'steps#11111111'
	export_as bolt "$@" --binary ./steps
	expect_match err 'the profile of .*steps#22222222'
}

run_tests
