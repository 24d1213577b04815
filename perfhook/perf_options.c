#include "perfhook/perf_options.h"

#include <support/util.h>

#include <errno.h>
#include <stdio.h>

enum meaning {
	MEANS_NOTHING,
	MEANS_INPUT,
	MEANS_SYMFS,
	MEANS_VMLINUX,
	MEANS_KALLSYMS,
	MEANS_FIELDS,
	MEANS_SYMBOLS,
	MEANS_DSOS,
	MEANS_INSN_TRACE,
	MEANS_GRAPH_FUNCTION,
};

/* The options of perf script that the hook can honour or refuse without perf's samples. */
static const struct known_option {
	const char *name;
	char letter;
	bool takes_value;
	enum meaning meaning;
} known_options[] = {
	{ "input", 'i', true, MEANS_INPUT },
	{ "symfs", 0, true, MEANS_SYMFS },
	{ "fields", 'F', true, MEANS_FIELDS },
	{ "symbols", 'S', true, MEANS_SYMBOLS },
	{ "dsos", 0, true, MEANS_DSOS },
	{ "insn-trace", 0, false, MEANS_INSN_TRACE },
	{ "graph-function", 0, true, MEANS_GRAPH_FUNCTION },
	{ "xed", 0, false,
	  MEANS_NOTHING }, /* perf pipes the output through xed, which passes it on */
	{ "dlfilter", 0, true, MEANS_NOTHING },
	{ "dlarg", 0, true, MEANS_NOTHING },
	{ "vmlinux", 'k', true, MEANS_VMLINUX },
	{ "kallsyms", 0, true, MEANS_KALLSYMS },
	{ "max-stack", 0, true, MEANS_NOTHING },
	{ "no-itrace", 0, false, MEANS_NOTHING },
	{ "force", 'f', false, MEANS_NOTHING },
	{ "verbose", 'v', false, MEANS_NOTHING },
	{ "hide-call-graph", 'G', false, MEANS_NOTHING },
	{ "ns", 0, false, MEANS_NOTHING },
	{ "demangle", 0, false, MEANS_NOTHING },
	{ "no-demangle", 0, false, MEANS_NOTHING },
	{ "inline", 0, false, MEANS_NOTHING },
	{ "no-inline", 0, false, MEANS_NOTHING },
	{ "full-source-path", 0, false, MEANS_NOTHING },
	{ "all-cpus", 'a', false, MEANS_NOTHING },
	{ "show-kernel-path", 0, false, MEANS_NOTHING },
};

bool read_own_command_line(word_list *words)
{
	FILE *file = fopen("/proc/self/cmdline", "re");
	char *word = NULL;
	size_t size = 0;
	bool ok = true;

	if (!file)
		return errno != ENOMEM;
	while (ok && getdelim(&word, &size, '\0', file) >= 0)
		ok = words_add(words, word);
	ok = ok && (feof(file) || errno != ENOMEM);
	free(word);
	fclose(file);
	return ok;
}

/*
 * Returns the known option that a word names, or NULL. Sets `value` to any value attached to the
 * word.
 */
static const struct known_option *find(char *word, char **value)
{
	const bool is_long = starts_with(word, "--");
	const size_t length = is_long ? strcspn(word, "=") : 2;

	for (const struct known_option *option = known_options;
	     *word == '-' && word[1] && option < known_options + ARRAY_SIZE(known_options);
	     option++) {
		if (is_long ? strlen(option->name) != length - 2 ||
				      !starts_with(word + 2, option->name)
			    : word[1] != option->letter)
			continue;
		*value = word[length] ? word + length + is_long : NULL;
		/* Newer versions of perf let --insn-trace say whether to disassemble. */
		return *value && !option->takes_value && option->meaning != MEANS_INSN_TRACE
			       ? NULL
			       : option;
	}
	return NULL;
}

static void add_field_list(struct perf_options *options, const char *list)
{
	if (options->field_list_count < MAX_FIELD_LISTS)
		options->field_lists[options->field_list_count++] = list;
	else
		options->has_too_many_field_lists = true;
}

struct perf_options perf_options_parse(const word_list *words)
{
	struct perf_options options = { 0 };
	size_t i = 1;

	while (i < words->count && strcmp(words->items[i], "script") != 0)
		i++;
	options.affects_samples = i >= words->count;
	while (++i < words->count) {
		char *value = NULL;
		const struct known_option *option = find(words->items[i], &value);

		options.affects_samples |= !option;
		if (!option && !options.unknown)
			options.unknown = words->items[i];
		options.chooses_itrace |= starts_with(words->items[i], "--itrace");
		options.traces_insns |= option && option->meaning == MEANS_INSN_TRACE;
		if (option && option->takes_value && !value && i + 1 < words->count)
			value = words->items[++i];
		if (!option || !value)
			continue;
		if (option->meaning == MEANS_INPUT)
			options.input = value;
		else if (option->meaning == MEANS_SYMFS)
			options.symfs = value;
		else if (option->meaning == MEANS_VMLINUX)
			options.vmlinux = value;
		else if (option->meaning == MEANS_KALLSYMS)
			options.kallsyms = value;
		else if (option->meaning == MEANS_FIELDS)
			add_field_list(&options, value);
		else if (option->meaning == MEANS_SYMBOLS)
			options.symbols = value;
		else if (option->meaning == MEANS_DSOS)
			options.dsos = value;
		else if (option->meaning == MEANS_GRAPH_FUNCTION)
			options.graph_function = value;
	}
	return options;
}
