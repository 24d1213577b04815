#!/bin/bash
# btplug record through perf: the choice of source, and what the command and the user get.
# The real perf runs, with a timer in place of the hardware event.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../recording.sh
. "$ROOT/tests/recording.sh"
# shellcheck source=../perf.sh
. "$ROOT/tests/perf.sh"

PT=(intel_pt/type=8 intel_pt/caps/psb_cyc=1)
TRACED=$SHARED/traced
(cd "$SHARED" && compile traced -O1 -pthread)

# expect_source NAME PERF_OPTIONS
expect_source() {
	expect_status 3 "$BTPLUG" record -- sh -c 'echo ran; exit 3'
	expect_eq "$(cat out)" ran
	expect_match err "^btplug: recording with $1,"
	expect_eq "$(tail -n 1 calls | sed 's/.* -e /-e /')" "$2"
	perf script --show-task-events >tasks
	expect_match tasks 'sh .*PERF_RECORD_EXIT'
	perf report --header-only >header
	expect_match header "^# os release : $(uname -r)$"
	# This perf.data has no branches for btplug info to read, so look for the stored command.
	grep -qaF 'sh -c echo ran; exit 3' perf.data
	expect_no_drafts
}

expect_software() {
	expect_match err "^btplug: recording in software.*: $1\$"
	perf script --itrace=b -F comm | sort -u | xargs >recorded
	expect_match recorded '^false$'
}

# Runs the rest of a test as an ordinary user, on a copy of btplug.
as_user() {
	[ "$(id -u)" = 0 ] || skip 'only root can become another user'
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip 'users cannot use perf here'
	cp "$BTPLUG" .
	chmod a+rx "$SHARED"
	chmod a+rwx .
	AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups)
}

test_intel_pt() {
	use_perf "${PT[@]}" cpu/caps/branches=32
	expect_source 'Intel PT with cycle counts' '-e intel_pt/cyc/u'
	expect_eq "$(wc -l <err)" 2 'lines of messages'
	use_perf intel_pt/type=8 intel_pt/caps/psb_cyc=0 cpu/caps/branches=16
	expect_source 'Intel PT' '-e intel_pt//u'
}

test_lbr() {
	use_perf cpu/caps/branches=32
	expect_source 'LBR samples' '-e cycles:u -j any,save_type,u'
	use_perf cpu_core/caps/branches=32 cpu_atom/caps/branches=32
	expect_source 'LBR samples' '-e cycles:u -j any,save_type,u'
}

test_amd_branch_sampling() {
	use_perf cpu/caps/branches=16 cpu/events/branch-brs=event=0xc4
	expect_source 'AMD branch sampling' '-e cpu/branch-brs/u -c 1000003 -j any,u'
}

test_refused_pt_gives_way_to_lbr() {
	use_perf "${PT[@]}" cpu/caps/branches=32
	REFUSE=intel_pt expect_source 'LBR samples' '-e cycles:u -j any,save_type,u'
	expect_match err '^btplug: perf cannot use Intel PT with cycle counts \(Error: Access is limited.\)$'
}

test_refused_hardware_gives_way_to_software() {
	use_perf intel_pt/type=8
	REFUSE=intel_pt expect_status 1 "$BTPLUG" record -- false
	expect_software 'perf cannot use Intel PT \(Error: Access is limited.\)'
	REFUSE=intel_pt expect_status 0 "$BTPLUG" record -- sh -c 'echo once >>runs'
	expect_eq "$(cat runs)" once
	expect_no_drafts
}

test_no_hardware() {
	use_perf cpu/type=4
	expect_status 1 "$BTPLUG" record -- false
	expect_software 'this machine has neither Intel PT nor LBR'
	[ ! -e calls ]
}

test_no_perf() {
	use_perf intel_pt/type=8
	expect_status 1 env PATH=/nowhere "$BTPLUG" record -- /bin/false
	expect_software 'this machine has Intel PT, but perf is not installed.*'
}

test_software_on_request() {
	use_perf intel_pt/type=8
	expect_status 1 "$BTPLUG" record --software -- false
	expect_software '--software was given'
	[ ! -e calls ]
}

test_failed_perf_keeps_the_earlier_file() {
	use_perf intel_pt/type=8
	echo earlier >perf.data
	# shellcheck disable=SC2016 # btplug's other child is perf
	expect_status 1 "$BTPLUG" record -- sh -c \
		'for child in $(cat /proc/$PPID/task/$PPID/children); do [ $child = $$ ] || kill -9 $child; done'
	expect_match err 'status 137 and no complete recording'
	expect_eq "$(cat perf.data)" earlier
	expect_no_drafts
}

test_a_command_that_cannot_start_leaves_no_recording() {
	use_perf "${PT[@]}"
	printf '#!/no/such/shell\n' >orphan
	chmod +x orphan
	expect_status 127 "$BTPLUG" record -- ./orphan
	expect_match err 'cannot run ./orphan'
	[ ! -e perf.data ]
}

test_the_command_has_its_own_environment_and_descriptors() {
	local show='env | grep -v ^_=; ls /proc/self/fd; grep -E "^(Sig[BI]|TracerPid)" /proc/self/status'
	use_perf "${PT[@]}"
	sh -c "$show" >expected
	expect_status 0 "$BTPLUG" record -- sh -c "$show"
	expect_same out expected
}

test_children_are_recorded_and_btplug_is_not() {
	use_perf "${PT[@]}"
	expect_status 0 "$BTPLUG" record -N -- sh -c "$TRACED 20000000 tick; :"
	perf script --show-mmap-events -F comm,ip,sym >samples
	expect_match samples 'traced .* (tick|repeat|main)$'
	expect_no_match samples btplug
	[ ! -e cache/.build-id ]
}

test_a_crash_leaves_the_programs_core_file() {
	[ "$(cat /proc/sys/kernel/core_pattern)" = core ] || skip 'core files go elsewhere'
	ulimit -c unlimited || skip 'core files are forbidden'
	export ASAN_OPTIONS=disable_coredump=0 # or a sanitized btplug passes on a limit of 0
	use_perf "${PT[@]}"
	expect_status 139 "$BTPLUG" record -- "$TRACED" crash
	expect_match err 'ended by signal 11.*shows'
	host gdb -batch -nx -ex bt "$TRACED" core* >backtrace 2>&1
	expect_match backtrace '^#0 .*crash'
}

test_samples_do_not_promise_the_way_to_a_crash() {
	ulimit -c 0
	use_perf cpu/caps/branches=32
	expect_status 139 "$BTPLUG" record -- "$TRACED" crash
	expect_match err 'ended by signal 11.*samples end before that moment'
	expect_no_match err shows
}

# expect_handled SIGNAL WHOM: the command's handler runs, and the command and the recording go on.
expect_handled() {
	local status=0 btplug
	rm -f perf.data
	: >said
	set -m
	env --default-signal=INT "$BTPLUG" record -- bash -c \
		"trap 'stop=1' $1; echo up; until [ \$stop ]; do sleep 0.05; done; $TRACED 20000000 tick; exit 7" >said 2>err &
	btplug=$!
	set +m
	wait_for said up
	kill -s "$1" -- "$2$btplug"
	wait "$btplug" || status=$?
	expect_eq "$status" 7 "status after $1"
	perf script -F comm >samples
	expect_match samples traced
}

test_signals_are_the_commands_to_handle() {
	use_perf "${PT[@]}"
	expect_handled HUP ''
	expect_handled USR1 ''
	expect_handled USR2 ''
	expect_handled TERM ''
}

test_ctrl_c_does_not_reach_perf() {
	use_perf "${PT[@]}"
	expect_handled INT -
}

test_the_buffer_is_the_largest_that_a_user_may_lock() {
	local size allowed
	use_perf "${PT[@]}"
	as_user
	ulimit -l 4096 || skip 'cannot set the limit on locked memory'
	allowed=$(($(cat /proc/sys/kernel/perf_event_mlock_kb) + 4096 / $(getconf _NPROCESSORS_ONLN) - 132))
	expect_status 0 "${AS_USER[@]}" ./btplug record -- "$TRACED" 20000000 tick
	expect_match err 'recording with Intel PT'
	size=$(sed -n '1s/.* -m,\([0-9]*\)K.*/\1/p' calls)
	((size <= allowed && 2 * size > allowed)) || fail "$size KiB of $allowed"
	perf script -f -F ip,sym >samples
	expect_match samples ' (tick|repeat|main)$'
}

test_the_buffer_shrinks_until_perf_can_map_it() {
	use_perf "${PT[@]}"
	REFUSE='-m,[0-9]{4,}K' REFUSAL='Permission error mapping pages.' expect_status 0 "$BTPLUG" record -- true
	expect_match err 'recording with Intel PT with cycle counts'
	[[ $(tail -n 1 calls) == *' -m,512K '* ]] || fail "$(cat calls)"
}

test_losses_are_reported_with_the_remedy() {
	use_perf "${PT[@]}"
	# shellcheck disable=SC2016 # the command stops perf while it makes more records than fit
	TIMER='-m1 -e cpu-clock:u' expect_status 0 "$BTPLUG" record -- sh -c '
		for child in $(cat /proc/$PPID/task/$PPID/children); do [ $child = $$ ] || perf=$child; done
		kill -STOP $perf; "$0" 1000 map; kill -CONT $perf; "$0" 50000 map' "$TRACED"
	expect_match err '^btplug: trace was lost [0-9]+ times?, .* KiB for each CPU .*--buffer$'
}

test_attaching_until_ctrl_c() {
	local btplug
	use_perf "${PT[@]}"
	mkfifo go
	"$TRACED" wait 20000000 tick wait &
	program=$!
	trap 'kill "$program"' EXIT
	until [ -e waiting ]; do sleep 0.05; done
	rm waiting
	: >err
	env --default-signal=INT "$BTPLUG" record -p "$program" 2>err &
	btplug=$!
	wait_for err 'recording with'
	: >go
	until [ -e waiting ]; do sleep 0.05; done
	kill -INT "$btplug"
	wait "$btplug"
	kill -0 "$program"
	perf script -F ip,sym >samples
	expect_match samples ' (tick|repeat|main)$'
}

test_doctor_knows_what_lifts_each_level_of_paranoia() {
	local perfmon=(setpriv --bounding-set '-all,+perfmon' "$BTPLUG" doctor)
	[ "$(id -u)" = 0 ] || skip 'only root has capabilities to drop'
	"${perfmon[@]:0:3}" grep -q 'CapEff.*4000000000$' /proc/self/status || skip 'CAP_PERFMON is not to be had'
	# shellcheck source=../pmu.sh
	. "$ROOT/tests/pmu.sh"
	use_pmu none
	with_pmu "${perfmon[@]}" >out || true
	expect_match out '^Permission +yes .*capabilities override'
	pmu_setting paranoid 3
	with_pmu "${perfmon[@]}" >out || true
	expect_match out '^Permission +no .*is 3; .*sysctl'
}

run_tests
