/* jit dump|map: makes two functions, in turn at one address, and describes them in that way for
 * perf. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE = 4096
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t pair(uint64_t low, uint64_t high)
{
	return high << 32 | low;
}

static void describe(FILE *dump, const char *name, const void *code, size_t size)
{
	static uint64_t count;
	const uint64_t pid = (uint64_t)getpid();
	const uint64_t record[] = { pair(0, 56 + strlen(name) + 1 + size),
				    now(),
				    pair(pid, pid),
				    (uintptr_t)code,
				    (uintptr_t)code,
				    size,
				    count++ };

	fwrite(record, sizeof(record), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, size, 1, dump);
}

static void make_and_run(FILE *file, int dumps, void *page, const char *name, const char *code)
{
	mprotect(page, PAGE, PROT_READ | PROT_WRITE);
	memcpy(page, code, strlen(code) + 1);
	if (dumps)
		describe(file, name, page, strlen(code));
	else if (ftell(file) == 0)
		fprintf(file, "%lx %zx %s\n", (uintptr_t)page, strlen(code), name);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	((void (*)(void))page)();
}

int main(int argc, char **argv)
{
	const int dumps = argc > 1 && !strcmp(argv[1], "dump");
	const uint64_t header[] = { pair(0x4a695444, 1), pair(40, 62), pair(0, (uint64_t)getpid()),
				    now(), 0 };
	void *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), dumps ? "jit-%d.dump" : "perf-%d.map", getpid());
	file = fopen(name, "w+");
	if (!file || page == MAP_FAILED)
		return 1;
	if (dumps &&
	    (fwrite(header, sizeof(header), 1, file) != 1 || fflush(file) ||
	     mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED))
		return fclose(file), 1;
	make_and_run(file, dumps, page, "JS:first script.js:1", "\x90\xc3");
	make_and_run(file, dumps, page, "second", "\x90\x90\xeb\x01\x90\xc3");
	return fclose(file) != 0;
}
