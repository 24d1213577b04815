#include "plugin/view/job.h"

#include "plugin/view/fields.h"
#include "plugin/view/function_copies.h"
#include "plugin/view/name_filter.h"
#include "plugin/view/recording_bounds.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

struct bt_open_options open_options_of(const struct request *request)
{
	struct bt_open_options options = request->open;

	options.code = request->code.items;
	options.code_count = request->code.count;
	return options;
}

bool can_read(const struct host *host, const char *path, struct bt_error *error)
{
	struct stat status;

	return !host->is_debugger ||
	       (strcmp(path, "-") != 0 && (stat(path, &status) || !S_ISFIFO(status.st_mode))) ||
	       bt_fail(error, "%s: GDB cannot read a recording from a pipe; save it in a file",
		       path);
}

static uint64_t time_at_fraction(struct bt_time_range span, uint64_t billionths)
{
	return span.first +
	       (uint64_t)((unsigned __int128)(span.last - span.first) * billionths / 1000000000);
}

static bool has_time(const struct bt_summary *summary)
{
	return summary->has_time;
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
			return bt_fail(
				error,
				"a percentage in --time needs one recording; give seconds instead");
		if (time->relative) {
			if (!span.last && !find_span(job->recording, &span, error))
				return false;
			range = (struct bt_time_range){ time_at_fraction(span, range.first),
							time_at_fraction(span, range.last) };
			/*
			 * Adjacent percentages, such as 10%/1 and 10%/2, must have no row in
			 * common.
			 */
			range.last -= range.last < span.last;
		}
		if (!vec_push(&job->times, range))
			return bt_fail_no_memory(error);
	}
	return true;
}

static bool resolve_under(struct job *job, struct bt_error *error)
{
	const struct request *request = job->request;
	const struct bt_walk walk = job_walk_options(job);
	size_t count;

	if (!request->under)
		return !request->call || bt_fail(error, "--call needs --under FUNC");
	if (request->call && job->summary->source == BT_SOURCE_LBR &&
	    job->summary->stack_mode == BT_STACK_CALL_STACK)
		return bt_fail(error,
			       "sampled call stacks do not count calls, so --call does not apply");
	if (request->call)
		return find_called_function(job->host, job->recording, &walk, request->under,
					    &job->under, &job->copies, error);
	job->copies = find_copies(job->host, job->recording, &walk, request->under, error);
	if (!job->copies)
		return false;
	job->under = bt_copies_list(job->copies, &count)->container;
	if (is_one_symbol(job->copies)) {
		bt_copies_free(job->copies);
		job->copies = NULL;
	}
	return true;
}

enum status job_init(struct job *job, const struct host *host, const struct request *request,
		     const struct bt_recording *recording)
{
	struct bt_error error;

	*job = (struct job){ host, request, recording, bt_recording_summary(recording),
			     .output.host = host };
	if (!resolve_times(job, &error)) {
		host_tell(host, "%s", error.message);
		return STATUS_UNUSABLE;
	}
	if ((resolve_aliases(job, &error) && resolve_under(job, &error)) || job->stopped)
		return STATUS_OK;
	host_tell(host, "%s", error.message);
	return bt_error_code_of(&error) == BT_ERROR_BAD_DATA ? STATUS_USAGE : STATUS_UNUSABLE;
}

enum status job_finish(struct job *job, enum status status)
{
	struct bt_error error;

	/* Names and lines are loaded on first use, and look unknown if that ran out of memory. */
	if (status == STATUS_OK && !bt_recording_check(job->recording, &error))
		job->output.text.failed = true;
	output_flush(&job->output);
	if (job->output.text.failed) {
		host_tell(job->host, "out of memory");
		status = STATUS_UNUSABLE;
	}
	text_free(&job->output.text);
	vec_free(&job->times);
	vec_free(&job->aliased);
	bt_copies_free(job->copies);
	return status;
}

static bool pass_batch(void *context, const struct bt_batch *batch)
{
	const struct job *job = context;

	return job->visit(job->visit_context, batch) && job_goes_on(job);
}

bool job_progress(struct job *job, uint64_t done, uint64_t total)
{
	job->stopped =
		truncation_is_pending() ||
		(job->host->progress && !job->host->progress(job->host->context, done, total));
	return !job->stopped;
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	return job_progress(context, done, total) && job_goes_on(context);
}

struct bt_walk job_walk_options(struct job *job)
{
	const struct request *request = job->request;
	size_t copy_count = 0;
	const struct bt_copy *copies =
		job->copies ? bt_copies_list(job->copies, &copy_count) : NULL;

	return (struct bt_walk){
		.selection = { request->pids.items, request->pids.count, request->tids.items,
			       request->tids.count, request->cpus.items, request->cpus.count,
			       request->comms.items, request->comms.count, job->times.items,
			       job->times.count, request->core, job->adds_up_cycles,
			       request->under ? &job->under : NULL, request->call, copies,
			       copy_count },
		.ptwrites = job->wants_ptwrites,
		.jobs = request->jobs,
		.visit = pass_batch,
		.progress = pass_progress,
		.context = job,
	};
}

static enum bt_walk_end report_failure(const struct job *job, enum bt_walk_end end,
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
	return report_failure(job,
			      job->preparer ? bt_history_walk_prepared(job->recording, &walk,
								       job->preparer, &error)
					    : bt_history_walk(job->recording, &walk, &error),
			      &error);
}

enum bt_walk_end job_count(struct job *job, struct bt_totals *totals)
{
	const struct bt_walk walk = job_walk_options(job);
	struct bt_error error;

	return report_failure(job, bt_history_count(job->recording, &walk, totals, &error), &error);
}

bool request_selects(const struct request *request)
{
	return request->pids.count || request->tids.count || request->cpus.count ||
	       request->comms.count || request->times.count || request->core || request->under;
}

bool job_choose_columns(struct job *job, const struct column *columns,
			const struct column_choice *allowed, struct column_choice *chosen)
{
	AUTO_FREE struct text problem = { 0 };

	if (!job->request->fields ||
	    fields_parse(columns, allowed, job->request->fields, chosen, &problem))
		return true;
	if (problem.failed)
		job->output.text.failed = true;
	else
		host_tell(job->host, "%s", text_string(&problem));
	return false;
}

const char *path_without(const struct job *job, bool (*has)(const struct bt_summary *summary))
{
	const struct bt_recording *member;

	for (size_t i = 0; (member = bt_recording_member(job->recording, i)); i++)
		if (!has(bt_recording_summary(member)))
			return bt_recording_summary(member)->path;
	return job->summary->path;
}
