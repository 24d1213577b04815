#include "plugin/view/options.h"

#include "plugin/view/option_values.h"
#include "plugin/view/suggest.h"

#include <btplug/approaches.h>
#include <support/util.h>

#include <stdio.h>
#include <unistd.h>

enum {
	MAX_JOBS = 1024,
	MAX_DEPTH = 1 << 20,
	MAX_CHOICES = 7,
};

enum option_id {
	OPTION_INPUT,
	OPTION_SYMFS,
	OPTION_PT,
	OPTION_ELF,
	OPTION_RAW,
	OPTION_VMLINUX,
	OPTION_KALLSYMS,
	OPTION_CPU_MODEL,
	OPTION_MODE,
	OPTION_PERIOD,
	OPTION_DEPTH,
	OPTION_INLINE,
	OPTION_SYNTAX,
	OPTION_TO,
	OPTION_LENGTH,
	OPTION_OUTPUT,
	OPTION_EXPORT,
	OPTION_WEIGHT,
	OPTION_BINARY,
	OPTION_SORT,
	OPTION_MIN_PERCENT,
	OPTION_LIMIT,
	OPTION_ALL,
	OPTION_FORMAT,
	OPTION_FIELDS,
	OPTION_PID,
	OPTION_TID,
	OPTION_CPU,
	OPTION_COMM,
	OPTION_CORE,
	OPTION_TIME,
	OPTION_JOBS,
};

static const struct option {
	const char *name;
	const char *alias; /* the same in perf's spelling, or NULL */
	const char *value; /* NULL if it takes none */
	const char *help;
	enum option_group group;
	enum option_id id;
	enum history_mode mode;
} options[] = {
	/* clang-format off */
	{ "--insns", NULL, NULL, "list instructions", OPTIONS_HISTORY, OPTION_MODE, HISTORY_INSNS },
	{ "--lines", NULL, NULL, "list source lines", OPTIONS_HISTORY, OPTION_MODE, HISTORY_LINES },
	{ "--calls", NULL, NULL, "list calls, as a tree", OPTIONS_HISTORY, OPTION_MODE, HISTORY_CALLS },
	{ "-q", NULL, NULL, "PT: only the addresses that packets state; needs no code",
	  OPTIONS_HISTORY, OPTION_MODE, HISTORY_PACKETS },
	{ "-qq", NULL, NULL, "PT: only the addresses in PSB+", OPTIONS_HISTORY, OPTION_MODE, HISTORY_PSB },
	{ "--period", NULL, "N", "brstack from PT: a stack every N instructions",
	  OPTIONS_HISTORY, OPTION_PERIOD, 0 },
	{ "--depth", NULL, "N", "brstack from PT: N branches in a stack (default 32)",
	  OPTIONS_HISTORY, OPTION_DEPTH, 0 },
	{ "--inline", NULL, NULL, "give inlined functions rows of their own", OPTIONS_FUNCTIONS, OPTION_INLINE, 0 },
	{ "--lines", NULL, NULL, "a row for each source line", OPTIONS_ANNOTATE, OPTION_MODE, HISTORY_LINES },
	{ "--syntax", "-M", "SYNTAX", "att (default) or intel", OPTIONS_ANNOTATE, OPTION_SYNTAX, 0 },
	{ "--to", NULL, "LOCATION", "rank the ways to FUNC, FUNC+OFFSET, FILE:LINE or [BINARY:]0xADDRESS",
	  OPTIONS_PATHS, OPTION_TO, 0 },
	{ "--depth", NULL, "N", "with --to: the last N branches, at most 64 (default 4)", OPTIONS_PATHS, OPTION_LENGTH, 0 },
	{ "-o", "--output", "FILE", "write the plot to FILE", OPTIONS_PATHS, OPTION_OUTPUT, 0 },
	{ "--sort", "-s", "A,B", "order by these fields; +A is ascending, -A descending", OPTIONS_RANK, OPTION_SORT, 0 },
	{ "--min-percent", "--percent-limit", "P", "only rows with at least this percent",
	  OPTIONS_RANK, OPTION_MIN_PERCENT, 0 },
	{ "-n", NULL, "N", "only N rows: the last of a history, else the first", OPTIONS_LIMIT, OPTION_LIMIT, 0 },
	{ "--all", NULL, NULL, "all rows", OPTIONS_LIMIT, OPTION_ALL, 0 },
	{ "--format", NULL, "FORMAT", "table, tsv, json; history: brstack, brstacksym; paths: dot, svg",
	  OPTIONS_OUTPUT, OPTION_FORMAT, 0 },
	{ "--fields", "-F", "A,B", "only these columns, in this order", OPTIONS_OUTPUT, OPTION_FIELDS, 0 },
	{ "--format", NULL, "FORMAT", "one of the formats above", OPTIONS_EXPORT, OPTION_EXPORT, 0 },
	{ "-o", "--output", "FILE", "write to FILE (default: standard output)", OPTIONS_EXPORT, OPTION_OUTPUT, 0 },
	{ "--weight", NULL, "WEIGHT", "insns, cycles or ns: the width of a call in perfetto and folded",
	  OPTIONS_EXPORT, OPTION_WEIGHT, 0 },
	{ "--depth", NULL, "N", "the outermost N frames; folded adds the innermost (its default: 1000)", OPTIONS_EXPORT, OPTION_DEPTH, 0 },
	{ "--binary", NULL, "NAME", "bolt: the binary to optimise (default: the busiest program)",
	  OPTIONS_EXPORT, OPTION_BINARY, 0 },
	{ "-n", NULL, "N", "html: annotate N functions (default: up to 10 with 1% or more)",
	  OPTIONS_EXPORT, OPTION_LIMIT, 0 },
	{ "--pid", NULL, "PID,...", "only these processes", OPTIONS_SELECT, OPTION_PID, 0 },
	{ "--tid", NULL, "TID,...", "only these threads", OPTIONS_SELECT, OPTION_TID, 0 },
	{ "--cpu", "-C", "0,2-3", "only these CPUs", OPTIONS_SELECT, OPTION_CPU, 0 },
	{ "--comm", "--comms", "NAME,...", "only threads of these names", OPTIONS_SELECT, OPTION_COMM, 0 },
	{ "--core", NULL, "KIND", "hybrid CPUs: only cpu_core or cpu_atom", OPTIONS_SELECT, OPTION_CORE, 0 },
	{ "--time", NULL, "START,STOP", "only these seconds; or shares, as in 10%/2 and 0%-10%",
	  OPTIONS_SELECT, OPTION_TIME, 0 },
	{ "-j", "--jobs", "N", "decode on 1 to 64 threads; by default one for each core", OPTIONS_SELECT, OPTION_JOBS, 0 },
	{ "-i", "--input", "FILE", "the recording (default perf.data), or - for stdin; profiles add up several",
	  OPTIONS_FILE, OPTION_INPUT, 0 },
	{ "--symfs", NULL, "DIR", "find binaries under DIR: by path, build id or name", OPTIONS_CODE, OPTION_SYMFS, 0 },
	{ "--vmlinux", "-k", "FILE", "the kernel that ran, for its code", OPTIONS_CODE, OPTION_VMLINUX, 0 },
	{ "--kallsyms", NULL, "FILE", "a copy of /proc/kallsyms, for the kernel's names",
	  OPTIONS_CODE, OPTION_KALLSYMS, 0 },
	{ "--pt", NULL, "FILE", "read bare Intel PT packets instead", OPTIONS_CODE, OPTION_PT, 0 },
	{ "--elf", NULL, "FILE[:BASE]", "code that ran, with the address of its lowest segment",
	  OPTIONS_CODE, OPTION_ELF, 0 },
	{ "--raw", NULL, "FILE:ADDR", "code that ran, as bare bytes", OPTIONS_CODE, OPTION_RAW, 0 },
	{ "--cpu-model", NULL, "F/M[/S]", "the processor that made the trace, for its errata",
	  OPTIONS_CODE, OPTION_CPU_MODEL, 0 },
	/* clang-format on */
};

/* The words that an option chooses among, each at the index of its value. */
static const char *const choices[OPTION_JOBS + 1][MAX_CHOICES] = {
	[OPTION_FORMAT] = { "table", "tsv", "json", "brstack", "brstacksym", "dot", "svg" },
	[OPTION_WEIGHT] = { NULL, "insns", "cycles", "ns" },
	[OPTION_SYNTAX] = { "att", "intel" },
};

/* MAX_CHOICES if it is none of them. */
static unsigned choice_of(enum option_id id, const char *word)
{
	unsigned index = 0;

	while (index < MAX_CHOICES &&
	       (!choices[id][index] || strcmp(choices[id][index], word) != 0))
		index++;
	return index;
}

static bool parse_comms(char *text, struct request *request)
{
	for (const char *comm; (comm = strsep(&text, ","));)
		if (!*comm || !vec_push(&request->comms, comm))
			return false;
	return true;
}

static bool take_value(struct request *request, enum option_id id, char *value)
{
	const unsigned choice = choice_of(id, value);
	struct bt_code_file code;
	uint64_t number = 0;
	bool ok = *value;

	switch (id) {
	case OPTION_INPUT:
	case OPTION_PT:
		if (request->input)
			return ok && vec_push(&request->more_inputs, value);
		request->input = value;
		request->open.raw_pt = id == OPTION_PT;
		return ok;
	case OPTION_SYMFS:
		request->open.symfs = value;
		return ok;
	case OPTION_VMLINUX:
		request->open.vmlinux = value;
		return ok;
	case OPTION_KALLSYMS:
		request->open.kallsyms = value;
		return ok;
	case OPTION_ELF:
	case OPTION_RAW:
		return parse_code_file(value, id == OPTION_ELF, &code) &&
		       vec_push(&request->code, code);
	case OPTION_CPU_MODEL:
		return parse_cpu_model(value, &request->open.cpu);
	case OPTION_PERIOD:
		return parse_number(value, 1, INT64_MAX, &request->period);
	case OPTION_SYNTAX:
		request->syntax = choice;
		return choice < MAX_CHOICES;
	case OPTION_EXPORT:
		request->export_format = value;
		return ok;
	case OPTION_WEIGHT:
		request->weight = choice;
		return choice < MAX_CHOICES;
	case OPTION_BINARY:
		request->binary = value;
		return ok;
	case OPTION_TO:
		request->to = value;
		return ok;
	case OPTION_OUTPUT:
		request->output = value;
		return ok;
	case OPTION_SORT:
		request->sort = value;
		return ok;
	case OPTION_MIN_PERCENT:
		return parse_percentage(value, &request->min_percent);
	case OPTION_DEPTH:
	case OPTION_LENGTH:
		ok = parse_number(value, 1, id == OPTION_DEPTH ? MAX_DEPTH : BT_MAX_APPROACH,
				  &number);
		request->depth = (uint32_t)number;
		return ok;
	case OPTION_LIMIT:
		request->has_limit = true;
		return parse_number(value, 0, INT64_MAX, &request->limit);
	case OPTION_FORMAT:
		request->format = choice;
		return choice < MAX_CHOICES;
	case OPTION_FIELDS:
		request->fields = value;
		return ok;
	case OPTION_PID:
		return parse_ids(value, &request->pids);
	case OPTION_TID:
		return parse_ids(value, &request->tids);
	case OPTION_CPU:
		return parse_ids(value, &request->cpus);
	case OPTION_COMM:
		return parse_comms(value, request);
	case OPTION_CORE:
		request->core = value;
		return ok;
	case OPTION_TIME:
		return parse_times(value, request);
	case OPTION_JOBS:
		ok = parse_number(value, 1, MAX_JOBS, &number);
		request->jobs = (unsigned)number;
		return ok;
	default:
		return false;
	}
}

static bool take_flag(struct request *request, const struct option *option, struct bt_error *error)
{
	const enum history_mode before = request->mode;

	if (option->id == OPTION_INLINE) {
		request->inlined = true;
		return true;
	}
	if (option->id == OPTION_ALL) {
		request->has_limit = true;
		request->limit = UINT64_MAX;
		return true;
	}
	request->mode = before == HISTORY_PACKETS && option->mode == HISTORY_PACKETS ? HISTORY_PSB
										     : option->mode;
	if (before == HISTORY_BRANCHES || before == option->mode)
		return true;
	return bt_fail(error, "only one of --insns, --lines, --calls, -q and -qq can be given");
}

/* The length of the name that begins a word: all of it, or what precedes "=VALUE" or, in -n5, the
 * value. */
static size_t match(const char *word, const char *name, bool takes_value)
{
	const size_t length = name ? strlen(name) : 0;

	if (!name || !starts_with(word, name))
		return 0;
	return !word[length] || (takes_value && (word[length] == '=' || length == 2)) ? length : 0;
}

/* A name can be in several groups. If it is in none of `groups`, any of its options will do. */
static const struct option *find_option(char *word, unsigned groups, char **attached)
{
	const struct option *found = NULL;

	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++) {
		size_t length = match(word, option->name, option->value);

		if (length || (length = match(word, option->alias, option->value))) {
			*attached = word[length] ? word + length + (word[length] == '=') : NULL;
			found = option;
			if (option->group & groups)
				break;
		}
	}
	return found;
}

static bool take_option(struct request *request, const struct option *option, char *value,
			struct bt_error *error)
{
	char given[256];
	struct suggestion suggestion = { .typed = given };

	if (!option->value)
		return take_flag(request, option, error);
	if (!value)
		return bt_fail(error, "%s needs a value: %s %s", option->name, option->name,
			       option->value);
	if (request->input && option->id == (request->open.raw_pt ? OPTION_INPUT : OPTION_PT))
		return bt_fail(error, "recordings are given either with -i or with --pt");
	snprintf(given, sizeof(given), "%s", value);
	if (take_value(request, option->id, value))
		return true;
	for (size_t i = 0; i < MAX_CHOICES; i++)
		suggestion_offer(&suggestion, choices[option->id][i]);
	return bt_fail(error, "'%s' is no value for %s %s (%s)%s", given, option->name,
		       option->value, option->help, suggestion_hint(&suggestion));
}

/* A shell expands "-i *.data" to bare words. A command that takes only recordings needs no -i. */
static bool take_word(struct request *request, unsigned groups, const char *word,
		      bool follows_input, struct bt_error *error)
{
	/* In "-i a.data b.data classify", the second recording has been taken for FUNC. */
	if (follows_input && request->argument && strcmp(word, "-") != 0 &&
	    !access(request->argument, F_OK) && access(word, F_OK))
		return bt_fail(error, "there is no file '%s'; FUNC goes first, before -i", word);
	if ((follows_input || groups == OPTIONS_INPUT) &&
	    (request->argument || groups & OPTIONS_NO_ARGUMENT))
		return vec_push(&request->more_inputs, word) || bt_fail_no_memory(error);
	if (request->argument)
		return bt_fail(error, "'%s' is one word too many", word);
	request->argument = word;
	return true;
}

static bool fail_unknown(const char *word, unsigned groups, struct bt_error *error)
{
	char name[64];
	struct suggestion suggestion = { .typed = name };

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++) {
		if (option->group & groups) {
			suggestion_offer(&suggestion, option->name);
			suggestion_offer(&suggestion, option->alias);
		}
	}
	return bt_fail(error, "there is no option %s%s", word, suggestion_hint(&suggestion));
}

bool request_parse(struct request *request, unsigned groups, char **words, size_t count,
		   struct bt_error *error)
{
	bool follows_input = false;

	for (size_t i = 0; i < count; i++) {
		char *word = words[i], *value = NULL;
		const struct option *option = find_option(word, groups, &value);

		if (option)
			follows_input = option->id == OPTION_INPUT;
		if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
			request->help = true;
		} else if (*word != '-' || !word[1]) {
			if (!take_word(request, groups, word, follows_input, error))
				return false;
		} else if (!option) {
			return fail_unknown(word, groups, error);
		} else if (!(option->group & groups)) {
			return bt_fail(error, "%s does not apply here", option->name);
		} else if (!take_option(request, option,
					option->value && !value && i + 1 < count ? words[++i]
										 : value,
					error)) {
			return false;
		}
	}
	return true;
}

void request_free(struct request *request)
{
	vec_free(&request->more_inputs);
	vec_free(&request->code);
	vec_free(&request->pids);
	vec_free(&request->tids);
	vec_free(&request->cpus);
	vec_free(&request->comms);
	vec_free(&request->times);
}

void options_describe(unsigned groups, struct text *help)
{
	for (const struct option *option = options; option < options + ARRAY_SIZE(options);
	     option++)
		if (option->group & groups)
			text_printf(help, "  %s %-*s %s\n", option->name,
				    20 - (int)strlen(option->name),
				    option->value ? option->value : "", option->help);
}
