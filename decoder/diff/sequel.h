/*
 * Follows a thread from a decision to what came next in the user's source. The code alone cannot
 * tell, because the rest of a line often has more branches, in inlined library code above all.
 */
#ifndef DECODER_DIFF_SEQUEL_H
#define DECODER_DIFF_SEQUEL_H

#include "decoder/diff/diff.h"

struct sequel_search {
	size_t row;        /* for the caller's use */
	uint32_t skipped;  /* the instructions of the next item, up to and including the branch */
	uint32_t followed; /* the instructions since then */
};

/*
 * Passes the item that has the decision, or the thread's next one. Returns false when the search is
 * over; the decision then has its sequel, if one was found.
 */
bool sequel_follow(struct sequel_search *search, struct bt_decision *decision,
		   const struct bt_space *space, const struct bt_item *item);

#endif
