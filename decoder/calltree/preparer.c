#include "decoder/calltree/preparer.h"

#include "decoder/sideband/selection.h"

enum {
	/*
	 * In a shorter slice, calls rarely repeat, so grafting would be as much work as following.
	 */
	MIN_SLICE_ITEMS = 256
};

static bool prepare_slice(const struct preparer *preparer, struct subtree_builder *builder,
			  const struct decoded_segment *segment, const struct slice *slice,
			  struct prepared_calls *calls)
{
	const size_t first = slice->first + SLICE_UNFINISHED_HEAD;
	const size_t end = slice_end(segment, slice) - 1;
	struct prepared_slice prepared = { { first, .past = end },
					   .first_subtree = calls->subtrees.all.count };
	const struct bt_item *items = segment->items.items;

	if (preparer->settles) {
		if (!vec_reserve(&calls->settled, segment->items.count))
			return false;
		if (!settle_middle(preparer->summary, items, first, end, calls->settled.items,
				   &prepared.middle))
			return true;
		items = calls->settled.items;
	}
	if (!subtrees_build(&calls->subtrees, builder, slice->context.space, items,
			    prepared.middle.first, prepared.middle.past))
		return false;
	prepared.past_subtree = calls->subtrees.all.count;
	return vec_push(&calls->slices, prepared);
}

static bool prepare(void *context, unsigned worker, const struct decoded_segment *segment,
		    void **prepared)
{
	struct preparer *preparer = context;
	struct subtree_builder **builder = &preparer->builders[worker];
	struct prepared_calls *calls = *prepared ? *prepared : calloc(1, sizeof(*calls));

	*prepared = calls;
	if (!calls || (!*builder &&
		       !(*builder = subtree_builder_new(preparer->has_work, preparer->flattens))))
		return false;
	calls->slices.count = 0;
	subtrees_clear(&calls->subtrees);
	vec_each(slice, &segment->slices)
		if (slice_end(segment, slice) >= slice->first + MIN_SLICE_ITEMS &&
		    selection_has_thread(preparer->selection, slice->context.thread) &&
		    !prepare_slice(preparer, *builder, segment, slice, calls))
			return false;
	return true;
}

static void release(void *prepared)
{
	struct prepared_calls *calls = prepared;

	vec_free(&calls->slices);
	vec_free(&calls->settled);
	subtrees_free(&calls->subtrees);
	free(calls);
}

struct segment_hook *preparer_hook(struct preparer *preparer)
{
	preparer->hook =
		(struct segment_hook){ prepare, release, preparer, .keeps_slices_whole = true,
				       .ignores_cycle_insns = preparer->summary->has_cycles };
	return &preparer->hook;
}

void preparer_free(struct preparer *preparer)
{
	for (size_t i = 0; i < MAX_DECODING_THREADS; i++) {
		subtree_builder_free(preparer->builders[i]);
		preparer->builders[i] = NULL;
	}
}

struct prepared_batch preparer_find(const struct preparer *preparer, const struct bt_batch *batch)
{
	struct prepared_batch found = { .calls = preparer->hook.current.data };
	size_t rank;

	if (!found.calls || batch->count < MIN_SLICE_ITEMS - SLICE_UNFINISHED_HEAD)
		return found;
	found.first = (size_t)(batch->items - preparer->hook.current.items);
	rank = vec_rank(&found.calls->slices, middle.first, found.first + batch->count - 1);
	if (rank && found.calls->slices.items[rank - 1].middle.first >= found.first)
		found.slice = &found.calls->slices.items[rank - 1];
	return found;
}
