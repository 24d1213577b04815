/*
 * traced WORD...: does each in turn, in few enough instructions to be single-stepped.
 * A number sets the rounds of later words.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long rounds = 10;
static volatile long total;

__attribute__((noinline)) static void tick(void)
{
	total++;
}

__attribute__((noinline)) static void tock(void)
{
	total--;
}

__attribute__((noinline)) static void last(void)
{
	total = 0;
}

static void repeat(void (*volatile function)(void))
{
	for (long i = 0; i < rounds; i++)
		function();
}

/* Says that it waits, and then does, until a writer has opened and closed the FIFO ./go. */
static void await(void)
{
	char byte;
	int go;

	close(creat("waiting", 0600));
	go = open("go", O_RDONLY);
	/* A writer that still had it open would end the next wait too. */
	if (read(go, &byte, 1) != 0)
		abort();
	close(go);
}

static void *worker(void *waits)
{
	pthread_setname_np(pthread_self(), waits ? "early" : "late");
	if (waits)
		await();
	repeat(tock);
	return NULL;
}

static void run_thread(void *waits)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, waits);
	pthread_join(thread, NULL);
}

/* Two threads run at once. */
static void race(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	repeat(tick);
	pthread_join(thread, NULL);
}

static void *linger(void *unused)
{
	pause();
	return unused;
}

static void add_idler(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, linger, NULL);
}

static void give_way(void)
{
	sched_yield();
}

static void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

static void map_code(void)
{
	munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

/* Spends a long time in one system call. */
static void read_zeroes(void)
{
	static char zeroes[16 << 20];
	const int fd = open("/dev/zero", O_RDONLY);

	if (read(fd, zeroes, sizeof(zeroes)) < 0)
		abort();
	close(fd);
}

/* The child does the later words, while the parent waits and then exits. */
static void continue_in_child(void)
{
	if (fork() == 0)
		return;
	wait(NULL);
	_exit(0);
}

static void crash(void)
{
	*(volatile int *)total = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void stop(void)
{
	raise(SIGUSR1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *word;
		void (*function)(void);
		int repeats;
	} acts[] = {
		{ "tick", tick, 1 },        { "idlers", add_idler, 1 },
		{ "yield", give_way, 1 },   { "map", map_code, 1 },
		{ "last", last, 0 },        { "wait", await, 0 },
		{ "clock", read_clock, 0 }, { "crash", crash, 0 },
		{ "signal", stop, 0 },      { "read", read_zeroes, 0 },
		{ "race", race, 0 },        { "fork", continue_in_child, 0 },
	};

	for (int i = 1; i < argc; i++) {
		if (argv[i][0] <= '9')
			rounds = strtol(argv[i], NULL, 10);
		/* A preloaded sanitizer would take minutes to single-step, so pass no environment.
		 */
		if (!strcmp(argv[i], "exec"))
			execve(argv[i + 1], argv + i + 1, (char *[]){ NULL });
		if (!strcmp(argv[i], "thread") || !strcmp(argv[i], "waiting-thread"))
			run_thread(argv[i][0] == 'w' ? argv : NULL);
		for (size_t j = 0; j < sizeof(acts) / sizeof(*acts); j++)
			if (!strcmp(argv[i], acts[j].word))
				acts[j].repeats ? repeat(acts[j].function) : acts[j].function();
	}
	return 0;
}
