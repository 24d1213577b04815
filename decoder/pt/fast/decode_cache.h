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
typedef uint32_t cache_ref;

enum {
	CACHE_GRAIN = 32, /* all sizes are multiples of it */
	CACHE_LINE = 64,
	CACHE_TAG_BITS = 7,
	CACHE_PROBE_STRIDE = 2 * 101,
	CACHE_RECENT_BITS = 14,
};

/*
 * A key is a multiple of MEMO_LINE, scrambled so that its top bits can be a place in the table,
 * and a small tag below it. The hot loop gets from one entry to the next without a multiplication.
 */
#define CACHE_SCRAMBLE 0x13c6ef3U
#define CACHE_UNSCRAMBLE 0xa5eb5a3bU

static inline uint32_t cache_key(cache_ref ref, unsigned tag)
{
	return ref * 2 * CACHE_SCRAMBLE + tag;
}

static inline unsigned cache_key_tag(uint32_t key)
{
	return key % (1U << CACHE_TAG_BITS);
}

/* Of a key whose tag is 0. */
static inline cache_ref cache_key_ref(uint32_t key)
{
	return key * CACHE_UNSCRAMBLE / 2;
}

/*
 * Where a key is looked for. The tags of one reference share a page, so that a loop needs
 * few entries of the TLB. After a slot comes its neighbour in the cache line, then another page.
 */
static inline size_t cache_slot_index(uint32_t key, unsigned shift, size_t attempt)
{
	const size_t first = key >> shift ^ cache_key_tag(key);

	return ((first ^ attempt % 2) + attempt / 2 * CACHE_PROBE_STRIDE) & UINT32_MAX >> shift;
}

struct cache_slot {
	_Atomic uint32_t key; /* 0 in a free slot */
	uint32_t value[7];
};

struct cache_generation;

/* Where the threads of a walk find the newest store. */
struct shared_cache {
	pthread_mutex_t lock;
	struct cache_generation *newest;
	uint64_t generation_count; /* that it has had */
	size_t cap;                /* in bytes */
};

/* One thread's hold on a store. All zeroes is one that shares with nobody. */
struct decode_cache {
	struct shared_cache *shared;
	const struct bt_walk *filter_walk; /* with BT_DETAIL_CALLS; the same for all who share */
	struct cache_generation *generation;
	uint64_t generation_number; /* on the shelf */
	uint8_t *arena;
	struct cache_table *table;
	struct cache_slot *slots;
	unsigned shift;     /* from a key to its place */
	unsigned allowance; /* slots that it may fill before it asks again */
	struct cache_chunk {
		cache_ref next;
		cache_ref end;
	} chunks[2];
	struct insn_cache insns;
	/* Copies of the steps that it has used lately: few enough for the cache and the TLB. */
	struct cache_slot *recent_steps;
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
static inline struct cache_slot *cache_recent_step(struct cache_slot *recent_steps, uint32_t node,
						   unsigned tag)
{
	char *column = (char *)(recent_steps + tag);

	/* Keeps the compiler from adding the tag after the node. */
	__asm__("" : "+r"(column));
	return (struct cache_slot *)(column + node % (sizeof(*recent_steps) << CACHE_RECENT_BITS));
}

static inline struct recent_target *cache_recent_target(struct decode_cache *cache,
							uint64_t address)
{
	return &cache->targets[(address ^ address >> 10) % ARRAY_SIZE(cache->targets)];
}

/* A cap of 0 is the usual one. */
void shared_cache_init(struct shared_cache *shared, size_t cap);
void shared_cache_free(struct shared_cache *shared);

/* False if memory is short. It may move to a new store, so no node may be held. */
bool cache_prepare(struct decode_cache *cache);
void cache_free(struct decode_cache *cache);

/* Lets go of a shelf's store until memo_prepare, so that an idle thread keeps none alive. */
void cache_detach(struct decode_cache *cache);

/* Zeroes; a size of MEMO_LINE is aligned to that. 0 if memory is short. */
cache_ref cache_alloc(struct decode_cache *cache, size_t size);

/*
 * `value` is a slot's. NULL if memory is short. It may move to a new table, so no
 * slot may be held.
 */
const struct cache_slot *cache_insert(struct decode_cache *cache, uint32_t key, const void *value);

/* The next slot with a key, or NULL. `attempt` begins at 0. */
static inline const struct cache_slot *cache_find(const struct decode_cache *cache, uint32_t key,
						  size_t *attempt)
{
	for (;;) {
		const struct cache_slot *slot =
			&cache->slots[cache_slot_index(key, cache->shift, (*attempt)++)];
		uint32_t found;

		found = atomic_load_explicit(&slot->key, memory_order_acquire);
		if (likely(found == key))
			return slot;
		if (!found)
			return NULL;
	}
}

static inline void cache_prefetch(const struct decode_cache *cache, uint32_t key)
{
	__builtin_prefetch(&cache->slots[cache_slot_index(key, cache->shift, 0)]);
}

/* For those who keep references after the thread that gave them has moved on. */
struct cache_generation *cache_generation_hold(struct cache_generation *generation);
void cache_generation_release(struct cache_generation *generation); /* accepts NULL */
uint8_t *cache_generation_arena(const struct cache_generation *generation);
size_t
cache_generation_size(const struct cache_generation *generation); /* the bound of any reference */

#endif
