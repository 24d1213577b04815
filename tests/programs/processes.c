/*
 * processes COMMAND...: runs the command through fork, vfork and posix_spawn,
 * prints each status, and at last becomes the command from one of three threads.
 */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

static void report(pid_t child)
{
	int status = 0;

	waitpid(child, &status, 0);
	printf("%d\n", WEXITSTATUS(status));
	fflush(stdout);
}

STEP void after_failed_exec(char **command)
{
	execv(command[0], command);
	_exit(1);
}

STEP void in_child(char **command)
{
	execv("/no such program", command);
	after_failed_exec(command);
}

static void *become(void *command)
{
	execv(*(char **)command, command);
	_exit(1);
}

static void *linger(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv, char **environment)
{
	char **command = argv + 1;
	pthread_t thread;
	pid_t child;

	if (argc < 2 || pthread_create(&thread, NULL, linger, NULL) != 0)
		return 2;
	child = fork();
	if (child == 0)
		in_child(command);
	report(child);
	child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): under test */
	if (child == 0) {
		execv(command[0], command);
		_exit(1);
	}
	report(child);
	if (posix_spawn(&child, command[0], NULL, NULL, command, environment) == 0)
		report(child);
	if (pthread_create(&thread, NULL, become, command) == 0)
		pause();
	return 1;
}
