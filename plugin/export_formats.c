#include "plugin/export_formats.h"

#include "plugin/export/export.h"
#include "plugin/export/writers.h"
#include "plugin/view/suggest.h"

#include <support/util.h>

#include <stdio.h>

/* The options that only some formats use. */
enum format_option {
	USES_WEIGHT_AND_DEPTH = 1 << 0,
	USES_BINARY = 1 << 1,
	USES_LIMIT = 1 << 2,
	USES_MIN_DURATION = 1 << 7,
	USES_DIFF = 1 << 9,
	USES_SOURCE = 1 << 8,
	USES_INLINE = 1 << 10,
};

/*
 * A row for each format: its name, its writer, the options that it uses, and the rest of the
 * sentence that describes it. This is a macro so that the help text can be a constant string.
 */
/* clang-format off */
#define EXPORT_FORMATS(ROW) \
	ROW("perfetto", write_perfetto, USES_WEIGHT_AND_DEPTH | USES_MIN_DURATION | USES_INLINE, "is a timeline of calls for ui.perfetto.dev") \
	ROW("folded", write_folded, USES_WEIGHT_AND_DEPTH | USES_DIFF | USES_INLINE, "lists the call stacks for a flame graph") \
	ROW("callgrind", write_callgrind, USES_INLINE, "has the lines, calls and jumps for KCachegrind") \
	ROW("bolt", write_bolt, USES_BINARY, "is a profile for perf2bolt --pa") \
	ROW("llvm", write_llvm, USES_BINARY, "is a profile for llvm-profgen --unsymbolized-profile") \
	ROW("autofdo", write_autofdo, USES_BINARY, "is a profile for create_gcov --profiler=text") \
	ROW("html", write_html, USES_LIMIT | USES_SOURCE | USES_DIFF | USES_INLINE, "is a report in one file")
/* clang-format on */

#define TABLE_ROW(name, write, options, help) { name, write, options },
#define HELP_LINE(name, write, options, help) "--format " name " " help ".\n"

static const struct export_format {
	const char *name;
	export_writer *write;
	unsigned options; /* enum format_option */
} formats[] = { EXPORT_FORMATS(TABLE_ROW) };

const char export_details[] = EXPORT_FORMATS(
	HELP_LINE) "An existing FILE is replaced only once the new one is complete.\n";

static const struct export_format *format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	return NULL;
}

/* Fails with `start`, the formats that use all of `options` as "a, b or c", and `end`. */
static bool fail_with_formats(struct bt_error *error, const char *start, unsigned options,
			      const char *end)
{
	size_t left = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		left += (formats[i].options & options) == options;
	bt_fail(error, "%s --format ", start);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if ((formats[i].options & options) != options)
			continue;
		left--;
		bt_fail_as(error, BT_ERROR_BAD_DATA, "%s%s%s", error->message, formats[i].name,
			   left > 1 ? ", "
			   : left   ? " or "
				    : end);
	}
	return false;
}

static bool fail_unknown_format(const char *name, struct bt_error *error)
{
	struct suggestion suggestion = { .typed = name };
	char start[128];

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		suggestion_offer(&suggestion, formats[i].name);
	snprintf(start, sizeof(start), "there is no format '%.64s'; export takes", name);
	return fail_with_formats(error, start, 0, suggestion_hint(&suggestion));
}

bool export_check_request(const struct request *request, struct bt_error *error)
{
	const struct export_format *format;

	if (!request->export_format)
		return request->help || fail_with_formats(error, "export needs", 0, "");
	format = format_named(request->export_format);
	if (!format)
		return fail_unknown_format(request->export_format, error);
	if (request->help)
		return true;
	if ((request->weight || request->depth) && !(format->options & USES_WEIGHT_AND_DEPTH))
		return fail_with_formats(error, "--weight and --depth go with",
					 USES_WEIGHT_AND_DEPTH, "");
	if (request->min_duration && !(format->options & USES_MIN_DURATION))
		return fail_with_formats(error, "--min-duration goes with", USES_MIN_DURATION, "");
	if (request->binary && !(format->options & USES_BINARY))
		return fail_with_formats(error, "--binary goes with", USES_BINARY, "");
	if (request->inlined && !(format->options & USES_INLINE))
		return fail_with_formats(error, "--inline goes with", USES_INLINE, "");
	if (request->source_paths.count && !(format->options & USES_SOURCE))
		return fail_with_formats(error, "--source-path goes with", USES_SOURCE, "");
	if (request->old_inputs.count && !(format->options & USES_DIFF))
		return fail_with_formats(error, "--diff goes with", USES_DIFF, "");
	if (request->has_limit && !(format->options & USES_LIMIT))
		return fail_with_formats(error, "-n goes with", USES_LIMIT, "");
	return true;
}

enum status view_export(struct job *job)
{
	export_writer *write = format_named(job->request->export_format)->write;

	if (job->request->old_inputs.count)
		write = write == write_folded ? write_folded_diff : write_html_diff;
	return export_run(job, write);
}
