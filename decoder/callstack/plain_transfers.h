/*
 * Inline forms of bt_callstack_apply for the commonest runs, for hot loops. The run must be retired
 * and have a target, and must join the previous item of a stack that has a frame.
 */
#ifndef DECODER_CALLSTACK_PLAIN_TRANSFERS_H
#define DECODER_CALLSTACK_PLAIN_TRANSFERS_H

#include "decoder/callstack/stack_state.h"

#include <support/util.h>

enum {
	/*
	 * The most tail calls in a row. This is well below the length at which jumps.c treats a
	 * chain of them as endless.
	 */
	MAX_PLAIN_TAIL_CALLS = 16
};

/* A call of the next instruction may only read the PC. */
static inline bool is_plain_call(const struct bt_item *call)
{
	return call->size && call->to != call->from + call->size;
}

static inline bool is_plain_entry_edge(struct known_edge known)
{
	return known.edge == EDGE_ENTRY && !known.idiom;
}

/*
 * Applies a call of anything but setjmp, and gives the serial of its frame. Returns false, having
 * done nothing, if the call is unusual or the stack must grow first.
 */
static inline bool callstack_plain_call(struct bt_callstack *stack, const struct bt_item *call,
					uint64_t *serial)
{
	struct stack *now = &stack->state.now;
	const uint64_t next = call->from + call->size;

	if (unlikely(now->frames.count >= MIN(now->frames.capacity, MAX_FRAMES) ||
		     !is_plain_call(call)))
		return false;
	*serial = 2 * stack->state.items++ + 1;
	now->frames.items[now->frames.count++] =
		(struct frame){ { BT_TRANSFER_CALL, call->to, call->from, next, *serial }, 0 };
	return true;
}

/*
 * Likewise applies a jump to the start of another function. Returns false, having done nothing, for
 * any other jump, and for one that may be part of a cycle of tail calls.
 */
static inline bool callstack_plain_tail_call(struct bt_callstack *stack,
					     const struct bt_space *space,
					     const struct bt_item *jump, uint64_t *serial)
{
	const struct known_edge known = edge_of(stack->edges, space, jump);
	struct stack *now = &stack->state.now;
	const size_t count = now->frames.count, called = innermost_called(now);
	struct frame *frames = now->frames.items;

	if (unlikely(!is_plain_entry_edge(known) ||
		     count >= MIN(now->frames.capacity, MAX_FRAMES) ||
		     count - called > MAX_PLAIN_TAIL_CALLS))
		return false;
	for (size_t i = called; i < count; i++)
		if (frames[i].public.entry == jump->to)
			return false;
	*serial = 2 * stack->state.items++ + 1;
	frames[now->frames.count++] =
		(struct frame){ { BT_TRANSFER_TAIL_CALL, jump->to, jump->from,
				  frames[called].public.return_address, *serial },
				0 };
	return true;
}

/*
 * Applies a return to the innermost call, and returns how many frames it left. Returns 0, having
 * done nothing, for any other return, and for one of a function that has saved or swapped a
 * context.
 */
static inline size_t callstack_plain_return(struct bt_callstack *stack, const struct bt_item *ret)
{
	struct stack *now = &stack->state.now;
	const size_t count = now->frames.count, called = innermost_called(now);

	if (unlikely(!called || !ret->to || now->frames.items[called].setjmp_site ||
		     now->frames.items[called].public.return_address != ret->to))
		return 0;
	now->frames.count = called;
	stack->state.items++;
	return count - called;
}

/* Returns the depth that bt_callstack_depth gives. */
static inline int64_t callstack_plain_depth(const struct bt_callstack *stack)
{
	return stack->state.now.base + (int64_t)stack->state.now.frames.count - 1;
}

/* Applies a jump inside a function. */
static inline void callstack_local_jump(struct bt_callstack *stack)
{
	stack->state.items++;
}

#endif
