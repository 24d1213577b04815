# Cuts a trace into branch stacks, and lays MADE-UP cycles, prediction and
# speculation over its real control flow. It reads, as TSV, the trace's dump
# (name, detail) and then its history (start, from, to, kind, insns, tid), and
# writes the lines that make_lbr takes. The trace is of one process.
BEGIN {
	FS = "\t"
	DEPTH = 32
	PERIOD = 97 # branches between samples, on average
	PENALTY = 14
	WRONG_PATH = 1; NON_SPEC = 2; SPEC_CORRECT = 3
	split("cond jump ind_jump call ind_call ret", kinds, " ")
	for (number in kinds)
		type[kinds[number]] = number
	seed = 1
	print "cpudesc synthetic timings over real control flow"
}

# Not rand(), so that every awk makes the same file.
function random_below(bound) {
	seed = seed * 16807 % 2147483647
	return seed % bound
}

function detail(name,    rest) {
	rest = substr($2, index($2, " " name "=") + length(name) + 2)
	if (name != "path" && name != "comm")
		sub(/ .*/, "", rest)
	return rest
}

function is_below(a, b) {
	return length(a) == length(b) ? (a "") < (b "") : length(a) < length(b)
}

function sample(ip,    line, i) {
	line = "sample " ip
	for (i = count; i > count - DEPTH && i > 0; i--)
		line = line " " ring[i % DEPTH]
	print line
	due = PERIOD - DEPTH + random_below(2 * DEPTH + 1)
}

NF == 2 && $1 == "COMM" { print "thread", detail("pid"), detail("pid"), 0, detail("comm") }
NF == 2 && $1 == "MMAP2" { print "mmap", detail("address"), detail("size"), detail("offset"), detail("path") }

# No stack reaches across a pause, or from one thread into another.
NF == 6 && (!($4 in type) || $6 != tid) { count = 0; tid = $6 }

# The predictor expects each run to end as it did the last time.
NF == 6 && $4 in type {
	start = $1; branch = $2 "/" $3
	cycles = int(($5 + 2) / 3) + (missed ? PENALTY : 0) + (random_below(200) ? 0 : 120)
	spec = missed ? NON_SPEC : SPEC_CORRECT
	missed = $4 == "cond" && start in last_from && is_below($2, last_from[start])
	entry = branch "/" (missed ? "M" : "P") "/" cycles "/" type[$4] "/" spec
	if (missed)
		entry = last_branch[start] "/P/0/" last_type[start] "/" WRONG_PATH " " entry
	ring[++count % DEPTH] = entry
	last_from[start] = $2; last_branch[start] = branch; last_type[start] = type[$4]
	if (--due <= 0)
		sample($3)
}
