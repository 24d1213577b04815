# shellcheck shell=bash
# For tests of live tracing; source it after lib.sh. They run on the simulated PMU of tests/pmu/,
# or on this machine's if REAL_PMU is set. `make test-hardware` sets it to a file that collects the
# names of the tests that have used the hardware.
#
# The simulator single-steps, at some 20,000 instructions a second. So link programs with -static,
# or start tracing at main. It samples every 211 instructions.

PMU_ENV=()

# pmu_file PATH TEXT: a file of the mock sysfs, under the PMUs' folder.
pmu_file() {
	local path=$PWD/sysfs/bus/event_source/devices/$1
	mkdir -p "${path%/*}"
	echo "$2" >"$path"
}

# pmu_setting NAME VALUE: the simulated kernel.perf_event_NAME.
pmu_setting() {
	echo "$2" >"sysfs/perf_event_$1"
}

# Skips a test that needs more of the simulator than its tracing.
simulated_only() {
	[ -z "${REAL_PMU:-}" ] || skip 'only for the simulated PMU'
}

use_real_pmu() {
	local signs=intel_pt/type
	case $1 in
	pt) ;;
	lbr) signs='cpu*/caps/branches' ;;
	*) simulated_only ;;
	esac
	# shellcheck disable=SC2086
	grep -qs '^[1-9]' "${SYSFS_PATH:-/sys}"/bus/event_source/devices/$signs || skip "this machine has no $1"
	[ ! -f "$REAL_PMU" ] || echo "${PWD##*/test_}" >>"$REAL_PMU"
}

add_pmu() {
	case $1 in
	pt | pt-plain)
		pmu_file intel_pt/type 11
		pmu_file intel_pt/caps/psb_cyc "$([ "$1" = pt ] && echo 1 || echo 0)"
		pmu_file intel_pt/caps/mtc "$([ "$1" = pt ] && echo 1 || echo 0)"
		pmu_file intel_pt/caps/mtc_periods 249
		pmu_file intel_pt/tsc_art_ratio 200:2
		pmu_file intel_pt/max_nonturbo_ratio 24
		;;
	lbr | amd-lbr | brs | timer)
		pmu_file cpu/type 4
		pmu_file cpu/caps/branches 16
		[ "$1" != brs ] || pmu_file cpu/events/branch-brs event=0xc4
		[ "$1" != amd-lbr ] || PMU_ENV+=(SIMULATED_AMD_LBR=1)
		;;
	hybrid)
		pmu_file cpu_core/type 4
		pmu_file cpu_core/cpus 0-1
		pmu_file cpu_core/caps/branches 32
		pmu_file cpu_atom/type 10
		pmu_file cpu_atom/cpus 2
		;;
	esac
	if [ "$1" = timer ]; then
		cat /sys/devices/system/cpu/online >sysfs/devices/system/cpu/online
		rm sysfs/perf_event_*
		PMU_ENV+=(SIMULATED_BY_TIMER=1)
	fi
}

# use_pmu KIND...: gives the machine three CPUs with pt, pt-plain (no cycles), lbr, amd-lbr, brs,
# hybrid (LBR) or none. With timer, LBR samples come from the real kernel's clock and have empty
# stacks, and breakpoints are the real ones.
# Sets PMU_ENV to the arguments for env that put a command on that machine.
use_pmu() {
	local kind
	if [ -n "${REAL_PMU:-}" ]; then
		for kind; do
			use_real_pmu "$kind"
		done
		PMU_ENV=("LD_PRELOAD=${SANITIZER_RUNTIME:-}" ASAN_OPTIONS=detect_leaks=0)
		return
	fi
	rm -rf sysfs
	mkdir -p sysfs/devices/system/cpu
	echo 0-2 >sysfs/devices/system/cpu/online
	pmu_setting paranoid 2
	pmu_setting mlock_kb 65536
	pmu_setting max_sample_rate 1000
	PMU_ENV=("SYSFS_PATH=$PWD/sysfs" ASAN_OPTIONS=detect_leaks=0
		"LD_PRELOAD=${SANITIZER_RUNTIME:+$SANITIZER_RUNTIME:}$BUILD/tests/pmu/simulator.so")
	for kind; do
		add_pmu "$kind"
	done
}

# After use_pmu: all trace goes into one ring.
use_one_cpu() {
	if [ -n "${REAL_PMU:-}" ]; then
		taskset -pc 0 "$BASHPID" >/dev/null
	else
		echo 0 >sysfs/devices/system/cpu/online
	fi
}

# with_pmu COMMAND...: runs btplug or gdb there. Give gdb `unset environment LD_PRELOAD` too.
with_pmu() {
	timeout 300 env "${PMU_ENV[@]}" "$@"
}
