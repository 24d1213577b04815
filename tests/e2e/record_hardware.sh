#!/bin/bash
# Which source btplug record chooses, and what it asks of perf, on a mock sysfs and a mock perf.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"

# machine FILE=VALUE...: makes those files under the PMUs' folder, and a perf that logs its calls.
# That perf refuses events that match $REFUSE, and with $BREAK leaves a recording unfinished.
machine() {
	local setting file
	rm -rf sys calls
	mkdir -p sys bin
	for setting in "$@"; do
		file=sys/bus/event_source/devices/${setting%%=*}
		mkdir -p "$(dirname "$file")"
		echo "${setting#*=}" >"$file"
	done
	[ -e canned ] || "$BTPLUG" record --software -o canned -- true 2>err
	cat >bin/perf <<-'END'
		#!/bin/bash
		echo "$*" >>calls
		if [[ $* =~ ${REFUSE:-^$} ]]; then
			printf 'Error:\nAccess is limited.\n' >&2
			exit 255
		fi
		output=$4
		while [ "$1" != -- ]; do shift; done
		shift
		head -c "${BREAK:-1M}" canned >"$output"
		exec "$@"
	END
	chmod +x bin/perf
}

record_here() {
	local status=$1
	shift
	SYSFS_PATH=$PWD/sys PATH=$PWD/bin:$PATH expect_status "$status" "$BTPLUG" record "$@"
}

# expect_source NAME PERF_OPTIONS
expect_source() {
	record_here 3 -- sh -c 'echo ran; exit 3'
	expect_eq "$(cat out)" ran
	expect_match err "^btplug: recording with $1,"
	expect_eq "$(tail -n 1 calls | sed 's/ -o [^ ]*//')" "record --quiet $2 -- sh -c echo ran; exit 3"
	expect_same perf.data canned
	expect_no_drafts
}

expect_software() {
	expect_match err "^btplug: recording in software.*: $1\$"
	perf script --itrace=b -F comm | sort -u | xargs >recorded
	expect_match recorded '^false$'
}

test_intel_pt() {
	machine intel_pt/type=8 intel_pt/caps/psb_cyc=1 cpu/caps/branches=32
	expect_source 'Intel PT with cycle counts' '-e intel_pt/cyc/u'
	machine intel_pt/type=8 intel_pt/caps/psb_cyc=0 cpu/caps/branches=16
	expect_source 'Intel PT' '-e intel_pt//u'
}

test_lbr() {
	machine cpu/caps/branches=32
	expect_source 'LBR samples' '-e cycles:u -j any,save_type,u'
	machine cpu_core/caps/branches=32 cpu_atom/caps/branches=32
	expect_source 'LBR samples' '-e cycles:u -j any,save_type,u'
}

test_amd_branch_sampling() {
	machine cpu/caps/branches=16 cpu/events/branch-brs=event=0xc4
	expect_source 'AMD branch sampling' '-e cpu/branch-brs/u -c 1000003 -j any,u'
}

test_refused_pt_gives_way_to_lbr() {
	machine intel_pt/type=8 intel_pt/caps/psb_cyc=1 cpu/caps/branches=32
	REFUSE=intel_pt expect_source 'LBR samples' '-e cycles:u -j any,save_type,u'
}

test_refused_hardware_gives_way_to_software() {
	machine intel_pt/type=8
	REFUSE=intel_pt record_here 1 -- false
	expect_software 'perf cannot use Intel PT \(Error: Access is limited.\)'
}

test_no_hardware() {
	machine cpu/type=4
	record_here 1 -- false
	expect_software 'this machine has neither Intel PT nor LBR'
	[ ! -e calls ]
}

test_no_perf() {
	machine intel_pt/type=8
	expect_status 1 env SYSFS_PATH=sys PATH=/nowhere "$BTPLUG" record -- /bin/false
	expect_software 'this machine has Intel PT, but perf is not installed'
}

test_software_on_request() {
	machine intel_pt/type=8
	record_here 1 --software -- false
	expect_software '--software was given'
	[ ! -e calls ]
}

test_failed_perf_keeps_the_earlier_file() {
	machine intel_pt/type=8
	echo earlier >perf.data
	BREAK=16 record_here 1 -- true
	expect_match err 'no complete recording'
	expect_eq "$(cat perf.data)" earlier
	expect_no_drafts
}

run_tests
