#include "plugin/view/options.h"

#include "plugin/view/name_filter.h"
#include "plugin/view/option_values.h"

#include <btplug/approaches.h>
#include <support/util.h>

#include <unistd.h>

enum {
	MAX_JOBS = 1024,
	MAX_DEPTH = 1 << 20,
};

static bool add_input(const struct option_use *use, bool is_raw_pt)
{
	struct request *request = use->settings;

	if (!request->input) {
		request->input = use->value;
		request->open.raw_pt = is_raw_pt;
		return true;
	}
	if (request->open.raw_pt != is_raw_pt)
		return bt_fail(use->error, "recordings are given either with -i or with --pt");
	return vec_push(&request->more_inputs, use->value) || bt_fail_no_memory(use->error);
}

static bool take_input(const struct option_use *use)
{
	return add_input(use, false);
}

static bool take_raw_pt(const struct option_use *use)
{
	return add_input(use, true);
}

static bool add_code_file(const struct option_use *use, bool is_elf)
{
	struct request *request = use->settings;
	struct bt_code_file code;

	return parse_code_file(use->value, is_elf, &code) &&
	       (vec_push(&request->code, code) || bt_fail_no_memory(use->error));
}

static bool take_elf(const struct option_use *use)
{
	return add_code_file(use, true);
}

static bool take_raw_code(const struct option_use *use)
{
	return add_code_file(use, false);
}

static bool take_comms(const struct option_use *use)
{
	struct request *request = use->settings;
	char *rest = use->value;

	for (const char *comm; (comm = strsep(&rest, ","));) {
		if (!*comm)
			return false;
		if (!vec_push(&request->comms, comm))
			return bt_fail_no_memory(use->error);
	}
	return true;
}

static bool take_times(const struct option_use *use)
{
	struct request *request = use->settings;

	/* With room for every span reserved, parse_times can fail only because of the text. */
	if (!vec_reserve(&request->times, strlen(use->value)))
		return bt_fail_no_memory(use->error);
	return parse_times(use->value, request);
}

static bool take_source_path(const struct option_use *use)
{
	struct stat status;

	if (stat(use->value, &status) || !S_ISDIR(status.st_mode))
		return bt_fail(use->error, "--source-path: %s is not a folder", use->value);
	return vec_push((name_list *)use->member, use->value) || bt_fail_no_memory(use->error);
}

/* Takes a number, which may have a fraction, and a unit from ns to s. The default unit is ns. */
static bool take_duration(const struct option_use *use)
{
	static const char *const units[] = { "s", "ms", "us", "ns" };
	const size_t digits = strspn(use->value, "0123456789.");
	const char *unit = use->value[digits] ? use->value + digits : "ns";
	uint64_t *duration = use->member, scale = 1;
	char number[32] = { 0 };

	if (digits >= sizeof(number) ||
	    !parse_billionths(memcpy(number, use->value, digits), duration))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++, scale *= 1000) {
		if (!strcmp(unit, units[i])) {
			*duration /= scale;
			return true;
		}
	}
	return false;
}

/* Serves both -n N and --all. */
static bool take_limit(const struct option_use *use)
{
	struct request *request = use->settings;

	request->has_limit = true;
	request->limit = UINT64_MAX;
	return !use->value || parse_number(use->value, 0, INT64_MAX, &request->limit);
}

static bool take_old_input(const struct option_use *use)
{
	struct request *request = use->settings;

	if (request->old_inputs.count)
		return bt_fail(use->error, "--diff takes one recording");
	return vec_push(&request->old_inputs, use->value) || bt_fail_no_memory(use->error);
}

static bool take_growth_limit(const struct option_use *use)
{
	struct request *request = use->settings;
	char *last = use->value + strlen(use->value) - 1;

	if (*last == '%' && last > use->value)
		*last = '\0';
	request->has_growth_limit = true;
	return parse_billionths(use->value, &request->growth_limit);
}

/* The row's `min` is the mode. As in perf, "-q -q" means -qq. */
static bool take_mode(const struct option_use *use)
{
	enum history_mode *mode = use->member;
	const enum history_mode before = *mode, wanted = (enum history_mode)use->option->min;

	*mode = before == HISTORY_PACKETS && wanted == HISTORY_PACKETS ? HISTORY_PSB : wanted;
	return before == HISTORY_BRANCHES || before == wanted ||
	       bt_fail(use->error,
		       "only one of --insns, --lines, --calls, -q and -qq can be given");
}

static const char *const formats[] = {
	[FORMAT_TABLE] = "table",
	[FORMAT_TSV] = "tsv",
	[FORMAT_JSON] = "json",
	[FORMAT_BRSTACK] = "brstack",
	[FORMAT_BRSTACKSYM] = "brstacksym",
	[FORMAT_DOT] = "dot",
	[FORMAT_SVG] = "svg",
};
static const char *const weights[] = {
	[WEIGHT_INSNS] = "insns",
	[WEIGHT_CYCLES] = "cycles",
	[WEIGHT_NS] = "ns",
};
static const char *const measures[] = {
	[MEASURE_INSNS] = "insns",
	[MEASURE_CYCLES] = "cycles",
	[MEASURE_COUNT] = "count",
	[MEASURE_MISPREDICTS] = "mispredicts",
};
static const char *const syntaxes[] = { [BT_SYNTAX_ATT] = "att", [BT_SYNTAX_INTEL] = "intel" };

#define FLAG(member) OPTION_FLAG(struct request, member)
#define STRING(member) OPTION_STRING(struct request, member)
#define NUMBER(member, low, high) OPTION_NUMBER(struct request, member, low, high)
#define CHOICE(member, names) OPTION_CHOICE(struct request, member, names)
#define CUSTOM(member, function) OPTION_CUSTOM(struct request, member, function)
#define MODE(value) CUSTOM(mode, take_mode), .min = (value)

/* The help lists the options in this order. A name can have a row in each of several groups. */
const struct option_spec view_options[] = {
	/* clang-format off */
	{ "--insns", NULL, NULL, "list instructions",
	  MODE(HISTORY_INSNS), .groups = OPTIONS_HISTORY },
	{ "--lines", NULL, NULL, "list source lines",
	  MODE(HISTORY_LINES), .groups = OPTIONS_HISTORY },
	{ "--calls", NULL, NULL, "list calls, as a tree",
	  MODE(HISTORY_CALLS), .groups = OPTIONS_HISTORY },
	{ "--inline", NULL, NULL, "with --calls: also list inlined calls",
	  FLAG(inlined), .groups = OPTIONS_HISTORY },
	{ "-q", NULL, NULL, "PT: only the addresses in TIP and FUP packets; needs no code",
	  MODE(HISTORY_PACKETS), .groups = OPTIONS_HISTORY },
	{ "-qq", NULL, NULL, "PT: only the addresses in PSB+",
	  MODE(HISTORY_PSB), .groups = OPTIONS_HISTORY },
	{ "--period", NULL, "N", "brstack from PT: a stack every N instructions",
	  NUMBER(period, 1, INT64_MAX), .groups = OPTIONS_HISTORY },
	{ "--depth", NULL, "N", "--calls: the outermost N levels; brstack from PT: N branches (default 32)",
	  NUMBER(depth, 1, MAX_DEPTH), .groups = OPTIONS_HISTORY },
	{ "--perfscript", NULL, NULL, "brstack: add the mappings and the ip, for llvm-profgen --perfscript",
	  FLAG(perfscript), .groups = OPTIONS_HISTORY },

	{ "--inline", NULL, NULL, "give inlined functions rows of their own",
	  FLAG(inlined), .groups = OPTIONS_FUNCTIONS },
	{ "--inline", NULL, NULL, "count inlined calls as calls",
	  FLAG(inlined), .groups = OPTIONS_RELATIVES | OPTIONS_EXPORT },
	{ "--children", NULL, NULL, "add totals that include callees, and sort by them",
	  FLAG(children), .groups = OPTIONS_FUNCTIONS },
	{ "--depth", NULL, "N", "a tree of N levels, at most 1000 (default 1)",
	  NUMBER(depth, 1, 1000), .groups = OPTIONS_RELATIVES },

	{ "--lines", NULL, NULL, "a row for each source line",
	  MODE(HISTORY_LINES), .groups = OPTIONS_ANNOTATE },
	{ "--inline", NULL, NULL, "with --lines: list inlined library code under the line that called it",
	  FLAG(inlined), .groups = OPTIONS_ANNOTATE },
	{ "--inline", NULL, NULL, "show the lines of inlined library code, not those that called it",
	  FLAG(inlined), .groups = OPTIONS_PATHS },
	{ "--syntax", "-M", "SYNTAX", "att (default) or intel",
	  CHOICE(syntax, syntaxes), .groups = OPTIONS_ANNOTATE },

	{ "--to", NULL, "LOCATION", "rank the paths to FUNC, FUNC+OFFSET, FILE:LINE or [BINARY:]0xADDRESS",
	  STRING(to), .groups = OPTIONS_PATHS },
	{ "--depth", NULL, "N", "with --to: the last N branches, at most 64 (default 4)",
	  NUMBER(depth, 1, BT_MAX_APPROACH), .groups = OPTIONS_PATHS },
	{ "-o", "--output", "FILE", "write the plot to FILE",
	  STRING(output), .groups = OPTIONS_PATHS },

	{ "--flow", NULL, NULL, "list the decisions that only one side made",
	  FLAG(flow), .groups = OPTIONS_DIFF },
	{ "--unfold", NULL, NULL, "with --flow: also the decisions that follow from an earlier row",
	  FLAG(unfold), .groups = OPTIONS_DIFF },
	{ "--sort", "-s", "MEASURE", "order by the change of insns, cycles, count or mispredicts",
	  CHOICE(measure, measures), .groups = OPTIONS_DIFF },
	{ "--children", NULL, NULL, "include each function's callees",
	  FLAG(children), .groups = OPTIONS_DIFF },
	{ "--fail-above", NULL, "PERCENT", "exit with 3 if the instructions have grown by more than this",
	  CUSTOM(growth_limit, take_growth_limit), .groups = OPTIONS_DIFF },

	{ "--explain", NULL, "N", "compare call N with a typical call: its extra cost, and its own decisions",
	  NUMBER(explain, 1, INT64_MAX), .groups = OPTIONS_CALLS },
	{ "--against", NULL, "N", "with --explain: compare with call N instead of the median",
	  NUMBER(against, 1, INT64_MAX), .groups = OPTIONS_CALLS },
	{ "--children", NULL, NULL, "with --explain: order the functions by their cost with callees",
	  FLAG(children), .groups = OPTIONS_CALLS },
	{ "--flow", NULL, NULL, "with --explain: only the decisions",
	  FLAG(flow), .groups = OPTIONS_CALLS },
	{ "--unfold", NULL, NULL, "with --explain: also the decisions that follow from another row",
	  FLAG(unfold), .groups = OPTIONS_CALLS },

	{ "--sort", "-s", "A,B", "order by these fields; +A is ascending, -A descending",
	  STRING(sort), .groups = OPTIONS_RANK },
	{ "--min-percent", "--percent-limit", "P", "only rows with at least this percent",
	  CUSTOM(min_percent, take_percentage), .groups = OPTIONS_RANK },
	{ "--dso", "--dsos", "NAME,...", "only rows in these binaries, by base name or path",
	  CUSTOM(dsos, take_names), .groups = OPTIONS_ROW_FILTER },
	{ "--symbols", "-S", "FUNC,...", "only rows in these functions",
	  CUSTOM(symbols, take_names), .groups = OPTIONS_ROW_FILTER },

	{ "--source-path", NULL, "DIR", "look for moved source files under DIR; can be repeated",
	  CUSTOM(source_paths, take_source_path), .groups = OPTIONS_SOURCE },

	{ "-n", NULL, "N", "only N rows: the last of a history, the first of other views",
	  CUSTOM(limit, take_limit), .groups = OPTIONS_LIMIT },
	{ "--all", NULL, NULL, "all rows",
	  CUSTOM(limit, take_limit), .groups = OPTIONS_LIMIT },

	{ "--format", NULL, "FORMAT", "table, tsv, json; history: brstack, brstacksym; paths: dot, svg",
	  CHOICE(format, formats), .groups = OPTIONS_OUTPUT },
	{ "--fields", "-F", "A,B", "only these columns, in this order; +A adds one and -A removes one",
	  STRING(fields), .groups = OPTIONS_OUTPUT },

	{ "--format", NULL, "FORMAT", "one of the formats above",
	  STRING(export_format), .groups = OPTIONS_EXPORT },
	{ "-o", "--output", "FILE", "write to FILE (default: standard output)",
	  STRING(output), .groups = OPTIONS_EXPORT },
	{ "--weight", NULL, "WEIGHT", "insns, cycles or ns: the width of a call in perfetto and folded",
	  CHOICE(weight, weights), .groups = OPTIONS_EXPORT },
	{ "--depth", NULL, "N", "keep the outermost N frames; folded also keeps the leaf, and defaults to 1000",
	  NUMBER(depth, 1, MAX_DEPTH), .groups = OPTIONS_EXPORT },
	{ "--min-duration", NULL, "TIME", "perfetto: only calls that last this long, such as 500ns or 1.5ms",
	  CUSTOM(min_duration, take_duration), .groups = OPTIONS_EXPORT },
	{ "--diff", NULL, "OLD", "folded, html: compare with this older recording",
	  CUSTOM(old_inputs, take_old_input), .groups = OPTIONS_EXPORT },
	{ "--binary", NULL, "NAME", "bolt, llvm, autofdo: the binary (default: the busiest program)",
	  STRING(binary), .groups = OPTIONS_EXPORT },
	{ "-n", NULL, "N", "html: annotate N functions (default: up to 10 with 1% or more)",
	  CUSTOM(limit, take_limit), .groups = OPTIONS_EXPORT },

	{ "--pid", NULL, "PID,...", "only these processes",
	  CUSTOM(pids, take_ids), .groups = OPTIONS_SELECT | OPTIONS_THREAD },
	{ "--tid", NULL, "TID,...", "only these threads",
	  CUSTOM(tids, take_ids), .groups = OPTIONS_SELECT | OPTIONS_THREAD },
	{ "--cpu", "-C", "0,2-3", "only these CPUs",
	  CUSTOM(cpus, take_ids), .groups = OPTIONS_SELECT },
	{ "--comm", "--comms", "NAME,...", "only threads with these names",
	  CUSTOM(comms, take_comms), .groups = OPTIONS_SELECT | OPTIONS_THREAD },
	{ "--core", NULL, "KIND", "hybrid CPUs: only cpu_core or cpu_atom",
	  STRING(core), .groups = OPTIONS_SELECT },
	{ "--time", NULL, "START,STOP", "only this time range: seconds, 0%-10%, or 10%/2 for the second tenth",
	  CUSTOM(times, take_times), .groups = OPTIONS_SELECT },
	{ "--under", NULL, "FUNC", "only what ran inside FUNC and its callees",
	  STRING(under), .groups = OPTIONS_SELECT | OPTIONS_THREAD },
	{ "--call", NULL, "N", "with --under: only call N of FUNC, as the calls view numbers it",
	  NUMBER(call, 1, INT64_MAX), .groups = OPTIONS_SELECT | OPTIONS_THREAD },
	{ "-j", "--jobs", "N", "decode on N threads (default: one per core; at most 64 are used)",
	  NUMBER(jobs, 1, MAX_JOBS), .groups = OPTIONS_SELECT },

	{ "-i", "--input", "FILE", "the recording (default perf.data), or - for stdin; profiles merge several",
	  CUSTOM(input, take_input), .groups = OPTIONS_FILE },

	{ "--symfs", NULL, "DIR", "find binaries under DIR: by path, build id or name",
	  STRING(open.symfs), .groups = OPTIONS_CODE },
	{ "--vmlinux", "-k", "FILE", "the image of the kernel that ran, for its code",
	  STRING(open.vmlinux), .groups = OPTIONS_CODE },
	{ "--kallsyms", NULL, "FILE", "a copy of /proc/kallsyms, for the kernel's symbols",
	  STRING(open.kallsyms), .groups = OPTIONS_CODE },
	{ "--pt", NULL, "FILE", "read bare Intel PT packets instead of a perf.data",
	  CUSTOM(input, take_raw_pt), .groups = OPTIONS_CODE },
	{ "--elf", NULL, "FILE[:BASE]", "code that ran, with the address of its lowest segment",
	  CUSTOM(code, take_elf), .groups = OPTIONS_CODE },
	{ "--raw", NULL, "FILE:ADDR", "code that ran, as bare bytes",
	  CUSTOM(code, take_raw_code), .groups = OPTIONS_CODE },
	{ "--cpu-model", NULL, "F/M[/S]", "the processor that made the trace, for its errata",
	  CUSTOM(open.cpu, take_cpu_model), .groups = OPTIONS_CODE },
	{ 0 },
	/* clang-format on */
};

struct operands {
	struct request *request;
	unsigned groups;
	bool argument_follows_input;
	size_t inputs_before_argument; /* the length of `more_inputs` when FUNC was taken */
};

/*
 * A shell expands "-i *.data" to several words, so an operand after -i can be another recording.
 * A command that takes nothing but recordings does not need the -i.
 */
static bool take_operand(void *context, const char *word, const struct option_spec *previous,
			 struct bt_error *error)
{
	struct operands *operands = context;
	struct request *request = operands->request;
	const bool follows_input = previous && previous->parse == take_input;

	if (operands->groups & OPTIONS_DIFF)
		return vec_push(&request->old_inputs, word) || bt_fail_no_memory(error);
	/* In "-i a.data b.data classify", the second recording has been taken for FUNC. */
	if (follows_input && request->argument && !request->to && strcmp(word, "-") != 0 &&
	    !access(request->argument, F_OK) && access(word, F_OK))
		return bt_fail(error, "there is no file '%s'; FUNC goes first, before -i", word);
	if ((follows_input || operands->groups == OPTIONS_INPUT) &&
	    (request->argument || operands->groups & OPTIONS_NO_ARGUMENT))
		return vec_push(&request->more_inputs, word) || bt_fail_no_memory(error);
	if (request->argument)
		return bt_fail(error, "'%s' is one word too many", word);
	request->argument = word;
	operands->argument_follows_input = follows_input;
	operands->inputs_before_argument = request->more_inputs.count;
	return true;
}

/* --to takes the place of FUNC, so in "-i a.data b.data --to f" both words are recordings. */
static bool take_argument_as_input(const struct operands *operands, struct bt_error *error)
{
	struct request *request = operands->request;
	const size_t at = operands->inputs_before_argument;

	if (!request->to || !operands->argument_follows_input)
		return true;
	if (strcmp(request->argument, "-") != 0 && access(request->argument, F_OK))
		return bt_fail(error, "there is no file '%s', and --to takes the place of FUNC",
			       request->argument);
	if (!vec_push(&request->more_inputs, NULL))
		return bt_fail_no_memory(error);
	for (size_t i = request->more_inputs.count - 1; i > at; i--)
		request->more_inputs.items[i] = request->more_inputs.items[i - 1];
	request->more_inputs.items[at] = request->argument;
	request->argument = NULL;
	return true;
}

bool request_parse_with(struct request *request, unsigned groups, struct option_table own,
			char **words, size_t count, struct bt_error *error)
{
	struct operands operands = { .request = request, .groups = groups };
	struct option_parser parser = {
		.tables = { { view_options, request, groups }, own },
		.take_operand = take_operand,
		.context = &operands,
	};
	const bool ok = options_parse(&parser, words, count, error);

	request->help |= parser.wants_help;
	return ok && take_argument_as_input(&operands, error);
}

bool request_parse(struct request *request, unsigned groups, char **words, size_t count,
		   struct bt_error *error)
{
	return request_parse_with(request, groups, (struct option_table){ 0 }, words, count, error);
}

void request_free(struct request *request)
{
	vec_free(&request->more_inputs);
	vec_free(&request->old_inputs);
	vec_free(&request->code);
	vec_free(&request->pids);
	vec_free(&request->tids);
	vec_free(&request->cpus);
	vec_free(&request->comms);
	vec_free(&request->times);
	vec_free(&request->dsos);
	vec_free(&request->symbols);
	vec_free(&request->source_paths);
}

void options_describe(unsigned groups, struct text *help)
{
	option_table_describe(&(struct option_table){ view_options, .groups = groups }, help);
}
