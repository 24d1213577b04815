/* One of each thing that stepping must get across. The tests find lines by their comments. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define STEP __attribute__((noinline, noipa))

static const char motto[] = "read-only";
static jmp_buf landing;
volatile int total = 12345;

static inline __attribute__((always_inline)) void add_twice(int amount)
{
	total += amount;
	total += amount;
}

STEP static int leaf(int value)
{
	add_twice(value);
	return total; /* leaf returns */
}

STEP static int hand_over(int value)
{
	total++;
	return leaf(value + 1); /* tail call */
}

STEP static void recurse(int depth)
{
	total++; /* before recursing */
	if (depth)
		recurse(depth - 1); /* recursive call */
	total--;                    /* after recursing */
}

STEP static void escape(int depth)
{
	if (!depth)
		longjmp(landing, 1); /* jumps */
	escape(depth - 1);
	total++;
}

STEP static void on_signal(int number)
{
	total += number; /* in the handler */
}

STEP static void plain(const char *number)
{
	total = 1; /* plain begins */
	for (int i = 0; i < total % 3 + 1; i++)
		leaf(3);
	recurse(2);
	total += (int)strtol(number, NULL, 10); /* library call */
	total = 0;                              /* plain ends */
}

STEP static void awkward(void)
{
	total += hand_over(1);      /* calls hand_over */
	total++;                    /* after hand_over */
	if (!setjmp(landing))       /* setjmp */
		escape(2);          /* calls escape */
	signal(SIGUSR1, on_signal); /* after escape */
	raise(SIGUSR1);             /* raises */
	total = 0;                  /* after the signal */
}

int main(int argc, char **argv)
{
	plain(argc > 1 ? argv[1] : motto); /* calls plain */
	awkward();
	return total; /* main returns */
}
