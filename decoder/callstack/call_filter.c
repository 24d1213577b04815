#include "decoder/callstack/call_filter.h"

#include "decoder/callstack/copy_call_filter.h"
#include "decoder/callstack/plain_transfers.h"
#include "decoder/sideband/selection.h"

#include <support/util.h>

enum {
	PAGE_BYTES = 4096
};

bool call_counter_matches(struct call_counter *counter, const struct bt_callstack *stack,
			  const struct bt_space *space, enum bt_transfer transfer)
{
	const struct bt_place *entry = &counter->function->entry;
	struct bt_place place;
	uint64_t address;

	if (!transfer_is_call(transfer))
		return false;
	address = bt_callstack_frame(stack, 0)->entry;
	if (address == counter->address && space == counter->space)
		return true;
	/* Wherever a binary is mapped, a function has the same offset in its page. */
	if ((address - entry->address) % PAGE_BYTES)
		return false;
	place = bt_place_at(space, address);
	if (place.binary != entry->binary || place.link_address != entry->link_address)
		return false;
	counter->space = space;
	counter->address = address;
	return true;
}

/* Returns whether an address is in a symbol of the filter's function, or in its cold part. */
static bool is_in_function(struct call_filter *filter, const struct bt_space *space,
			   uint64_t address)
{
	return filter->code.count ? copy_code_role(&filter->code, space, address) == IN_SYMBOL_COPY
				  : function_has_address(filter->counter.function, space, address);
}

static bool is_in_copy(struct call_filter *filter, const struct bt_space *space, uint64_t address)
{
	return filter->code.count && copy_code_role(&filter->code, space, address) != IN_NO_COPY;
}

static bool calls_function(struct call_filter *filter, const struct bt_callstack *stack,
			   const struct bt_space *space, enum bt_transfer transfer)
{
	return filter->code.count
		       ? is_in_function(filter, space, bt_callstack_frame(stack, 0)->entry)
		       : call_counter_matches(&filter->counter, stack, space, transfer);
}

/* Marks the frame at an index from the innermost as the one that the thread is inside. */
static void go_inside(struct filtered_thread *thread, size_t index)
{
	thread->is_inside = true;
	thread->at = bt_callstack_depth(thread->stack);
	thread->at.depth -= (int64_t)index;
	thread->serial = bt_callstack_frame(thread->stack, index)->serial;
}

/* Returns whether the function's frame is still there, and is not being used for a new call. */
static bool stays_inside(const struct filtered_thread *thread, enum bt_transfer transfer)
{
	const struct bt_depth now = bt_callstack_depth(thread->stack);
	const struct bt_frame *frame;

	if (!bt_callstack_size(thread->stack) || now.epoch != thread->at.epoch ||
	    now.depth < thread->at.depth + transfer_is_call(transfer))
		return false;
	/* A very deep stack forgets its outer frames. */
	frame = bt_callstack_frame(thread->stack, (size_t)(now.depth - thread->at.depth));
	return !frame || frame->serial == thread->serial;
}

static bool emit(struct call_filter *filter, struct bt_item item)
{
	return vec_push(&filter->items, item);
}

/* Resumes the selection if a stack that begins or comes back has the function on it. */
static bool look_for_frame(struct call_filter *filter, struct filtered_thread *thread,
			   const struct bt_space *space, const struct bt_item *item,
			   uint64_t address)
{
	if (filter->selection->call)
		return true;
	for (size_t index = bt_callstack_size(thread->stack); index--;) {
		const struct bt_frame *frame = bt_callstack_frame(thread->stack, index);

		if (is_in_function(filter, space, frame->entry) ||
		    is_in_copy(filter, space, frame->call_site)) {
			go_inside(thread, index);
			return select_start(&filter->items, item, address, 0);
		}
	}
	return true;
}

static bool is_span_thread(const struct call_filter *filter, const struct bt_batch *batch)
{
	return batch->thread->index == filter->span.thread.index;
}

/* Resumes the selection of one call if a switch goes back to the stack that has that call. */
static bool resume_call(struct call_filter *filter, struct filtered_thread *thread,
			const struct bt_batch *batch, const struct bt_item *item)
{
	const struct stack_switch *made = callstack_last_switch(thread->stack);

	if (!made || !made->resumed || made->resumed != filter->suspension)
		return true;
	if (filter->suspended_index < made->dropped) {
		filter->span.has_ended = is_span_thread(filter, batch);
		filter->is_done = true;
		return true;
	}
	if (filter->suspended_index - made->dropped >= bt_callstack_size(thread->stack))
		return true;
	go_inside(thread, filter->suspended_index - made->dropped);
	return select_start(&filter->items, item, item->to, 0);
}

/* Notes how the selected call was left. `depth` is that of the stack before the item. */
static void note_exit(struct call_filter *filter, const struct filtered_thread *thread,
		      const struct bt_batch *batch, enum bt_transfer transfer, int64_t depth)
{
	const struct stack_switch *made = callstack_last_switch(thread->stack);
	const bool has_ended = transfer != BT_TRANSFER_NONE && transfer != BT_TRANSFER_START &&
			       transfer != BT_TRANSFER_SWITCH;

	filter->suspension = made ? made->suspended : 0;
	filter->suspended_index = (size_t)(depth - thread->at.depth);
	filter->span.has_ended = has_ended && is_span_thread(filter, batch);
	filter->is_done = filter->selection->call && has_ended;
}

/* Emits the parts of a run that are in a copy. `is_in_copy` then says if the last part ends it. */
static bool emit_parts(struct call_filter *filter, struct filtered_thread *thread,
		       const struct bt_space *space, const struct bt_item *run)
{
	const bool goes_on = thread->is_in_copy;
	struct run_parts parts;

	if (!bt_item_has(run, BT_HAS_START)) {
		thread->is_in_copy = is_in_copy(filter, space, run->from);
		return !thread->is_in_copy ||
		       ((goes_on || select_start(&filter->items, run, run->from, 0)) &&
			emit(filter, *run));
	}
	if (!run->insns)
		return !goes_on || emit(filter, *run);
	parts = copy_code_parts(&filter->code, space, run);
	thread->is_in_copy = false;
	for (size_t i = parts.first; i < parts.first + parts.count; i++) {
		const struct run_part *part = &filter->code.parts.items[i];

		if (((part->before || !goes_on) &&
		     !select_start(&filter->items, run, part->start, 0)) ||
		    !emit(filter, run_part_item(run, part)))
			return false;
		thread->is_in_copy = part->before + part->insns == run->insns;
	}
	return true;
}

/* Filters an item outside any selected call. A call that an inlined copy makes is selected. */
static bool filter_by_copies(struct call_filter *filter, struct filtered_thread *thread,
			     const struct bt_space *space, const struct bt_item *item,
			     enum bt_transfer transfer)
{
	const bool is_run = item->type == BT_ITEM_RUN && bt_item_is_retired(item);

	if (item->type == BT_ITEM_PTWRITE && bt_item_has(item, BT_HAS_FROM))
		return !is_in_copy(filter, space, item->from) || emit(filter, *item);
	if (item->type == BT_ITEM_SAMPLE ||
	    (item->type == BT_ITEM_PAUSE && transfer != BT_TRANSFER_NONE &&
	     !transfer_is_call(transfer)))
		thread->is_in_copy = false;
	if (is_run ? !emit_parts(filter, thread, space, item)
		   : thread->is_in_copy && !emit(filter, *item))
		return false;
	if (!thread->is_in_copy)
		return true;
	if (transfer_is_call(transfer)) {
		go_inside(thread, 0);
	} else if (transfer != BT_TRANSFER_NONE) {
		/* The stack of the selected history has no frame for this branch to go back to. */
		thread->is_in_copy = false;
		return select_exit(&filter->items, filter->items.items[--filter->items.count],
				   transfer);
	} else if (item->type == BT_ITEM_GAP || (is_run && bt_item_has(item, BT_HAS_TO))) {
		thread->is_in_copy = is_run && is_in_copy(filter, space, item->to);
	}
	return true;
}

/* Emits the item by which a thread leaves the frame that it was inside. */
static bool leave_frame(struct call_filter *filter, struct filtered_thread *thread,
			const struct bt_space *space, const struct bt_item *item,
			enum bt_transfer transfer)
{
	const bool returns_to_copy =
		thread->is_in_copy && transfer == BT_TRANSFER_RETURN &&
		bt_callstack_depth(thread->stack).depth == thread->at.depth - 1;

	thread->is_in_copy = returns_to_copy && is_in_copy(filter, space, item->to);
	return returns_to_copy ? emit(filter, *item) : select_exit(&filter->items, *item, transfer);
}

static bool filter_item(struct call_filter *filter, struct filtered_thread *thread,
			const struct bt_batch *batch, const struct bt_item *item)
{
	const struct bt_selection *selection = filter->selection;
	const uint64_t index = callstack_item_count(thread->stack);
	const int64_t depth = callstack_plain_depth(thread->stack);
	enum bt_transfer transfer;

	if (item->type == BT_ITEM_RUN && bt_item_is_retired(item) &&
	    (!bt_callstack_size(thread->stack) || bt_item_breaks_flow(item))) {
		callstack_enter_run(thread->stack, item);
		thread->is_inside = thread->is_in_copy = false;
		if (!look_for_frame(filter, thread, batch->space, item,
				    bt_callstack_frame(thread->stack, 0)->entry))
			return false;
	}
	transfer = bt_callstack_apply(thread->stack, batch->space, item);
	if (thread->is_inside) {
		thread->is_inside = (transfer == BT_TRANSFER_NONE && item->type == BT_ITEM_RUN) ||
				    stays_inside(thread, transfer);
		if (!(thread->is_inside
			      ? emit(filter, *item)
			      : leave_frame(filter, thread, batch->space, item, transfer)))
			return false;
		if (item->type == BT_ITEM_RUN && is_span_thread(filter, batch))
			filter->span.last_item = index;
		if (!thread->is_inside)
			note_exit(filter, thread, batch, transfer, depth);
	} else if (filter->code.count &&
		   !filter_by_copies(filter, thread, batch->space, item, transfer)) {
		return false;
	}
	if (transfer == BT_TRANSFER_NONE)
		return true;
	if (transfer == BT_TRANSFER_SWITCH && selection->call)
		return resume_call(filter, thread, batch, item);
	if (!transfer_is_call(transfer))
		return thread->is_inside || transfer == BT_TRANSFER_RETURN ||
		       transfer == BT_TRANSFER_UNWIND ||
		       look_for_frame(filter, thread, batch->space, item, item->to);
	if (!calls_function(filter, thread->stack, batch->space, transfer))
		return true;
	if (selection->call &&
	    (!selection_has_batch(selection, batch) || !selection_has_time(selection, item->time) ||
	     ++filter->counter.count != selection->call))
		return true;
	if (thread->is_inside)
		return true;
	go_inside(thread, 0);
	filter->span = (struct bt_call_span){ *batch->thread, index, .last_item = index };
	return select_call(&filter->items, thread->stack, item);
}

static bool filter_copy_call(struct call_filter *filter, const struct bt_batch *batch)
{
	const bool ok = copy_call_filter_apply(filter->copy_call, batch, &filter->items);

	filter->is_done = filter->copy_call->is_done;
	filter->span.has_ended = filter->copy_call->has_ended;
	return ok;
}

bool call_filter_apply(struct call_filter *filter, struct filtered_thread *thread,
		       struct bt_batch *batch)
{
	const bool has_marker = batch->count && batch->items->type == BT_ITEM_SAMPLE;

	if ((!filter->model_stack && !(filter->model_stack = bt_callstack_new())) ||
	    (!thread->stack && !(thread->stack = bt_callstack_new_sharing(filter->model_stack))))
		return false;
	callstack_use_goroutines(thread->stack, filter->goroutines, batch->thread);
	filter->items.count = 0;
	if (has_marker && !emit(filter, *batch->items))
		return false;
	if (filter->copy_call && !filter_copy_call(filter, batch))
		return false;
	for (size_t i = 0; !filter->copy_call && i < batch->count && !filter->is_done; i++)
		if (!filter_item(filter, thread, batch, &batch->items[i]))
			return false;
	batch->items = filter->items.items;
	batch->count = filter->items.count > has_marker ? filter->items.count : 0;
	return !bt_callstack_failed(thread->stack) && !filter->code.failed;
}

void call_filter_free(struct call_filter *filter)
{
	bt_callstack_free(filter->model_stack);
	copy_code_free(&filter->code);
	vec_free(&filter->items);
}
