/* Makes process trees, and blocks in system calls, for the tests of live debugging. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int marks;

static void before_fork(void)
{
	marks += 1;
}

static void in_child(int amount)
{
	marks += amount;
}

static void in_parent(void)
{
	marks += 100;
}

static void in_both(void)
{
	marks++;
}

static void report(pid_t child)
{
	int status;

	waitpid(child, &status, 0);
	in_parent();
	if (WIFSIGNALED(status))
		printf("child signal %d\n", WTERMSIG(status));
	else
		printf("child status %d\n", WEXITSTATUS(status));
}

/* The child raises the signal, or exits if that is 0. */
static void fork_once(int signal)
{
	pid_t child;

	before_fork();
	child = fork();
	if (!child) {
		in_child(10);
		if (signal == SIGSEGV)
			__asm__ volatile("movl $0, (%0)" : : "r"(0L));
		raise(signal);
		exit(getppid() ? marks : 0);
	}
	report(child);
}

static void race(void)
{
	const pid_t child = fork();

	for (int i = 0; i < 20; i++)
		in_both();
	if (!child)
		exit(marks);
	report(child);
}

static void spawn(char **words)
{
	pid_t child;

	if (!posix_spawnp(&child, words[0], NULL, NULL, words, environ))
		report(child);
}

/* Leaves a grandchild behind, in a session of its own. */
static void leave_daemon(void)
{
	if (!fork()) {
		setsid();
		if (!fork()) {
			printf("daemon %d\n", getpid());
			for (;;)
				pause();
		}
		exit(0);
	}
	wait(NULL);
}

/* Each way blocks until the test writes to the FIFO ./gate or sends SIGUSR1. */
static void block(const char *way)
{
	struct pollfd gate = { open("gate", O_RDWR), POLLIN, 0 };
	sigset_t all;
	int result = 0;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	printf("blocking in %d\n", getpid());
	if (!strcmp(way, "poll"))
		result = poll(&gate, 1, -1);
	else if (!strcmp(way, "read"))
		result = (int)read(gate.fd, &byte, 1);
	else
		sigwait(&all, &result);
	printf("%s gave %d\n", way, result);
}

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "";

	/* GDB writes each of its lines in pieces, which a detached process would come between. */
	if (!freopen("said", "a", stdout))
		return 1;
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (!strcmp(mode, "fork"))
		fork_once(count > 2 ? atoi(words[2]) : 0);
	else if (!strcmp(mode, "race"))
		race();
	else if (!strcmp(mode, "spawn"))
		spawn(words + 2);
	else if (!strcmp(mode, "exec"))
		printf("exec failed: %s\n", execvp(words[2], words + 2) ? strerror(errno) : "");
	else if (!strcmp(mode, "daemon"))
		leave_daemon();
	else if (!strcmp(mode, "block"))
		block(words[2]);
	return 0;
}
