#!/usr/bin/env bash
# Real recordings, where CORPUS has them. The figures are those published with them.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# expect_info FIELDS VALUES: of the recording in $input.
expect_info() {
	expect_eq "$(fields "$1" info "${input[@]}")" "$2" "$1"
}

corpus_data() {
	corpus_file "$1"
	input=(-i "$file")
}

expect_perfs_stacks() {
	perf script "${input[@]}" -F brstack 2>/dev/null | cut_spec >theirs
	"$BTPLUG" history "${input[@]}" --format brstack | cut_spec >ours
	expect_same ours theirs
}

cut_spec() {
	sed -E 's#(0x([^ /]*/){6}[^ /]*)/[^ /]*#\1#g'
}

test_pt_kernel() {
	corpus_data pt-kernel.data
	expect_info kind,mode,trace_bytes,psb_addresses,samples "pt per-cpu 149968 10 15"
	expect_eq "$(fields ip history -qq "${input[@]}" | wc -l)" 10
}

test_lbr_amd_spec() {
	corpus_data lbr-amd-spec.data
	expect_info samples,entries,mispredicted,wrong_path,cycles "8 128 9 0 -"
	expect_eq "$(fields spec history "${input[@]}" | uniq -c | xargs)" "128 NON_SPEC_CORRECT_PATH"
	expect_perfs_stacks
}

test_lbr_skylake_kernel() {
	corpus_data lbr-skylake-kernel.data
	expect_info samples,entries,padding,mispredicted "13 416 29 21"
	expect_perfs_stacks
}

test_lbr_raw_callchain() {
	corpus_data lbr-raw-callchain.data
	expect_info samples,entries "513 8208"
	expect_perfs_stacks
}

test_brstack_hw_index() {
	corpus_data brstack-hw-index.data
	expect_info samples,entries "5 116"
	expect_perfs_stacks
}

test_no_branches_i686() {
	corpus_data no-branches-i686.data
	expect_info kind,samples "none 703"
	"$BTPLUG" info "${input[@]}" --format json | jq -e '.events | length == 6'
	expect_status 1 "$BTPLUG" history "${input[@]}"
}

test_lbr_skylake() {
	corpus_set lbr-skylake
	expect_info samples,entries,rejected_runs,repeated_entries "3740 119424 966 966"
	expect_eq "$(fields start,from,insns history "${input[@]}" | grep -c '^0x[0-9a-f]*9da 0x[0-9a-f]*a26 18$')" 4598
	expect_perfs_stacks
}

test_lbr_westmere() {
	corpus_set lbr-westmere
	expect_info samples,entries,mispredicted,rejected_runs,cycles "9232 147712 9319 0 -"
	fields source history "${input[@]}" -n 100 >lines
	expect_match lines ':[0-9]+$'
}

test_lbr_attr136() {
	corpus_set lbr-attr136
	expect_info samples,entries "145 2320"
}

test_lbr_call_stack() {
	corpus_set lbr-call-stack
	expect_info mode,samples,entries,runs "call-stack 29 69 0"
}

test_pt_per_cpu() {
	corpus_set pt-per-cpu
	expect_info instructions,branches,gaps,segments,fast_segments "1092 229 0 1 1"
	expect_eq "$(fields from_sym,kind history "${input[@]}" -n 1)" "__restore_sigs+0x15 syscall"
}

test_pt_snapshot() {
	corpus_set pt-snapshot
	expect_info mode,instructions,branches,gaps "snapshot 57 4 0"
}

test_pt_aux_samples() {
	corpus_set pt-aux-samples
	expect_info ptwrites,branches,samples "85859 0 252"
	expect_eq "$(fields kind history "${input[@]}" | grep -c ptwrite)" 85859
	expect_eq "$(fields kind,from,note history "${input[@]}" | sed -n '/^ptwrite/{p;q}')" "ptwrite 0x559dabab98dc 0x7ffdf61dcfc8"
}

test_pt_raw_cycles() {
	corpus_file pt-raw-cycles
	input=(--pt "$file/pt.bin" --elf "$file/hello:0x563f851fa000" --elf "$file/ld-2.33.so:0x7f68d5f4a000"
		--elf "$file/libc-2.33.so:0x7f68d5d57000")
	expect_info instructions,gaps,cycles,paused_cycles "146740 0 217419 902170"
	expect_eq "$(fields from,cycles history "${input[@]}" | awk '$1 != "-" { sum += $2 } END { print sum }')" 217419
}

test_pt_raw_errata() {
	corpus_file pt-raw-errata
	input=(--pt "$file/pt.bin" --elf "$file/a.out")
	expect_info instructions,gaps "21 0"
	input+=(--cpu-model 6/79/1)
	expect_info instructions,gaps "21 0"
}

# DAMAGED_COPIES is how many, of all the files together.
test_damaged_copies_neither_crash_nor_hang() {
	local files=() folder each seed status seconds=10
	corpus_file pt-kernel.data
	for folder in $CORPUS; do
		[[ $folder == /* ]] || folder=$ROOT/$folder
		mapfile -t -O "${#files[@]}" files < <(find "$folder" -name '*.data' | sort)
	done
	# AddressSanitizer reserves far more than it uses.
	[ -n "${SANITIZER_RUNTIME:-}" ] || ulimit -v $((2 << 20))
	# The limit is on processor time, which the load of the machine does not use up.
	[ -z "${SANITIZER_RUNTIME:-}" ] || seconds=100
	for ((seed = 0; seed < ${DAMAGED_COPIES:-60}; seed++)); do
		file=${files[seed % ${#files[@]}]}
		"$TOOLS/damage" $seed "$file" >copy
		for each in info history 'history --calls' blocks loops dump; do
			status=0
			# shellcheck disable=SC2086
			timeout 300 prlimit --cpu="$seconds" "$BTPLUG" $each -i copy --symfs "${file%/*}" >/dev/null 2>err || status=$?
			((status <= 1)) || fail "$each, seed $seed, $file: status $status" "$(head err)"
			expect_no_match err 'Sanitizer|runtime error|out of memory'
		done
	done
}

test_containers() {
	local each
	corpus_file containers
	for each in "$file"/*; do
		input=(-i "$each")
		[ "$(fields samples info "${input[@]}")" -gt 0 ] || fail "no samples in $each"
	done
}

run_tests
