# shellcheck shell=bash
# Sourced after lib.sh and profiling.sh by the tests of btplug export.

# shellcheck disable=SC2034
FORMATS=(perfetto folded callgrind bolt html)

# export_as FORMAT [OPTIONS...]: into ./FORMAT, with the messages in ./err.
export_as() {
	expect_status 0 "$BTPLUG" export --format "$1" -o "$1" "${@:2}"
	[ -s "$1" ] || fail "the export is empty"
}

# Adds up the last field of the lines with one first field, and sorts them.
sum_by_name() {
	awk '{ sum[$1] += $NF } END { for (name in sum) if (sum[name]) printf "%s %.0f\n", name, sum[name] }' | sort
}

# Records a program with one function, whose name is $ODD_NAME, that would break every format.
# shellcheck disable=SC2034
record_odd_names() {
	ODD_NAME=$'a";<script>x()</script>&amp;\\\n\e[1m\xff'
	printf '%s\n' 'volatile int n;' 'void f(void) { for (n = 0; n < 50000; n++); /* </td><img src=x> */ }' \
		'int main(void) { f(); return 0; }' >'<i>.c'
	gcc -g -o '<b>;' '<i>.c'
	objcopy --redefine-sym "f=$ODD_NAME" '<b>;'
	software_record './<b>;'
}
