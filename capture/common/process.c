#include "capture/common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <support/util.h>

#include "capture/common/descriptor.h"
#include "capture/common/proc.h"

static sigset_t awaited_signals(void)
{
	static const int signals[] = {
		SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2
	};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&set, signals[i]);
	return set;
}

void process_hold_signals(struct signal_state *saved)
{
	sigset_t held = awaited_signals();

	/* While these two are blocked, the write that would raise them fails with an error. */
	sigaddset(&held, SIGPIPE);
	sigaddset(&held, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &held, &saved->mask);
	/* If SIGCHLD is ignored, the child's status is lost. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &saved->on_child);
}

/* Returns an errno, or 0. */
static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return access(path, X_OK) == 0 ? 0 : errno;
}

static int search_path(const char *name, char path[PATH_MAX])
{
	const char *folders = getenv("PATH");
	int result = ENOENT;

	for (const char *folder = folders ? folders : ""; result != 0; folder++) {
		int length = (int)strcspn(folder, ":");
		int problem;

		snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
		problem = check_file(path);
		if (problem == 0 || problem == EACCES)
			result = problem;
		folder += length;
		if (*folder == '\0')
			break;
	}
	return result;
}

static int status_for(int problem)
{
	return problem == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int process_find_program(const char *name, char path[PATH_MAX], struct bt_error *error)
{
	bool is_path = strchr(name, '/') != NULL;
	int problem;

	snprintf(path, PATH_MAX, "%s", name);
	problem = is_path ? check_file(name) : search_path(name, path);
	if (problem == 0)
		return 0;
	bt_fail_as(error, BT_ERROR_OS, "cannot run %s: %s", name,
		   !is_path && problem == ENOENT ? "command not found" : strerror(problem));
	return status_for(problem);
}

int process_check_program(const char *name, struct bt_error *error)
{
	char path[PATH_MAX];

	return process_find_program(name, path, error);
}

static _Noreturn void exec_child(const char *const argv[], const struct process_options *options,
				 int gate)
{
	int problem;
	char byte;

	/* If btplug dies, nothing is left to collect the child's recording. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (read(gate, &byte, 1) != 1)
		_exit(STATUS_CANNOT_RUN);
	if (options->is_helper)
		setsid();
	if (options->messages_fd != -1) {
		dup2(options->messages_fd, STDOUT_FILENO);
		dup2(options->messages_fd, STDERR_FILENO);
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	}
	sigaction(SIGCHLD, &options->signals->on_child, NULL);
	sigprocmask(SIG_SETMASK, &options->signals->mask, NULL);
	execvp(argv[0], (char *const *)argv);
	problem = errno;
	dprintf(STDERR_FILENO, "btplug: cannot run %s: %s\n", argv[0], strerror(problem));
	_exit(status_for(problem));
}

static bool open_signals(struct process *process, bool is_child)
{
	sigset_t awaited = awaited_signals();

	if (!is_child)
		sigdelset(&awaited, SIGCHLD);
	*process = (struct process){ .is_child = is_child,
				     .gate = -1,
				     .signals = signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK),
				     .exit_fd = -1 };
	return process->signals >= 0;
}

bool process_fork(struct process *process, const char *const argv[],
		  const struct process_options *options, struct bt_error *error)
{
	int ends[2] = { -1, -1 };
	const pid_t child =
		open_signals(process, true) && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

	if (child == 0) {
		close(ends[1]);
		exec_child(argv, options, ends[0]);
	}
	if (child < 0)
		bt_fail_os(error, errno, "cannot start %s", argv[0]);
	reset_descriptor(&ends[0]);
	process->gate = ends[1];
	process->pid = MAX(child, 0);
	return child > 0;
}

void process_release(struct process *process)
{
	/* The write fails only if the child has been killed, which process_wait reports. */
	if (process->gate >= 0 && write(process->gate, "", 1) != 1)
		errno = 0;
	reset_descriptor(&process->gate);
}

bool process_watch(struct process *process, pid_t pid, struct bt_error *error)
{
	if (!open_signals(process, false))
		return bt_fail_os(error, errno, "cannot wait for signals");
	process->pid = proc_status_id(pid, "Tgid");
	if (!process->pid)
		return bt_fail_as(error, BT_ERROR_OS, "no process %d is running", pid);
	process->exit_fd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	return process->exit_fd >= 0 || bt_fail_os(error, errno, "cannot watch process %d", pid);
}

void process_note_status(struct process *process, int status)
{
	if (WIFSTOPPED(status))
		return;
	process->has_ended = true;
	process->killed_by = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	process->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Collects one wait status, if there is any. */
static bool reap(struct process *process)
{
	int status;
	const pid_t tid =
		waitpid(process->on_status ? -1 : process->pid, &status, WNOHANG | __WALL);

	if (tid == process->pid)
		process_note_status(process, status);
	if (tid > 0 && process->on_status)
		process->on_status(process->context, tid, status);
	return tid > 0;
}

static enum process_event take_signal(const struct process *process)
{
	struct signalfd_siginfo info;

	if (read(process->signals, &info, sizeof(info)) != sizeof(info) ||
	    info.ssi_signo == SIGCHLD)
		return PROCESS_ACTIVITY;
	if (info.ssi_signo == SIGUSR2 && process->takes_snapshots)
		return PROCESS_SNAPSHOT;
	if (!process->is_child)
		return PROCESS_INTERRUPTED;
	/* The terminal sends its signals to the child as well. */
	if (info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != process->pid)
		kill(process->pid, (int)info.ssi_signo);
	return PROCESS_ACTIVITY;
}

enum process_event process_wait(struct process *process, const int fds[], size_t count)
{
	struct pollfd polled[2 + PROCESS_MAX_FDS] = { { process->signals, POLLIN, 0 },
						      { process->exit_fd, POLLIN, 0 } };
	/* One SIGCHLD can stand for several statuses, so do not sleep while there may be more. */
	const bool has_reaped = process->is_child && !process->has_ended && reap(process);

	if (process->has_ended)
		return PROCESS_ENDED;
	for (size_t i = 0; i < count; i++)
		polled[2 + i] = (struct pollfd){ fds[i], POLLIN, 0 };
	poll(polled, 2 + count, has_reaped ? 0 : -1);
	process->has_ended = polled[1].revents != 0;
	return polled[0].revents ? take_signal(process) : PROCESS_ACTIVITY;
}

void process_close(struct process *process)
{
	int status;

	if (process->is_child && process->pid && !process->has_ended) {
		kill(process->pid, SIGKILL);
		while (!process->has_ended && waitpid(process->pid, &status, __WALL) > 0)
			process_note_status(process, status);
	}
	reset_descriptor(&process->gate);
	reset_descriptor(&process->signals);
	reset_descriptor(&process->exit_fd);
}

static size_t count_words(const char *const words[])
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}

static int await(struct process *child, const struct process_options *options)
{
	child->takes_snapshots = options->on_snapshot != NULL;
	process_release(child);
	for (enum process_event event; (event = process_wait(child, NULL, 0)) != PROCESS_ENDED;)
		if (event == PROCESS_SNAPSHOT && options->on_snapshot)
			options->on_snapshot(options->context);
	if (options->killed_by)
		*options->killed_by = child->killed_by;
	return child->status;
}

int process_run(const char *const prefix[], const char *const command[],
		const struct process_options *options, struct bt_error *error)
{
	const size_t prefix_count = 1 + count_words(prefix + 1);
	const size_t command_count = count_words(command);
	const char **argv = calloc(prefix_count + command_count + 1, sizeof(*argv));
	struct process child;
	int status;

	if (!argv) {
		bt_fail_no_memory(error);
		return -1;
	}
	memcpy(argv, prefix, prefix_count * sizeof(*argv));
	memcpy(argv + prefix_count, command, command_count * sizeof(*argv));
	status = process_fork(&child, argv, options, error) ? await(&child, options) : -1;
	process_close(&child);
	free(argv);
	return status;
}
