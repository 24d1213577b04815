#include "decoder/base/arena.h"

#include <support/util.h>

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

enum {
	SMALLEST_BLOCK = 1 << 10,
	LARGEST_BLOCK = 1 << 20,
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	uint8_t bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (!arena->newest || size > arena->newest->size - arena->used) {
		const size_t usual = MIN(arena->total + SMALLEST_BLOCK, LARGEST_BLOCK);
		const size_t block_size = MAX(size, usual);
		struct arena_block *block = calloc(1, sizeof(*block) + block_size);

		if (!block)
			return NULL;
		block->older = arena->newest;
		block->size = block_size;
		*arena = (struct arena){ block, 0, arena->total + block_size };
	}
	arena->used += size;
	return arena->newest->bytes + arena->used - size;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	text = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1);
	if (!text)
		return NULL;
	va_start(arguments, format);
	vsnprintf(text, (size_t)length + 1, format, arguments);
	va_end(arguments);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
