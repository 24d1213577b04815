// tangled_calls THREADS: makes every kind of call and non-local jump in a fixed random order, for
// long enough that PSBs cut through all of them. Build with -O2 -pthread, and link with a library
// that defines in_library.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <ucontext.h>

#define KEPT extern "C" __attribute__((noipa))

extern "C" void in_library();

static thread_local volatile unsigned sink;
static thread_local unsigned state = 1;
static thread_local std::jmp_buf *escape;
static thread_local ucontext_t caller_context, coroutine_context;
static thread_local char coroutine_stack[1 << 16];

static unsigned draw(unsigned limit)
{
	state = state * 1664525 + 1013904223;
	return (state >> 8) % limit;
}

KEPT unsigned fib(unsigned n)
{
	sink = n < 2 ? n : fib(n - 1) + fib(n - 2);
	return sink;
}

KEPT unsigned odd(unsigned n);

KEPT unsigned even(unsigned n)
{
	return n ? odd(n - 1) : fib(3);
}

KEPT unsigned odd(unsigned n)
{
	return n ? even(n - 1) : fib(2);
}

KEPT __attribute__((cold)) void rarely()
{
	sink = fib(5);
}

// The call of rarely lies in with_cold_part.cold.
KEPT void with_cold_part(unsigned n)
{
	if (n == 0)
		rarely();
	sink = fib(n);
}

KEPT void dive(unsigned depth)
{
	if (depth)
		dive(depth - 1);
	sink = depth;
}

KEPT void on_signal(int)
{
	sink = fib(6);
}

KEPT void coroutine()
{
	for (;;) {
		sink = fib(5);
		swapcontext(&coroutine_context, &caller_context);
	}
}

KEPT void descend(unsigned depth);

KEPT void set_jump(unsigned depth)
{
	std::jmp_buf here, *outer = escape;

	escape = &here;
	if (!setjmp(here))
		descend(depth);
	escape = outer;
}

KEPT void catch_all(unsigned depth)
{
	std::jmp_buf *outer = escape;

	try {
		descend(depth);
	} catch (int) {
		escape = outer;
	}
}

KEPT void do_something_rare(unsigned which)
{
	if (which < 20 && escape)
		std::longjmp(*escape, 1);
	if (which == 20)
		throw 1;
	if (which == 21)
		raise(SIGUSR1);
	if (which == 22)
		swapcontext(&caller_context, &coroutine_context);
	if (which == 23)
		in_library();
	if (which == 24)
		dive(1500);
	sink = which;
}

KEPT void descend(unsigned depth)
{
	static void (*const ways[])(unsigned) = { descend, descend, descend,  descend,
						  descend, descend, set_jump, catch_all };

	sink = even(draw(8)) + std::strtoul("12", nullptr, 10);
	with_cold_part(draw(7));
	do_something_rare(draw(400));
	for (unsigned left = depth ? draw(5) : 0; left; left--)
		ways[draw(8)](depth - 1);
	sink = depth;
}

KEPT void *run(void *)
{
	getcontext(&coroutine_context);
	coroutine_context.uc_stack = { coroutine_stack, 0, sizeof(coroutine_stack) };
	makecontext(&coroutine_context, coroutine, 0);
	for (int i = 0; i < 100; i++)
		catch_all(5);
	return nullptr;
}

int main(int, char **argv)
{
	pthread_t threads[8];
	const int others = std::atoi(argv[1]) - 1;

	std::signal(SIGUSR1, on_signal);
	for (int i = 0; i < others; i++)
		pthread_create(&threads[i], nullptr, run, nullptr);
	run(nullptr);
	for (int i = 0; i < others; i++)
		pthread_join(threads[i], nullptr);
}
