/*
 * A listener that hears only of transfers needs no open frames and no work, so plain runs go to the
 * call stack alone. follow.c makes the frames match that stack again at the next other transfer.
 */
#include "decoder/calltree/call_walker.h"

#include "decoder/callstack/plain_transfers.h"
#include "decoder/calltree/run_work.h"

/* The node of a call remembers whether the call is special. */
static inline bool apply_call(struct node_table *table, const struct calling_thread *thread,
			      const struct bt_item *call)
{
	const struct node_key key = { call->from, call->to, thread->node,
				      .entered_by = BT_TRANSFER_CALL };
	const uint32_t node = node_table_child(table, key);
	uint64_t serial;

	return likely(node != ROOT_NODE && !table->nodes.items[node].is_special_call) &&
	       callstack_plain_call(thread->stack, call, &serial);
}

const struct bt_item *take_plain_transfers(struct call_walker *walker,
					   struct calling_thread *thread,
					   const struct bt_item *item, const struct bt_item *end)
{
	const struct bt_call_listener *listener = walker->listener;
	struct bt_callstack *stack = thread->stack;
	struct bt_call_event event = { .depth.epoch = stack->state.now.epoch };

	if (!thread->frames.count)
		return item;
	for (uint64_t serial; item < end && likely(is_whole_retired_run(item)); item++) {
		if (item->kind == BT_KIND_RET) {
			if (unlikely(!callstack_plain_return(stack, item)))
				break;
			continue;
		}
		if (item->kind == BT_KIND_CALL || item->kind == BT_KIND_IND_CALL) {
			if (unlikely(!apply_call(&walker->table, thread, item)))
				break;
			event.transfer = BT_TRANSFER_CALL;
		} else if (unlikely(!is_jump(item))) {
			break;
		} else if (callstack_plain_tail_call(stack, thread->space, item, &serial)) {
			event.transfer = BT_TRANSFER_TAIL_CALL;
		} else {
			const struct known_edge known = edge_of(stack->edges, thread->space, item);

			if (known.edge != EDGE_LOCAL || known.idiom)
				break;
			callstack_local_jump(stack);
			continue;
		}
		event.item = item;
		event.depth.depth = callstack_plain_depth(stack);
		if (unlikely(!listener->transfer(listener->context, &thread->public, &event)))
			return NULL;
	}
	thread->stack_size = bt_callstack_size(stack);
	return item;
}
