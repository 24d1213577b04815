/*
 * Go's scheduler in small, with its names, so that the tests need no Go compiler. Goroutines wait
 * inside main.handle and go on in a fixed order, partly on a second thread.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define GO(name) __asm__(name) __attribute__((noinline))

struct goroutine {
	void *sp;
	void (*pc)(void);
	void *bp;
};

enum {
	THREAD, /* the stack that the thread began with */
	MAIN,
	FIRST,
	SECOND,
	TWIN,
	OTHER_TWIN,
	GOROUTINES,
	STACK_WORDS = 1024
};

/* When FIRST goes on, SECOND is waiting in the same place, and only FIRST's next turn returns. */
static const int order[] = { MAIN,       FIRST,      SECOND, FIRST, THREAD,
			     FIRST,      SECOND,     SECOND, TWIN,  OTHER_TWIN,
			     OTHER_TWIN, OTHER_TWIN, TWIN,   TWIN,  THREAD };
static struct goroutine all[GOROUTINES];
static _Alignas(16) uint64_t stacks[GOROUTINES][STACK_WORDS];
static int turns;
struct goroutine *current = &all[THREAD];

void spin(int trips); /* runs 2 * trips + 1 instructions */
void gogo(struct goroutine *next);
void mcall(void) __asm__("runtime.mcall");
void schedule(void) GO("runtime.schedule");
void gopark(void) GO("runtime.gopark");
void handle(int trips, bool waits) GO("main.handle");
void start(void) GO("runtime.main");
void first(void) GO("main.first");
void second(void) GO("main.second");
void twin(void) GO("main.twin");

__asm__(".text\n"
	".type spin, @function; spin: dec %edi; jnz spin; ret; .size spin, . - spin\n"
	".type gogo, @function; gogo: mov %rdi, %rbx; mov (%rbx), %rsp; mov 16(%rbx), %rbp\n"
	"movq $0, 16(%rbx); mov 8(%rbx), %rbx; jmp *%rbx; .size gogo, . - gogo\n"
	".type runtime.mcall, @function; runtime.mcall: mov current(%rip), %rax; pop 8(%rax)\n"
	"mov %rsp, (%rax); mov %rbp, 16(%rax); call runtime.schedule; ud2\n"
	".size runtime.mcall, . - runtime.mcall\n");

void schedule(void)
{
	current = &all[order[turns++]];
	gogo(current);
}

void gopark(void)
{
	mcall();
	__asm__ volatile("" ::: "rbx");
}

void handle(int trips, bool waits)
{
	spin(trips);
	if (waits) {
		gopark();
		gopark();
	}
	spin(trips);
}

void start(void)
{
	gopark();
}

void first(void)
{
	handle(1000, true);
	handle(10, false);
	gopark();
}

void second(void)
{
	handle(100, true);
	gopark();
}

void twin(void)
{
	handle(5, true);
	gopark();
}

static void *run(void *unused)
{
	gopark();
	return unused;
}

/* With an argument, the history does not show the start of the program's first goroutine. */
int main(int argc, char **argv)
{
	void (*const functions[])(void) = { NULL, start, first, second, twin, twin };
	pthread_t thread;

	(void)argv;
	for (int i = MAIN; i < GOROUTINES; i++)
		all[i] = (struct goroutine){ &stacks[i][STACK_WORDS - 1], functions[i], NULL };
	turns = argc > 1;
	gopark();
	return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}
