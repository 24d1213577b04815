/* One view at work on one recording: what every view is given. */
#ifndef PLUGIN_JOB_H
#define PLUGIN_JOB_H

#include "plugin/request.h"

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

/* Of the first item that has one. `time` is BT_NO_TIME, or as it was, if none has. */
bool find_first_time(const struct bt_recording *recording, uint64_t *time, struct bt_error *error);

/* --fields if given, else `chosen` as it is. False after telling why. */
bool job_choose_columns(const struct job *job, const struct column *columns,
			const struct column_choice *allowed, struct column_choice *chosen);

#define SAMPLES_LACK_RUNS                                                                          \
	"perf's samples do not say which instructions ran; leave out perf's options to decode the trace itself"

/* NULL unless it would help with a binary that is missing. */
const char *symfs_advice(const struct bt_recording *recording);

/* Names the binaries that were needed and not found, if any. */
void job_tell_missing(const struct job *job);

/* Whose cycles a profile has, if there is more than one kind of core. */
void tell_hybrid(const struct job *job);

/* Those of opening a recording, and each of its members. */
void tell_warnings(const struct host *host, const struct bt_recording *recording);

/* That there is no branch data, and how to record some. */
void tell_no_branches(const struct host *host, const struct bt_summary *summary);

/* For a message: the first of the recordings that lacks something. */
const char *path_without(const struct job *job, bool (*has)(const struct bt_summary *summary));

#endif
