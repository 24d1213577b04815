#!/usr/bin/env bash
# Short names, the width of tables, the filters of rows, pruned plots and moved sources.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

record_templates() {
	if [ ! -e "$SHARED/templates.data" ]; then
		(cd "$SHARED" && compile templates -O2 && software_record ./templates && mv perf.data templates.data)
	fi
	ln -s "$SHARED/templates.data" perf.data
}

widest() {
	awk '{ if (length > most) most = length } END { print most }' "$1"
}

test_a_table_fits_the_screen_and_keeps_names_apart() {
	local view columns
	record_templates
	for view in functions branches blocks loops; do
		for columns in 90 130; do
			COLUMNS=$columns "$BTPLUG" $view --all --dso templates >table
			[ "$(widest table)" -le $columns ] || fail "$view is wider than $columns" "$(cat table)"
		done
	done
	COLUMNS=80 "$BTPLUG" functions --symbols lookup >table
	expect_match table ' 100 .*Table<\.\.int>::lookup$'
	expect_match table ' 200 .*Table<\.\.double>::lookup$'
	COLUMNS=400 "$BTPLUG" functions --symbols lookup >table
	expect_match table ' application::storage::Table<std::.*std::allocator<char> >, int>::lookup$'
	COLUMNS=80 fields sym functions --symbols lookup >whole
	expect_match whole '^application::storage::Table<std::.*std::allocator<char> >, int>::lookup$'
}

test_a_table_has_the_width_of_the_terminal() {
	record_templates
	script -qec "stty cols 70; $BTPLUG --no-pager functions --symbols lookup 2>/dev/null" /dev/null | tr -d '\r' >table
	COLUMNS=70 "$BTPLUG" functions --symbols lookup >expected
	expect_same table expected
}

test_a_short_name_names_its_function() {
	record_templates
	expect_eq "$(fields count annotate 'Table<..double>::lookup' -n 1)" 200
	expect_status 2 "$BTPLUG" annotate 'Table<>::lookup'
	expect_match err ambiguous
}

test_filters_choose_rows_and_keep_percentages() {
	compile steps
	software_record ./steps
	fields sym,percent,count functions | grep -E '^(main|twice) ' >expected
	fields sym,percent,count functions --symbols twice,main >rows
	expect_same rows expected
	fields dso,sym functions | grep "^$PWD/steps " >expected
	fields dso,sym functions --dso steps >rows
	expect_same rows expected
	fields from_sym,to_sym branches | grep -E '(^| )twice' >expected
	fields from_sym,to_sym branches --symbols twice --dso "$PWD/steps" >rows
	expect_same rows expected
	fields from_sym,to_sym history | grep -E '(^| )twice' | tail -n 3 >expected
	fields from_sym,to_sym history --symbols twice -n 3 >rows
	expect_same rows expected
	fields sym history --insns | grep '^twice' | tail -n 9 >expected
	fields sym history --insns --symbols twice -n 9 >rows
	expect_same rows expected
	expect_status 0 "$BTPLUG" functions --symbols twice --dso libc.so.6
	expect_match err 'no rows: none passes the filters'
	expect_status 2 "$BTPLUG" annotate main --dso steps
	expect_status 2 "$BTPLUG" history --format brstack --dso steps
	expect_status 2 "$BTPLUG" functions --symbols main,
}

test_every_name_of_an_address_names_its_function() {
	local name
	cat >named.c <<-'END'
		volatile int sink;
		void work(int number) { sink += number; }
		void folded(int number) { sink += number; }
		void nickname(int) __attribute__((alias("work")));
		void gsignal(void) { sink = 0; } /* the C library has an alias of this name */
		int main(void) { work(1); folded(2); nickname(3); gsignal(); }
	END
	gcc -g -ffunction-sections -fuse-ld=gold -Wl,--icf=all named.c -o named
	expect_eq "$(address_of folded named)" "$(address_of work named)" "the address of the folded function"
	software_record ./named
	for name in work folded nickname named:nickname; do
		expect_eq "$(fields count annotate $name -n 1)" 3 "the count of $name"
		expect_eq "$(fields count paths $name)" 3 "the paths of $name"
		expect_eq "$(fields insns calls $name | wc -l)" 3 "the calls of $name"
	done
	expect_eq "$(fields count functions --symbols nickname)" 3
	expect_eq "$(fields kind history --symbols nickname | xargs)" 'call ret call ret call ret'
	expect_eq "$(fields count annotate gsignal -n 1)" 1
	expect_status 2 "$BTPLUG" annotate nicknam
	expect_match err 'near matches: nickname'
}

test_fields_can_be_added_and_removed() {
	compile steps
	software_record ./steps
	"$BTPLUG" functions -n 1 --fields +source,-dso >table
	expect_match table '^Percent +Count +Insns +Symbol +Inlined in +Source$'
}

test_a_plot_is_pruned_to_its_hot_part() {
	local counts
	gcc -g -O1 -fno-inline -o branchy "$ROOT/examples/branchy.c"
	software_record ./branchy
	block_counts() {
		"$BTPLUG" paths classify --format dot "$@" | tee plot | sed -nE 's/.*insns?, ([0-9,]+) time.*/\1/p' | tr -d , | sort -rn
	}
	counts=$(block_counts)
	expect_no_match plot dashed
	expect_eq "$(block_counts -n 3)" "$(head -n 3 <<<"$counts")"
	expect_match plot "The hottest 3 of the $(wc -l <<<"$counts") blocks"
	expect_match plot 'n2 -> out2 \[style=dashed, label=" 24,000 "'
	dot -Tsvg plot >plot.svg
	expect_eq "$(block_counts --min-percent 30)" "$(awk 'NR == 1 { most = $1 } $1 >= 0.3 * most' <<<"$counts")"
	expect_match plot 'The hottest'
}

test_instances_of_a_rust_generic_show_their_type_arguments() {
	rustc --version >/dev/null 2>&1 || skip "no rustc"
	cat >generic.rs <<-'END'
		fn twice<T: Copy>(value: T) -> (T, T) { (value, value) }
		fn main() { twice(1u8); twice(2.5f64); twice(3.5f64); }
	END
	rustc -g generic.rs
	software_record ./generic
	expect_status 0 "$BTPLUG" functions --symbols twice
	expect_match out ' 2 .* generic::twice<f64>$'
	expect_match out ' 1 .* generic::twice<u8>$'
}

test_source_path_finds_moved_sources() {
	local words
	mkdir -p old/src decoy
	cp "$ROOT/tests/programs/steps.c" old/src
	gcc -g -o steps old/src/steps.c
	software_record ./steps
	for words in 'annotate twice' 'paths twice' 'paths twice --format dot' 'history --lines --symbols twice'; do
		# shellcheck disable=SC2086
		"$BTPLUG" $words >"$words"
	done
	mv old new
	seq 100 >decoy/steps.c
	expect_status 0 "$BTPLUG" annotate twice
	expect_match err 'cannot read the source.*--source-path'
	for words in 'annotate twice' 'paths twice' 'paths twice --format dot' 'history --lines --symbols twice'; do
		# shellcheck disable=SC2086
		"$BTPLUG" $words --source-path decoy --source-path new >moved
		expect_same moved "$words"
	done
	expect_status 2 "$BTPLUG" annotate twice --source-path nowhere
}

run_tests
