#include "plugin/rankings/profile_view.h"

#include "plugin/view/notices.h"

enum status status_after_failure(const struct job *job, const struct bt_error *error)
{
	if (job->stopped)
		return STATUS_OK;
	host_tell(job->host, "%s", error->message);
	return STATUS_UNUSABLE;
}

void tell_gaps(const struct job *job, uint64_t gaps)
{
	if (gaps && job_goes_on(job))
		host_tell(job->host,
			  "the history has gaps, in which nothing is counted; see %sinfo.",
			  job->host->prefix);
}

static unsigned omissions_for(const struct ranking *ranking)
{
	const bool shows_time =
		ranking_uses(ranking, FIELD_NS) || ranking_uses(ranking, FIELD_NS_MEAN);

	return ranking->shape->omissions | (shows_time ? 0 : BT_WITHOUT_DURATIONS) |
	       (ranking_uses(ranking, FIELD_CYCLES_MEDIAN) ? 0 : BT_WITHOUT_MEDIANS);
}

enum status show_profile(struct job *job, const struct ranking_shape *shape,
			 bool (*show)(struct profile_view *view, struct bt_error *error),
			 void *context)
{
	const struct bt_walk walk = job_walk_options(job);
	struct results own = { 0 };
	struct profile_view view = { .results = results_of(job->host, &own), .context = context };
	struct bt_error error;
	bool ok;

	if (!ranking_begin(&view.ranking, job, shape))
		return STATUS_USAGE;
	view.ranking.data = &view;
	view.profile = results_profile(view.results, job->recording, &walk,
				       omissions_for(&view.ranking), &error);
	view.counts = view.profile ? bt_profile_counts(view.profile) : NULL;
	ok = view.profile && show(&view, &error);
	if (ok)
		tell_gaps(job, view.counts->gaps);
	if (ok && view.ranking.row_count && job->summary->stack_mode == BT_STACK_CALL_STACK &&
	    job_goes_on(job))
		host_note(
			job->host,
			"these are call stacks: a call is counted once for every sample whose stack contains it.");
	ranking_end(&view.ranking, ok);
	results_free(&own);
	if (view.lacks_function)
		return tell_not_found(job, &error);
	return ok ? STATUS_OK : status_after_failure(job, &error);
}

const char *why_no_runs(const struct job *job)
{
	if (job->summary->source == BT_SOURCE_SAMPLES)
		return SAMPLES_LACK_RUNS;
	if (job->summary->source == BT_SOURCE_LBR && job->summary->stack_mode != BT_STACK_ALL)
		return "these stacks hold only some branches; perf record -b holds all";
	return NULL;
}

const char *why_no_blocks(const struct job *job)
{
	if (why_no_runs(job))
		return why_no_runs(job);
	if (job->summary->lacks_branches)
		return "the trace was recorded with branch=0, and has no control flow";
	if (job_selects(job))
		return "nothing in the recording matches the selection";
	return job->summary->container == BT_CONTAINER_TEXT
		       ? "no run could be followed in the code; text needs perf script --show-mmap-events"
		       : "no run could be followed in the code";
}

void tell_of_runs(const struct profile_view *view, const char *why_empty)
{
	const struct bt_counts *counts = view->counts;
	const struct job *job = view->ranking.job;
	const bool has_runs = counts->block_count || counts->insns; /* see results_loops */
	SCRATCH_TEXT(total, &view->ranking.job->output.text);

	if (!job_goes_on(job))
		return;
	if (!has_runs)
		why_empty = why_no_blocks(job);
	if (!has_runs || !view->ranking.row_count) {
		host_tell(job->host, "no rows: %s.", why_empty);
		return;
	}
	text_add_grouped(&total, counts->cycles ? counts->cycles : counts->insns);
	text_add(&total, counts->cycles ? " cycles" : " instructions");
	text_add(&total, job->summary->source == BT_SOURCE_LBR ? " in the sampled runs" : "");
	text_add(&total, job->summary->source == BT_SOURCE_PT && counts->cycles
				 ? ", while tracing was on"
				 : "");
	if (view->ranking.for_people)
		host_tell(job->host, "Percent is of %s.", text_string(&total));
}

enum status tell_not_found(const struct job *job, const struct bt_error *error)
{
	host_tell(job->host, "%s", error->message);
	if (bt_error_code_of(error) != BT_ERROR_BAD_DATA)
		return STATUS_UNUSABLE;
	job_tell_missing(job);
	return STATUS_USAGE;
}

void tell_never_ran(const struct job *job, const char *what)
{
	if (why_no_runs(job))
		host_tell(job->host, "no rows: %s.", why_no_runs(job));
	else
		host_tell(job->host, "%s never ran in %s.", what,
			  job_selects(job)                        ? "the selected history"
			  : job->summary->source == BT_SOURCE_LBR ? "any sample of this recording"
								  : "this recording");
	/*
	 * In a trace, a missing binary can hide the code that runs after it. In a branch stack it
	 * cannot.
	 */
	if (job->summary->source == BT_SOURCE_PT)
		job_tell_missing(job);
}
