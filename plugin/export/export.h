/*
 * The context and the helpers that the writers of all export formats share. A writer adds its text
 * to `out`. If it cannot finish, it sets `error` and returns false.
 */
#ifndef PLUGIN_EXPORT_EXPORT_H
#define PLUGIN_EXPORT_EXPORT_H

#include "plugin/calls/call_costs.h"
#include "plugin/export/sites.h"
#include "plugin/view/job.h"

#include <btplug/profile.h>

struct exporter {
	struct job *job;
	struct text *out; /* the job's output text */
	struct sites sites;
	struct text notes; /* the messages to the user so far, one on each line */
	bool is_muted;     /* messages go only to `notes` */
	uint64_t gaps;     /* the number of gaps in the history */
	struct bt_error error;
};

typedef bool export_writer(struct exporter *exporter);

/* Runs a writer, and sends its text to the file that -o names, or else to the host. */
enum status export_run(struct job *job, export_writer *write);

/* Returns `ok`. If it is false, sets the error to an allocation failure. */
static inline bool check_allocation(struct exporter *exporter, bool ok)
{
	if (!ok)
		bt_fail_no_memory(&exporter->error);
	return ok;
}

/* Fails unless the recording shows which instructions ran. */
bool export_needs_runs(struct exporter *exporter);

/* Fails unless the recording has the data for a weight. */
bool export_needs_weight(struct exporter *exporter, enum weight weight);

/* Fails, and explains why there is no history to export. */
bool export_fail_empty(struct exporter *exporter);

/* Builds the profile of the selected history, and sets `gaps`. Returns NULL on failure. */
struct bt_profile *export_profile(struct exporter *exporter);

/*
 * Gives `visit_part` each part of the selected history's call tree, and sets `gaps`. `visit_part`
 * returns false on allocation failure.
 */
bool export_calltree(struct exporter *exporter,
		     bool (*visit_part)(void *context, const struct bt_calltree *tree),
		     void *context);

/*
 * Writes the remaining text. Returns false if the job has stopped, so that no notes should follow.
 */
bool export_flush(struct exporter *exporter);

/* Tells the user about gaps and missing code. */
void export_tell_losses(struct exporter *exporter);

/* Returns the measure of some work that a weight stands for. A sampled call stack weighs 1. */
static inline uint64_t work_weight(const struct bt_work *work, enum weight weight)
{
	return weight == WEIGHT_CYCLES ? work->cycles
	       : weight == WEIGHT_NS   ? work->nanoseconds
				       : work->insns + work->samples;
}

/* Returns "instructions", "cycles" or "nanoseconds". */
const char *weight_unit(enum weight weight);

#endif
