/*
 * The segment hook of a call tree. On the decoding threads, it shares out cycles and time in the
 * middle of each slice, and builds the subtrees of those runs.
 */
#ifndef DECODER_CALLTREE_PREPARER_H
#define DECODER_CALLTREE_PREPARER_H

#include "decoder/calltree/subtrees.h"
#include "decoder/history/attribution.h"
#include "decoder/pt/segment_hook.h"

struct prepared_slice {
	/* Its subtrees lie between `first` and `past`. Without a settler, only those are set. */
	struct settled_middle middle;
	size_t first_subtree;
	size_t past_subtree;
};

struct prepared_calls {
	VEC(struct prepared_slice) slices;
	VEC(struct bt_item) settled; /* with a settler: at the indexes of the segment's items */
	struct subtrees subtrees;
};

struct preparer {
	struct segment_hook hook;
	const struct bt_summary *summary;
	const struct bt_selection *selection;
	bool settles;
	bool flattens;
	bool has_work;
	struct subtree_builder *builders[MAX_DECODING_THREADS];
};

/* A batch, and what was prepared for it. */
struct prepared_batch {
	const struct prepared_calls *calls;
	const struct prepared_slice *slice; /* NULL if nothing was */
	size_t first;                       /* the index of the batch's first item */
};

/* Set the members from `summary` to `has_work` first, and zero the rest. */
struct segment_hook *preparer_hook(struct preparer *preparer);
void preparer_free(struct preparer *preparer);

/* `batch` is the one that the walk is delivering. */
struct prepared_batch preparer_find(const struct preparer *preparer, const struct bt_batch *batch);

#endif
