/*
 * A program whose variables are read in a replay. Its argument chooses what it does. The tests
 * find its lines by their comments, and compare the state at each call of stop_here.
 */
#include <errno.h>
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

enum {
	PAGE = 4096
};

struct pair {
	long first;
	double second;
};

long counter;
char text[32];
struct pair pair;
long *heap;
long *mapped;
long *shared;
__thread long own;
static sigjmp_buf recovery;
static int channel[2];
static sem_t started;

KEPT void stop_here(long tag)
{
	__asm__ volatile("" : : "r"(tag) : "memory");
}

KEPT static long bump(long amount)
{
	counter += amount; /* bumps */
	return counter;
}

KEPT static struct pair make_pair(long first)
{
	return (struct pair){ first, (double)first / 4 }; /* makes a pair */
}

KEPT static long descend(long depth)
{
	volatile long here = depth;

	if (depth)
		here += descend(depth - 1); /* descends */
	stop_here(here);                    /* ascends */
	return here;
}

static void on_signal(int number)
{
	counter = 100 + number; /* in the handler */
	stop_here(number);
	if (number == SIGSEGV)
		siglongjmp(recovery, 1);
}

KEPT static void use_signals(void)
{
	signal(SIGUSR1, on_signal);
	signal(SIGSEGV, on_signal);
	raise(SIGUSR1);
	if (!sigsetjmp(recovery, 1))
		*(volatile long *)mapped = 1;
	stop_here(counter);
}

KEPT static void use_memory(void)
{
	const void *from = "copied by rep movs";
	void *to = text;
	size_t size = 19;

	heap = calloc(4, sizeof(*heap));
	heap[1] = 11; /* fills the heap */
	stop_here(1);
	heap = realloc(heap, 1 << 20);
	heap[1] = 12;
	mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mapped[1] = 21;
	shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	shared[0] = 31;
	stop_here(2);
	shared[0] = 32;
	munmap(mapped, PAGE);
	__asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(size) : : "memory");
	stop_here(3);
	if (write(channel[1], "from a pipe", 12) != 12 ||
	    read(channel[0], text, 12) != 12) /* reads */
		abort();
	close(-1);
	stop_here(errno); /* has an error */
}

KEPT __attribute__((target("avx"))) static void use_vectors(long seed)
{
	for (long i = 0; i < 2; i++) {
		const __m256d wide = _mm256_set_pd(1.5, 2.5, 3.5, (double)(seed + i));
		const long double extended = (long double)(seed + i) / 4;

		__asm__ volatile("vmovapd %0, %%ymm7" : : "x"(wide), "t"(extended) : "xmm7");
		stop_here(i);
	}
}

static void *work(void *argument)
{
	own = (long)argument;
	counter = 1000 * own; /* in a thread */
	stop_here(own);
	return NULL;
}

KEPT static void use_threads(void)
{
	own = 7;
	for (long i = 1; i <= 2; i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, work, (void *)i);
		pthread_join(thread, NULL); /* joins */
	}
	stop_here(own); /* has joined */
}

static void *wait_for_byte(void *argument)
{
	char byte;

	own = (long)argument;
	sem_post(&started);
	if (read(channel[0], &byte, 1) == 1)
		stop_here(own);
	return NULL;
}

/*
 * The threads are alive together, and the last to start is the first to reach stop_here. Valgrind
 * does not tell GDB of a thread that has yet to run, so each start is awaited.
 */
static void crowd(void)
{
	pthread_t threads[3];

	sem_init(&started, 0, 0);
	for (long i = 0; i < 2; i++) {
		pthread_create(&threads[i], NULL, wait_for_byte, (void *)i);
		sem_wait(&started);
	}
	pthread_create(&threads[2], NULL, work, (void *)2);
	pthread_join(threads[2], NULL);
}

static inline long triple(long value)
{
	return 3 * value;
}

KEPT static void spin(long trips)
{
	volatile long sum = 0;

	/* clang-format off */
	stop_here(0); /* before the loops */
	for (long i = 0; i < trips; i++) sum += i & 1 ? triple(sum) % 7 : 1; /* plain loop */
	for (long i = 0; i < trips; i++) bump(1); /* calling loop */
	stop_here(1); /* after the loops */
	for (long i = 0; i < trips; i++) { /* long loop */
		sum += triple(sum); /* its body */
	}
	/* clang-format on */
}

int main(int argc, char **argv)
{
	if (pipe(channel))
		return 1;
	if (argc > 2) {
		spin(atol(argv[2]));
	} else if (argc > 1) {
		crowd();
	} else {
		for (long id = 40; id < 45; id++)
			bump(id); /* calls bump */
		pair = make_pair(counter);
		descend(3);
		use_memory();
		use_signals();
		if (__builtin_cpu_supports("avx"))
			use_vectors(counter);
		use_threads();
	}
	stop_here(-1); /* ends */
	return 0;
}
