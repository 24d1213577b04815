/* One view at work on one recording: what every view is given. */
#ifndef PLUGIN_VIEW_JOB_H
#define PLUGIN_VIEW_JOB_H

#include "plugin/view/options.h"

struct job {
	const struct host *host;
	const struct request *request;
	const struct bt_recording *recording;
	const struct bt_summary *summary;
	struct output output;
	VEC(struct bt_time_range) times;
	bool (*visit)(void *context, const struct bt_batch *batch);
	void *visit_context;
	bool adds_up_cycles; /* see bt_selection.times_one_core */
	bool wants_ptwrites;
	bool stopped; /* by the host: there is nobody to tell anything more */
};

/* False after telling why. */
bool job_init(struct job *job, const struct host *host, const struct request *request,
	      const struct bt_recording *recording);

/* Flushes, and returns the status, which is worse than `status` if memory ran short. */
enum status job_finish(struct job *job, enum status status);

static inline bool job_goes_on(const struct job *job)
{
	return !job->stopped && output_is_open(&job->output);
}

/* These apply the request's selection, show progress, and tell of a failure. */
enum bt_walk_end job_walk(struct job *job, enum bt_detail detail, uint64_t window,
			  bool (*visit)(void *context, const struct bt_batch *batch),
			  void *context);
enum bt_walk_end job_count(struct job *job, struct bt_totals *totals);

/* The same selection and progress, for a function of the core that walks by itself. */
struct bt_walk job_walk_options(struct job *job);

/* Lets the host end long work, and then is false. A total of 0 shows nothing. */
bool job_progress(struct job *job, uint64_t done, uint64_t total);

bool job_selects(const struct job *job);

/* --fields if given, else `chosen` as it is. False after telling why. */
bool job_choose_columns(struct job *job, const struct column *columns,
			const struct column_choice *allowed, struct column_choice *chosen);

/* For a message: the first of the recordings that lacks something. */
const char *path_without(const struct job *job, bool (*has)(const struct bt_summary *summary));

#endif
