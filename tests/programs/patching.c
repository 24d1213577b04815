/*
 * patching HOW: calls `patched`, which returns 1, turns its first instruction into a jump to
 * `replacement`, which returns 2, calls it again, and prints the sum. Each HOW is another way to
 * change code that lies in a file's mapping.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__asm__(".text\n"
	".type patched, @function; patched: nop; nop; jmp stale; .size patched, . - patched\n"
	".type stale, @function; stale: mov $1, %eax; ret; .size stale, . - stale\n"
	".type replacement, @function; replacement: mov $2, %eax; ret\n"
	".size replacement, . - replacement\n");

int patched(void);

enum {
	PAGE = 4096,
	CODE_SIZE = 16,
	CALLS = 100,
	READ_EXECUTE = PROT_READ | PROT_EXEC,
	READ_WRITE = PROT_READ | PROT_WRITE,
};

static const char jump[] = "\xeb\x08";
static int sum;

static __attribute__((noinline)) void after_call(int result)
{
	sum += result;
}

static void call(int (*function)(void))
{
	for (int i = 0; i < CALLS; i++)
		after_call(function());
}

static void protect_text(int protection)
{
	mprotect((void *)((uintptr_t)patched / PAGE * PAGE), 2 * (size_t)PAGE, protection);
}

static void patch_own_text(const char *how)
{
	if (!strcmp(how, "already-writable"))
		protect_text(READ_WRITE | PROT_EXEC);
	call(patched);
	if (!strcmp(how, "proc-mem")) {
		pwrite(open("/proc/self/mem", O_RDWR), jump, 2, (off_t)patched);
	} else {
		if (strcmp(how, "already-writable") != 0)
			protect_text(READ_WRITE | PROT_EXEC);
		memcpy((void *)patched, jump, 2);
		if (!strcmp(how, "protected-again"))
			protect_text(READ_EXECUTE);
	}
	call(patched);
}

static void patch_file(const char *how)
{
	const int is_memory = !strcmp(how, "file-in-memory");
	int fd = is_memory ? memfd_create("code", 0) : open("code", O_RDWR | O_CREAT, 0600);
	void *code;

	write(fd, (void *)patched, CODE_SIZE);
	code = is_memory ? mmap(NULL, PAGE, READ_EXECUTE, MAP_SHARED, fd, 0)
			 : mmap(NULL, PAGE, READ_EXECUTE, MAP_PRIVATE, open("code", O_RDONLY), 0);
	call((int (*)(void))code);
	if (!strcmp(how, "file-written"))
		pwrite(open("code", O_WRONLY), jump, 2, 0);
	else
		memcpy(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0), jump, 2);
	call((int (*)(void))code);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (!strncmp(argv[1], "file-", strlen("file-")))
		patch_file(argv[1]);
	else
		patch_own_text(argv[1]);
	printf("%d\n", sum);
	return 0;
}
