/*
 * What the writer of each format is given. It adds its text to the job's output,
 * wherever that leads, and returns false with `error` set if it cannot finish.
 */
#ifndef PLUGIN_EXPORT_EXPORT_H
#define PLUGIN_EXPORT_EXPORT_H

#include "plugin/export/sites.h"
#include "plugin/view/job.h"

#include <btplug/profile.h>

struct exporter {
	struct job *job;
	struct text *out; /* the job's */
	struct sites sites;
	struct text notes; /* a line for each thing that the user has been told */
	bool is_muted;     /* what is told now goes only to the notes */
	uint64_t gaps;     /* for the writer to set */
	struct bt_error error;
};

typedef bool export_writer(struct exporter *exporter);

/* Runs a writer, and sends its text to the file that -o names, or else to the host. */
enum status export_run(struct job *job, export_writer *write);

/* Passes on a result that is false only if memory was short. */
static inline bool check_allocation(struct exporter *exporter, bool ok)
{
	if (!ok)
		bt_fail_no_memory(&exporter->error);
	return ok;
}

/* Refuses a recording that does not say which instructions ran. */
bool export_needs_runs(struct exporter *exporter);

/* Refuses a weight that the recording does not have. */
bool export_needs_weight(struct exporter *exporter, enum weight weight);

/* Refuses for want of any history. */
bool export_fail_empty(struct exporter *exporter);

/* Of the selected history; sets `gaps`. NULL on failure. */
struct bt_profile *export_profile(struct exporter *exporter);

/* Of the selected history. `visit` returns false if memory is short. */
bool export_walk(struct exporter *exporter,
		 bool (*visit)(void *context, const struct bt_batch *batch), void *context);

/* Sends the last of the text. False if there is no point in saying anything about it. */
bool export_flush(struct exporter *exporter);

/* Tells of gaps and missing code. */
void export_tell_losses(struct exporter *exporter);

static inline bool has_call_stacks(const struct bt_summary *summary)
{
	return summary->source == BT_SOURCE_LBR && summary->stack_mode == BT_STACK_CALL_STACK;
}

/* "instructions" and so on. */
const char *weight_unit(enum weight weight);

#endif
