/* Three coroutines take turns in one function. Each reaches it from a caller of its own. */
#include <ucontext.h>

#define STEP __attribute__((noinline))

enum {
	COROUTINES = 3,
	STACK_SIZE = 1 << 16
};

static ucontext_t contexts[COROUTINES];
static char stacks[COROUTINES][STACK_SIZE];
static int running, turns;

STEP void in_first(void)
{
}

STEP void in_second(void)
{
}

STEP void in_third(void)
{
}

/* The order is not that in which they began to wait. */
STEP void take_turns(void (*work)(void))
{
	while (turns < 12) {
		const int own = running;

		running = (own + (turns++ < 3 ? 1 : 2)) % COROUTINES;
		swapcontext(&contexts[own], &contexts[running]);
		work();
	}
}

STEP void first(void)
{
	take_turns(in_first);
}

STEP void second(void)
{
	take_turns(in_second);
}

STEP void third(void)
{
	take_turns(in_third);
}

int main(void)
{
	for (int i = 1; i < COROUTINES; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK_SIZE };
		contexts[i].uc_link = &contexts[0];
		makecontext(&contexts[i], i == 1 ? second : third, 0);
	}
	first();
	return 0;
}
