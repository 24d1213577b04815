#!/usr/bin/env bash
# diff, beside the two profiles that it compares.

# shellcheck source=workloads.sh
. "$(dirname "$0")/workloads.sh"

profile_both() {
	"$BTPLUG" functions -i "$1" && "$BTPLUG" functions -i "$2"
}

wanted diff grep || exit 0
use gzip
old=$data
use grep
same 'growth in instructions' \
	"$(fields delta_insns diff "$old" "$data" | awk '{ sum += $1 } END { printf "%.0f", sum }')" \
	"$(($(fields instructions info -i "$data") - $(fields instructions info -i "$old")))"
heading "diff grep: $title, and gzip as the old run"
peer 'functions, of each recording' "$RUNS" profile_both "$old" "$data"
row within diff 1.5 "$BTPLUG" diff "$old" "$data"
row within 'diff --children' '' "$BTPLUG" diff --children "$old" "$data"
row within 'diff --flow' '' "$BTPLUG" diff --flow "$old" "$data"
race
