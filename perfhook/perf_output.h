/*
 * Applies the options of perf script that shape its output (-F, --insn-trace, --symbols and --dsos)
 * to the view that is printed in its place.
 */
#ifndef PERFHOOK_PERF_OUTPUT_H
#define PERFHOOK_PERF_OUTPUT_H

#include "perfhook/perf_options.h"
#include "plugin/commands.h"

/*
 * Changes the request as perf's options ask, or fails if the view cannot honour one of them.
 * `hook_decodes` is false if the samples come from perf. request->fields may come to point into
 * `fields`.
 */
bool perf_output_apply(const struct perf_options *options, const struct view *view,
		       bool hook_decodes, struct request *request, struct text *fields,
		       struct bt_error *error);

#endif
