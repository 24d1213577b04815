#include "capture/common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <support/util.h>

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

static _Noreturn void exec_child(const char *program, const char *const argv[],
				 const struct process_options *options)
{
	int problem;

	/* If btplug dies, nothing is left to collect the child's recording. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (options->messages_fd != -1) {
		dup2(options->messages_fd, STDOUT_FILENO);
		dup2(options->messages_fd, STDERR_FILENO);
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	}
	sigaction(SIGCHLD, &options->signals->on_child, NULL);
	sigprocmask(SIG_SETMASK, &options->signals->mask, NULL);
	execvp(program, (char *const *)argv);
	problem = errno;
	dprintf(STDERR_FILENO, "btplug: cannot run %s: %s\n", program, strerror(problem));
	_exit(status_for(problem));
}

static int await(pid_t child, int *killed_by)
{
	sigset_t awaited = awaited_signals();
	int status = 0;

	while (waitpid(child, &status, WNOHANG) == 0) {
		siginfo_t info;
		int signal = sigwaitinfo(&awaited, &info);

		/* The terminal sends its signals to the child as well. */
		if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL &&
		    info.si_pid != child)
			kill(child, signal);
	}
	if (killed_by)
		*killed_by = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static size_t count_words(const char *const words[])
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}

int process_run(const char *const prefix[], const char *const command[],
		const struct process_options *options, struct bt_error *error)
{
	size_t prefix_count = 1 + count_words(prefix + 1);
	size_t command_count = count_words(command);
	const char **argv = calloc(prefix_count + command_count + 1, sizeof(*argv));
	pid_t child = argv ? fork() : -1;

	if (child == 0) {
		memcpy(argv, prefix, prefix_count * sizeof(*argv));
		memcpy(argv + prefix_count, command, command_count * sizeof(*argv));
		exec_child(prefix[0], argv, options);
	}
	if (child < 0)
		bt_fail_os(error, errno, "cannot start %s", prefix[0]);
	free(argv);
	return child < 0 ? -1 : await(child, options->killed_by);
}
