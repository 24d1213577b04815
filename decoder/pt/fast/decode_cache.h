/*
 * What the fast path has worked out, shared by the threads of a walk: an arena
 * that never moves, and a hash table into it.
 *
 * Both only grow, and nothing in them changes once it is published, so readers
 * take no lock. All of it can be worked out again: two threads may add the same
 * thing, and an entry that is added while the table is being enlarged may be lost.
 * At its cap, a store is left to those who still hold it, and a new one is begun.
 */
#ifndef DECODER_PT_FAST_DECODE_CACHE_H
#define DECODER_PT_FAST_DECODE_CACHE_H

#include "decoder/image/insn.h"

#include <btplug/history.h>
#include <support/util.h>

#include <pthread.h>
#include <stdatomic.h>

/* An offset in a store's arena. Nothing is at 0. */
typedef uint32_t memo_ref;

enum {
	MEMO_GRAIN = 32, /* all sizes are multiples of it */
	MEMO_LINE = 64,
	MEMO_TAG_BITS = 7,
	MEMO_PROBE_STRIDE = 2 * 101,
	MEMO_RECENT_BITS = 14,
};

/*
 * A key is a multiple of MEMO_LINE, scrambled so that its top bits can be a place in the table,
 * and a small tag below it. The hot loop gets from one entry to the next without a multiplication.
 */
#define MEMO_SCRAMBLE 0x13c6ef3U
#define MEMO_UNSCRAMBLE 0xa5eb5a3bU

static inline uint32_t memo_key(memo_ref ref, unsigned tag)
{
	return ref * 2 * MEMO_SCRAMBLE + tag;
}

static inline unsigned memo_key_tag(uint32_t key)
{
	return key % (1U << MEMO_TAG_BITS);
}

/* Of a key whose tag is 0. */
static inline memo_ref memo_key_ref(uint32_t key)
{
	return key * MEMO_UNSCRAMBLE / 2;
}

/*
 * Where a key is looked for. The tags of one reference share a page, so that a loop needs
 * few entries of the TLB. After a slot comes its neighbour in the cache line, then another page.
 */
static inline size_t memo_place(uint32_t key, unsigned shift, size_t attempt)
{
	const size_t first = key >> shift ^ memo_key_tag(key);

	return ((first ^ attempt % 2) + attempt / 2 * MEMO_PROBE_STRIDE) & UINT32_MAX >> shift;
}

struct memo_slot {
	_Atomic uint32_t key; /* 0 in a free slot */
	uint32_t value[7];
};

struct memo_store;

/* Where the threads of a walk find the newest store. */
struct memo_shelf {
	pthread_mutex_t lock;
	struct memo_store *newest;
	uint64_t stores; /* that it has had */
	size_t cap;      /* in bytes */
};

/* One thread's hold on a store. All zeroes is one that shares with nobody. */
struct memo {
	struct memo_shelf *shelf;
	const struct bt_walk *sifts_for; /* with BT_DETAIL_CALLS; the same for all who share */
	struct memo_store *store;
	uint64_t store_number; /* on the shelf */
	uint8_t *arena;
	struct memo_table *table;
	struct memo_slot *slots;
	unsigned shift;     /* from a key to its place */
	unsigned allowance; /* slots that it may fill before it asks again */
	struct memo_chunk {
		memo_ref next;
		memo_ref end;
	} chunks[2];
	struct insn_cache insns;
	/* Copies of the steps that it has used lately: few enough for the cache and the TLB. */
	struct memo_slot *recent_steps;
	/* The nodes that TIPs have led to lately, as keys, in the first cache. */
	struct recent_target {
		uint64_t address;
		uintptr_t code;
		uint32_t node;
	} targets[1024];
};

/*
 * A node's steps lie in a row, which others overlap. Nearly all the time of a small program is
 * the way from a node to its step, so that is one operation and an addition.
 */
static inline struct memo_slot *memo_recent_step(struct memo_slot *recent_steps, uint32_t node,
						 unsigned tag)
{
	char *column = (char *)(recent_steps + tag);

	/* Keeps the compiler from adding the tag after the node. */
	__asm__("" : "+r"(column));
	return (struct memo_slot *)(column + node % (sizeof(*recent_steps) << MEMO_RECENT_BITS));
}

static inline struct recent_target *memo_recent_target(struct memo *memo, uint64_t address)
{
	return &memo->targets[(address ^ address >> 10) % ARRAY_SIZE(memo->targets)];
}

/* A cap of 0 is the usual one. */
void memo_shelf_init(struct memo_shelf *shelf, size_t cap);
void memo_shelf_free(struct memo_shelf *shelf);

/* False if memory is short. It may move to a new store, so no node may be held. */
bool memo_prepare(struct memo *memo);
void memo_free(struct memo *memo);

/* Lets go of a shelf's store until memo_prepare, so that an idle thread keeps none alive. */
void memo_rest(struct memo *memo);

/* Zeroes; a size of MEMO_LINE is aligned to that. 0 if memory is short. */
memo_ref memo_alloc(struct memo *memo, size_t size);

/*
 * `value` is a slot's. NULL if memory is short. It may move to a new table, so no
 * slot may be held.
 */
const struct memo_slot *memo_insert(struct memo *memo, uint32_t key, const void *value);

/* The next slot with a key, or NULL. `attempt` begins at 0. */
static inline const struct memo_slot *memo_find(const struct memo *memo, uint32_t key,
						size_t *attempt)
{
	for (;;) {
		const struct memo_slot *slot =
			&memo->slots[memo_place(key, memo->shift, (*attempt)++)];
		uint32_t found;

		found = atomic_load_explicit(&slot->key, memory_order_acquire);
		if (likely(found == key))
			return slot;
		if (!found)
			return NULL;
	}
}

static inline void memo_prefetch(const struct memo *memo, uint32_t key)
{
	__builtin_prefetch(&memo->slots[memo_place(key, memo->shift, 0)]);
}

/* For those who keep references after the thread that gave them has moved on. */
struct memo_store *memo_store_hold(struct memo_store *store);
void memo_store_release(struct memo_store *store); /* accepts NULL */
uint8_t *memo_store_arena(const struct memo_store *store);
size_t memo_store_size(const struct memo_store *store); /* the bound of any reference */

#endif
