/*
 * An arena allocator. Allocations never move, and are all freed together. Zero-initialize to get an
 * empty arena.
 */
#ifndef DECODER_BASE_ARENA_H
#define DECODER_BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t used; /* bytes used in the newest block */
	size_t total;
};

/* Returns zeroed memory that is aligned to 8 bytes, or NULL on allocation failure. */
void *arena_alloc(struct arena *arena, size_t size);

/* Formats a string into the arena. Returns NULL on allocation failure. */
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void arena_free(struct arena *arena);

#endif
