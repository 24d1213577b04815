/*
 * singlestep COMMAND...: prints the address of every instruction that a
 * single-threaded command completes, as the processor itself steps through it.
 * An instruction with rep counts once, and one that raises a signal not at all.
 */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long long current_ip(pid_t child)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, child, NULL, &registers) != 0)
		err(EXIT_FAILURE, "PTRACE_GETREGS");
	return registers.rip;
}

static int await(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child)
		err(EXIT_FAILURE, "waitpid");
	return status;
}

/* The signal that the stop is for, or 0 if it only ends a step. */
static long signal_of_stop(pid_t child)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, child, NULL, &info) != 0)
		err(EXIT_FAILURE, "PTRACE_GETSIGINFO");
	return info.si_signo == SIGTRAP && info.si_code != SI_KERNEL ? 0 : info.si_signo;
}

static int step_to_end(pid_t child)
{
	long signal = 0;

	for (;;) {
		unsigned long long ip = current_ip(child);
		bool enters_handler = signal != 0;
		int status;

		if (ptrace(PTRACE_SINGLESTEP, child, NULL, (void *)signal) != 0)
			err(EXIT_FAILURE, "PTRACE_SINGLESTEP");
		status = await(child);
		if (WIFSIGNALED(status))
			return 128 + WTERMSIG(status);
		if (WIFEXITED(status)) {
			printf("%llx\n", ip);
			return WEXITSTATUS(status);
		}
		signal = signal_of_stop(child);
		if (!signal && !enters_handler && current_ip(child) != ip)
			printf("%llx\n", ip);
	}
}

int main(int argc, char **argv)
{
	pid_t child;

	if (argc < 2)
		errx(2, "usage: singlestep COMMAND...");
	child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "fork");
	if (child == 0) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
			execv(argv[1], argv + 1);
		err(EXIT_FAILURE, "%s", argv[1]);
	}
	if (!WIFSTOPPED(await(child)))
		return EXIT_FAILURE;
	return step_to_end(child);
}
