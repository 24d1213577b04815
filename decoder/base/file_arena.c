#include "decoder/base/file_arena.h"

#include "decoder/base/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	BLOCK_GRAIN = 16 << 20 /* every block's size is a multiple of this */
};

static bool add_block(struct file_arena *arena, size_t needed, struct bt_error *error)
{
	const size_t size = (needed + BLOCK_GRAIN - 1) / BLOCK_GRAIN * BLOCK_GRAIN;
	void *bytes;

	if (!vec_reserve(&arena->blocks, 1))
		return bt_fail_no_memory(error);
	if (!arena->has_file && (arena->fd = temporary_file(error)) < 0)
		return false;
	arena->has_file = true;
	if (!temporary_reserve(arena->fd, arena->file_size, size, error))
		return false;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena->fd,
		     (off_t)arena->file_size);
	if (bytes == MAP_FAILED)
		return bt_fail_os(error, errno, "cannot map a temporary file");
	arena->file_size += size;
	arena->blocks.items[arena->blocks.count++] = (struct file_block){ bytes, .size = size };
	return true;
}

static bool has_room(const struct file_arena *arena, size_t size)
{
	return arena->blocks.count &&
	       size <= vec_last(&arena->blocks)->size - vec_last(&arena->blocks)->used;
}

void *file_arena_alloc(struct file_arena *arena, size_t size, struct bt_error *error)
{
	struct file_block *block;

	size = (size + 7) & ~(size_t)7;
	if (arena->memory.total + size <= arena->memory_limit) {
		void *bytes = arena_alloc(&arena->memory, size);

		if (!bytes)
			bt_fail_no_memory(error);
		return bytes;
	}
	if (!has_room(arena, size) && !add_block(arena, size, error))
		return NULL;
	block = vec_last(&arena->blocks);
	block->used += size;
	return block->bytes + block->used - size;
}

void file_arena_free(struct file_arena *arena)
{
	vec_each(block, &arena->blocks)
		munmap(block->bytes, block->size);
	vec_free(&arena->blocks);
	if (arena->has_file)
		close(arena->fd);
	arena_free(&arena->memory);
}
