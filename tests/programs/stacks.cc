// Calls probe() after every awkward kind of control flow. Each call prints the
// return addresses on the real stack that lie in this program, innermost first.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <execinfo.h>
#include <stdexcept>
#include <ucontext.h>

#define STEP extern "C" __attribute__((noinline, noipa))
#define NO_TAIL_CALL __asm__ volatile("")

extern "C" const char __executable_start[], etext[];

STEP void probe()
{
	void *frames[512];
	const int count = backtrace(frames, 512);

	for (int i = 1; i < count; i++)
		if (frames[i] >= __executable_start && frames[i] < etext)
			printf("%p ", frames[i]);
	puts("");
}

STEP void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	if (depth % 50 == 0)
		probe();
	NO_TAIL_CALL;
}

STEP void odd(int left);

STEP void even(int left)
{
	if (left % 100 == 0)
		probe();
	if (left)
		odd(left - 1);
}

STEP void odd(int left)
{
	even(left - 1);
}

static jmp_buf landing;

// The jump lands in the middle one of several activations.
STEP void jump_from(int depth)
{
	if (depth == 3 && setjmp(landing)) {
		probe();
		return;
	}
	if (!depth)
		longjmp(landing, 1);
	jump_from(depth - 1);
	probe();
	NO_TAIL_CALL;
}

struct Guard {
	~Guard()
	{
		probe();
	}
};

// So does the exception, after a destructor on the way.
STEP void throw_from(int depth)
{
	if (!depth)
		throw std::runtime_error("thrown");
	if (depth == 4) {
		try {
			throw_from(depth - 1);
		} catch (const std::exception &) {
			probe();
		}
	} else if (depth == 2) {
		Guard guard;

		throw_from(depth - 1);
	} else {
		throw_from(depth - 1);
	}
	probe();
	NO_TAIL_CALL;
}

static sigjmp_buf escape;

STEP void on_signal(int number)
{
	probe();
	if (number == SIGUSR1)
		raise(SIGUSR2);
	if (number == SIGSEGV)
		siglongjmp(escape, 1);
	probe();
	NO_TAIL_CALL;
}

STEP void fault(volatile int *nowhere)
{
	*nowhere = 1;
}

STEP void take_signals()
{
	sigset_t both;

	for (int number : { SIGUSR1, SIGUSR2, SIGSEGV, SIGHUP })
		signal(number, on_signal);
	raise(SIGUSR1);
	probe();
	sigemptyset(&both);
	sigaddset(&both, SIGUSR2);
	sigaddset(&both, SIGHUP);
	sigprocmask(SIG_BLOCK, &both, nullptr);
	raise(SIGUSR2);
	raise(SIGHUP);
	sigprocmask(SIG_UNBLOCK, &both, nullptr);
	if (!sigsetjmp(escape, 1))
		fault(nullptr);
	probe();
	NO_TAIL_CALL;
}

static ucontext_t contexts[2];
static int running;

STEP void hand_over()
{
	running = 1 - running;
	swapcontext(&contexts[1 - running], &contexts[running]);
	NO_TAIL_CALL;
}

STEP void coroutine()
{
	for (;;) {
		probe();
		hand_over();
	}
}

STEP void switch_stacks()
{
	static char stack[1 << 18];

	getcontext(&contexts[1]);
	contexts[1].uc_stack.ss_sp = stack;
	contexts[1].uc_stack.ss_size = sizeof(stack);
	makecontext(&contexts[1], coroutine, 0);
	for (int i = 0; i < 300; i++) {
		hand_over();
		probe();
	}
}

int main()
{
	recurse(200);
	even(400);
	jump_from(6);
	throw_from(6);
	take_signals();
	switch_stacks();
	probe();
	NO_TAIL_CALL;
	return 0;
}
