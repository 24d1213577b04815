/*
 * The index's private structures. A thread's history is cut into chunks: its consecutive items from
 * one PT segment, or from a few hundred samples. The index stores only a summary and a resume point
 * for each chunk, and decodes its items again when they are needed. All that it stores for chunks
 * is in a file arena.
 */
#ifndef DECODER_INDEX_INDEX_H
#define DECODER_INDEX_INDEX_H

#include "decoder/base/file_arena.h"
#include "decoder/callstack/callstack.h"
#include "decoder/callstack/checkpoint.h"
#include "decoder/history/walk.h"
#include "decoder/index/bloom_filter.h"

#include <btplug/index.h>

enum {
	CACHED_CHUNKS = 4
};

struct chunk {
	struct resume_point resume_point;
	uint64_t first; /* among the thread's items */
	size_t count;
	struct bt_item first_item;
	uint64_t keys[BT_KEY_COUNT]; /* of the first item */
	unsigned marks;              /* the enum bt_mark bits of all its items */
	int64_t least_depth;         /* of the call stack */
	/* The code that ran, so that a search can skip the chunk. Its neighbours may share this. */
	struct bloom_filter *executed;
	/* A checkpoint before the first item; NULL if it would be too large. */
	const struct stack_state *stack;
};

struct thread_chunks {
	const struct bt_thread *thread;
	VEC(struct chunk) chunks; /* only build.c may grow it */
	uint64_t items;
};

/* The items of a decoded chunk that came in one batch. */
struct batch_span {
	size_t first;
	const struct bt_space *space;
	const char *comm;
	uint64_t sample; /* or 0 */
};

struct decoded_chunk {
	const struct chunk *chunk; /* NULL if this cache entry is empty */
	VEC(struct bt_item) items; /* followed by the next chunk's first item, or a gap */
	VEC(struct batch_span) spans;
	uint64_t last_use;
};

struct bt_index {
	const struct bt_recording *recording;
	struct thread_chunks *threads; /* by thread */
	struct file_arena arena;
	struct pt_redecoder redecoder;
	struct decoded_chunk cache[CACHED_CHUNKS];
	uint64_t uses;
	bool failed;

	struct bt_callstack *stack;
	const struct thread_chunks *stack_thread; /* the thread that `stack` is for, or NULL */
	uint64_t stack_items;                     /* how many have been applied */
	/* `stack` already has the function in which history resumed after a BT_MARK_BREAK. */
	bool stack_entered;
};

static inline const struct chunk *chunk_of(const struct thread_chunks *history, uint64_t item)
{
	return &history->chunks.items[vec_rank(&history->chunks, first, item) - 1];
}

/*
 * Returns the decoded chunk that holds an item, valid until the next call. On allocation failure it
 * returns NULL and sets `failed`.
 */
const struct decoded_chunk *decoded_chunk_of(struct bt_index *index,
					     const struct thread_chunks *history, uint64_t item);

static inline const struct batch_span *span_of(const struct decoded_chunk *decoded, size_t offset)
{
	return &decoded->spans.items[vec_rank(&decoded->spans, first, offset) - 1];
}

static inline bool is_row(const struct bt_item *item)
{
	return item->type == BT_ITEM_RUN || item->type == BT_ITEM_PAUSE;
}

/*
 * Returns an item's key. `rows` counts the rows up to it, and `sample` is its sample's number or 0.
 */
static inline uint64_t key_of(enum bt_key key, const struct bt_item *item, uint64_t rows,
			      uint64_t sample)
{
	if (key == BT_KEY_ROW)
		return rows;
	if (key == BT_KEY_ORDER && sample)
		return sample;
	return item->time == BT_NO_TIME ? 0 : item->time;
}

/* int3 is of the same kind, but is one byte long. */
static inline bool is_system_call(const struct bt_item *run)
{
	return run->kind == BT_KIND_SYSCALL && run->size != 1;
}

static inline unsigned marks_of(const struct bt_item *item)
{
	switch (item->type) {
	case BT_ITEM_RUN:
		if (unlikely(!bt_item_is_retired(item)))
			return item->speculation == BT_SPEC_WRONG_PATH ? BT_MARK_WRONG_PATH : 0;
		return (bt_item_has(item, BT_MISPREDICTED) ? BT_MARK_MISPREDICT : 0) |
		       (is_system_call(item) ? BT_MARK_SYSCALL : 0) |
		       (bt_item_has(item, BT_HAS_START) ? 0
			: item->reason                  ? BT_MARK_BREAK | BT_MARK_GAP
							: BT_MARK_BREAK);
	case BT_ITEM_PAUSE:
		if (item->kind == BT_KIND_START || item->kind == BT_KIND_EXEC)
			return BT_MARK_BREAK;
		return item->kind == BT_KIND_SIGNAL ? BT_MARK_SIGNAL : 0;
	case BT_ITEM_GAP:
		return BT_MARK_BREAK | BT_MARK_GAP;
	default:
		return BT_MARK_BREAK;
	}
}

/* Where execution went, or would have gone, after a run. */
static inline uint64_t address_after(const struct bt_item *run)
{
	return bt_item_has(run, BT_HAS_TO) ? run->to : run->from + run->size;
}

/*
 * A run has one position for each instruction. If a signal or a break in history follows, it has
 * one more, at the instruction that did not execute.
 */
struct position_count {
	uint32_t inside;
	uint32_t all;
};

struct position_count count_positions(const struct bt_index *index,
				      const struct decoded_chunk *decoded, size_t offset);

#endif
