#include "capture/software/debuggee.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include <support/util.h>

#include "capture/common/process.h"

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

static int start_cleanup(struct debuggee *debuggee, const char *folder)
{
	const char *const words[] = { "sh", "-c", "read -r line; exec rm -rf -- \"$0\"", folder,
				      NULL };
	posix_spawn_file_actions_t actions;

	if (pipe2(debuggee->cleanup_pipe, O_CLOEXEC))
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, debuggee->cleanup_pipe[0], STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	return spawn(&debuggee->cleanup_pid, words, environ, &actions);
}

/* vgdb finds its FIFOs by name, for as long as the program runs. */
static bool make_folder(struct debuggee *debuggee, struct bt_error *error)
{
	const char *wanted = getenv("TMPDIR"), *parent = wanted && *wanted == '/' ? wanted : "/tmp";
	char folder[PATH_MAX];
	int problem;

	snprintf(folder, sizeof(folder), "%s/btplug-XXXXXX", parent);
	if (!mkdtemp(folder))
		return bt_fail_os(error, errno, "cannot make a folder in %s", parent);
	debuggee->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	problem = debuggee->folder < 0 ? errno : start_cleanup(debuggee, folder);
	if (problem) {
		rmdir(folder);
		return bt_fail_os(error, problem, "cannot start sh");
	}
	snprintf(debuggee->vgdb_prefix, sizeof(debuggee->vgdb_prefix), "/proc/%d/fd/%d/vgdb",
		 getpid(), debuggee->folder);
	return true;
}

static void put_quoted(FILE *command, const char *word)
{
	fputs(" '", command);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", command);
		else
			fputc(*word, command);
	fputc('\'', command);
}

/* Returns NULL on allocation failure. */
static char *shell_command(const struct recorder_launch *call,
			   const struct debuggee_options *options)
{
	char *text = NULL;
	size_t size;
	FILE *command = open_memstream(&text, &size);

	if (!command)
		return NULL;
	fputs("exec", command);
	for (const char *const *word = call->words; *word; word++)
		put_quoted(command, *word);
	put_quoted(command, options->program);
	fprintf(command, " %s", options->arguments);
	if (!(ferror(command) | fclose(command)))
		return text;
	free(text);
	return NULL;
}

static bool launch(struct debuggee *debuggee, const struct recorder_launch *call,
		   const struct debuggee_options *options, struct bt_error *error)
{
	const int inherited[] = { debuggee->spool.trace_fd, debuggee->spool.journal_fd,
				  debuggee->spool.log_fd };
	const char *chosen = getenv("SHELL"), *shell = chosen && *chosen ? chosen : "/bin/sh";
	char *command = shell_command(call, options);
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

bool debuggee_start(struct debuggee *debuggee, const struct debuggee_options *options,
		    struct bt_error *error)
{
	struct recorder_launch call;

	*debuggee =
		(struct debuggee){ .has_ended = true, .folder = -1, .cleanup_pipe = { -1, -1 } };
	if (!spool_create(&debuggee->spool, NULL, error))
		return false;
	debuggee->spool.header->debugger = getpid();
	debuggee->spool.header->lacks_xml = options->lacks_xml;
	debuggee->spool.header->capacity = options->buffer_bytes;
	debuggee->spool.header->values.log_bytes = options->value_bytes;
	if (process_check_program("vgdb", error))
		return bt_fail(
			error,
			"recording in software needs vgdb, which comes with Valgrind, on the PATH");
	return make_folder(debuggee, error) &&
	       recorder_launch_init(&call, &debuggee->spool, debuggee->vgdb_prefix, error) &&
	       launch(debuggee, &call, options, error);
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

void debuggee_end(struct debuggee *debuggee)
{
	if (!debuggee_has_ended(debuggee)) {
		kill(debuggee->pid, SIGKILL);
		waitpid(debuggee->pid, NULL, 0);
		debuggee->has_ended = true;
	}
	if (debuggee->cleanup_pid && write(debuggee->cleanup_pipe[1], "\n", 1) == 1)
		waitpid(debuggee->cleanup_pid, NULL, 0);
	debuggee->cleanup_pid = 0;
}

void debuggee_free(struct debuggee *debuggee)
{
	debuggee_end(debuggee);
	close_descriptor(&debuggee->folder);
	close_descriptor(&debuggee->cleanup_pipe[0]);
	close_descriptor(&debuggee->cleanup_pipe[1]);
	spool_destroy(&debuggee->spool);
}
