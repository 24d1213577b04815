#!/usr/bin/env bash
# Runs the parts of the benchmark, which share their recordings. Each also runs by
# itself. lib.sh has the settings.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

export BENCH_KEEP=${BENCH_KEEP:-$WORK}
echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) cores;" \
	"$(perf --version); $("${GDB:-gdb}" --version | sed -n 1p)"
for part in counts listings calls diff threads lbr scale replay live values; do
	[ ! -e "$ROOT/bench/$part.sh" ] || bash "$ROOT/bench/$part.sh"
done
