/* crash HOW: dies in the way named. Global labels mark the instructions that fault. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

static void (*volatile target)(void);
static volatile int forever = 1;

STEP void store(void)
{
	__asm__ volatile("nop; .globl store_fault; store_fault: movl $1, (%0); nop" : : "r"(0L));
}

STEP void divide(void)
{
	int value = 1;

	__asm__ volatile("cltd; .globl divide_fault; divide_fault: idivl %1; nop"
			 : "+a"(value)
			 : "c"(0)
			 : "rdx");
	forever = value;
}

STEP void null(void)
{
	target();
	forever = 0;
}

STEP void wild(void)
{
	target = (void (*)(void))UINT64_C(0x123456789a);
	target();
	forever = 0;
}

STEP void heap(void)
{
	target = (void (*)(void))calloc(1, 16);
	target();
	forever = 0;
}

STEP void generated(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	target = (void (*)(void))memcpy(code, "\x90\xc3", 3);
	target();
	store();
}

STEP void overflow(void)
{
	volatile char frame[1024];

	frame[0] = 1;
	if (forever)
		overflow();
	forever = frame[0] != 0;
}

/* NOLINTNEXTLINE(clang-diagnostic-infinite-recursion) */
STEP void recurse(void)
{
	recurse();
	forever = 0;
}

STEP void trap(void)
{
	__asm__ volatile("nop; .globl trap_fault; trap_fault: ud2");
}

/* Valgrind cannot decode this; nor can a processor in 64-bit mode. */
STEP void unknown(void)
{
	__asm__ volatile("nop; .globl unknown_fault; unknown_fault: .byte 0x06");
}

STEP void killed(void)
{
	raise(SIGKILL);
}

STEP void spin(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	while (forever)
		continue;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "store", store },         { "divide", divide },     { "null", null },
		{ "wild", wild },           { "overflow", overflow }, { "trap", trap },
		{ "unknown", unknown },     { "abort", abort },       { "killed", killed },
		{ "spin", spin },           { "heap", heap },         { "recurse", recurse },
		{ "generated", generated },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(ways) / sizeof(ways[0]); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	return 2;
}
