/*
 * What the fast path has worked out, shared by the threads of a walk: an arena
 * that never moves, and a hash table into it.
 *
 * Both only grow, and nothing in them changes once it is published, so readers
 * take no lock. All of it can be worked out again: two threads may add the same
 * thing, and an entry that is added while the table is being enlarged may be lost.
 * At its cap, a store is left to those who still hold it, and a new one is begun.
 */
#ifndef DECODER_PT_MEMO_H
#define DECODER_PT_MEMO_H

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
};

/*
 * A key is a multiple of MEMO_LINE and a small tag, scrambled so that its top bits are its
 * place in the table. Keys add up: memo_key(ref, tag) is memo_key(ref, 0) + memo_key(0, tag).
 * So the hot loop gets from one entry to the next with an addition and a shift.
 */
#define MEMO_SCRAMBLE 0x9e3779b1U
#define MEMO_UNSCRAMBLE 0x0e8b2f51U

static inline uint32_t memo_key(memo_ref ref, unsigned tag)
{
	return (ref * 2 + tag) * MEMO_SCRAMBLE;
}

/* Of a key whose tag is 0. */
static inline memo_ref memo_key_ref(uint32_t key)
{
	return key * MEMO_UNSCRAMBLE / 2;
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
	size_t cap; /* in bytes */
};

/* One thread's hold on a store. All zeroes is one that shares with nobody. */
struct memo {
	struct memo_shelf *shelf;
	const struct bt_walk *sifts_for; /* with BT_DETAIL_CALLS; the same for all who share */
	struct memo_store *store;
	uint8_t *arena;
	struct memo_table *table;
	struct memo_slot *slots; /* after the last, one is always free */
	unsigned shift;          /* from a key to its place */
	unsigned allowance;      /* slots that it may fill before it asks again */
	struct memo_chunk {
		memo_ref next;
		memo_ref end;
	} chunks[2];
	struct insn_cache insns;
};

/* A cap of 0 is the usual one. */
void memo_shelf_init(struct memo_shelf *shelf, size_t cap);
void memo_shelf_free(struct memo_shelf *shelf);

/* False if memory is short. It may move to a new store, so no node may be held. */
bool memo_prepare(struct memo *memo);
void memo_free(struct memo *memo);

/* Zeroes; a size of MEMO_LINE is aligned to that. 0 if memory is short. */
memo_ref memo_alloc(struct memo *memo, size_t size);

/*
 * `value` is a slot's. NULL if memory is short. It may move to a new table, so no
 * slot may be held.
 */
const struct memo_slot *memo_insert(struct memo *memo, uint32_t key, const void *value);

/* The next slot with a key, after `slot` or from the start if that is NULL. NULL if none. */
static inline const struct memo_slot *memo_find(const struct memo *memo, uint32_t key,
						const struct memo_slot *slot)
{
	for (size_t i = slot ? (size_t)(slot - memo->slots) + 1 : key >> memo->shift;; i++) {
		uint32_t found;

		slot = &memo->slots[i & UINT32_MAX >> memo->shift];
		found = atomic_load_explicit(&slot->key, memory_order_acquire);
		if (likely(found == key))
			return slot;
		if (!found)
			return NULL;
	}
}

/* For those who keep references after the thread that gave them has moved on. */
struct memo_store *memo_store_hold(struct memo_store *store);
void memo_store_release(struct memo_store *store); /* accepts NULL */
uint8_t *memo_store_arena(const struct memo_store *store);
size_t memo_store_size(const struct memo_store *store); /* the bound of any reference */

#endif
