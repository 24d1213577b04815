/* Rebuilds the call stack at any position from the nearest checkpoint before it. */
#include "decoder/index/index.h"

/* The depth that a search for a return is watching, and whether the stack has left it. */
struct return_watch {
	struct bt_depth depth;
	bool left;
};

/* Applies items up to `end` or the end of the chunk, or until a watched frame is left. */
static bool advance(struct bt_index *index, uint64_t end, struct return_watch *watch)
{
	const struct decoded_chunk *decoded =
		decoded_chunk_of(index, index->stack_thread, index->stack_items);
	size_t offset = decoded ? index->stack_items - decoded->chunk->first : 0;
	const struct batch_span *span;

	if (!decoded)
		return false;
	end = MIN(end - decoded->chunk->first, decoded->items.count);
	for (span = span_of(decoded, offset); offset < end && !(watch && watch->left); offset++) {
		span += span != vec_last(&decoded->spans) && span[1].first == offset;
		if (bt_callstack_apply(index->stack, span->space, &decoded->items.items[offset]) &&
		    watch) {
			const struct bt_depth now = bt_callstack_depth(index->stack);

			watch->left =
				now.epoch == watch->depth.epoch && now.depth < watch->depth.depth;
		}
	}
	index->stack_items = decoded->chunk->first + offset;
	if (!bt_callstack_failed(index->stack))
		return true;
	/* The next seek starts again from a checkpoint. */
	index->stack_thread = NULL;
	index->failed = true;
	return false;
}

/* Makes the stack that of a thread after `items` of its items. */
static bool seek(struct bt_index *index, const struct thread_chunks *history, uint64_t items)
{
	const struct chunk *saved = chunk_of(history, items);

	while (!saved->stack)
		saved--;
	if (index->stack_thread != history || index->stack_items > items ||
	    index->stack_items < saved->first) {
		const bool restored = callstack_restore(index->stack, saved->stack);

		index->stack_thread = restored ? history : NULL;
		index->stack_items = saved->first;
		index->failed |= !restored;
		if (!restored)
			return false;
	}
	while (index->stack_items < items)
		if (!advance(index, items, NULL))
			return false;
	return true;
}

const struct bt_callstack *bt_index_stack(struct bt_index *index, struct bt_position position)
{
	const struct bt_point point = bt_index_point(index, position);

	if (!point.space ||
	    !seek(index, &index->threads[position.thread], position.item + point.past_run))
		return NULL;
	/*
	 * Entering the next run may have begun a new stack, so the stack must be rebuilt without
	 * that.
	 */
	if (point.past_run && index->stack_entered) {
		index->stack_thread = NULL;
		if (!seek(index, &index->threads[position.thread], position.item + 1))
			return NULL;
	}
	index->stack_entered = !point.past_run && marks_of(&point.run) & BT_MARK_BREAK;
	if (!point.past_run)
		callstack_enter_run(index->stack, &point.run);
	return index->stack;
}

enum bt_found bt_index_search_return(struct bt_index *index, struct bt_position *position,
				     struct bt_depth depth, uint64_t end,
				     const struct bt_search *search)
{
	const struct thread_chunks *history = &index->threads[position->thread];
	struct return_watch watch = { .depth = depth };

	end = MIN(end, history->items);
	for (uint64_t item = position->item + bt_index_point(index, *position).past_run;
	     item < end;) {
		const struct chunk *chunk = chunk_of(history, item);

		if (chunk->least_depth < depth.depth) {
			if (search->progress && !search->progress(search->context, item, end))
				return BT_FOUND_INTERRUPTED;
			if (!seek(index, history, item) || !advance(index, end, &watch))
				break;
		}
		if (watch.left)
			return bt_index_place(index, position->thread, index->stack_items - 1,
					      BT_BACKWARD, position)
				       ? BT_FOUND_MARK
				       : BT_FOUND_NOTHING;
		item = chunk->first + chunk->count;
	}
	return BT_FOUND_NOTHING;
}
