/* Tallies in the order of the places that they are of, so that those of one place come together. */
#ifndef DECODER_PROFILE_SORT_BY_PLACE_H
#define DECODER_PROFILE_SORT_BY_PLACE_H

#include "decoder/base/index_sort.h"
#include "decoder/profile/run_counts.h"

struct placed {
	struct bt_place place;
	const struct tally *tally;
};

/* All zeroes is empty. */
struct placing {
	VEC(struct placed) all;
	VEC(struct sort_entry) order; /* of `all` */
};

/*
 * Orders by place, then by `compare` if that is not NULL, then as they were added.
 * False if memory is short.
 */
bool placing_sort(struct placing *placing,
		  int (*compare)(const struct placed *a, const struct placed *b));
void placing_free(struct placing *placing);

#endif
