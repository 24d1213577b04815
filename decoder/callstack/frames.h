/* Pushes and drops the frames of a call stack, for callstack.c and jumps.c. */
#ifndef DECODER_CALLSTACK_FRAMES_H
#define DECODER_CALLSTACK_FRAMES_H

#include "decoder/callstack/stack_state.h"
#include "decoder/image/insn.h"

#include <support/util.h>

#define UNNUMBERED UINT64_MAX    /* the serial of a frame that the current item has made */
#define SWAPS_CONTEXT UINT64_MAX /* in `setjmp_site`: the frame returns on another stack */

static inline enum bt_transfer set_outermost(struct stack *stack, enum bt_transfer how,
					     uint64_t address)
{
	stack->frames.items[0] = (struct frame){ .public = { how, address, .serial = UNNUMBERED } };
	stack->frames.count = 1;
	return how;
}

static inline enum bt_transfer start(struct bt_callstack *stack, uint64_t address)
{
	stack->state.now.base = 0;
	stack->state.now.epoch = ++stack->state.epochs;
	return set_outermost(&stack->state.now, BT_TRANSFER_START, address);
}

/* Notes that the current item switches stacks, and returns the switch for the caller to fill in. */
static inline struct stack_switch *begin_switch(struct bt_callstack *stack)
{
	stack->items_at_switch = stack->state.items + 1;
	stack->last_switch = (struct stack_switch){ 0 };
	return &stack->last_switch;
}

static inline enum bt_transfer return_outside(struct stack *stack, uint64_t address)
{
	stack->base--;
	return set_outermost(stack, BT_TRANSFER_OUTER_RETURN, address);
}

static inline void forget_outer_half(struct stack *stack)
{
	const size_t dropped = (stack->frames.count + 1) / 2;

	stack->frames.count -= dropped;
	stack->base += (int64_t)dropped;
	memmove(stack->frames.items, stack->frames.items + dropped,
		stack->frames.count * sizeof(struct frame));
}

static inline enum bt_transfer push(struct bt_callstack *stack, enum bt_transfer how,
				    uint64_t entry, uint64_t call_site, uint64_t return_address)
{
	struct stack *now = &stack->state.now;

	if (unlikely(now->frames.count == MAX_FRAMES || !vec_reserve(&now->frames, 1))) {
		stack->failed |= now->frames.count < MAX_FRAMES;
		forget_outer_half(now);
	}
	now->frames.items[now->frames.count++] =
		(struct frame){ { how, entry, call_site, return_address, UNNUMBERED }, 0 };
	return how;
}

static inline bool returns_to(const struct frame *frame, uint64_t address)
{
	if (frame->public.return_address || !frame->public.call_site)
		return frame->public.return_address == address && address;
	return address - frame->public.call_site <= MAX_INSN_SIZE;
}

static inline enum bt_transfer keep(struct stack *stack, size_t count, enum bt_transfer how)
{
	stack->frames.count = count;
	return how;
}

/* Pushes the frame of a call that returns to `next`. */
static inline enum bt_transfer push_call(struct bt_callstack *stack, enum edge edge, uint64_t entry,
					 uint64_t call_site, uint64_t next)
{
	if (edge == EDGE_SETJMP)
		vec_last(&stack->state.now.frames)->setjmp_site = next;
	return push(stack, BT_TRANSFER_CALL, entry, call_site, next);
}

#endif
