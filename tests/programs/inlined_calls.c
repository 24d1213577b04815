/* Inlined calls whose bounds an optimising compiler blurs. Each function says how often it runs. */
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>

#define INLINED static inline __attribute__((always_inline))
#define CALLED static __attribute__((noipa))

static volatile unsigned sink;
static jmp_buf way_out;

CALLED void work(unsigned trips)
{
	while (trips--)
		sink++;
}

/* 100 calls. The division does not change, so it is moved out of the caller's loop. */
INLINED unsigned hoisted(unsigned number, unsigned total, unsigned parts)
{
	return number ^ total / parts;
}

/* 100 calls, of which the 38th is slow. Its arithmetic mixes with that of its caller. */
INLINED unsigned interleaved(unsigned number)
{
	const unsigned square = number * number;

	work(number == 37 ? 500 : 1);
	return square * 77 ^ square >> 3;
}

CALLED unsigned mix(unsigned count, unsigned total, unsigned parts)
{
	unsigned sum = 0;

	for (unsigned i = 0; i < count; i++)
		sum = sum * 31 + interleaved(i) + sum / 7; /* the call of interleaved */
	for (unsigned i = 0; i < count; i++)
		sink = hoisted(i, total, parts);
	return sum;
}

/* 4 calls, each a loop from its first instruction on. */
INLINED const char *skip_word(const char *at)
{
	while (*at++ != ' ')
		sink++;
	return at;
}

CALLED void skip_words(const char *at)
{
	while (*at)
		at = skip_word(at);
}

/* 20 calls. The only branch of the caller's loop belongs to this function. */
INLINED unsigned count_down(volatile unsigned *left)
{
	return --*left;
}

/* 6 calls, each inside the one before. */
CALLED void descend(unsigned levels);

INLINED void recurse(unsigned levels)
{
	sink++;
	if (levels)
		descend(levels - 1);
	sink++;
}

CALLED void descend(unsigned levels)
{
	recurse(levels);
}

/* 1 call, which a longjmp ends. */
INLINED void escape(void)
{
	work(3);
	longjmp(way_out, 1);
}

CALLED void jump_out(void)
{
	escape();
}

/* 3 calls in each of two threads, and no two cost the same. */
INLINED void task(unsigned size)
{
	work(size);
	sink++;
}

CALLED void *run_tasks(void *first)
{
	for (volatile unsigned i = 0; i < 3; i++)
		task((unsigned)(size_t)first + i);
	return NULL;
}

/* Without side effects, a call of this can be moved to where its result is needed. */
static __attribute__((noinline, const)) unsigned squared(unsigned number)
{
	return number * number;
}

/* 1 call, which is finished only after that of the next function. */
INLINED void postponed(unsigned *result, unsigned number)
{
	sink++;
	*result = squared(number);
}

INLINED void overtaking(void)
{
	sink += 2;
}

CALLED void reorder(unsigned number)
{
	unsigned result;

	postponed(&result, number);
	overtaking();
	if (sink != 1)
		sink = result;
}

/* 1 call, which never ends if there is an argument. */
INLINED void store(volatile int *place)
{
	sink++;
	*place = 1;
}

int main(int argc, char **argv)
{
	volatile unsigned left = 20;
	volatile int place;
	pthread_t thread;

	(void)argv;
	mix(100, 1000, 7);
	skip_words("one word after another ");
	do
		sink++;
	while (count_down(&left));
	descend(5);
	reorder(sink);
	if (!setjmp(way_out))
		jump_out();
	pthread_create(&thread, NULL, run_tasks, (void *)10);
	run_tasks((void *)20);
	pthread_join(thread, NULL);
	store(argc > 1 ? (volatile int *)(size_t)argc : &place);
	return 0;
}
