/* Works out from a request which recordings to compare, and which form of diff to run. */
#include "plugin/diff/tables.h"
#include "plugin/view/notices.h"

#include <support/util.h>

#include <unistd.h>

/* A program is often named after one of its functions, but a recording is never executable. */
static bool names_recording(const char *word)
{
	const char *suffix = strrchr(word, '.');
	struct stat status;

	if (!stat(word, &status))
		return !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR) ||
		       (suffix && !strcmp(suffix, ".data"));
	return !strcmp(word, "-") || strstr(word, ".data") ||
	       (strchr(word, '/') && !strstr(word, "operator"));
}

bool diff_sort_operands(struct request *request, bool host_has_recording, struct bt_error *error)
{
	size_t kept = 0;

	vec_each(word, &request->old_inputs) {
		if (names_recording(*word))
			request->old_inputs.items[kept++] = *word;
		else if (request->argument)
			return bt_fail(error, "there is no recording '%s' or '%s'",
				       request->argument, *word);
		else
			request->argument = *word;
	}
	request->old_inputs.count = kept;
	if (!host_has_recording && !request->input && kept > 1)
		request->input = request->old_inputs.items[--request->old_inputs.count];
	if (!host_has_recording && !request->input && request->argument &&
	    access("perf.data", F_OK))
		return bt_fail(
			error,
			"there is no recording '%s', nor a perf.data to look for such a function in",
			request->argument);
	/* perf record keeps the previous recording under this name, and perf diff reads it too. */
	return kept || vec_push(&request->old_inputs, "perf.data.old") || bt_fail_no_memory(error);
}

bool diff_check_request(const struct request *request, struct bt_error *error)
{
	if (request->more_inputs.count)
		return bt_fail(error, "diff takes one new recording");
	if (request->flow && request->argument)
		return bt_fail(
			error,
			"there is no recording '%s', and --flow takes a function only with --under",
			request->argument);
	if (request->flow && (request->children || request->has_growth_limit || request->measure))
		return bt_fail(error, "--children, --sort and --fail-above do not go with --flow");
	if (!request->flow && request->unfold)
		return bt_fail(error, "--unfold goes with --flow");
	if (!request->flow && request->old_inputs.count > 1)
		return bt_fail(error, "only --flow takes several old recordings");
	if (request->argument && (request->children || request->has_growth_limit))
		return bt_fail(error, "--children and --fail-above do not go with FUNC");
	return true;
}

enum status view_diff_with_positions(struct job *job, row_positions *positions)
{
	struct comparison comparison;
	enum status status = STATUS_UNUSABLE;

	if (comparison_open(&comparison, job))
		status = job->request->flow ? show_flow(&comparison, positions)
					    : show_costs(&comparison);
	/* The recordings share one list of binaries. */
	if (status == STATUS_OK || status == STATUS_GROWN)
		job_tell_missing(job);
	return comparison_close(&comparison, status);
}

enum status view_diff(struct job *job)
{
	return view_diff_with_positions(job, NULL);
}
