/*
 * Follows the depth of a thread's call stack, which tells the recursive invocations of a function
 * apart, and says which invocations an item ends.
 */
#ifndef DECODER_PATHS_CALL_DEPTH_H
#define DECODER_PATHS_CALL_DEPTH_H

#include "decoder/callstack/plain_transfers.h"
#include "decoder/paths/run_table.h"

#define EVERY_DEPTH INT64_MIN
#define NO_DEPTH INT64_MAX

struct call_depth {
	struct bt_callstack *stack;
	struct bt_depth at; /* zero while the stack is about to restart */
};

struct depth_change {
	/* If the invocation at this depth has jumped to a thunk, that jump was a tail call. */
	int64_t thunk_caller;
	int64_t ended_from; /* the invocations at this depth and deeper are gone */
	bool unwinds;       /* by an exception or a longjmp, to the depth before `ended_from` */
};

/* Returns whether no invocation goes on across an item. */
static inline bool item_ends_invocations(const struct bt_item *item)
{
	return item->type == BT_ITEM_RUN ? bt_item_breaks_flow(item) : item->type != BT_ITEM_PAUSE;
}

/* Pushes the frame of a call or a tail call. Returns false, having done nothing, for other runs. */
static inline bool push_plainly(struct bt_callstack *stack, const struct known_run *known,
				const struct bt_item *run)
{
	uint64_t serial;

	if (known->effect == EFFECT_CALL)
		return callstack_plain_call(stack, run, &serial);
	return known->effect == EFFECT_TAIL_CALL &&
	       callstack_plain_tail_call(stack, known->space, run, &serial);
}

/*
 * Applies a run, which ends the invocations deeper than the new depth. Returns false, having done
 * nothing, if the run needs call_depth_apply.
 */
static inline bool call_depth_apply_plainly(struct call_depth *depth, const struct bt_item *run,
					    const struct known_run *known)
{
	if (unlikely(!depth->at.epoch))
		return false;
	if (known->effect == EFFECT_LOCAL_JUMP) {
		callstack_local_jump(depth->stack);
		return true;
	}
	if (known->effect == EFFECT_RETURN ? !callstack_plain_return(depth->stack, run)
					   : !push_plainly(depth->stack, known, run))
		return false;
	depth->at.depth = callstack_plain_depth(depth->stack);
	return true;
}

static inline struct depth_change
call_depth_apply(struct call_depth *depth, const struct bt_space *space, const struct bt_item *item)
{
	const struct bt_depth before = depth->at;
	const enum bt_transfer how = bt_callstack_apply(depth->stack, space, item);
	struct depth_change change = { NO_DEPTH, NO_DEPTH, false };

	if (how == BT_TRANSFER_NONE && before.epoch)
		return change;
	if (how == BT_TRANSFER_TAIL_CALL && item->kind == BT_KIND_RET)
		change.thunk_caller = before.depth - 1;
	depth->at = item->type != BT_ITEM_RUN && item_ends_invocations(item)
			    ? (struct bt_depth){ 0 }
			    : bt_callstack_depth(depth->stack);
	if (how == BT_TRANSFER_START || (before.epoch && depth->at.epoch != before.epoch)) {
		change.ended_from = EVERY_DEPTH;
	} else {
		change.ended_from = depth->at.depth + 1;
		change.unwinds = how == BT_TRANSFER_UNWIND;
	}
	return change;
}

#endif
