#include "decoder/callstack/copy_call_filter.h"

#include "decoder/callstack/callstack.h"
#include "decoder/sideband/selection.h"

static bool begin(void *context, struct tracked_thread *thread, struct tracked_call *call)
{
	struct copy_call_filter *filter = context;

	if (!call->is_entry_seen || ++filter->count != filter->wanted.number)
		return true;
	call->number = filter->count;
	filter->thread = thread;
	filter->call_index = (size_t)(call - thread->calls.items);
	filter->frame_count = thread->frames.count;
	filter->is_inlined = call->inlined;
	return true;
}

static bool end(void *context, struct tracked_thread *thread, const struct tracked_call *call,
		bool has_ended)
{
	struct copy_call_filter *filter = context;

	(void)thread;
	(void)call;
	filter->is_done = true;
	filter->has_ended = has_ended;
	return true;
}

static bool is_open(const struct copy_call_filter *filter, const struct tracked_thread *thread)
{
	return thread == filter->thread && !filter->is_done &&
	       thread->calls.items[filter->call_index].is_open;
}

/* Returns whether all the code of the innermost frame belongs to the wanted call. */
static bool is_inside(const struct copy_call_filter *filter, const struct tracked_thread *thread)
{
	return is_open(filter, thread) &&
	       (!filter->is_inlined || thread->frames.count > filter->frame_count);
}

static bool note_block(void *context, struct tracked_thread *thread,
		       const struct inlined_block *block)
{
	struct copy_call_filter *filter = context;
	struct run_part *last = filter->parts.count ? vec_last(&filter->parts) : NULL;

	if (!is_open(filter, thread) || is_inside(filter, thread))
		return true;
	if (!last || last->end != block->part.start)
		return vec_push(&filter->parts, block->part);
	last->end = block->part.end;
	last->insns += block->part.insns;
	return true;
}

static bool note_transfer(void *context, struct tracked_thread *thread,
			  const struct bt_call_event *event)
{
	(void)thread;
	if (!event->is_before_branch)
		((struct copy_call_filter *)context)->transfer = event->transfer;
	return true;
}

static bool emit_part(struct copy_call_filter *filter, const struct bt_item *run,
		      const struct run_part *part, selected_items *out)
{
	const bool has_start = bt_item_has(run, BT_HAS_START);

	if ((part->before || !filter->goes_on) && !select_start(out, run, part->start, 0))
		return false;
	vec_each(ptwrite, &filter->ptwrites)
		if ((!bt_item_has(ptwrite, BT_HAS_FROM)
			     ? part->insns == run->insns
			     : ptwrite->from >= part->start && ptwrite->from < part->end) &&
		    !vec_push(out, *ptwrite))
			return false;
	filter->goes_on = !has_start || part->before + part->insns == run->insns;
	return vec_push(out, has_start ? run_part_item(run, part) : *run);
}

/*
 * Filters an item whose frame is not wholly inside the wanted call. Only the parts of a run that
 * lie in the inlined copy are let through.
 */
static bool emit_own_code(struct copy_call_filter *filter, const struct bt_item *item,
			  selected_items *out)
{
	if (item->type == BT_ITEM_PTWRITE)
		return vec_push(&filter->ptwrites, *item);
	if (!filter->parts.count) {
		filter->goes_on &= item->type != BT_ITEM_SAMPLE && !item->insns &&
				   (filter->transfer == BT_TRANSFER_NONE ||
				    transfer_is_call(filter->transfer));
		return !filter->goes_on || vec_push(out, *item);
	}
	vec_each(part, &filter->parts)
		if (!emit_part(filter, item, part, out))
			return false;
	if (!filter->goes_on || filter->transfer == BT_TRANSFER_NONE ||
	    transfer_is_call(filter->transfer))
		return true;
	/* The stack of the selected history has no frame for this branch to go back to. */
	filter->goes_on = false;
	return select_exit(out, out->items[--out->count], filter->transfer);
}

static bool filter_item(struct copy_call_filter *filter, struct tracked_thread *thread,
			const struct bt_space *space, const struct bt_item *item,
			selected_items *out)
{
	const bool was_inside = is_inside(filter, thread);

	filter->transfer = BT_TRANSFER_NONE;
	filter->parts.count = 0;
	if (!inline_tracker_take(&filter->tracker, thread, space, item))
		return false;
	if (!was_inside && is_inside(filter, thread) && !filter->is_inlined)
		return select_call(out, thread->stack, item);
	if (!was_inside)
		return emit_own_code(filter, item, out);
	filter->goes_on = !filter->is_done &&
			  (is_inside(filter, thread) || filter->transfer == BT_TRANSFER_RETURN);
	return filter->goes_on
		       ? vec_push(out, *item)
		       : bt_item_breaks_flow(item) || select_exit(out, *item, filter->transfer);
}

void copy_call_filter_init(struct copy_call_filter *filter, struct copy_code *code)
{
	filter->tracker.hooks =
		(struct tracker_hooks){ begin, end, note_block, note_transfer, filter };
	filter->tracker.blocks.code = code;
}

bool copy_call_filter_apply(struct copy_call_filter *filter, const struct bt_batch *batch,
			    selected_items *out)
{
	const struct bt_selection *selection = filter->selection;
	struct tracked_thread *thread;

	/* The calls are numbered in the history that the rest of the selection leaves. */
	if ((filter->wanted.has_tid && batch->thread->tid != filter->wanted.tid) ||
	    !selection_has_batch(selection, batch))
		return true;
	if (!(thread = inline_tracker_thread(&filter->tracker, batch->thread)))
		return false;
	if (filter->thread && thread != filter->thread)
		return true;
	for (const struct bt_item *item = batch->items;
	     item < batch->items + batch->count && !filter->is_done; item++) {
		if (selection->time_count && !selection_has_time(selection, item->time))
			continue;
		if (!filter_item(filter, thread, batch->space, item, out))
			return false;
		if (item->type != BT_ITEM_PTWRITE)
			filter->ptwrites.count = 0;
	}
	/* If the history ends here, a call that is not open counts as ended. */
	if (filter->thread && !filter->is_done)
		filter->has_ended = !is_open(filter, thread);
	return true;
}

void copy_call_filter_free(struct copy_call_filter *filter)
{
	inline_tracker_free(&filter->tracker);
	vec_free(&filter->parts);
	vec_free(&filter->ptwrites);
}
