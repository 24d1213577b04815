#!/usr/bin/env bash
# Binaries and debug files that only a debuginfod server has.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

ID=0123456789abcdef
export DEBUGINFOD_CACHE_PATH=downloads no_proxy=127.0.0.1

# Records a stripped ./steps, and puts it and its debug file where a server at $url has them.
publish() {
	local folder=server/buildid/$ID
	url=file://$PWD/server
	mkdir -p $folder
	compile steps -Wl,--build-id=0x$ID
	objcopy --only-keep-debug steps $folder/debuginfo
	strip steps
	cp steps $folder/executable
	software_record ./steps
}

# Starts a server at $url, which answers nothing and notes what it is asked in ./requests.
serve_silence() {
	: >requests
	"$TOOLS/silent_server" >>requests &
	server=$!
	trap 'kill $server' EXIT
	wait_for requests '^[0-9]+$'
	url=http://127.0.0.1:$(head -n 1 requests)
}

named_calls() {
	fields kind,to_sym,source history | grep -c '^call twice steps.c:' || true
}

test_a_debug_file_is_fetched_only_when_a_server_is_set() {
	publish
	expect_eq "$(named_calls)" 0
	[ ! -e downloads ] || fail "libdebuginfod was used"
	expect_eq "$(DEBUGINFOD_URLS=$url named_calls)" 3
	expect_eq "$(named_calls)" 3 "calls named from the cache"
}

test_a_missing_executable_is_fetched() {
	publish
	rm steps
	expect_eq "$(DEBUGINFOD_URLS=$url named_calls)" 3
}

test_a_download_with_another_build_id_is_refused() {
	publish
	compile steps
	mv steps server/buildid/$ID/executable
	DEBUGINFOD_URLS=$url expect_status 0 "$BTPLUG" history
	expect_match err "executable has build id [0-9a-f]+, not the recorded $ID"
}

test_a_silent_server_is_asked_for_one_file() {
	compile steps -s
	printf '%s\n' "PERF_RECORD_MMAP2 7/7: [0x1000(0x1000) @ 0 <$ID>]: r-xp $PWD/one" \
		"PERF_RECORD_MMAP2 7/7: [0x2000(0x1000) @ 0 <ff$ID>]: r-xp $PWD/two" \
		"PERF_RECORD_MMAP2 7/7: [0x3000(0x1000) @ 0x1000 00:00 0 0]: r-xp $PWD/steps" \
		' 0x1000/0x2000/P/-/-/0 0x3040/0x3040/P/-/-/0' >text
	serve_silence
	DEBUGINFOD_URLS=$url expect_status 0 "$BTPLUG" history -i text
	expect_eq "$(grep -c 'not found; debuginfod failed: it timed out after 5 s of silence' err)" 2 "binaries given up"
	expect_match err 'no debug file for .*steps: debuginfod failed'
	expect_eq "$(grep ^GET requests | sort -u | wc -l)" 1 "files asked for"
}

test_gdb_outlives_a_server_that_never_answers() {
	compile steps -s
	software_record ./steps
	rm steps
	serve_silence
	DEBUGINFOD_URLS=$url host gdb -nx -batch -iex 'set debuginfod enabled off' -ex "source $BUILD/btplug.gdb" \
		-ex btrace-load -ex 'btrace-history --all' -ex btrace-info -ex 'print 6 * 7' >said 2>&1
	kill -0 "$server"
	expect_match said 'debuginfod failed: .*timed out'
	expect_match said ' = 42$'
	expect_eq "$(grep ^GET requests | sort -u | wc -l)" 1 'files asked for'
}

test_a_padded_build_id_is_asked_for_without_its_padding() {
	publish
	printf '%s\n' "PERF_RECORD_MMAP2 7/7: [0x10000(0x2000) @ 0 <$ID$(printf %024d 0)>]: r-xp $PWD/gone" \
		" 0x1/$(printf %#x $((0x10000 + $(address_of twice server/buildid/$ID/debuginfo))))/P/-/-/0" >text
	expect_eq "$(DEBUGINFOD_URLS=$url fields to_sym history -i text)" twice
}

run_tests
