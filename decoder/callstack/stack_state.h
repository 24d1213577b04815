/* The inside of a call stack, for callstack.c to change and checkpoint.c to copy. */
#ifndef DECODER_CALLSTACK_STACK_STATE_H
#define DECODER_CALLSTACK_STACK_STATE_H

#include "decoder/callstack/callstack.h"
#include "decoder/callstack/edge_cache.h"

enum {
	MAX_FRAMES = 1 << 20 /* beyond this, the outer half is forgotten */
};

struct frame {
	struct bt_frame public;
	uint64_t setjmp_site;
};

struct stack {
	VEC(struct frame) frames; /* outermost first */
	int64_t base;             /* the depth of the outermost */
	uint64_t epoch;
	/*
	 * 1 plus the serial of the latest call whose chain of tail calls reached the limit, or 0.
	 */
	uint64_t endless_chain;
	uint64_t suspension; /* while it is parked: see struct stack_switch */
};

struct stack_state {
	struct stack now;
	VEC(struct stack) parked; /* stacks that the thread switched away from, oldest first */
	uint64_t epochs;
	uint64_t paused_at;
	uint64_t go_switches; /* the calls of Go's scheduler and the jumps in gogo */
	uint64_t items;       /* how many have been applied */
};

struct bt_callstack {
	struct stack_state state;
	struct edge_cache *edges;            /* `own_edges`, or those of another stack */
	bool failed;                         /* see bt_callstack_failed */
	struct goroutine_source *goroutines; /* or NULL */
	uint32_t thread_index;               /* for `goroutines` */
	struct bt_callstack *model;          /* the stack that has `edges` */
	uint64_t parkings;                   /* in a model: of all the stacks that share it */
	struct stack_switch last_switch;
	uint64_t items_at_switch; /* `state.items` after the item that made `last_switch` */
	struct edge_cache own_edges[];
};

static inline bool is_tail(const struct frame *frame)
{
	return frame->public.entered_by == BT_TRANSFER_TAIL_CALL;
}

/* Returns the index of the frame that a return would leave, skipping the tail calls above it. */
static inline size_t innermost_called(const struct stack *stack)
{
	size_t index = stack->frames.count - 1;

	while (index && is_tail(&stack->frames.items[index]))
		index--;
	return index;
}

static inline void forget_parked(struct stack_state *state)
{
	vec_each(parked, &state->parked)
		vec_free(&parked->frames);
	vec_free(&state->parked);
}

#endif
