/* Threads that overlap, that take turns, that are short, and one that outlasts main. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum {
	WORKERS = 3,
	WORK_ROUNDS = 60000, /* several of the recorder's time slices */
	TURNS = 5,
	SHORT_THREADS = 20,
};

static atomic_uint total;
static atomic_int turn;

__attribute__((noinline)) static void work_step(unsigned round)
{
	total += round % 3 == 0 ? 1 : 2;
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (unsigned round = 0; round < WORK_ROUNDS; round++)
		work_step(round);
	return unused;
}

__attribute__((noinline)) static void ping(void)
{
	turn = 1;
}

__attribute__((noinline)) static void pong(void)
{
	turn = 0;
}

/* Waits with no system call, so only the end of a time slice lets the other thread run. */
static void take_turns(int own, void (*move)(void))
{
	for (int i = 0; i < TURNS; i++) {
		while (turn != own)
			__builtin_ia32_pause();
		move();
	}
}

static void *answer(void *unused)
{
	take_turns(1, pong);
	return unused;
}

__attribute__((noinline)) static void short_step(void)
{
	total++;
}

static void *be_short(void *unused)
{
	short_step();
	return unused;
}

static void *linger(void *unused)
{
	turn = 1;
	pause();
	return unused;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) != 0)
		_exit(1);
	return thread;
}

int main(void)
{
	pthread_t threads[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		threads[i] = start(work);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	threads[0] = start(answer);
	take_turns(0, ping);
	pthread_join(threads[0], NULL);
	for (int i = 0; i < SHORT_THREADS; i++)
		pthread_join(start(be_short), NULL);
	start(linger);
	while (turn == 0)
		sched_yield();
	printf("%u\n", total);
	return 0;
}
