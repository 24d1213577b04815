/* Sorts run counts by place, so that the entries of one place are adjacent and can be merged. */
#ifndef DECODER_PROFILE_SORT_BY_PLACE_H
#define DECODER_PROFILE_SORT_BY_PLACE_H

#include "decoder/base/index_sort.h"
#include "decoder/profile/run_counts.h"

struct placed_count {
	struct bt_place place;
	const struct run_count *entry;
};

/* Zero-initialize it, and then add the entries to `all`. */
struct place_sorter {
	VEC(struct placed_count) all;
	VEC(struct sort_entry) order; /* indexes into `all`, in sorted order */
};

/*
 * Fills in `order`. Entries are ordered by place, then by `compare` unless it is NULL, and then in
 * the order in which they were added. Returns false on allocation failure.
 */
bool place_sorter_sort(struct place_sorter *sorter,
		       int (*compare)(const struct placed_count *a, const struct placed_count *b));
void place_sorter_free(struct place_sorter *sorter);

#endif
