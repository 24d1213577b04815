#include "capture/software/debuggee.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <support/util.h>

#include "capture/software/link_format.h"

/* The descriptors that the recorder inherits for talking to the debugger. */
struct recorder_ends {
	int link;
	int lifeline;
};

/*
 * Starts a process with default signal handling, since the caller may block or ignore signals.
 * Destroys `actions`, and returns an errno value or 0.
 */
static int spawn(pid_t *pid, const char *const *words, char *const *environment,
		 posix_spawn_file_actions_t *actions)
{
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int problem;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	problem = posix_spawnp(pid, words[0], actions, &attributes, (char *const *)words,
			       environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(actions);
	return problem;
}

static void put_quoted(FILE *command, const char *word, size_t length)
{
	fputs(" '", command);
	for (; length--; word++)
		if (*word == '\'')
			fputs("'\\''", command);
		else
			fputc(*word, command);
	fputc('\'', command);
}

static void put_literal_words(FILE *command, const char *words)
{
	static const char blanks[] = " \t\n";

	for (size_t length; *(words += strspn(words, blanks)); words += length) {
		length = strcspn(words, blanks);
		put_quoted(command, words, length);
	}
}

/* Returns NULL on allocation failure. */
static char *shell_command(const struct recorder_launch *call, const struct recorder_ends *ends,
			   const struct debuggee_options *options)
{
	char *text = NULL;
	size_t size;
	FILE *command = open_memstream(&text, &size);

	if (!command)
		return NULL;
	fprintf(command, "exec %s", options->wrapper);
	put_quoted(command, call->words[0], strlen(call->words[0]));
	fprintf(command, " " LINK_OPTION "%d " LIFELINE_OPTION "%d", ends->link, ends->lifeline);
	for (const char *const *word = call->words + 1; *word; word++)
		put_quoted(command, *word, strlen(*word));
	put_quoted(command, options->program, strlen(options->program));
	if (options->skips_shell)
		put_literal_words(command, options->arguments);
	else
		fprintf(command, " %s", options->arguments);
	if (!(ferror(command) | fclose(command)))
		return text;
	free(text);
	return NULL;
}

static bool launch(struct debuggee *debuggee, const struct recorder_launch *call,
		   const struct recorder_ends *ends, const struct debuggee_options *options,
		   struct bt_error *error)
{
	const int inherited[] = { debuggee->spool.trace_fd, debuggee->spool.journal_fd,
				  debuggee->spool.log_fd, ends->link, ends->lifeline };
	const char *chosen = options->skips_shell ? NULL : getenv("SHELL");
	const char *shell = chosen && *chosen ? chosen : "/bin/sh";
	char *command = shell_command(call, ends, options);
	posix_spawn_file_actions_t actions;
	int problem;

	if (!command)
		return bt_fail_no_memory(error);
	posix_spawn_file_actions_init(&actions);
	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		posix_spawn_file_actions_adddup2(&actions, inherited[i], inherited[i]);
	if (options->terminal) {
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options->terminal, O_RDWR,
						 0);
		posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
		posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);
	}
	if (options->folder)
		posix_spawn_file_actions_addchdir_np(&actions, options->folder);
	problem = spawn(&debuggee->pid, (const char *const[]){ shell, "-c", command, NULL },
			options->environment, &actions);
	free(command);
	debuggee->has_ended = problem != 0;
	return !problem ||
	       bt_fail_os(error, problem, "cannot start %s%s%s%s%s", shell,
			  options->folder ? " in " : "", options->folder ? options->folder : "",
			  options->terminal ? " on " : "",
			  options->terminal ? options->terminal : "");
}

/* Any user may read the lifeline, because a child opens it again after it has changed its user. */
static bool connect_ends(struct debuggee *debuggee, struct recorder_ends *ends)
{
	const int on = 1;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return false;
	debuggee->link = pair[0];
	ends->link = pair[1];
	if (pipe2(pair, O_CLOEXEC))
		return false;
	ends->lifeline = pair[0];
	debuggee->lifeline = pair[1];
	return !fchmod(ends->lifeline, 0444) &&
	       !setsockopt(debuggee->link, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
}

bool debuggee_start(struct debuggee *debuggee, const struct debuggee_options *options,
		    struct bt_error *error)
{
	struct recorder_ends ends = { -1, -1 };
	struct recorder_launch call;
	bool started;

	*debuggee = (struct debuggee){ .has_ended = true, .link = -1, .lifeline = -1 };
	if (!spool_create(&debuggee->spool, NULL, error))
		return false;
	debuggee->spool.header->debugger = getpid();
	debuggee->spool.header->lacks_xml = options->lacks_xml;
	debuggee->spool.header->capacity = options->buffer_bytes;
	debuggee->spool.header->values.log_bytes = options->value_bytes;
	started = (connect_ends(debuggee, &ends) ||
		   bt_fail_os(error, errno, "cannot connect to the recorder")) &&
		  recorder_launch_init(&call, &debuggee->spool, true, error) &&
		  launch(debuggee, &call, &ends, options, error);
	close_descriptor(&ends.link);
	close_descriptor(&ends.lifeline);
	return started;
}

bool debuggee_is_ready(const struct debuggee *debuggee)
{
	return debuggee->spool.header->stops > 0;
}

/* GDB waits for any child and may have reaped this one, in which case waitpid fails. */
bool debuggee_has_ended(struct debuggee *debuggee)
{
	if (!debuggee->has_ended)
		debuggee->has_ended = waitpid(debuggee->pid, NULL, WNOHANG) != 0;
	return debuggee->has_ended;
}

void debuggee_free(struct debuggee *debuggee)
{
	close_descriptor(&debuggee->lifeline);
	if (!debuggee_has_ended(debuggee)) {
		kill(debuggee->pid, SIGKILL);
		waitpid(debuggee->pid, NULL, 0);
	}
	close_descriptor(&debuggee->link);
	spool_destroy(&debuggee->spool);
}
