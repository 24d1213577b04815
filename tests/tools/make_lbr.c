/*
 * make_lbr OUT [BRANCH_FILTER]: writes a perf.data of branch stacks, from lines on standard input:
 *
 *   cpudesc TEXT             as the first line
 *   event NUMBER             among the names in $EVENTS, from 0; the default is one, "cycles"
 *   thread PID TID CPU COMM
 *   mmap ADDRESS SIZE OFFSET PATH
 *   sample IP ENTRY...       newest first; an entry is FROM/TO/PXA/CYCLES/TYPE/SPEC
 *
 * PXA is any of the letters P, M, X and A. TYPE and SPEC are the kernel's numbers.
 * Each line comes a microsecond after the one before, from time 0.
 */
#include "tests/fixture/must.h"
#include "tests/fixture/perf_builder.h"

#include <support/util.h>

static uint64_t take_number(char **rest, const char *separator)
{
	const char *word = strsep(rest, separator);

	return word ? strtoull(word, NULL, 0) : 0;
}

static struct bt_stack_entry take_entry(char *text)
{
	struct bt_stack_entry entry = { .from = take_number(&text, "/") };
	const char *letters;

	entry.to = take_number(&text, "/");
	letters = text ? strsep(&text, "/") : "";
	entry.predicted = strchr(letters, 'P') != NULL;
	entry.mispredicted = strchr(letters, 'M') != NULL;
	entry.in_transaction = strchr(letters, 'X') != NULL;
	entry.aborted = strchr(letters, 'A') != NULL;
	entry.cycles = take_number(&text, "/") & 0xffff;
	entry.type = take_number(&text, "/") & 15;
	entry.speculation = take_number(&text, "/") & 3;
	return entry;
}

static void add_sample(struct perf_builder *builder, char *rest)
{
	const uint64_t ip = take_number(&rest, " ");
	VEC(struct bt_stack_entry) entries = { 0 };

	for (char *word; (word = strsep(&rest, " "));)
		if (*word)
			MUST(vec_push(&entries, take_entry(word)));
	pb_sample(builder, ip, entries.items, entries.count);
	vec_free(&entries);
}

static void add_line(struct perf_builder *builder, char *rest)
{
	const char *verb = strsep(&rest, " ");
	uint64_t numbers[3];

	MUST(rest);
	if (!strcmp(verb, "sample")) {
		add_sample(builder, rest);
		return;
	}
	if (!strcmp(verb, "event")) {
		builder->event = (unsigned)take_number(&rest, " ");
		return;
	}
	if (!strcmp(verb, "cpudesc")) {
		MUST(bt_writer_add_string(builder->writer, BT_PERF_FEATURE_CPUDESC, rest,
					  &builder->error));
		return;
	}
	for (size_t i = 0; i < 3; i++)
		numbers[i] = take_number(&rest, " ");
	MUST(rest);
	if (!strcmp(verb, "mmap")) {
		pb_mmap(builder, numbers[0], numbers[1], numbers[2], rest);
		return;
	}
	MUST(!strcmp(verb, "thread"));
	builder->pid = (int32_t)numbers[0];
	builder->tid = (int32_t)numbers[1];
	builder->cpu = (int32_t)numbers[2];
	pb_comm(builder, rest, false);
}

int main(int argc, char **argv)
{
	struct perf_builder builder;
	char *line = NULL, *events = getenv("EVENTS");
	size_t size = 0;
	bool has_line = getline(&line, &size, stdin) > 0;

	MUST(argc > 1);
	pb_open(&builder, argv[1]);
	builder.is_synthetic =
		has_line && starts_with(line, "cpudesc") && strstr(line, BT_PERF_SYNTHETIC_CPUDESC);
	if (!events)
		pb_lbr_event(&builder,
			     argc > 2 ? strtoull(argv[2], NULL, 0) : PERF_SAMPLE_BRANCH_ANY);
	for (const char *name; (name = strsep(&events, " "));)
		pb_event(&builder,
			 (struct perf_event_attr){ .sample_type = PERF_SAMPLE_IP |
								  PERF_SAMPLE_BRANCH_STACK },
			 name);
	MUST(bt_writer_add_string(builder.writer, BT_PERF_FEATURE_ARCH, "x86_64", &builder.error));
	MUST(bt_writer_add_feature(builder.writer, BT_PERF_FEATURE_BRANCH_STACK, NULL, 0,
				   &builder.error));
	for (; has_line; has_line = getline(&line, &size, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		add_line(&builder, line);
		builder.time += 1000;
	}
	free(line);
	pb_finish(&builder);
	pb_close(&builder);
	return 0;
}
