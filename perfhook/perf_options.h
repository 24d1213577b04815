/*
 * Reads perf script's own command line, which the dlfilter interface does not provide. The hook
 * needs it to find the recording, and to decide whether it can decode the file itself.
 */
#ifndef PERFHOOK_PERF_OPTIONS_H
#define PERFHOOK_PERF_OPTIONS_H

#include "plugin/view/options.h"
#include "plugin/view/split_words.h"

enum {
	MAX_FIELD_LISTS = 16
};

/* The strings point into the words that were parsed. */
struct perf_options {
	const char *input; /* NULL if not given */
	const char *symfs;
	const char *vmlinux;
	const char *kallsyms;
	const char *field_lists[MAX_FIELD_LISTS]; /* the value of each -F */
	size_t field_list_count;
	bool has_too_many_field_lists;
	char *symbols; /* the values of --symbols and --dsos, or NULL */
	char *dsos;
	const char *graph_function;
	bool traces_insns;
	/* An option selects or synthesizes samples, or is unknown and so might do that. */
	bool affects_samples;
	const char *unknown; /* the first such option, or NULL */
	bool chooses_itrace; /* --itrace was given; without it, perf delivers only calls */
};

/*
 * Adds the words of this process's command line. Without /proc it adds none, and the hook then
 * takes its samples from perf. Returns false on allocation failure.
 */
bool read_own_command_line(word_list *words);

struct perf_options perf_options_parse(const word_list *words);

#endif
