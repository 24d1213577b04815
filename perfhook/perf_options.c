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
};

/* The options of perf script that do not change which samples it delivers. */
static const struct known_option {
	const char *name;
	char letter;
	bool takes_value;
	enum meaning meaning;
} known_options[] = {
	{ "input", 'i', true, MEANS_INPUT },
	{ "symfs", 0, true, MEANS_SYMFS },
	{ "fields", 'F', true, MEANS_FIELDS },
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
static const struct known_option *find(const char *word, const char **value)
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
		return *value && !option->takes_value ? NULL : option;
	}
	return NULL;
}

static enum format format_of(const char *fields, enum format before)
{
	while (*fields) {
		const size_t length = strcspn(fields += *fields == '+', ",:");

		if (length == strlen("brstack") && starts_with(fields, "brstack"))
			return FORMAT_BRSTACK;
		if (length == strlen("brstacksym") && starts_with(fields, "brstacksym"))
			return FORMAT_BRSTACKSYM;
		fields += length + (fields[length] != '\0');
	}
	return before;
}

struct perf_options perf_options_parse(const word_list *words)
{
	struct perf_options options = { 0 };
	size_t i = 1;

	while (i < words->count && strcmp(words->items[i], "script") != 0)
		i++;
	options.affects_samples = i >= words->count;
	while (++i < words->count) {
		const char *value = NULL;
		const struct known_option *option = find(words->items[i], &value);

		options.affects_samples |= !option;
		options.chooses_itrace |= starts_with(words->items[i], "--itrace");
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
			options.format = format_of(value, options.format);
	}
	return options;
}
