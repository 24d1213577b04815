/* Does one thing very many times. Usage: scale paths|threads|stacks|reloads COUNT */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static volatile long sink;

#define TEST_BIT(bit)                                                                              \
	if (bits >> (bit)&1)                                                                       \
	sink++
#define TEST_4(first)                                                                              \
	TEST_BIT(first);                                                                           \
	TEST_BIT((first) + 1);                                                                     \
	TEST_BIT((first) + 2);                                                                     \
	TEST_BIT((first) + 3)
#define TEST_16(first)                                                                             \
	TEST_4(first);                                                                             \
	TEST_4((first) + 4);                                                                       \
	TEST_4((first) + 8);                                                                       \
	TEST_4((first) + 12)

/* Each value takes a path of its own. */
static void branch_on_bits(uint64_t bits)
{
	TEST_16(0);
	TEST_16(16);
	TEST_16(32);
	TEST_16(48);
}

/* Takes `count` paths once each, and between them two others count / 10 and count / 100 times. */
static void take_paths(uint64_t count)
{
	for (uint64_t i = 1; i <= count; i++) {
		branch_on_bits(i * 0x9e3779b97f4a7c15U);
		if (i % 10 == 0)
			branch_on_bits(0);
		if (i % 100 == 0)
			branch_on_bits(UINT64_MAX);
	}
}

static void *thread_main(void *argument)
{
	sink++;
	return argument;
}

static void run_threads(uint64_t count)
{
	for (pthread_t thread; count--;)
		if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
			abort();
}

/* NOLINTBEGIN(misc-no-recursion): each call has a stack of its own. */
static void left(uint64_t depth);

static void right(uint64_t depth)
{
	if (!depth)
		return;
	left(depth - 1);
	right(depth - 1);
}

static void left(uint64_t depth)
{
	if (!depth)
		return;
	left(depth - 1);
	right(depth - 1);
}
/* NOLINTEND(misc-no-recursion) */

/* Renames the thread without a call, so that --comm selects a history that begins with no return.
 */
static void make_stacks(uint64_t depth)
{
	long result = SYS_prctl;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(PR_SET_NAME), "S"("stacks")
			 : "rcx", "r11", "memory");
	left(depth);
}

static void reload_libraries(uint64_t count)
{
	while (count--) {
		void *library = dlopen(count % 2 ? "./odd.so" : "./even.so", RTLD_NOW);

		if (!library)
			abort();
		((void (*)(void))dlsym(library, "entry"))();
		dlclose(library);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	(!strcmp(argv[1], "paths")     ? take_paths
	 : !strcmp(argv[1], "threads") ? run_threads
	 : !strcmp(argv[1], "stacks")  ? make_stacks
				       : reload_libraries)(strtoull(argv[2], NULL, 10));
	return 0;
}
