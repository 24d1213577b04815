#include "capture/perf_record.h"

#include <ctype.h>
#include <unistd.h>

#include <btplug/perfdata.h>

#include "capture/pmu/source.h"

enum {
	MAX_SOURCE_OPTIONS = 6,
	MAX_MESSAGE = 300,
};

struct perf_source {
	const char *options[MAX_SOURCE_OPTIONS];
};

#define LBR_OPTIONS "-e", "cycles:u", "-j", "any,save_type,u"

static const struct perf_source sources[PMU_KINDS] = {
	[PMU_PT_CYCLES] = { { "-e", "intel_pt/cyc/u" } },
	[PMU_PT] = { { "-e", "intel_pt//u" } },
	[PMU_BRS] = { { "-e", "cpu/branch-brs/u", "-c", "1000003", "-j", "any,u" } },
	[PMU_LBR] = { { LBR_OPTIONS } },
	[PMU_HYBRID_LBR] = { { LBR_OPTIONS } },
};

static int run_perf(const struct perf_source *source, const char *option, const char *path,
		    const char *const command[], const struct process_options *options,
		    struct bt_error *error)
{
	enum {
		FIXED = 5
	};
	const char *words[FIXED + MAX_SOURCE_OPTIONS + 2] = { "perf", "record", option, "-o",
							      path };
	size_t count = FIXED;

	for (size_t i = 0; i < MAX_SOURCE_OPTIONS && source->options[i]; i++)
		words[count++] = source->options[i];
	words[count] = "--";
	return process_run(words, command, options, error);
}

/* Reads the start of what perf printed, and joins it into one line. */
static void read_message(int fd, char text[MAX_MESSAGE])
{
	ssize_t size = pread(fd, text, MAX_MESSAGE - 1, 0);
	size_t length = 0;

	for (ssize_t i = 0; i < size; i++) {
		if (!isspace((unsigned char)text[i]))
			text[length++] = text[i];
		else if (length > 0 && text[length - 1] != ' ')
			text[length++] = ' ';
	}
	text[length - (length > 0 && text[length - 1] == ' ')] = '\0';
}

static bool is_usable(const struct perf_source *source, const struct capture *capture,
		      struct bt_error *why_not)
{
	static const char *const trial[] = { "true", NULL };
	struct process_options options = { .signals = &capture->signals };
	char message[MAX_MESSAGE];
	int status;

	if (process_check_program("perf", why_not) != 0)
		return bt_fail(why_not, "this machine has %s, but perf is not installed",
			       perf_source_name(source));
	options.messages_fd = atomic_file_scratch(&capture->output, why_not);
	if (options.messages_fd < 0)
		return false;
	status = run_perf(source, "--no-buildid", "/dev/null", trial, &options, why_not);
	read_message(options.messages_fd, message);
	close(options.messages_fd);
	if (status > 0)
		bt_fail(why_not, "perf cannot use %s (%s)", perf_source_name(source), message);
	return status == 0;
}

const struct perf_source *perf_record_choose(const struct capture *capture,
					     struct bt_error *why_none)
{
	bt_fail(why_none, PMU_NONE);
	for (enum pmu_kind i = 0; i < PMU_KINDS; i++)
		if (pmu_is_present(i) && is_usable(&sources[i], capture, why_none))
			return &sources[i];
	return NULL;
}

const char *perf_source_name(const struct perf_source *source)
{
	return pmu_name((enum pmu_kind)(source - sources));
}

/* perf passes on the command's status, so only the file tells whether perf itself succeeded. */
static bool is_complete(const char *path)
{
	struct bt_perf_file_header header;
	FILE *file = fopen(path, "re");
	bool has_header = file && fread(&header, sizeof(header), 1, file) == 1;

	if (file)
		fclose(file);
	return has_header && header.magic == BT_PERF_MAGIC && header.data.size != 0;
}

bool perf_record_run(const struct perf_source *source, struct capture *capture,
		     struct bt_error *error)
{
	struct process_options options = { &capture->signals, -1,
					   .killed_by = &capture->killed_by };
	int draft = atomic_file_draft(&capture->output, error);
	int status;

	if (draft < 0)
		return false;
	close(draft);
	status = run_perf(source, "--quiet", capture->output.draft, capture->command, &options,
			  error);
	if (status < 0)
		return false;
	if (!is_complete(capture->output.draft))
		return bt_fail(error,
			       "perf record ended with status %d and no complete recording; "
			       "--software does without it",
			       status);
	capture->status = status;
	return true;
}
