/*
 * A job is one execution of one view on one recording. It holds all that a view needs: the host,
 * the parsed options, the recording and the output buffer.
 */
#ifndef PLUGIN_VIEW_JOB_H
#define PLUGIN_VIEW_JOB_H

#include "plugin/view/options.h"

#include <btplug/inlines.h>
#include <btplug/prepare.h>

struct job {
	const struct host *host;
	const struct request *request;
	const struct bt_recording *recording;
	const struct bt_summary *summary;
	struct output output;
	VEC(struct bt_time_range) times;
	name_list aliased; /* the functions, as rows name them, that --symbols gave by an alias */
	struct bt_function under; /* valid if the request has --under */
	struct bt_copies *copies; /* of `under`; NULL if its symbol is its only copy */
	bool (*visit)(void *context, const struct bt_batch *batch);
	void *visit_context;
	struct bt_preparer *preparer; /* for job_walk, or NULL */
	bool adds_up_cycles;          /* see bt_selection.times_one_core */
	bool wants_ptwrites;
	bool stopped; /* the host cancelled the job, so no more messages are wanted */
};

struct bt_open_options open_options_of(const struct request *request);

/* GDB must not read a pipe, because the user could not interrupt the wait for its writer. */
bool can_read(const struct host *host, const char *path, struct bt_error *error);

/*
 * Reports any error. The job can run if this returns STATUS_OK and `stopped` is false. Call
 * job_finish in any case.
 */
enum status job_init(struct job *job, const struct host *host, const struct request *request,
		     const struct bt_recording *recording);

/*
 * Flushes the output and frees the job. Returns `status`, or STATUS_UNUSABLE after reporting that
 * an allocation failed.
 */
enum status job_finish(struct job *job, enum status status);

static inline bool job_goes_on(const struct job *job)
{
	return !job->stopped && output_is_open(&job->output);
}

/*
 * These two functions walk or count the history that the request selects. They show progress and
 * report any failure.
 */
enum bt_walk_end job_walk(struct job *job, enum bt_detail detail, uint64_t window,
			  bool (*visit)(void *context, const struct bt_batch *batch),
			  void *context);
enum bt_walk_end job_count(struct job *job, struct bt_totals *totals);

/* Returns the same selection and progress function, for a core function that does its own walk. */
struct bt_walk job_walk_options(struct job *job);

/*
 * Reports progress, and returns false if the host cancels the job. With a total of 0, nothing is
 * shown.
 */
bool job_progress(struct job *job, uint64_t done, uint64_t total);

/* Returns whether any option narrows the history, as --tid and --time do. */
bool request_selects(const struct request *request);

static inline bool job_selects(const struct job *job)
{
	return request_selects(job->request);
}

/*
 * Replaces `chosen` with the columns of --fields, if it was given. Returns false after reporting an
 * error.
 */
bool job_choose_columns(struct job *job, const struct column *columns,
			const struct column_choice *allowed, struct column_choice *chosen);

/* Returns the path of the first merged recording for which `has` is false, to name in a message. */
const char *path_without(const struct job *job, bool (*has)(const struct bt_summary *summary));

#endif
