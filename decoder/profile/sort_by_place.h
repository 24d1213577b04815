/* Tallies in the order of the places that they are of, so that those of one place come together. */
#ifndef DECODER_PROFILE_SORT_BY_PLACE_H
#define DECODER_PROFILE_SORT_BY_PLACE_H

#include "decoder/base/index_sort.h"
#include "decoder/profile/run_counts.h"

struct placed_count {
	struct bt_place place;
	const struct run_count *entry;
};

/* All zeroes is empty. */
struct place_sorter {
	VEC(struct placed_count) all;
	VEC(struct sort_entry) order; /* of `all` */
};

/*
 * Orders by place, then by `compare` if that is not NULL, then as they were added.
 * False if memory is short.
 */
bool place_sorter_sort(struct place_sorter *sorter,
		       int (*compare)(const struct placed_count *a, const struct placed_count *b));
void place_sorter_free(struct place_sorter *sorter);

#endif
