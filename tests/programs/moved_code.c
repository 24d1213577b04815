/*
 * moved_code remap|refill|alter: calls `leaf` 10 times, puts a copy of its page in the page's place
 * in one of three ways, and calls it 10 times again.
 * moved_code map FILE OFFSET ENTRY...: maps a page of FILE for each pair, and calls ENTRY in it.
 * moved_code memfd LIBRARY: loads the library from a memfd, and calls its `entry`.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

enum {
	PAGE = 4096,
	CALLS = 10,
	READ_EXECUTE = PROT_READ | PROT_EXEC,
	READ_WRITE = PROT_READ | PROT_WRITE,
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
};

__asm__(".section own_page, \"ax\"\n"
	".balign 4096\n"
	".type leaf, @function; leaf: mov $1, %eax; ret; .size leaf, . - leaf\n"
	".balign 4096\n"
	".text\n");

void leaf(void);

static void call(void (*volatile function)(void))
{
	for (int i = 0; i < CALLS; i++)
		function();
}

static void move_text(const char *how)
{
	char *copy = mmap(NULL, PAGE, READ_WRITE, ANONYMOUS, -1, 0);

	call(leaf);
	memcpy(copy, (void *)leaf, PAGE);
	if (!strcmp(how, "alter"))
		copy[1]++;
	if (!strcmp(how, "remap")) {
		mprotect(copy, PAGE, READ_EXECUTE);
		mremap(copy, PAGE, PAGE, MREMAP_FIXED | MREMAP_MAYMOVE, leaf);
	} else {
		memcpy(mmap((void *)leaf, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0), copy,
		       PAGE);
		mprotect((void *)leaf, PAGE, READ_EXECUTE);
	}
	call(leaf);
}

static void map_pages(const char *path, char **pairs)
{
	for (const int fd = open(path, O_RDONLY); pairs[0] && pairs[1]; pairs += 2) {
		char *page =
			mmap(NULL, PAGE, READ_EXECUTE, MAP_PRIVATE, fd, strtol(pairs[0], NULL, 0));

		call((void (*)(void))(page + strtol(pairs[1], NULL, 0)));
	}
}

static void load_from_memfd(const char *library)
{
	const int fd = memfd_create("plugin", 0);
	char path[32];

	sendfile(fd, open(library, O_RDONLY), NULL, 1 << 20);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	call((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "entry"));
}

int main(int argc, char **argv)
{
	if (argc == 2)
		move_text(argv[1]);
	else if (argc == 3)
		load_from_memfd(argv[2]);
	else if (argc > 3)
		map_pages(argv[2], argv + 3);
	return 0;
}
