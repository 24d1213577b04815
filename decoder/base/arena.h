/* Memory that never moves and is freed all at once. All zeroes is an empty arena. */
#ifndef DECODER_BASE_ARENA_H
#define DECODER_BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t used; /* of the newest block */
	size_t total;
};

/* Zeroed, and aligned for any word. NULL if memory is short. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void arena_free(struct arena *arena);

#endif
