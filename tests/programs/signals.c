/* Each way in which a signal can arrive, and in which its handler can end. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

enum {
	PAGE = 4096,
	DEPTH = 5
};

static volatile sig_atomic_t seen;
static volatile sig_atomic_t ticked;
static sigjmp_buf escape;
static volatile char *guarded;
static int wake[2];

static void handle(int signal, void (*handler)(int), int flags)
{
	sigaction(signal, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static void signal_in(long microseconds, void (*handler)(int), int flags)
{
	handle(SIGALRM, handler, flags);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

STEP void on_inner(int signal)
{
	seen += signal == SIGUSR2;
}

STEP void on_outer(int signal)
{
	raise(SIGUSR2);
	seen += signal == SIGUSR1;
}

STEP void nested(void)
{
	handle(SIGUSR1, on_outer, 0);
	handle(SIGUSR2, on_inner, 0);
	raise(SIGUSR1);
}

STEP void on_tick(int signal)
{
	seen += signal == SIGALRM;
	ticked = 1;
}

STEP void while_running(void)
{
	signal_in(2000, on_tick, 0);
	while (!ticked)
		continue;
}

STEP void on_wake(int signal)
{
	seen += signal == SIGALRM && write(wake[1], "x", 1) == 1;
}

STEP void in_system_call(void)
{
	char byte;

	if (pipe(wake) != 0)
		return;
	signal_in(20000, on_wake, SA_RESTART);
	if (read(wake[0], &byte, 1) == 1)
		seen++;
}

STEP void on_guard(int signal)
{
	seen += signal == SIGSEGV && mprotect((void *)guarded, PAGE, PROT_WRITE) == 0;
}

STEP void repaired_fault(void)
{
	guarded = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	handle(SIGSEGV, on_guard, 0);
	*guarded = 1;
}

STEP void on_fault(int signal)
{
	siglongjmp(escape, signal);
}

STEP void fault_below(int depth)
{
	if (depth > 0)
		fault_below(depth - 1);
	*guarded = 2;
}

STEP void abandoned_fault(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	handle(SIGSEGV, on_fault, SA_ONSTACK);
	mprotect((void *)guarded, PAGE, PROT_NONE);
	if (sigsetjmp(escape, 1) == 0)
		fault_below(DEPTH);
	else
		seen++;
}

int main(void)
{
	nested();
	while_running();
	in_system_call();
	repaired_fault();
	abandoned_fault();
	printf("%d\n", seen);
	return 0;
}
