#include "plugin/paths/graphviz.h"

#include <support/util.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	POLL_MS = 100,
	TIME_LIMIT_S = 120,
	READ_SIZE = 64 << 10,
};

/*
 * Starts dot with an empty signal mask, because the host may block signals on this thread. Returns
 * 0 or an errno value.
 */
static int start_dot(int input, int output, pid_t *pid)
{
	char name[] = "dot", format[] = "-Tsvg";
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int failure;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!failure)
		failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!failure)
		failure = posix_spawnp(pid, name, &actions, &attributes,
				       (char *[]){ name, format, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

/* Reads dot's output to its end. Returns false on an error, cancellation or timeout. */
static bool read_all(struct job *job, int fd, struct text *svg, struct bt_error *error)
{
	const uint64_t deadline = milliseconds_now() + UINT64_C(1000) * TIME_LIMIT_S;

	while (milliseconds_now() < deadline) {
		char *room = text_room(svg, READ_SIZE);
		ssize_t size;

		if (!room)
			return bt_fail_no_memory(error);
		if (!job_progress(job, 0, 0))
			return bt_fail_cancelled(error);
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, POLL_MS) <= 0)
			continue;
		size = read(fd, room, READ_SIZE);
		if (!size)
			return true;
		if (size < 0 && errno != EINTR)
			return bt_fail_os(error, errno, "cannot read from Graphviz");
		svg->bytes.count += (size_t)MAX(size, 0);
	}
	return bt_fail(
		error,
		"Graphviz did not lay the plot out in %d seconds; --format dot gives its input",
		TIME_LIMIT_S);
}

bool graphviz_render(struct job *job, const struct text *dot, struct text *svg,
		     struct bt_error *error)
{
	/* The input is a file and not a pipe, so that the two processes cannot block each other. */
	AUTO_CLOSE const int input = memfd_create("plot.dot", MFD_CLOEXEC);
	int ends[2], failure;
	pid_t pid;
	bool ok;

	if (input < 0 ||
	    pwrite(input, dot->bytes.items, dot->bytes.count, 0) != (ssize_t)dot->bytes.count ||
	    pipe2(ends, O_CLOEXEC))
		return bt_fail_os(error, errno, "cannot pass the plot to Graphviz");
	failure = start_dot(input, ends[1], &pid);
	close(ends[1]);
	ok = failure ? bt_fail_as(error, failure == ENOMEM ? BT_ERROR_NO_MEMORY : BT_ERROR_OS,
				  "cannot run dot: %s. Install Graphviz, or use paths --format dot",
				  strerror(failure))
		     : read_all(job, ends[0], svg, error);
	close(ends[0]);
	if (failure)
		return false;
	if (!ok)
		kill(pid, SIGKILL);
	/* A debugger may have reaped the process already, so success is judged by the output. */
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		;
	return ok && (strstr(text_string(svg), "</svg>") ||
		      bt_fail(error, "Graphviz could not draw the plot"));
}
