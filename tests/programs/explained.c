/*
 * Ten calls of serve(), of which the seventh misses the cache. The others differ only in how often
 * they call tick(), and the fourth is their median. With an argument, an eleventh call exits.
 * THREADED makes each call on a thread of its own.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define CALLED __attribute__((noipa)) static

static const int ticks[] = { 9, 1, 8, 5, 2, 7, 5, 3, 6, 4, 5 };
static volatile int sink, hits;

CALLED void tick(void)
{
	sink++;
}

CALLED void rebuild(void)
{
	for (int i = 0; i < 200; i++)
		tick();
	sink++;
}

CALLED void look_up(intptr_t request)
{
	if (request == 7)  /* miss */
		rebuild(); /* refill */
	else
		hits++;
	sink++;
}

CALLED void *serve(void *request)
{
	if ((intptr_t)request == 11) /* quit */
		exit(0);
	for (int i = 0; i < ticks[(intptr_t)request - 1]; i++)
		tick();
	look_up((intptr_t)request);
	return NULL;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (intptr_t request = 1; request <= 9 + argc; request++) {
#ifdef THREADED
		pthread_t thread;

		pthread_create(&thread, NULL, serve, (void *)request);
		pthread_join(thread, NULL);
#else
		serve((void *)request);
#endif
	}
	return 0;
}
