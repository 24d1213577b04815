# shellcheck shell=bash
# What the demos have in common.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${BUILD:-$examples/../build}" && pwd)

# begin_in NAME: a folder in the build.
begin_in() {
	mkdir -p "$build/$1"
	cd "$build/$1" || exit
}

# Shows a command, and runs it.
run() {
	printf '\n$ %s\n' "${*@Q}" | sed -E "s/'([^ ']*)'/\1/g"
	"$@"
}
