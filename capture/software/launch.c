#include "capture/software/launch.h"

#include <errno.h>
#include <stdio.h>

#include <support/util.h>

#include "capture/common/install_path.h"

enum {
	DEFAULT_MAX_THREADS = 512, /* each slot makes every process start a little later */
	MAX_THREADS = 5000, /* Valgrind has room for 30,000 mappings, and a thread takes five */
};

static bool find_recorder(char path[PATH_MAX], struct bt_error *error)
{
	if (!path_beside("btplug-recorder", path, error))
		return false;
	if (access(path, X_OK) != 0)
		return bt_fail_as(error, BT_ERROR_OS,
				  "the software recorder is missing (%s: %s).\n"
				  "        Install Valgrind and run make again.",
				  path, strerror(errno));
	return true;
}

static bool limit_threads(char option[MAX_RECORDER_OPTION], struct bt_error *error)
{
	const char *text = getenv(SPOOL_THREADS_VARIABLE);
	char *end = NULL;
	const long limit = text ? strtol(text, &end, 10) : DEFAULT_MAX_THREADS;

	if ((end && *end) || limit < 1 || limit > MAX_THREADS)
		return bt_fail(error, SPOOL_THREADS_VARIABLE " must be a number from 1 to %d",
			       MAX_THREADS);
	/* Valgrind does not use its first slot. */
	snprintf(option, MAX_RECORDER_OPTION, "--max-threads=%ld", limit + 1);
	return true;
}

bool recorder_launch_init(struct recorder_launch *call, const struct spool *spool, bool is_debugged,
			  struct bt_error *error)
{
	const char *const words[MAX_RECORDER_WORDS] = {
		call->path,
		"--tool=btplug",
		"--command-line-only=yes", /* no .valgrindrc, no VALGRIND_OPTS */
		"--quiet",
		"--sigill-diagnostics=yes",
		"--fair-sched=yes", /* or a thread that spins can starve the one it waits for */
		/* A program that handles a fault and carries on needs all its registers. */
		"--vex-iropt-register-updates=allregs-at-mem-access",
		call->options[0],
		call->options[1],
		call->options[2],
		call->options[3],
		is_debugged ? "--vgdb=yes" : "--vgdb=no",
		is_debugged ? "--vgdb-error=0" : "--trace-children=yes",
		"--",
	};

	memcpy(call->words, words, sizeof(words));
	snprintf(call->options[0], MAX_RECORDER_OPTION, SPOOL_TRACE_OPTION "%d", spool->trace_fd);
	snprintf(call->options[1], MAX_RECORDER_OPTION, SPOOL_JOURNAL_OPTION "%d",
		 spool->journal_fd);
	snprintf(call->options[2], MAX_RECORDER_OPTION, SPOOL_LOG_OPTION "%d", spool->log_fd);
	return limit_threads(call->options[3], error) && find_recorder(call->path, error);
}

/* Valgrind marks its routine lines, such as the account of a crash, with ==PID== or --PID--. */
static bool is_routine(const char *line)
{
	bool marked = starts_with(line, "==") || starts_with(line, "--");

	/* An unknown instruction's bytes are followed by three lines on its prefixes. */
	if (starts_with(line, "vex amd64->IR:   "))
		return true;
	return marked && !strstr(line, "unhandled amd64-linux syscall");
}

void recorder_relay_log(const struct spool *spool, bool all,
			void (*tell)(void *context, const char *line), void *context)
{
	const char *end = spool->log.data + spool->log.size;

	for (const char *next = spool->log.data; next < end;) {
		const char *newline = memchr(next, '\n', (size_t)(end - next));
		int length = (int)((newline ? newline : end) - next);
		char line[PATH_MAX];

		snprintf(line, sizeof(line), "%.*s", length, next);
		if (length > 0 && (all || !is_routine(line)))
			tell(context, line);
		next += length + 1;
	}
}
