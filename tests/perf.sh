# shellcheck shell=bash
# For tests of btplug record through the real perf, on a machine that only seems to have hardware.

# use_perf FILE=VALUE...: makes those files under a mock sysfs's PMU folder, and puts a perf in
# PATH that runs the real one with a timer in place of the hardware event. That perf logs its
# arguments to ./calls. It refuses arguments that match $REFUSE, with the message $REFUSAL, and
# it uses the options in $TIMER in place of its usual ones.
use_perf() {
	local setting file
	REAL_PERF=${REAL_PERF:-$(command -v perf)}
	rm -rf sys calls
	mkdir -p sys bin
	for setting; do
		file=sys/bus/event_source/devices/${setting%%=*}
		mkdir -p "${file%/*}"
		echo "${setting#*=}" >"$file"
	done
	cat >bin/perf <<-'END'
		#!/bin/bash
		unset SYSFS_PATH
		[ "$1" = record ] || exec "$REAL_PERF" "$@"
		echo "$*" >>calls
		if [[ $* =~ ${REFUSE:-^$} ]]; then
			printf '%b\n' "${REFUSAL:-Error:\nAccess is limited.}" >&2
			exit 255
		fi
		words=()
		while [ "$1" != -e ]; do
			[[ $1 == -m,* ]] && words+=("${1/,/}") || words+=("$1")
			shift
		done
		exec "$REAL_PERF" "${words[@]}" --no-bpf-event ${TIMER:--e cpu-clock:u}
	END
	chmod +x bin/perf
	export REAL_PERF SYSFS_PATH=$PWD/sys PATH=$PWD/bin:$PATH PERF_BUILDID_DIR=$PWD/cache
}
