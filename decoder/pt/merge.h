/*
 * Decodes segments on a pool of threads, a few ahead, and merges their items
 * by time. Memory is one decoded segment for each stream in progress, plus those few.
 */
#ifndef DECODER_PT_MERGE_H
#define DECODER_PT_MERGE_H

#include "decoder/pt/flow.h"

/* A slice, or as much of it as precedes the next item of another stream. */
struct piece {
	struct context context;
	int32_t cpu;
	struct bt_item *items;
	size_t count; /* may be 0, with work that was not listed */
	struct tally unlisted;
	bool cut;   /* the window left out earlier trace that could hold this thread */
	bool early; /* it begins before the window is whole, or before its cycles have a start */
};

struct merge {
	const struct bt_walk *walk; /* all but `visit` */
	bool counting;              /* see fast_options */
	bool (*visit)(void *context, struct piece *piece);
	void *context;
	struct bt_totals *totals; /* gets the figures about segments */
};

enum bt_walk_end pt_merge(const struct pt_trace *trace, const struct merge *merge,
			  struct bt_error *error);

#endif
