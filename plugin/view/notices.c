#include "plugin/view/notices.h"

#include <support/util.h>

enum {
	MAX_MISSING_NAMED = 3
};

const char *symfs_advice(const struct bt_recording *recording)
{
	struct bt_binary_status binary;

	for (size_t i = 0; bt_recording_binary(recording, i, &binary); i++)
		if (binary.state == BT_BINARY_MISSING && binary.is_file)
			return "Put the recorded files in a folder and pass --symfs FOLDER.";
	return NULL;
}

const char *no_lines_advice(const struct bt_recording *recording, const char *binary)
{
	const char *advice = "compile it with -g";
	struct bt_binary_status status;

	for (size_t i = 0; bt_recording_binary(recording, i, &status); i++) {
		/* A place's binary may have "#" and a build id after its path. */
		if (binary && (!starts_with(binary, status.recorded_path) ||
			       !strchr("#", binary[strlen(status.recorded_path)])))
			continue;
		if (status.debug_fault)
			return "its debug information cannot be read";
		if (status.missing_debug_file)
			advice =
				binary ? "the debug file that its .gnu_debuglink names is missing, damaged or of another build"
				       : "compile it with -g, or install its debug file";
	}
	return advice;
}

static void tell_debug_faults(const struct job *job)
{
	struct bt_binary_status binary;
	size_t faults = 0;

	for (size_t i = 0; bt_recording_binary(job->recording, i, &binary); i++)
		if (binary.debug_fault && faults++ < MAX_MISSING_NAMED)
			host_tell(job->host, "cannot read all the debug information of %s: %s.",
				  binary.recorded_path, binary.debug_fault);
	if (faults > MAX_MISSING_NAMED)
		host_tell(job->host, "cannot read all the debug information of %zu more binaries.",
			  faults - MAX_MISSING_NAMED);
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
		host_tell(job->host, "no code for %zu more binaries, which %sinfo lists",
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
	tell_debug_faults(job);
}

void tell_hybrid(const struct job *job)
{
	if (job->summary->core_count && job->summary->has_cycles && !job->request->core)
		host_note(
			job->host,
			"this is a hybrid CPU: counts cover all cores, but cycles cover %s alone; see also --core %s.",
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
