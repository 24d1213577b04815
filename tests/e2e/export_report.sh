#!/usr/bin/env bash
# The HTML report's names, and its flame graph in a real browser.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

make_report() {
	if [ ! -e "$SHARED/report.html" ]; then
		(cd "$SHARED" && compile templates -O2 && software_record ./templates &&
			"$BTPLUG" export --format html -n 0 -o report.html)
	fi
	cp "$SHARED/report.html" .
}

test_the_page_allows_only_its_own_script() {
	local page hash
	make_report
	"$BTPLUG" export --format html -i "$SHARED/perf.data" --diff "$SHARED/perf.data" -o diff.html
	for page in report.html diff.html; do
		hash=$({ echo && sed -n '/^<script>$/,/^<\/script>$/p' $page | sed '1d;$d'; } |
			sha256sum | cut -c 1-64 | tr a-f A-F | basenc --base16 -d | base64)
		expect_eq "$(grep -oE 'script-src [^"]*' $page)" "script-src 'sha256-$hash'"
	done
}

test_names_are_short_and_whole_on_hover() {
	make_report
	expect_match report.html '<a [^>]*title="application::storage::Table&lt;std::[^"]*, double&gt;::lookup: [0-9.]+%, [0-9,]+"[^>]*>[^<]{1,60}</a>'
}

test_a_narrow_box_begins_with_the_name_of_its_function() {
	make_report
	expect_match report.html '<a [^>]*title="application::storage::Table[^"]*"[^>]* data-medium="[^"]*Table&lt;&gt;::lookup">lookup</a>'
}

test_a_plt_stub_has_no_box() {
	local total
	make_report
	expect_no_match report.html '<a style=[^>]*title="[^"]*@plt'
	total=$(fields total_percent functions --children --symbols main -i "$SHARED/perf.data")
	expect_match report.html "<a style=[^>]*title=\"main: $total%"
}

test_totals_are_those_of_the_functions_view() {
	local total
	make_report
	total=$(fields total_percent functions --children --symbols main -i "$SHARED/perf.data")
	sed -n '/With their callees/,/<\/table>/s/<[^>]*>/ /gp' report.html >totals
	expect_match totals "^ +$total +[0-9.]+ +1 +templates +main +\$"
}

# The test's own script clicks and types, and writes what it then sees into the page's title.
test_the_flame_graph_zooms_and_searches() {
	local as_root=() share inside
	command -v chromium >/dev/null || skip "no Chromium"
	[ "$(id -u)" != 0 ] || as_root=(--no-sandbox)
	make_report
	sed "s/script-src /&'nonce-test' /" report.html >page.html
	cat >>page.html <<-'EOF'
		<script nonce=test>
		const box = name => document.querySelector(`.flame a[title^="${name}:"]`);
		const share = name => Math.round(100 * box(name).offsetWidth / document.querySelector('.flame').offsetWidth);
		const seen = [share('main') < 50];
		box('main').click();
		seen.push(share('main'), share('_dl_start'));
		document.querySelector('.tools button').click();
		seen.push(share('main') < 50, share('_dl_start') > 0);
		const search = document.querySelector('.tools input');
		search.value = 'TOTAL_size';
		search.dispatchEvent(new Event('input'));
		seen.push(document.querySelectorAll('.match').length, document.querySelector('.tools span').textContent);
		box('main').click();
		seen.push(document.querySelector('.tools span').textContent.split(', ')[1]);
		document.title = seen.join(' ');
		</script>
	EOF
	timeout 200 chromium --headless "${as_root[@]}" --disable-gpu --no-first-run --disable-background-networking \
		--disable-component-update --disable-sync --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/page.html" >dom 2>browser.err
	share=$(fields percent functions --symbols total_size -i "$SHARED/perf.data")
	inside=$(fields percent functions --under main --symbols total_size -i "$SHARED/perf.data")
	expect_match dom "<title>true 100 0 true true 1 Found in $share% of the graph and below the zoomed box in $inside% of it</title>"
}

run_tests
