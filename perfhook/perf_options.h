/* What perf script's own command line means for the hook. */
#ifndef PERFHOOK_PERF_OPTIONS_H
#define PERFHOOK_PERF_OPTIONS_H

#include "plugin/view/options.h"
#include "plugin/view/split_words.h"

/* Strings point into the words. */
struct perf_options {
	const char *input; /* NULL if not given */
	const char *symfs;
	const char *vmlinux;
	const char *kallsyms;
	enum format format; /* FORMAT_TABLE unless -F asks for a branch stack */
	/* An option selects or synthesises samples, or is unknown to us and so might. */
	bool affects_samples;
	bool chooses_itrace; /* else perf makes samples of calls only */
};

/*
 * Adds the words of this process's command line. Without /proc it adds none, and the hook then
 * takes its samples from perf. Returns false on allocation failure.
 */
bool read_own_command_line(word_list *words);

struct perf_options perf_options_parse(const word_list *words);

#endif
