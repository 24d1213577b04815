#include "plugin/diff/comparison.h"

#include "plugin/rankings/profile_view.h"
#include "plugin/view/notices.h"

#include <support/util.h>

static bool open_old(struct comparison *comparison, const char *path)
{
	const struct job *job = comparison->job;
	struct bt_open_options options = open_options_of(job->request);
	struct bt_recording *recording = NULL;
	struct old_run *old;
	struct bt_error error;

	/* Sharing the binaries reads each of them once, and brings along GDB's --symfs. */
	options.sibling = job->recording;
	if (can_read(job->host, path, &error))
		recording = bt_recording_open(path, &options, &error);
	if (!recording) {
		host_tell(job->host, "%s", error.message);
		return false;
	}
	tell_warnings(job->host, recording);
	old = &comparison->olds.items[comparison->olds.count++];
	old->recording = recording;
	if (job_init(&old->job, job->host, job->request, recording) != STATUS_OK) {
		host_tell(job->host, "that is in the old recording, %s.", path);
		return false;
	}
	if (old->job.stopped)
		return false;
	old->job.adds_up_cycles = job->adds_up_cycles;
	if (old->job.summary->source != BT_SOURCE_NONE)
		return true;
	tell_no_branches(job->host, old->job.summary);
	return false;
}

bool comparison_open(struct comparison *comparison, struct job *job)
{
	*comparison = (struct comparison){ .job = job };
	if (!vec_reserve(&comparison->olds, job->request->old_inputs.count)) {
		job->output.text.failed = true;
		return false;
	}
	vec_each(path, &job->request->old_inputs)
		if (!open_old(comparison, *path))
			return false;
	return true;
}

bool comparison_open_part(struct comparison *comparison, struct job *job, const struct request *old)
{
	struct job *part;

	*comparison = (struct comparison){ .job = job };
	if (!vec_push(&comparison->olds, (struct old_run){ 0 })) {
		job->output.text.failed = true;
		return false;
	}
	part = &comparison->olds.items->job;
	if (job_init(part, job->host, old, job->recording) != STATUS_OK || part->stopped)
		return false;
	part->adds_up_cycles = job->adds_up_cycles;
	return true;
}

/* Returns whether an empty side only means that the function of --under never ran there. */
static bool is_function_unused(const struct comparison *comparison, size_t run)
{
	const struct job *job = job_of_run(comparison, run);
	const struct request *request = job->request;
	struct request without = *request;
	struct job unlimited = *job;

	without.under = NULL;
	unlimited.request = &without;
	/* A check must not pass because the new run has stopped calling the function. */
	return request->under && !request->call && !job_selects(&unlimited) && !request->flow &&
	       !(run == BT_NEW && request->has_growth_limit) &&
	       job->summary->source == BT_SOURCE_PT &&
	       !bt_diff_totals(comparison->diff, run)->gaps &&
	       bt_diff_totals(comparison->diff, run == BT_NEW ? BT_OLD : BT_NEW)->block_count;
}

/* Any other empty side would make everything on the other side look like a difference. */
static bool has_blocks(const struct comparison *comparison)
{
	for (size_t i = 0; i <= comparison->olds.count; i++) {
		const struct job *job = job_of_run(comparison, i);

		if (bt_diff_totals(comparison->diff, i)->block_count)
			continue;
		if (is_function_unused(comparison, i)) {
			host_tell(job->host, "%s did not run in %s.", job->request->under,
				  job->summary->path);
			continue;
		}
		host_tell(job->host, "there is nothing to compare in %s: %s.", job->summary->path,
			  why_no_blocks(job));
		job_tell_missing(job);
		return false;
	}
	return true;
}

bool comparison_profile(struct comparison *comparison)
{
	const size_t count = comparison->olds.count + 1;
	struct bt_diff_run *runs;
	struct bt_error error;

	if (comparison->diff)
		return true;
	runs = calloc(count, sizeof(*runs));
	for (size_t i = 0; runs && i < count; i++)
		runs[i] = (struct bt_diff_run){ job_of_run(comparison, i)->recording,
						job_walk_options(job_of_run(comparison, i)) };
	if (runs)
		comparison->diff = bt_diff_new(runs, count, &error);
	else
		bt_fail_no_memory(&error);
	free(runs);
	return comparison->diff ? has_blocks(comparison) : comparison_fail(comparison, &error);
}

bool comparison_fail(const struct comparison *comparison, const struct bt_error *error)
{
	if (bt_error_code_of(error) == BT_ERROR_CANCELLED)
		comparison->job->stopped = true;
	else
		host_tell(comparison->job->host, "%s", error->message);
	return false;
}

static void tell_losses(const struct comparison *comparison)
{
	for (size_t i = 0; i <= comparison->olds.count; i++)
		if (bt_diff_totals(comparison->diff, i)->gaps)
			host_tell(comparison->job->host,
				  "%s has gaps, and what ran in them can look like a difference.",
				  job_of_run(comparison, i)->summary->path);
}

enum status comparison_close(struct comparison *comparison, enum status status)
{
	if ((status == STATUS_OK || status == STATUS_GROWN) && comparison->diff &&
	    job_goes_on(comparison->job))
		tell_losses(comparison);
	bt_diff_free(comparison->diff);
	vec_each(old, &comparison->olds) {
		job_finish(&old->job, STATUS_UNUSABLE);
		bt_recording_close(old->recording);
	}
	vec_free(&comparison->olds);
	return status == STATUS_UNUSABLE && comparison->job->stopped ? STATUS_OK : status;
}
