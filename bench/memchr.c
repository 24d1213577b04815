/*
 * memchr FILE: maps a file, and prints how often a byte occurs in it that packets rarely
 * have. It is the peer of history -qq: the time that it takes merely to look at a trace.
 */
#include "tests/fixture/perf_reader.h"

#include <err.h>
#include <stdio.h>

enum {
	RARE_BYTE = 0xfb
};

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: memchr FILE");

	const struct bytes file = bytes_of_file(argv[1]);
	const uint8_t *end = file.data + file.size;
	size_t count = 0;

	for (const uint8_t *at = file.data; (at = memchr(at, RARE_BYTE, (size_t)(end - at))); at++)
		count++;
	printf("%zu\n", count);
	return 0;
}
