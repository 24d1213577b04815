/* demanding WHAT [ARGUMENT]: does something that a plain Valgrind tool would get wrong. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static __thread int thread_local = 7;
static sem_t started;

/* NOLINTNEXTLINE(misc-no-recursion) */
static long descend(long depth)
{
	volatile char frame[1024];

	frame[0] = 1;
	return depth ? descend(depth - 1) + frame[0] : 0;
}

static void raise_stack_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_STACK, &limit);
	limit.rlim_cur = 64 << 20;
	setrlimit(RLIMIT_STACK, &limit);
}

static void branch_forward(void)
{
	for (long i = 0; i < 120000; i++)
		__asm__ volatile(".rept 200; test %rsp, %rsp; jnz 1f; nop; 1:; .endr");
}

static void print_names(const char *argv0)
{
	char comm[16] = "";

	prctl(PR_GET_NAME, comm);
	printf("%s %s %s\n", argv0, (const char *)getauxval(AT_EXECFN), comm);
}

static void *sleep_forever(void *unused)
{
	sem_post(&started);
	pause();
	return unused;
}

static void start_threads(long count)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	sem_init(&started, 0, 0);
	while (count-- && !pthread_create(&thread, &attributes, sleep_forever, NULL))
		sem_wait(&started);
}

static void spawn(char *path)
{
	pid_t child;
	const int problem =
		posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, environ);

	printf("%s\n", strerror(problem));
	wait(NULL);
}

static void crash_in_library(void)
{
	volatile double local = 2.5;

	start_threads(1);
	thread_local ++;
	if (local > 0)
		abort();
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	if (!strcmp(what, "raised-stack"))
		raise_stack_limit();
	if (!strcmp(what, "stack") || !strcmp(what, "raised-stack"))
		printf("%ld\n", descend(40000));
	else if (!strcmp(what, "branches"))
		branch_forward();
	else if (!strcmp(what, "names"))
		print_names(argv[0]);
	else if (!strcmp(what, "exec"))
		printf("%s\n", strerror((execl(argv[2], "other", "names", NULL), errno)));
	else if (!strcmp(what, "spawn"))
		spawn(argv[2]);
	else if (!strcmp(what, "threads"))
		start_threads(strtol(argv[2], NULL, 10));
	else if (!strcmp(what, "abort"))
		crash_in_library();
	return 0;
}
