#!/usr/bin/env bash
# Rankings of branch stacks, beside perf report.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

wanted stacks lbr || exit 0
use lbr
report=(perf report -i "$data" -b --stdio)
# perf counts entries on a wrong path too.
same 'numbers of entries' \
	"$(fields count,wrong_path branches -i "$data" | awk '{ sum += $1 + $2 } END { print sum }')" \
	"$(quietly "${report[@]}" -n | awk '$1 ~ /%$/ { sum += $2 } END { print sum }')"
heading "stacks lbr: $title"
peer 'perf report -b --stdio' "$RUNS" "${report[@]}"
row faster blocks 5 "$BTPLUG" blocks -i "$data"
row faster branches 5 "$BTPLUG" branches -i "$data"
race
