#include "capture/recorder/undo/log.h"

#include <pub_tool_hashtable.h>

#include "capture/recorder/undo/system.h"

enum {
	ADVICE_HUGE_PAGES = 14,     /* MADV_HUGEPAGE */
	ADVICE_WIPE_ON_FORK = 18,   /* MADV_WIPEONFORK */
	SMALL_PAGE_BYTES = 2 << 20, /* of the ring's start, so that a short run stays cheap */
	SHADOW = 1,
};

/* A VgHashNode. */
struct block_ops {
	struct block_ops *next;
	UWord hash;
	uint32_t first;
	uint32_t count;
};

static uint8_t *ring;
static uint64_t ring_chunks, chunks_begun;
static uint8_t *chunk;
static struct log_cursor cursor;
static ThreadId selected;
static XArray *ops;
static VgHashTable *blocks;

static void begin_chunk(void)
{
	chunk = ring + chunks_begun++ % ring_chunks * VALUE_CHUNK;
	cursor = (struct log_cursor){ .next = chunk + sizeof(uint32_t),
				      .limit = chunk + VALUE_CHUNK - LOG_MAX_RECORD };
}

static void write_chunk_size(void)
{
	*(uint32_t *)chunk = (uint32_t)((size_t)(cursor.next - chunk) - sizeof(uint32_t));
}

bool log_init(uint64_t capacity)
{
	SysRes mapped;

	ring_chunks = capacity / VALUE_CHUNK;
	mapped = VG_(am_mmap_anon_float_valgrind)(log_capacity());
	ring = sr_isError(mapped) ? NULL : (uint8_t *)sr_Res(mapped);
	if (!ring)
		return false;
	/* Both are only for speed. Without the second, a fork would make each page fault again. */
	if (log_capacity() > SMALL_PAGE_BYTES)
		system_advise(ring + SMALL_PAGE_BYTES, log_capacity() - SMALL_PAGE_BYTES,
			      ADVICE_HUGE_PAGES);
	system_advise(ring, log_capacity(), ADVICE_WIPE_ON_FORK);
	ops = VG_(newXA)(VG_(malloc), "btplug.ops", VG_(free), sizeof(struct value_op));
	blocks = VG_(HT_construct)("btplug.blocks");
	log_restart();
	return true;
}

uint64_t log_capacity(void)
{
	return ring_chunks * VALUE_CHUNK;
}

void log_restart(void)
{
	chunks_begun = 0;
	selected = 1;
	begin_chunk();
}

void log_lend(ThreadId id)
{
	log_select(id);
	VG_(set_shadow_regs_area)(id, SHADOW, 0, sizeof(cursor), (const UChar *)&cursor);
}

void log_reclaim(ThreadId id)
{
	uint32_t tag;

	VG_(get_shadow_regs_area)(id, (UChar *)&cursor, SHADOW, 0, sizeof(cursor));
	if (!cursor.progress)
		return;
	for (const struct value_op *op = VG_(indexXA)(ops, cursor.progress - 1);; op--) {
		cursor.next += op->data_size;
		if (op->kind & OP_FIRST)
			break;
	}
	tag = value_tag(cursor.progress - 1, false);
	__builtin_memcpy(cursor.next, &tag, sizeof(tag));
	cursor.next += sizeof(tag);
	cursor.progress = 0;
}

void log_next_chunk(uint8_t *guest_state)
{
	struct log_cursor *lent = (struct log_cursor *)(guest_state + LOG_CURSOR_OFFSET(next));

	cursor.next = lent->next;
	write_chunk_size();
	begin_chunk();
	*lent = cursor;
}

static void append(struct value_event event, const void *old, size_t size)
{
	if (cursor.next + size + sizeof(event) > chunk + VALUE_CHUNK) {
		write_chunk_size();
		begin_chunk();
	}
	event.tag = VALUE_EVENT_TAG;
	system_copy(cursor.next, old, size);
	__builtin_memcpy(cursor.next + size, &event, sizeof(event));
	cursor.next += size + sizeof(event);
}

void log_event(struct value_event event, const void *old)
{
	if (!old) {
		append(event, NULL, 0);
		return;
	}
	for (uint64_t done = 0; done < event.size; done += LOG_MAX_EVENT_DATA) {
		struct value_event part = event;

		part.address += done;
		part.size = VG_MIN(event.size - done, LOG_MAX_EVENT_DATA);
		append(part, (const uint8_t *)old + done, part.size);
	}
}

void log_select(ThreadId id)
{
	if (id != selected)
		log_event((struct value_event){ .kind = EVENT_SWITCH, .address = selected }, NULL);
	selected = id;
}

uint32_t log_add_op(struct value_op op)
{
	return (uint32_t)VG_(addToXA)(ops, &op);
}

static Word compare_blocks(const void *left, const void *right)
{
	const struct block_ops *a = left, *b = right;

	return a->count != b->count ||
	       VG_(memcmp)(VG_(indexXA)(ops, a->first), VG_(indexXA)(ops, b->first),
			   a->count * sizeof(struct value_op));
}

uint32_t log_end_block(uint32_t first)
{
	const struct value_op *op = VG_(indexXA)(ops, first);
	/* The first operation holds the block's address. */
	struct block_ops block = { .hash = op->constant,
				   .first = first,
				   .count = (uint32_t)VG_(sizeXA)(ops) - first };
	struct block_ops *known = VG_(HT_gen_lookup)(blocks, &block, compare_blocks);

	if (known) {
		VG_(dropTailXA)(ops, block.count);
		return known->first;
	}
	known = VG_(perm_malloc)(sizeof(block), sizeof(UWord));
	*known = block;
	VG_(HT_add_node)(blocks, known);
	return first;
}

void log_describe(struct value_root *root)
{
	write_chunk_size();
	root->slot = selected;
	root->ring = (struct value_array){ (Addr)ring, ring_chunks };
	root->chunks_begun = chunks_begun;
	root->ops = system_array(ops);
}
