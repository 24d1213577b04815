/*
 * A hash table of the distinct runs of a history. A walk works out once what it needs to know of a
 * run, and keeps that in the run's record, which begins with a struct known_run.
 */
#ifndef DECODER_PATHS_RUN_TABLE_H
#define DECODER_PATHS_RUN_TABLE_H

#include <btplug/history.h>
#include <support/map.h>
#include <support/util.h>

enum {
	MAX_KNOWN_RUNS = (1 << 18) - (1 << 15)
};

/* The effects that decoder/callstack/plain_transfers.h can apply. */
enum stack_effect {
	EFFECT_OTHER,
	EFFECT_LOCAL_JUMP,
	EFFECT_CALL,
	EFFECT_RETURN,
	EFFECT_TAIL_CALL,
};

/* All members but `effect` are the key. */
struct known_run {
	const struct bt_space *space;
	uint64_t start;
	uint64_t from;
	uint64_t to;
	uint32_t insns;
	uint8_t kind;
	uint8_t effect; /* enum stack_effect */
};

/* Set the first three members, zero the others, and then call run_table_init. */
struct run_table {
	size_t record_size;
	/*
	 * Fills in the rest of a new record, which is zeroed. Returns false on allocation failure.
	 */
	bool (*describe)(void *context, struct known_run *record, const struct bt_item *run);
	void *context;

	char *records; /* aligned to a cache line; record 0 matches no run */
	size_t count;
	size_t reserved;
	size_t capacity;
	uint32_t *slots; /* indexes of records */
	size_t mask;
};

/* Returns false on allocation failure. The caller must free the table even then. */
bool run_table_init(struct run_table *table);
void run_table_free(struct run_table *table);

/*
 * Each address space has runs of its own, so a walk must empty the table between batches once it is
 * full. The limit leaves room for a batch's runs below the next power of two.
 */
static inline bool run_table_is_full(const struct run_table *table)
{
	return table->count - table->reserved >= MAX_KNOWN_RUNS;
}

/* Drops all records. The indexes below `reserved`, at least 1, then match no run. */
void run_table_clear(struct run_table *table, size_t reserved);

/* A record is valid until the next run is added. */
static inline void *run_table_record(const struct run_table *table, size_t index)
{
	return table->records + index * table->record_size;
}

/* Returns the index of a run's record, which may be new, or 0 on allocation failure. */
uint32_t run_table_find(struct run_table *table, const struct bt_space *space,
			const struct bt_item *run);

/*
 * Gives for each item the index of a record that is most likely its own, and prefetches that
 * record. Many at once are quicker than run_table_find for each, since their cache misses overlap.
 */
void run_table_guess(const struct run_table *table, const struct bt_space *space,
		     const struct bt_item *items, size_t count, uint32_t *indexes);

static inline size_t run_hash(const struct bt_space *space, uint64_t start, uint64_t from,
			      uint64_t to)
{
	return hash_pair(from + (to << 20) + (uintptr_t)space, start);
}

static inline bool known_run_matches(const struct known_run *known, const struct bt_space *space,
				     const struct bt_item *run)
{
	return !((known->start ^ run->start) | (known->from ^ run->from) | (known->to ^ run->to) |
		 ((uintptr_t)known->space ^ (uintptr_t)space) | (known->insns ^ run->insns) |
		 (uint8_t)(known->kind ^ run->kind));
}

#endif
