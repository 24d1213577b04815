#include "capture/software.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <support/util.h>

#include "capture/convert.h"
#include "capture/spool.h"

#define RECORDER_NAME "btplug-recorder"

enum {
	MAX_OPTION_SIZE = 32
};

static bool find_recorder(char path[PATH_MAX], struct bt_error *error)
{
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof(RECORDER_NAME));
	char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;

	if (!slash)
		return bt_fail(error, "cannot find the software recorder without /proc");
	memcpy(slash + 1, RECORDER_NAME, sizeof(RECORDER_NAME));
	if (access(path, X_OK) != 0)
		return bt_fail(error,
			       "the software recorder is missing (%s: %s).\n"
			       "        Install Valgrind and run make again.",
			       path, strerror(errno));
	return true;
}

static int run_recorder(const char *recorder, const struct spool *spool, struct capture *capture,
			struct bt_error *error)
{
	struct process_options options = { &capture->signals, -1, &capture->killed_by };
	char trace[MAX_OPTION_SIZE], journal[MAX_OPTION_SIZE], log[MAX_OPTION_SIZE];
	const char *const words[] = {
		recorder,
		"--tool=btplug",
		"--command-line-only=yes", /* no .valgrindrc, no VALGRIND_OPTS */
		"--quiet",
		"--sigill-diagnostics=yes",
		"--trace-children=yes",
		"--vgdb=no",
		"--fair-sched=yes", /* or a thread that spins can starve the one it waits for */
		/* A program that handles a fault and carries on needs all its registers. */
		"--vex-iropt-register-updates=allregs-at-mem-access",
		trace,
		journal,
		log,
		"--",
		NULL,
	};

	snprintf(trace, sizeof(trace), SPOOL_TRACE_OPTION "%d", spool->trace_fd);
	snprintf(journal, sizeof(journal), SPOOL_JOURNAL_OPTION "%d", spool->journal_fd);
	snprintf(log, sizeof(log), SPOOL_LOG_OPTION "%d", spool->log_fd);
	return process_run(words, capture->command, &options, error);
}

/* Valgrind marks its routine lines, such as the account of a crash, with ==PID== or --PID--. */
static bool is_routine(const char *line)
{
	bool marked = starts_with(line, "==") || starts_with(line, "--");

	return marked && !strstr(line, "unhandled amd64-linux syscall");
}

/* If a process did not finish, Valgrind may have given up, and any line may say why. */
static void relay_log(const struct spool *spool, FILE *notes)
{
	int32_t unfinished = spool->header->unfinished;
	const char *end = spool->log.data + spool->log.size;

	for (const char *next = spool->log.data; next < end;) {
		const char *newline = memchr(next, '\n', (size_t)(end - next));
		int length = (int)((newline ? newline : end) - next);
		char line[PATH_MAX];

		snprintf(line, sizeof(line), "%.*s", length, next);
		if (length > 0 && (unfinished > 0 || !is_routine(line)))
			fprintf(notes, "btplug: recorder: %s\n", line);
		next += length + 1;
	}
	if (unfinished > 0 && spool->entry_count > 0)
		fprintf(notes,
			"btplug: the history of %d %s cut short: killed, failed or still running\n",
			unfinished, unfinished == 1 ? "process is" : "processes is");
}

static bool write_draft(const struct spool *spool, struct output *output, struct bt_error *error)
{
	int fd = output_draft(output, error);
	bool written;

	if (fd < 0)
		return false;
	written = convert_spool(spool, fd, error);
	if (close(fd) != 0 && written)
		return bt_fail(error, "cannot write %s: %s", output->path, strerror(errno));
	return written;
}

static bool record_through(struct spool *spool, const char *recorder, struct capture *capture,
			   struct bt_error *error)
{
	int status = run_recorder(recorder, spool, capture, error);

	if (status < 0 || !spool_collect(spool, error))
		return false;
	relay_log(spool, capture->notes);
	if (spool->header->write_error)
		return bt_fail(error, "cannot write %s: %s", capture->output.path,
			       strerror(spool->header->write_error));
	if (spool->entry_count == 0) {
		capture->status = status > STATUS_CANNOT_RUN ? status : STATUS_CANNOT_RUN;
		return bt_fail(error,
			       "the software recorder cannot run %s: it takes x86-64 programs "
			       "that are not setuid, and their scripts",
			       capture->command[0]);
	}
	if (!write_draft(spool, &capture->output, error))
		return false;
	capture->status = status;
	return true;
}

bool software_record(struct capture *capture, struct bt_error *error)
{
	char recorder[PATH_MAX];
	struct spool spool;
	bool recorded;

	if (!find_recorder(recorder, error))
		return false;
	recorded = spool_create(&spool, &capture->output, error) &&
		   record_through(&spool, recorder, capture, error);
	spool_destroy(&spool);
	return recorded;
}
