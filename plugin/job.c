#include "plugin/job.h"

#include "plugin/fields.h"

#include <support/util.h>

enum {
	MAX_MISSING_NAMED = 3,
	SPAN_WINDOW = 4, /* segments or samples in which to find the last time */
};

static bool note_first_time(void *context, const struct bt_batch *batch)
{
	*(uint64_t *)context = batch->items->time;
	return batch->items->time == BT_NO_TIME;
}

bool find_first_time(const struct bt_recording *recording, uint64_t *time, struct bt_error *error)
{
	return bt_history_walk(
		recording,
		&(struct bt_walk){ .jobs = 1, .visit = note_first_time, .context = time }, error);
}

static bool note_last_time(void *context, const struct bt_batch *batch)
{
	struct bt_time_range *span = context;
	const uint64_t time = batch->items[batch->count - 1].time;

	if (time != BT_NO_TIME)
		span->last = GREATER(span->last, time);
	return true;
}

static bool find_span(const struct job *job, struct bt_time_range *span, struct bt_error *error)
{
	const struct bt_walk last = {
		.jobs = 1, .window = SPAN_WINDOW, .visit = note_last_time, .context = span
	};

	return find_first_time(job->recording, &span->first, error) &&
	       bt_history_walk(job->recording, &last, error);
}

static uint64_t at_share(struct bt_time_range span, uint64_t billionths)
{
	return span.first +
	       (uint64_t)((unsigned __int128)(span.last - span.first) * billionths / 1000000000);
}

static bool has_time(const struct bt_summary *summary)
{
	return summary->has_time;
}

const char *path_without(const struct job *job, bool (*has)(const struct bt_summary *summary))
{
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(job->recording, i)); i++)
		if (!has(bt_recording_summary(member)))
			return bt_recording_summary(member)->path;
	return job->summary->path;
}

static bool resolve_times(struct job *job, struct bt_error *error)
{
	struct bt_time_range span = { 0 };

	vec_each(time, &job->request->times) {
		struct bt_time_range range = time->range;

		if (!job->summary->has_time)
			return bt_fail(error, "%s has no times for --time to select",
				       path_without(job, has_time));
		if (time->relative && job->summary->member_count)
			return bt_fail(error,
				       "--time with a share needs one recording; give seconds");
		if (time->relative) {
			if (!span.last && !find_span(job, &span, error))
				return false;
			range = (struct bt_time_range){ at_share(span, range.first),
							at_share(span, range.last) };
			/* Shares that meet have no row in common. */
			range.last -= range.last < span.last;
		}
		if (!vec_push(&job->times, range))
			return bt_fail(error, "out of memory");
	}
	return true;
}

bool job_init(struct job *job, const struct host *host, const struct request *request,
	      const struct bt_recording *recording)
{
	struct bt_error error;

	*job = (struct job){ host, request, recording, bt_recording_summary(recording),
			     .output.host = host };
	if (resolve_times(job, &error))
		return true;
	host_tell(host, "%s", error.message);
	return false;
}

enum status job_finish(struct job *job, enum status status)
{
	output_flush(&job->output);
	if (job->output.text.failed) {
		host_tell(job->host, "out of memory");
		status = STATUS_UNUSABLE;
	}
	text_free(&job->output.text);
	vec_free(&job->times);
	return status;
}

static bool pass_batch(void *context, const struct bt_batch *batch)
{
	const struct job *job = context;

	return job->visit(job->visit_context, batch) && job_goes_on(job);
}

bool job_progress(struct job *job, uint64_t done, uint64_t total)
{
	job->stopped = job->host->progress && !job->host->progress(job->host->context, done, total);
	return !job->stopped;
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	return job_progress(context, done, total);
}

struct bt_walk job_walk_options(struct job *job)
{
	const struct request *request = job->request;

	return (struct bt_walk){
		.selection = { request->pids.items, request->pids.count, request->tids.items,
			       request->tids.count, request->cpus.items, request->cpus.count,
			       request->comms.items, request->comms.count, job->times.items,
			       job->times.count, request->core, job->adds_up_cycles },
		.ptwrites = job->wants_ptwrites,
		.jobs = request->jobs,
		.visit = pass_batch,
		.progress = pass_progress,
		.context = job,
	};
}

static enum bt_walk_end told(const struct job *job, enum bt_walk_end end,
			     const struct bt_error *error)
{
	if (end == BT_WALK_FAILED)
		host_tell(job->host, "%s", error->message);
	return end;
}

enum bt_walk_end job_walk(struct job *job, enum bt_detail detail, uint64_t window,
			  bool (*visit)(void *context, const struct bt_batch *batch), void *context)
{
	struct bt_walk walk = job_walk_options(job);
	struct bt_error error;

	walk.detail = detail;
	walk.window = window;
	job->visit = visit;
	job->visit_context = context;
	return told(job, bt_history_walk(job->recording, &walk, &error), &error);
}

enum bt_walk_end job_count(struct job *job, struct bt_totals *totals)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_error error;

	return told(job, bt_history_count(job->recording, &walk, totals, &error), &error);
}

bool job_selects(const struct job *job)
{
	const struct request *request = job->request;

	return request->pids.count || request->tids.count || request->cpus.count ||
	       request->comms.count || request->times.count || request->core;
}

bool job_choose_columns(const struct job *job, const struct column *columns,
			const struct column_choice *allowed, struct column_choice *chosen)
{
	AUTO_FREE struct text problem = { 0 };

	if (!job->request->fields ||
	    fields_parse(columns, allowed, job->request->fields, chosen, &problem))
		return true;
	host_tell(job->host, "%s", text_string(&problem));
	return false;
}

const char *symfs_advice(const struct bt_recording *recording)
{
	struct bt_binary_status binary;

	for (size_t i = 0; bt_recording_binary(recording, i, &binary); i++)
		if (binary.state == BT_BINARY_MISSING && binary.is_file)
			return "Put the recorded files in a folder and pass --symfs FOLDER.";
	return NULL;
}

void job_tell_missing(const struct job *job)
{
	const char *advice = symfs_advice(job->recording);
	struct bt_binary_status binary;
	size_t missing = 0;

	for (size_t i = 0; bt_recording_binary(job->recording, i, &binary); i++)
		if (binary.state == BT_BINARY_MISSING && missing++ < MAX_MISSING_NAMED)
			host_tell(job->host, "no code for %s: %s", binary.recorded_path,
				  binary.problem);
	if (missing > MAX_MISSING_NAMED)
		host_tell(job->host, "no code for %zu more, which %sinfo lists",
			  missing - MAX_MISSING_NAMED, job->host->prefix);
	if (advice)
		host_tell(job->host, "%s", advice);
	for (size_t i = 0; bt_recording_binary(job->recording, i, &binary); i++) {
		if (binary.debug_problem) {
			host_tell(job->host, "no debug file for %s: %s", binary.recorded_path,
				  binary.debug_problem);
			break;
		}
	}
}

void tell_hybrid(const struct job *job)
{
	if (job->summary->core_count && job->summary->has_cycles && !job->request->core)
		host_tell(
			job->host,
			"a hybrid CPU: counts are of all cores, cycles of %s alone; see also --core %s.",
			job->summary->cores[0], job->summary->cores[1]);
}

void tell_warnings(const struct host *host, const struct bt_recording *recording)
{
	const struct bt_summary *whole = bt_recording_summary(recording);
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(recording, i)); i++) {
		const struct bt_summary *summary = bt_recording_summary(member);

		for (size_t j = 0; j < summary->warning_count; j++)
			host_tell(host, "%s: %s", summary->path, summary->warnings[j]);
	}
	for (size_t i = 0; whole->member_count && i < whole->warning_count; i++)
		host_tell(host, "%s.", whole->warnings[i]);
}

void tell_no_branches(const struct host *host, const struct bt_summary *summary)
{
	if (summary->container == BT_CONTAINER_FEED)
		host_tell(host, "perf delivered no branches. For Intel PT, add --itrace=b; "
				"or record some with: btplug record -- COMMAND");
	else
		host_tell(host, "%s has no branch data. Record some with: btplug record -- COMMAND",
			  summary->path);
}
