/*
 * An arena for data that grows with the length of a trace. Beyond `memory_limit`, its blocks are
 * mapped from an unnamed file in $TMPDIR, so that the kernel can page them out as it does the
 * trace. Allocations never move, and are all freed together.
 */
#ifndef DECODER_BASE_FILE_ARENA_H
#define DECODER_BASE_FILE_ARENA_H

#include "decoder/base/arena.h"

#include <btplug/error.h>
#include <support/vec.h>

#include <stdint.h>

/* Zero-initialize it, and set `memory_limit`. */
struct file_arena {
	size_t memory_limit; /* in bytes */
	struct arena memory;
	bool has_file;
	int fd;
	uint64_t file_size;
	VEC(struct file_block {
		uint8_t *bytes;
		size_t size;
		size_t used;
	}) blocks;
};

/* Returns zeroed memory that is aligned to 8 bytes, or NULL on failure. */
void *file_arena_alloc(struct file_arena *arena, size_t size, struct bt_error *error);
void file_arena_free(struct file_arena *arena);

#endif
