// Calls whose numbers are known, for the tests of the call tree. Build with -O2 -pthread.
#include <csetjmp>
#include <cstdlib>
#include <pthread.h>

#define KEPT extern "C" __attribute__((noipa))

static thread_local volatile unsigned sink;
static std::jmp_buf escape;

KEPT void work(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		sink = i;
}

// fib(10) makes 177 calls in all.
KEPT unsigned fib(unsigned n)
{
	if (n < 2)
		return n;
	const unsigned sum = fib(n - 1) + fib(n - 2);

	sink = sum;
	return sum;
}

KEPT int odd(unsigned n);

KEPT int even(unsigned n)
{
	return n ? odd(n - 1) : 1;
}

KEPT int odd(unsigned n)
{
	return n ? even(n - 1) : 0;
}

KEPT void thrower(unsigned n)
{
	work(10);
	if (n % 2)
		throw 1;
	sink = n;
}

KEPT void catcher(unsigned n)
{
	try {
		thrower(n);
	} catch (int) {
		work(20);
	}
	sink = n;
}

KEPT void jumper(unsigned depth)
{
	if (!depth)
		std::longjmp(escape, 1);
	if (depth < 100)
		jumper(depth - 1);
	sink = depth;
}

KEPT void lands()
{
	if (!setjmp(escape))
		jumper(3);
	work(30);
	sink = 0;
}

// Request 617 is the slow one.
KEPT void handle(unsigned request)
{
	work(request == 617 ? 10000 : 10);
	sink = request;
}

KEPT void task(unsigned rounds)
{
	work(rounds);
	sink = rounds;
}

KEPT void *worker(void *first)
{
	for (unsigned i = 0; i < 5; i++)
		task(*static_cast<unsigned *>(first) + i);
	return nullptr;
}

KEPT void parses(const char *text)
{
	for (unsigned i = 0; i < 7; i++)
		sink = static_cast<unsigned>(std::strtol(text, nullptr, 10));
}

KEPT void quits()
{
	std::exit(0);
}

int main()
{
	static unsigned firsts[] = { 100, 200, 300 };
	pthread_t threads[3];

	sink = fib(10);
	sink = static_cast<unsigned>(even(100));
	for (unsigned i = 0; i < 6; i++)
		catcher(i);
	lands();
	for (unsigned i = 1; i <= 1000; i++)
		handle(i);
	for (unsigned i = 0; i < 3; i++)
		pthread_create(&threads[i], nullptr, worker, &firsts[i]);
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
	parses("42");
	quits();
}
