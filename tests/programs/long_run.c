/*
 * long_run HOW: reaches `work` through a chain of calls, runs there for long enough to wrap a small
 * buffer, and crashes. HOW says what happens to the stack on the way.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

static volatile unsigned sink;
static jmp_buf landing;
static ucontext_t first_context, second_context;

static void step(unsigned value)
{
	if (value % 3)
		sink += value;
}

static void spin(void)
{
	for (unsigned i = 0; i < 2000000; i++)
		step(i);
}

static void work(void)
{
	spin();
	__asm__ volatile("ud2");
}

static void on_signal(int signal)
{
	sink = (unsigned)signal;
	work();
}

static void leap(void)
{
	longjmp(landing, 1);
}

static void abandoned(void)
{
	leap();
}

static void coroutine(void)
{
	for (;;)
		swapcontext(&second_context, &first_context);
}

static void visit_coroutine(void)
{
	static char stack[1 << 16];

	getcontext(&second_context);
	second_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&second_context, coroutine, 0);
	for (int i = 0; i < 3; i++)
		swapcontext(&first_context, &second_context);
}

static void *idle(void *pipe_fds)
{
	write(((int *)pipe_fds)[1], "", 1);
	pause();
	return NULL;
}

static void start_idle_thread(void)
{
	static int fds[2];
	pthread_t thread;
	char byte;

	pipe(fds);
	pthread_create(&thread, NULL, idle, fds);
	read(fds[0], &byte, 1);
}

static void inner(const char *how)
{
	if (!strcmp(how, "longjmp") && !setjmp(landing))
		abandoned();
	else if (!strcmp(how, "coroutine"))
		visit_coroutine();
	else if (!strcmp(how, "thread"))
		start_idle_thread();
	else if (!strcmp(how, "signal") && signal(SIGUSR1, on_signal) != SIG_ERR)
		kill(getpid(), SIGUSR1);
	work();
}

static void outer(const char *how)
{
	inner(how);
}

int main(int argc, char **argv)
{
	outer(argc > 1 ? argv[1] : "");
	return 0;
}
