/*
 * The first stage of building a profile. It counts the history by run-time address, with one hash
 * lookup for each item. Addresses are converted to places later, in profile.c, once for each entry.
 */
#ifndef DECODER_PROFILE_RUN_COUNTS_H
#define DECODER_PROFILE_RUN_COUNTS_H

#include "decoder/base/key_table.h"
#include "decoder/profile/profile_walk.h"
#include "decoder/profile/run_count.h"

/* A hash table of entries by their link-time places. To stay small, it does not store its keys. */
struct place_table {
	struct place_slot {
		uint32_t hash;
		uint32_t number; /* 0 in a free slot */
	} * slots;
	size_t mask;
	uint32_t count;
};

/* Zero-initialize it, and then set the members up to `all`. */
struct run_counts {
	unsigned omissions; /* enum bt_profile_omission */
	/* As in struct profile_walk_options. */
	bool (*visit_calls)(void *context, const struct bt_batch *batch);
	void *calls_context;
	struct segment_hook *calls_hook;
	VEC(struct run_count) all;
	/* These two give the number of an entry, from 1. */
	struct key_table keys;       /* by run-time address; emptied when it is large */
	struct place_table by_place; /* empty until the entries are compacted */
	uint64_t gaps;
};

/* Walks the history and counts it. The caller must free `counts` even on failure. */
bool run_counts_collect(struct run_counts *counts, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error);
void run_counts_free(struct run_counts *counts);

#endif
