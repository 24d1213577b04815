/*
 * What every form of diff starts from: the old recordings, opened beside the job's own recording,
 * which is the new one, and the core's comparison of them all.
 */
#ifndef PLUGIN_DIFF_COMPARISON_H
#define PLUGIN_DIFF_COMPARISON_H

#include "plugin/view/job.h"

#include <btplug/diff.h>

struct old_run {
	struct bt_recording *recording; /* NULL if the run is a part of the new recording */
	struct job job;                 /* holds the selection, resolved for this recording */
};

struct comparison {
	struct job *job;
	VEC(struct old_run) olds;
	struct bt_diff *diff; /* NULL until comparison_profile */
};

/*
 * Opens the recordings that the request names as old. These two functions return false after
 * reporting an error, or if the user cancelled. Call comparison_close in either case.
 */
bool comparison_open(struct comparison *comparison, struct job *job);
bool comparison_profile(struct comparison *comparison);

/* Like comparison_open, but the old run is what `old` selects of the job's own recording. */
bool comparison_open_part(struct comparison *comparison, struct job *job,
			  const struct request *old);

/* Reports an error of the core, unless the user cancelled the work. Returns false. */
bool comparison_fail(const struct comparison *comparison, const struct bt_error *error);

/*
 * Frees the comparison, and returns the view's status. Unless that is a failure, it first tells the
 * user of gaps in any run, which can pass for differences.
 */
enum status comparison_close(struct comparison *comparison, enum status status);

/* The runs are numbered as in the core: the old ones, and then the new one. */
static inline struct job *job_of_run(const struct comparison *comparison, size_t run)
{
	return run < comparison->olds.count ? &comparison->olds.items[run].job : comparison->job;
}

/* Returns the number of the call that a side of --explain stands for. */
static inline uint64_t call_of_side(const struct comparison *comparison, enum bt_side side)
{
	return job_of_run(comparison, side)->request->call;
}

#endif
