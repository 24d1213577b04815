/*
 * The decode cache holds the nodes and steps that the fast path has worked out, and is shared by
 * the threads of a walk. One generation of the cache is an arena that never moves, and a hash table
 * into that arena.
 *
 * Both only grow, and an entry never changes once it is published, so readers take no lock. Every
 * entry can be recomputed, so it is harmless that two threads may add the same one, or that one
 * added while the table grows may be lost. When a generation reaches its cap, a new one is begun,
 * and the old one is freed when its last user releases it.
 */
#ifndef DECODER_PT_FAST_DECODE_CACHE_H
#define DECODER_PT_FAST_DECODE_CACHE_H

#include "decoder/image/insn.h"
#include "decoder/pt/fast/shared_text.h"

#include <btplug/history.h>
#include <support/util.h>

#include <pthread.h>
#include <stdatomic.h>

/* An offset in a generation's arena. 0 means none. */
typedef uint32_t cache_ref;

enum {
	CACHE_GRAIN = 32, /* every allocation's size is a multiple of this */
	CACHE_LINE = 64,
	CACHE_TAG_BITS = 7,
	CACHE_PROBE_STRIDE = 2 * 101,
	CACHE_RECENT_BITS = 14,
	MAX_LANES = 4, /* the most segments that one thread decodes in turns */
};

/*
 * A key is a reference that is a multiple of CACHE_LINE, scrambled so that its top bits can index
 * the table, plus a small tag in the low bits. Entries store keys, so the hot loop gets from one
 * entry to the next without a multiplication.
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

/* Returns the reference in a key, whose tag must be 0. */
static inline cache_ref cache_key_ref(uint32_t key)
{
	return key * CACHE_UNSCRAMBLE / 2;
}

/*
 * Returns the slot to probe for a key. The tags of one reference share a page, so that a loop needs
 * few TLB entries. The second attempt is in the same cache line, and the third in another page.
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
struct segment_decoder;

/* Where the threads of a walk find the newest generation. */
struct shared_cache {
	pthread_mutex_t lock;
	struct cache_generation *newest;
	uint64_t generation_count; /* how many have been begun */
	size_t cap;                /* in bytes */
};

/* One thread's handle on the cache. Zero-initialize to get a cache that is not shared. */
struct decode_cache {
	struct shared_cache *shared;
	const struct bt_walk *filter_walk; /* with BT_DETAIL_CALLS; the same in every thread */
	bool filters_for_costs;            /* with OUTPUT_CALL_COSTS; likewise */
	bool keeps_by_place;               /* as in struct merge_request; likewise */
	struct cache_generation *generation;
	uint64_t generation_number; /* as the shared cache numbers them */
	uint8_t *arena;
	struct cache_table *table;
	struct cache_slot *slots;
	unsigned shift;     /* from a key to its slot index */
	unsigned allowance; /* slots that it may fill before it takes the lock again */
	struct cache_chunk {
		cache_ref next;
		cache_ref end;
	} chunks[2];
	struct insn_cache insns;
	/* Kept for the next segments, since freeing one can make the heap shrink. */
	struct segment_decoder *lanes[MAX_LANES];
	/* Copies of recently used steps, few enough to fit the processor's cache and TLB. */
	struct cache_slot *recent_steps;
	/* The keys of recent TIP targets. */
	struct recent_target {
		uint64_t address;
		uint32_t code_number;
		uint32_t node;
	} targets[4096];
};

/*
 * Returns the slot for a step among the recent ones. A node's steps are adjacent, and may overlap
 * those of other nodes. This lookup is most of the time spent on a small program, so it is only a
 * mask and an addition.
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
	return &cache->targets[(address ^ address >> 12) % ARRAY_SIZE(cache->targets)];
}

/* A cap of 0 selects the default. */
void shared_cache_init(struct shared_cache *shared, size_t cap);
void shared_cache_free(struct shared_cache *shared);

/*
 * Makes the cache ready for decoding. It may switch to a new generation, so the caller must hold no
 * node. Returns false on allocation failure.
 */
bool cache_prepare(struct decode_cache *cache);
void cache_free(struct decode_cache *cache);

/* Releases a shared generation until cache_prepare, so that an idle thread keeps none alive. */
void cache_detach(struct decode_cache *cache);

/* Makes this thread look up the targets of TIPs again, after a shared text was withdrawn. */
void cache_forget_targets(struct decode_cache *cache);

/* Allocates zeroed bytes, aligned if `size` is CACHE_LINE. Returns 0 on allocation failure. */
cache_ref cache_alloc(struct decode_cache *cache, size_t size);

/*
 * Adds an entry, copying a slot's worth of `value`. It may switch to a new table, so the caller
 * must hold no slot. Returns NULL on allocation failure.
 */
const struct cache_slot *cache_insert(struct decode_cache *cache, uint32_t key, const void *value);

/* Returns the next slot that has a key, or NULL. Start with `*attempt` at 0. */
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

/* Reference counting, for code that keeps references after the decoding thread has moved on. */
struct cache_generation *cache_generation_hold(struct cache_generation *generation);
void cache_generation_release(struct cache_generation *generation); /* accepts NULL */
uint8_t *cache_generation_arena(const struct cache_generation *generation);
struct text_table *cache_generation_texts(struct cache_generation *generation);

/* Every reference is below this. */
size_t cache_generation_size(const struct cache_generation *generation);

#endif
