#include "plugin/export/export.h"

#include "plugin/rankings/profile_view.h"
#include "plugin/view/notices.h"
#include "plugin/view/output_file.h"

#include <btplug/settle.h>

/*
 * A host that wraps the real one. It sends the output to a file, and keeps a copy of the messages.
 */
struct relay {
	struct exporter exporter;
	const struct host *host;
	struct output_file *file; /* NULL if the output goes to the host */
	bool write_failed;
	struct bt_error write_error;
};

static bool relay_write(void *context, const char *bytes, size_t size)
{
	struct relay *relay = context;

	if (!relay->file)
		return relay->host->write(relay->host->context, bytes, size);
	relay->write_failed = !output_file_write(relay->file, bytes, size, &relay->write_error);
	return !relay->write_failed;
}

static void relay_tell(void *context, const char *line)
{
	struct relay *relay = context;

	text_printf(&relay->exporter.notes, "%s\n", line + strlen(TELL_PREFIX));
	if (!relay->exporter.is_muted)
		relay->host->tell(relay->host->context, line);
}

static bool relay_progress(void *context, uint64_t done, uint64_t total)
{
	const struct host *host = ((const struct relay *)context)->host;

	return !host->progress || host->progress(host->context, done, total);
}

bool export_needs_runs(struct exporter *exporter)
{
	const char *why = why_no_runs(exporter->job);

	return !why || bt_fail(&exporter->error, "this format needs every branch: %s", why);
}

bool export_needs_weight(struct exporter *exporter, enum weight weight)
{
	const struct bt_summary *summary = exporter->job->summary;

	if (weight == WEIGHT_CYCLES && !summary->has_cycles)
		return bt_fail(&exporter->error, "%s has no cycles to weigh by", summary->path);
	if (weight == WEIGHT_NS && !bt_has_durations(summary))
		return bt_fail(&exporter->error,
			       "%s has no times to weigh by; only a hardware trace measures them",
			       path_without(exporter->job, bt_has_durations));
	return export_needs_runs(exporter);
}

bool export_fail_empty(struct exporter *exporter)
{
	job_tell_missing(exporter->job);
	return bt_fail(&exporter->error, "nothing to export: %s", why_no_blocks(exporter->job));
}

struct bt_profile *export_profile(struct exporter *exporter)
{
	const struct bt_walk walk = job_walk_options(exporter->job);
	struct bt_profile *profile = bt_profile_new_without(exporter->job->recording, &walk,
							    BT_WITHOUT_MEDIANS, &exporter->error);

	if (profile)
		exporter->gaps = bt_profile_counts(profile)->gaps;
	return profile;
}

bool export_calltree(struct exporter *exporter,
		     bool (*visit_part)(void *context, const struct bt_calltree *tree),
		     void *context)
{
	const struct bt_walk walk = job_walk_options(exporter->job);
	const struct bt_calltree_options options = { visit_part, .context = context,
						     .with_inlined =
							     exporter->job->request->inlined };
	struct bt_calltree *tree =
		bt_calltree_new(exporter->job->recording, &walk, &options, &exporter->error);

	if (!tree)
		return false;
	exporter->gaps = bt_calltree_counts(tree)->gaps;
	bt_calltree_free(tree);
	return true;
}

bool export_flush(struct exporter *exporter)
{
	output_flush(&exporter->job->output);
	return job_goes_on(exporter->job);
}

void export_tell_losses(struct exporter *exporter)
{
	tell_gaps(exporter->job, exporter->gaps);
	if (job_goes_on(exporter->job))
		job_tell_missing(exporter->job);
}

const char *weight_unit(enum weight weight)
{
	return weight == WEIGHT_CYCLES ? "cycles"
	       : weight == WEIGHT_NS   ? "nanoseconds"
				       : "instructions";
}

static enum status run_writer(struct relay *relay, export_writer *write)
{
	struct exporter *exporter = &relay->exporter;
	struct job *job = exporter->job;
	bool ok = write(exporter);

	/*
	 * A failed allocation looks like missing code or names, and such a file must not be kept.
	 */
	ok = bt_recording_check(job->recording, &exporter->error) && ok;
	text_clear(&job->output.text);
	if (relay->write_failed)
		return status_after_failure(job, &relay->write_error);
	/* The host already knows why the job stopped, or job_finish will report it. */
	if (!job_goes_on(job))
		return STATUS_OK;
	ok = ok && (!relay->file || output_file_keep(relay->file, &exporter->error));
	if (!ok)
		return status_after_failure(job, &exporter->error);
	exporter->is_muted = false;
	export_tell_losses(exporter);
	return STATUS_OK;
}

enum status export_run(struct job *job, export_writer *write)
{
	const char *path = job->request->output;
	struct relay relay = { { job, .out = &job->output.text }, .host = job->host };
	const struct host host = { relay_write, relay_tell, relay_progress, &relay,
				   .prefix = job->host->prefix };
	enum status status;

	if (path && strcmp(path, "-") != 0 &&
	    !(relay.file = output_file_open(path, job->recording, job->host->is_debugger,
					    &relay.write_error)))
		return status_after_failure(job, &relay.write_error);
	job->host = job->output.host = &host;
	status = run_writer(&relay, write);
	job->host = job->output.host = relay.host;
	output_file_close(relay.file);
	sites_free(&relay.exporter.sites);
	text_free(&relay.exporter.notes);
	return status;
}
