#include "cli/terminal/pager.h"

#include "capture/common/process.h"
#include "cli/terminal/exit_signals.h"

#include <support/util.h>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#define DEFAULT_PAGER "less"

static bool is_disabled;

/* These are global because a signal handler uses them. */
static volatile pid_t child;
static volatile bool takes_messages;

void pager_disable(void)
{
	is_disabled = true;
}

static const char *chosen_command(void)
{
	static const char *const variables[] = { "BTPLUG_PAGER", "PERF_PAGER", "PAGER" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *command = getenv(variables[i]);

		if (command)
			return *command && strcmp(command, "cat") != 0 ? command : NULL;
	}
	return DEFAULT_PAGER;
}

/*
 * Checks that the pager exists, because results sent to a missing pager would be lost. A command
 * with shell syntax cannot be checked, and is assumed to work.
 */
static bool can_run(const char *command, struct bt_error *error)
{
	char program[PATH_MAX];

	snprintf(program, sizeof(program), "%.*s", (int)strcspn(command, " \t"), command);
	return !*program || strpbrk(command, "|&;<>(){$`\\\"'*?[~=") ||
	       process_check_program(program, error) == 0;
}

static void await_reader(void)
{
	close(STDOUT_FILENO);
	if (takes_messages)
		close(STDERR_FILENO);
	waitpid(child, NULL, 0);
}

/*
 * Ctrl-C reaches the pager too, but the pager keeps running. Wait for it, so that the shell does
 * not prompt while the pager has the terminal.
 */
static void end_after_reader(int number)
{
	await_reader();
	signal(number, SIG_DFL);
	raise(number);
}

/* Returns the pager's process id, or 0 if the pager did not start. */
static pid_t spawn(const char *command, int input)
{
	const char *const words[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid = 0;

	if (posix_spawn_file_actions_init(&actions) != 0)
		return 0;
	if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) != 0 ||
	    posix_spawn(&pid, "/bin/sh", &actions, NULL, (char *const *)words, environ) != 0)
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static void start(struct pager *pager)
{
	const struct host *console = &pager->console.host;
	const char *command = pager->command;
	struct bt_error error;
	int ends[2];

	pager->command = NULL;
	if (!can_run(command, &error)) {
		if (strcmp(command, DEFAULT_PAGER) != 0)
			host_tell(console, "no pager: %s", error.message);
		return;
	}
	if (pipe2(ends, O_CLOEXEC) != 0)
		return;
	console_erase_progress(&pager->console);
	child = spawn(command, ends[0]);
	if (child) {
		takes_messages = isatty(STDERR_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		if (takes_messages)
			dup2(ends[1], STDERR_FILENO);
		catch_exit_signals(end_after_reader);
		signal(SIGPIPE, SIG_IGN);
	}
	close(ends[0]);
	close(ends[1]);
}

static bool write_out(void *context, const char *bytes, size_t size)
{
	struct pager *pager = context;

	if (pager->command && size)
		start(pager);
	return pager->console.host.write(&pager->console, bytes, size);
}

static void tell(void *context, const char *line)
{
	struct pager *pager = context;

	pager->console.host.tell(&pager->console, line);
}

static bool progress(void *context, uint64_t done, uint64_t total)
{
	struct pager *pager = context;
	const struct host *console = &pager->console.host;

	/* With no events requested, poll reports only a pipe that has lost its reader. */
	if (child)
		return poll(&(struct pollfd){ .fd = STDOUT_FILENO }, 1, 0) <= 0;
	return !console->progress || console->progress(console->context, done, total);
}

void pager_init(struct pager *pager)
{
	pager->command = !is_disabled && output_is_terminal() ? chosen_command() : NULL;
	console_init(&pager->console, SHELL_PREFIX);
	pager->host = pager->console.host;
	if (!pager->command)
		return;
	/*
	 * F quits if the text fits on one screen, R passes colour, S does not wrap rows, and X
	 * leaves the text on the screen.
	 */
	setenv("LESS", "FRSX", 0);
	pager->host.write = write_out;
	pager->host.tell = tell;
	pager->host.progress = progress;
	pager->host.context = pager;
}

enum status pager_finish(struct pager *pager, enum status status)
{
	status = console_finish(&pager->console, status);
	if (child)
		await_reader();
	return status;
}

enum status page_text(const struct text *text)
{
	struct pager pager;

	pager_init(&pager);
	if (text->failed)
		host_tell(&pager.host, "out of memory");
	else
		pager.host.write(pager.host.context, text->bytes.items, text->bytes.count);
	return pager_finish(&pager, text->failed ? STATUS_UNUSABLE : STATUS_OK);
}
