/* Functions whose paths, calls and trips are known, whatever the optimisation. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* clang-tidy does not know noipa. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

static volatile int a, b, c, d, seven = 7;
static jmp_buf escape;

APART static void helper(void)
{
	a++;
}

/* 600, 250, 100 and 50 calls. */
APART static void four_ways(int x)
{
	if (x < 600)
		a++; /* the first way */
	else if (x < 850)
		b++;
	else if (x < 950)
		helper();
	else
		d++; /* the last way */
	c++;
}

APART static void seven_trips(void)
{
	for (int i = 0; i < seven; i++)
		helper();
}

APART static void triangle(int rows)
{
	for (int i = 1; i <= rows; i++)
		for (int j = 0; j < i; j++)
			b++;
}

/* Seven trips as GCC can lay them out: the head does the work, and the rest only copies. */
APART static void copied(void)
{
	__asm__ volatile(
		"xor %%eax, %%eax; jmp 2f; 1: mov %%rdx, %%rax; 2: lea 1(%%rax), %%rdx; cmp $6, %%rax; jne 1b" ::
			: "rax", "rdx", "cc");
}

/* A full tree: one leaf more than it has forks. */
APART static void tree(int depth)
{
	if (depth) {
		tree(depth - 1);
		tree(depth - 1);
	}
	c++;
}

/* Each activation loops three times, with a deeper one inside each trip. */
APART static void nested(int depth, int trips)
{
	for (int i = 0; i < trips; i++) {
		if (depth)
			nested(depth - 1, trips);
		d++;
	}
}

APART static void table(int x)
{
	switch (x) {
	case 0:
		a++;
		break;
	case 1:
		b++;
		break;
	case 2:
		c++;
		break;
	case 3:
		d++;
		break;
	case 4:
		a--;
		break;
	default:
		b--;
	}
}

APART static void other_helper(void)
{
	b++;
}

APART static void dispatch(void (*function)(void))
{
	function();
	c++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	a = b * c;
}

APART static void host(void)
{
	inlined();
	d++;
}

APART static void on_signal(int signal)
{
	a += signal;
}

/* One run of straight-line code, with a system call and a signal in the middle of it. */
APART static void interrupted(long pid, long signal)
{
	long number = SYS_kill;

	__asm__ volatile("syscall" : "+a"(number) : "D"(pid), "S"(signal) : "rcx", "r11", "memory");
	b++;
}

APART static void leaps(int x)
{
	if (x)
		longjmp(escape, 1);
	a++;
}

APART static void catches(int x)
{
	if (!setjmp(escape))
		leaps(x);
	b++;
}

APART static void never_runs(void)
{
	abort();
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 1000; i++)
		four_ways(i * 7 % 1000);
	for (int i = 0; i < 100; i++) {
		seven_trips();
		dispatch(i % 4 ? helper : other_helper);
		host();
	}
	copied();
	triangle(4);
	tree(9);
	nested(3, 3);
	for (int kind = 0; kind < 6; kind++)
		for (int i = 0; i <= kind; i++)
			table(kind);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	for (int i = 0; i < 10; i++) {
		interrupted(getpid(), i % 2 ? SIGUSR1 : 0);
		catches(i < 3);
	}
	if (argc > 1)
		never_runs();
	return 0;
}
