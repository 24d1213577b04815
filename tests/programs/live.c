/* live MODE: things to stop in, each with counts that are known. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used))

static volatile long total;
static volatile int forever = 1;
static void (*volatile handler)(void);

STEP void visit(int amount)
{
	total += amount; /* visit */
}

STEP void usual(int amount)
{
	visit(amount);
	forever = 1;
}

STEP void seldom(int amount)
{
	visit(amount);
	forever = 2;
}

/* 99 visits by way of usual, and then one by way of seldom; `rounds` times. */
STEP void count(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < 99; i++)
			usual(1);
		seldom(1000);
	}
	printf("total %ld\n", total); /* print */
}

STEP void *work(void *amount)
{
	for (int i = 0; i < 10; i++)
		usual((int)(intptr_t)amount);
	return NULL;
}

STEP void threads(void)
{
	pthread_t first, second;

	pthread_create(&first, NULL, work, (void *)1);
	pthread_join(first, NULL);
	pthread_create(&second, NULL, work, (void *)2);
	pthread_join(second, NULL);
	count(0);
}

STEP void smash(uintptr_t filler)
{
	volatile uintptr_t *frame = __builtin_frame_address(0);

	for (int i = 0; i < 16; i++)
		frame[i] = filler;
}

/* It is entered past its first instruction, and faults. */
__asm__(".text; .type bystander, @function; bystander: nop; nop; ud2; .size bystander, 4");
extern const char bystander[];

STEP __attribute__((optimize("O2"))) void dispatch(void)
{
	handler();
}

STEP void relay(const char *mode)
{
	if (!strcmp(mode, "null"))
		dispatch();
	else
		smash(strcmp(mode, "stray") ? UINT64_C(0x4141414141414141)
					    : (uintptr_t)bystander + 1);
	forever = 0;
}

STEP void echo(int argc, char **argv)
{
	char folder[4096], line[64];

	for (int i = 2; i < argc; i++)
		printf("argument <%s>\n", argv[i]);
	printf("variable <%s>\nfolder <%s>\nready in %d\n", getenv("GIVEN"),
	       getcwd(folder, sizeof(folder)), getpid());
	fflush(stdout);
	if (fgets(line, sizeof(line), stdin))
		printf("line %s", line);
}

STEP void spin(void)
{
	printf("spinning in %d\n", getpid());
	fflush(stdout);
	while (forever)
		continue;
}

STEP void children(void)
{
	int status;

	if (!fork()) {
		seldom(1);
		execlp("echo", "echo", "child", NULL);
	}
	wait(&status);
	count(status);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "1";

	if (!strcmp(mode, "threads"))
		threads();
	else if (!strcmp(mode, "echo"))
		echo(argc, argv);
	else if (!strcmp(mode, "spin"))
		spin();
	else if (!strcmp(mode, "children"))
		children();
	else if (*mode > '9')
		relay(mode);
	else
		count(strtol(mode, NULL, 10));
	return 0;
}
