/*
 * Follows one thread's items. take_plain_runs is the hot loop, which handles the calls, returns and
 * jumps that need no thought. For any other item, the call stack decides, and the open frames are
 * then made to match it.
 */
#include "decoder/calltree/call_walker.h"

#include "decoder/callstack/callstack.h"
#include "decoder/callstack/plain_transfers.h"
#include "decoder/calltree/run_work.h"
#include "decoder/image/insn.h"

/* What follow_batch works on. */
struct cursor {
	struct call_walker *walker;
	struct node_table *table;
	struct calling_thread *thread;
	const struct bt_batch *batch;
};

static const struct node *node_of(const struct cursor *at, const struct open_frame *frame)
{
	return &at->table->nodes.items[frame->node];
}

static bool is_stub(const struct cursor *at, const struct open_frame *frame)
{
	const uint32_t function = node_of(at, frame)->function;

	return function != BT_NO_FUNCTION && at->table->functions.all.items[function].is_stub;
}

static uint64_t next_call_number(const struct cursor *at)
{
	struct calling_thread *thread = at->thread;
	uint64_t number;

	if (!at->walker->numbers_ahead)
		return ++at->walker->counter.count;
	if (thread->next_number == thread->numbers.count)
		return 0;
	number = thread->numbers.items[thread->next_number++];
	if (thread->next_number == thread->numbers.count)
		thread->next_number = thread->numbers.count = 0;
	return number;
}

/* Tells the listener of the innermost frame, if the listener wants to hear of it. */
static bool report_entry(const struct cursor *at, enum bt_transfer how)
{
	const struct bt_call_listener *listener = at->walker->listener;
	struct calling_thread *thread = at->thread;
	struct open_frame *frame = vec_last(&thread->frames), *outer = frame;
	const struct node *node = node_of(at, frame);
	const struct bt_function *function =
		&at->table->functions.all.items[node->function].function;
	const bool is_numbered = listener->only && transfer_is_call(how) && !node->offset;

	if (listener->only && (function->entry.link_address != listener->only->entry.link_address ||
			       function->entry.binary != listener->only->entry.binary))
		return true;
	while (outer > thread->frames.items && is_stub(at, outer - 1))
		outer--;
	/* Every member is given, or GCC would first clear the whole with a slow rep stos. */
	if (!vec_push(&thread->calls,
		      (struct bt_open_call){
			      *function, how, thread->space, node_of(at, outer)->from,
			      is_numbered ? next_call_number(at) : 0, thread->public.done,
			      .time = thread->public.time, .mark = 0, .inlined = NULL }))
		return false;
	frame->is_reported = true;
	thread->public.calls = thread->calls.items;
	thread->public.call_count = thread->calls.count;
	return !listener->enter || listener->enter(listener->context, &thread->public);
}

static bool report_exit(const struct cursor *at, bool has_ended)
{
	const struct bt_call_listener *listener = at->walker->listener;
	struct calling_thread *thread = at->thread;
	const bool ok =
		(!listener->with_inlined || inlined_calls_leave(at->walker, thread, has_ended)) &&
		(!listener->leave_whole || whole_calls_leave(at->walker, thread, has_ended)) &&
		(!listener->leave ||
		 listener->leave(listener->context, &thread->public, has_ended));

	thread->public.call_count = --thread->calls.count;
	return ok;
}

static inline bool report_transfer(const struct cursor *at, const struct bt_item *item,
				   enum bt_transfer transfer, bool is_before_branch)
{
	const struct bt_call_listener *listener = at->walker->listener;
	const struct bt_callstack *stack = at->thread->stack;

	return !at->walker->reports_transfers || transfer == BT_TRANSFER_NONE ||
	       transfer == BT_TRANSFER_RETURN ||
	       listener->transfer(listener->context, &at->thread->public,
				  &(struct bt_call_event){ item,
							   transfer,
							   is_before_branch,
							   { callstack_plain_depth(stack),
							     stack->state.now.epoch } });
}

static inline bool leave_to(const struct cursor *at, size_t kept, bool has_ended)
{
	for (struct calling_thread *thread = at->thread; thread->frames.count > kept;)
		if (unlikely(thread->frames.items[--thread->frames.count].is_reported) &&
		    !report_exit(at, has_ended))
			return false;
	return true;
}

/* Returns the node under which the frame at an index belongs. */
static inline uint32_t parent_at(const struct cursor *at, size_t index)
{
	return index && !at->walker->listener ? at->thread->frames.items[index - 1].node
					      : at->thread->node;
}

static inline void place_frame(struct open_frame *frame, const struct node *node, uint32_t id)
{
	frame->start = node->to - node->offset;
	frame->size = node->size;
	frame->node = id;
}

/* `how` says why the frame opens now, which differs from the node's `entered_by` on resuming. */
static inline bool enter(const struct cursor *at, uint64_t frame_id, uint32_t id,
			 enum bt_transfer how)
{
	struct node *node = &at->table->nodes.items[id];
	struct open_frame *frame;

	if (unlikely(id == ROOT_NODE || !vec_reserve(&at->thread->frames, 1)))
		return false;
	frame = &at->thread->frames.items[at->thread->frames.count++];
	frame->id = frame_id;
	frame->is_reported = false;
	place_frame(frame, node, id);
	node->calls += transfer_is_call(how);
	return !at->walker->reports_calls || report_entry(at, how);
}

static uint64_t outer_caller_id(uint64_t epoch, int64_t depth)
{
	return UINT64_C(1) << 63 | epoch << 32 | (uint32_t)depth;
}

/* `index` counts from the outermost frame, through the outer callers and then the stack. */
static uint64_t frame_id_at(const struct calling_thread *thread, const outer_callers *callers,
			    size_t index)
{
	const struct stack *stack = &thread->stack->state.now;
	const struct bt_frame *frame;

	if (index < callers->count)
		return outer_caller_id(stack->epoch, callers->items[index].depth);
	frame = &stack->frames.items[index - callers->count].public;
	return frame->entered_by == BT_TRANSFER_OUTER_RETURN
		       ? outer_caller_id(stack->epoch, stack->base)
		       : frame->serial;
}

static struct node_key key_at(const struct cursor *at, const outer_callers *callers, size_t index)
{
	const struct bt_frame *frame;

	if (index < callers->count)
		return (struct node_key){ 0, callers->items[index].address, parent_at(at, index),
					  .entered_by = BT_TRANSFER_OUTER_RETURN };
	frame = &at->thread->stack->state.now.frames.items[index - callers->count].public;
	return (struct node_key){ frame->call_site, frame->entry, parent_at(at, index),
				  .entered_by = (uint8_t)frame->entered_by };
}

/* A cycle of tail calls reuses a frame. The new call's node lies under that of the first round. */
static bool enter_again(const struct cursor *at, size_t index, const struct bt_item *tail_call)
{
	const struct open_frame frame = at->thread->frames.items[index];
	const struct node *node = node_of(at, &frame);
	const uint32_t parent = at->walker->listener   ? at->thread->node
				: node->repeats_parent ? node->parent
						       : frame.node;

	return leave_to(at, index, true) &&
	       enter(at, frame.id,
		     node_table_child(at->table,
				      (struct node_key){ tail_call->from, tail_call->to, parent,
							 BT_TRANSFER_TAIL_CALL, true }),
		     BT_TRANSFER_TAIL_CALL);
}

/* Leaves and enters frames until they match the call stack, after `item` made a transfer. */
static bool match_stack(const struct cursor *at, const struct bt_item *item,
			enum bt_transfer transfer)
{
	struct calling_thread *thread = at->thread;
	const outer_callers callers = outer_callers_of(&thread->callers, thread->stack);
	const size_t count = callers.count + bt_callstack_size(thread->stack);
	size_t kept = MIN(thread->frames.count, count);
	bool ok;

	if (bt_callstack_failed(thread->stack))
		return false;
	thread->stack_size = bt_callstack_size(thread->stack);
	while (kept && thread->frames.items[kept - 1].id != frame_id_at(thread, &callers, kept - 1))
		kept--;
	if (kept == count && transfer == BT_TRANSFER_TAIL_CALL)
		return enter_again(at, count - 1, item);
	/* A signal that was waiting is handled in the frame of the one before. */
	kept -= kept == count && transfer == BT_TRANSFER_SIGNAL;
	ok = leave_to(at, kept,
		      count && transfer != BT_TRANSFER_START && transfer != BT_TRANSFER_SWITCH);
	/* The caller of a selected call is outside the selection, so it gets no node. */
	if (ok && item->type == BT_ITEM_PAUSE && bt_item_has(item, BT_SELECTION_EDGE))
		return vec_push(&thread->frames,
				(struct open_frame){ frame_id_at(thread, &callers, 0),
						     .node = thread->node });
	for (; ok && kept < count; kept++)
		ok = enter(at, frame_id_at(thread, &callers, kept),
			   node_table_child(at->table, key_at(at, &callers, kept)),
			   kept + 1 == count ? transfer
			   : kept < callers.count || transfer == BT_TRANSFER_START
				   ? BT_TRANSFER_OUTER_RETURN
				   : BT_TRANSFER_SWITCH);
	return ok;
}

static void charge(const struct cursor *at, uint32_t node, const struct bt_work *work)
{
	at->table->nodes.items[node].insns += work->insns;
	if (at->table->has_work)
		bt_work_add(&at->table->work.items[node], work);
	thread_add_work(at->thread, work);
}

/* Returns the node for code that ran in the innermost frame, or ROOT_NODE on failure. */
static uint32_t node_for_code(const struct cursor *at, uint64_t address)
{
	const struct open_frame *frame = vec_last(&at->thread->frames);
	struct function_table *functions = &at->table->functions;
	const struct function_offset found =
		function_table_find(functions, at->batch->space, address);

	if (found.function == BT_NO_FUNCTION)
		return ROOT_NODE;
	if (at->walker->listener ||
	    function_table_same(functions, found.function, node_of(at, frame)->function))
		return frame->node;
	return node_table_child(at->table,
				(struct node_key){ 0, address - found.offset, frame->node,
						   .entered_by = BT_TRANSFER_NONE });
}

static bool is_one_function(const struct cursor *at, uint64_t first, uint64_t last)
{
	struct function_table *functions = &at->table->functions;

	return function_table_find(functions, at->batch->space, first).function ==
	       function_table_find(functions, at->batch->space, last).function;
}

/*
 * Charges a run that falls from one function into the next. Its `insns` may include earlier runs
 * that the walk left out, and those were in the function of its start.
 */
static bool charge_parts(const struct cursor *at, const struct bt_item *run, struct bt_work left)
{
	const struct bt_space *space = at->batch->space;
	uint64_t first = run->start, address = first, insns = run->insns;
	uint32_t node;

	for (; insns && address <= run->from; insns--)
		address = next_address(space, run, address);
	for (address = first; ++insns < left.insns;) {
		struct bt_work part;

		address = next_address(space, run, address);
		if (is_one_function(at, first, address))
			continue;
		part = work_take_share(&left, insns);
		if ((node = node_for_code(at, first)) == ROOT_NODE)
			return false;
		charge(at, node, &part);
		first = address;
		insns = 0;
	}
	if ((node = node_for_code(at, first)) == ROOT_NODE)
		return false;
	charge(at, node, &left);
	return true;
}

static inline void note_time(struct calling_thread *thread, const struct bt_item *item)
{
	if (item->time != BT_NO_TIME)
		thread->public.time = MAX(thread->public.time, item->time);
}

static bool take_run(const struct cursor *at, const struct bt_item *run)
{
	const struct bt_calltree_options *options = at->walker->options;
	struct calling_thread *thread = at->thread;
	const struct bt_work work = work_of_run(run);
	uint32_t node;

	/* A run of a branch stack can both begin a call stack and leave its first frame. */
	if (!thread->stack_size || bt_item_breaks_flow(run)) {
		callstack_enter_run(thread->stack, run);
		note_time(thread, run);
		if (!match_stack(at, run, BT_TRANSFER_START) ||
		    !report_transfer(at, run, BT_TRANSFER_START, true))
			return false;
	}
	if (!bt_item_has(run, BT_HAS_START)) {
		charge(at, vec_last(&thread->frames)->node,
		       &(struct bt_work){ .mispredicts = work.mispredicts });
		return true;
	}
	if (at->walker->listener && at->walker->listener->with_inlined)
		return inlined_calls_take_run(at->walker, thread, run, work);
	node = node_for_code(at, run->start);
	if (node == ROOT_NODE ||
	    (options && options->visit_run &&
	     !options->visit_run(options->context, node, at->batch->space, run)))
		return false;
	if (!is_one_function(at, run->start, run->from))
		return charge_parts(at, run, work);
	charge(at, node, &work);
	return true;
}

static bool take_pause(const struct cursor *at, const struct bt_item *pause)
{
	struct calling_thread *thread = at->thread;

	/* Tracing starts afresh, and no frame is known to have lasted until now. */
	if (pause->kind == BT_KIND_START)
		return leave_to(at, 0, false);
	if (at->walker->has_durations && thread->frames.count && thread->public.time &&
	    pause->time != BT_NO_TIME && pause->time > thread->public.time)
		charge(at, vec_last(&thread->frames)->node,
		       &(struct bt_work){ .off_nanoseconds = pause->time - thread->public.time });
	return true;
}

/* Like match_stack, where the item may have suspended and resumed calls. */
static bool match_switch(const struct cursor *at, const struct bt_item *item,
			 enum bt_transfer transfer)
{
	const struct bt_call_listener *listener = at->walker->listener;
	const struct stack_switch *made = callstack_last_switch(at->thread->stack);

	if (!made || !listener || !listener->leave_whole)
		return match_stack(at, item, transfer);
	return whole_calls_suspend(at->walker, at->thread, made) &&
	       match_stack(at, item, transfer) && whole_calls_resume(at->walker, at->thread, made);
}

/* Applies an item whose work has been charged. */
static bool take_transfer(const struct cursor *at, const struct bt_item *item)
{
	struct calling_thread *thread = at->thread;
	const enum bt_transfer transfer = bt_callstack_apply(thread->stack, at->batch->space, item);

	if (unlikely(bt_item_has(item, BT_SELECTION_EDGE)) && item->type == BT_ITEM_RUN) {
		callstack_forget(thread->stack);
		thread->stack_size = 0;
		return leave_to(at, 0, true);
	}
	at->walker->lacks_callers |= transfer == BT_TRANSFER_OUTER_RETURN;
	return (transfer == BT_TRANSFER_NONE &&
		bt_callstack_size(thread->stack) == thread->stack_size) ||
	       (match_switch(at, item, transfer) && report_transfer(at, item, transfer, false));
}

static bool take_item(const struct cursor *at, const struct bt_item *item)
{
	const struct bt_call_listener *listener = at->walker->listener;
	const bool interrupts = item->type == BT_ITEM_GAP || item->type == BT_ITEM_SAMPLE;

	if (!bt_item_is_retired(item))
		return take_transfer(at, item);
	if ((item->type == BT_ITEM_RUN && !take_run(at, item)) ||
	    (item->type == BT_ITEM_PAUSE && !take_pause(at, item)))
		return false;
	if (!interrupts)
		note_time(at->thread, item);
	at->walker->gaps += item->type == BT_ITEM_GAP;
	return take_transfer(at, item) &&
	       (!interrupts || !listener || !listener->interrupt ||
		listener->interrupt(listener->context, &at->thread->public, at->batch, item));
}

static inline bool take_call(const struct cursor *at, const struct bt_item *call)
{
	struct calling_thread *thread = at->thread;
	const uint32_t node =
		node_table_child(at->table, (struct node_key){ call->from, call->to,
							       parent_at(at, thread->frames.count),
							       .entered_by = BT_TRANSFER_CALL });
	uint64_t serial;

	if (unlikely(at->table->nodes.items[node].is_special_call ||
		     !callstack_plain_call(thread->stack, call, &serial)))
		return take_transfer(at, call);
	thread->stack_size++;
	return enter(at, serial, node, BT_TRANSFER_CALL) &&
	       report_transfer(at, call, BT_TRANSFER_CALL, false);
}

/* Every call through a PLT ends in a tail call, so this is worth a shorter way than match_stack. */
static inline bool take_tail_call(const struct cursor *at, const struct bt_item *jump)
{
	struct calling_thread *thread = at->thread;
	uint64_t serial;

	if (unlikely(!is_jump(jump) ||
		     !callstack_plain_tail_call(thread->stack, at->batch->space, jump, &serial)))
		return take_transfer(at, jump);
	thread->stack_size++;
	return enter(at, serial,
		     node_table_child(at->table,
				      (struct node_key){ jump->from, jump->to,
							 parent_at(at, thread->frames.count),
							 .entered_by = BT_TRANSFER_TAIL_CALL }),
		     BT_TRANSFER_TAIL_CALL) &&
	       report_transfer(at, jump, BT_TRANSFER_TAIL_CALL, false);
}

static inline bool take_return(const struct cursor *at, const struct bt_item *ret)
{
	struct calling_thread *thread = at->thread;
	const size_t left = callstack_plain_return(thread->stack, ret);

	if (unlikely(!left))
		return take_transfer(at, ret);
	thread->stack_size -= left;
	return leave_to(at, thread->frames.count - left, true);
}

/* Returns the first item that it did not take, or NULL on allocation failure. */
static const struct bt_item *take_plain_runs(const struct cursor *at, const struct bt_item *item,
					     const struct bt_item *end)
{
	struct calling_thread *thread = at->thread;
	const bool has_work = at->table->has_work;

	for (bool ok = true; item < end && thread->frames.count; item++) {
		const struct open_frame *frame = vec_last(&thread->frames);

		if (unlikely(!is_plain_run(item, frame->start, frame->size)))
			break;
		if (has_work) {
			const struct bt_work work = work_of_run(item);

			charge(at, frame->node, &work);
		} else {
			at->table->nodes.items[frame->node].insns += item->insns;
			thread->public.done.insns += item->insns;
		}
		note_time(thread, item);
		if (item->kind == BT_KIND_RET)
			ok = take_return(at, item);
		else if (item->kind == BT_KIND_CALL || item->kind == BT_KIND_IND_CALL)
			ok = take_call(at, item);
		else if (item->kind <= BT_KIND_IND_JUMP && item->to - frame->start < frame->size)
			callstack_local_jump(thread->stack);
		else
			ok = take_tail_call(at, item);
		if (unlikely(!ok))
			return NULL;
	}
	return item;
}

/* Moves the open frames under the node for the thread's new name or address space. */
static bool move_frames(const struct cursor *at)
{
	struct calling_thread *thread = at->thread;
	const uint32_t old_node = thread->node;

	thread->public.comm = at->batch->comm;
	thread->space = at->batch->space;
	thread->node = node_table_thread(at->table, at->batch->comm, at->batch->space);
	if (thread->node == ROOT_NODE)
		return false;
	for (size_t i = 0; i < thread->frames.count; i++) {
		struct open_frame *frame = &thread->frames.items[i];
		const struct node *old = node_of(at, frame);
		uint32_t node;

		if (frame->node == old_node) {
			frame->node = thread->node;
			continue;
		}
		if (old->repeats_parent && !at->walker->listener)
			old = &at->table->nodes.items[old->parent];
		node = node_table_child(at->table,
					(struct node_key){ old->from, old->to, parent_at(at, i),
							   .entered_by = old->entered_by });
		if (node == ROOT_NODE)
			return false;
		place_frame(frame, &at->table->nodes.items[node], node);
	}
	return true;
}

bool follow_batch(struct call_walker *walker, const struct bt_batch *batch)
{
	struct calling_thread *thread = per_thread_at(&walker->threads, batch->thread);
	const struct cursor at = { walker, &walker->table, thread, batch };
	const struct bt_item *item = batch->items, *end = item + batch->count;

	if (!walker_stack(walker, &thread->stack, batch->thread))
		return false;
	thread->public.thread = batch->thread;
	if ((thread->node == ROOT_NODE || thread->public.comm != batch->comm ||
	     thread->space != batch->space) &&
	    !move_frames(&at))
		return false;
	while (item < end) {
		if (!walker->needs_each_run &&
		    !(item = walker->reports_transfers && !walker->reports_calls
				     ? take_plain_transfers(walker, thread, item, end)
				     : take_plain_runs(&at, item, end)))
			return false;
		if (item < end && !take_item(&at, item++))
			return false;
	}
	return !bt_callstack_failed(thread->stack);
}

bool follow_to_end(struct call_walker *walker, struct calling_thread *thread)
{
	const struct bt_call_listener *listener = walker->listener;

	return leave_to(&(struct cursor){ walker, &walker->table, .thread = thread }, 0, false) &&
	       (!thread->public.thread || !listener || !listener->finish ||
		listener->finish(listener->context, &thread->public));
}
