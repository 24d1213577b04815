/* Coroutines that yield twice inside handle. With an argument, two do so from the same caller. */
#include <ucontext.h>

#define STEP __attribute__((noinline))

static ucontext_t scheduler, contexts[2];
static char stacks[2][1 << 16];
static int running;

void spin(int trips); /* runs 2 * trips + 1 instructions */
__asm__(".text; .type spin, @function; spin: dec %edi; jnz spin; ret; .size spin, . - spin");

STEP void handle(int trips)
{
	for (int i = 0; i < 2; i++) {
		spin(trips);
		swapcontext(&contexts[running], &scheduler);
	}
	spin(trips);
}

STEP void generate(void)
{
	handle(100);
	handle(1000);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < argc; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack =
			(stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		contexts[i].uc_link = &scheduler;
		makecontext(&contexts[i], generate, 0);
	}
	for (int turn = 0; turn < 5 * argc; turn++) {
		running = turn % argc;
		spin(50000);
		swapcontext(&scheduler, &contexts[running]);
	}
	return 0;
}
