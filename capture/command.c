#include "capture/command.h"

#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <support/util.h>

#define START_OPTIONS (PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)
#define FOLLOW_OPTIONS                                                                             \
	(START_OPTIONS | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

enum {
	SYSCALL_STOP = SIGTRAP | 0x80,
	EVENT_SHIFT = 16, /* of a PTRACE_EVENT_* in a wait status */
};

static bool request(enum __ptrace_request what, pid_t tid, long data)
{
	return ptrace(what, tid, NULL, data) == 0;
}

/* The kernel withholds these privileges from a process that an ordinary user traces. */
static bool grants_privileges(const char *program)
{
	struct stat status;

	return (stat(program, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
	       getxattr(program, "security.capability", NULL, 0) > 0;
}

/* Returns the signal that a stopped thread was about to get, or 0. */
static int pending_signal(int status)
{
	return status >> EVENT_SHIFT || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

/* A thread that job control has stopped must stay stopped until SIGCONT. */
static void resume(enum __ptrace_request how, pid_t tid, int status)
{
	if (status >> EVENT_SHIFT == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
		request(PTRACE_LISTEN, tid, 0);
	else
		request(how, tid, pending_signal(status));
}

static bool run_to_exec(struct process *process)
{
	int status;

	process_release(process);
	while (!process->has_ended && waitpid(process->pid, &status, __WALL) > 0) {
		if (status >> EVENT_SHIFT == PTRACE_EVENT_EXEC)
			return true;
		process_note_status(process, status);
		if (WIFSTOPPED(status))
			resume(PTRACE_CONT, process->pid, status);
	}
	return false;
}

bool command_start(struct process *process, struct capture *capture, struct bt_error *error)
{
	const struct process_options options = { &capture->signals, .messages_fd = -1 };
	char program[PATH_MAX];

	if (!process_fork(process, capture->command, &options, error))
		return false;
	if (geteuid() != 0 && process_find_program(capture->command[0], program, error) == 0 &&
	    grants_privileges(program)) {
		fprintf(capture->notes,
			"btplug: %s is setuid or has capabilities, so the kernel may refuse to trace it; record it as root\n",
			program);
		return true;
	}
	if (!request(PTRACE_SEIZE, process->pid, START_OPTIONS) || run_to_exec(process))
		return true;
	capture->status = process->status;
	return bt_fail_as(error, BT_ERROR_OS, "%s did not start, so nothing was recorded",
			  capture->command[0]);
}

static bool is_at_exec(const struct process *process)
{
	return process->is_child && process->gate < 0;
}

void command_run(struct process *process)
{
	if (is_at_exec(process))
		request(PTRACE_DETACH, process->pid, 0);
	process_release(process);
}

bool command_follow(struct process *process)
{
	if (is_at_exec(process) && request(PTRACE_SETOPTIONS, process->pid, FOLLOW_OPTIONS))
		return request(PTRACE_SYSCALL, process->pid, 0);
	command_run(process);
	return false;
}

/* Returns true if the thread is entering an execve that would give it privileges. */
static bool is_about_to_gain_privileges(pid_t tid)
{
	struct __ptrace_syscall_info info = { 0 };
	char name[PATH_MAX] = "", path[PATH_MAX + 64];

	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY || info.entry.nr != SYS_execve)
		return false;
	process_vm_readv(tid, &(struct iovec){ name, sizeof(name) - 1 }, 1,
			 &(struct iovec){ (void *)info.entry.args[0], sizeof(name) - 1 }, 1, 0);
	snprintf(path, sizeof(path), "/proc/%d/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
	return grants_privileges(path);
}

void command_resume(pid_t tid, int status, bool keeps_following)
{
	if (!WIFSTOPPED(status))
		return;
	if (keeps_following && !is_about_to_gain_privileges(tid))
		resume(PTRACE_SYSCALL, tid, status);
	else
		request(PTRACE_DETACH, tid, pending_signal(status));
}
