/* The inside of a call stack, for callstack.c to change and checkpoint.c to copy. */
#ifndef DECODER_CALLSTACK_STACK_STATE_H
#define DECODER_CALLSTACK_STACK_STATE_H

#include "decoder/image/branch_class.h"

#include <btplug/callstack.h>

struct frame {
	struct bt_frame public;
	uint64_t setjmp_site;
};

struct stack {
	VEC(struct frame) frames; /* outermost first */
	int64_t base;             /* the depth of the outermost */
	uint64_t epoch;
};

struct stack_state {
	struct stack now;
	VEC(struct stack) parked; /* stacks that the thread switched away from, oldest first */
	uint64_t epochs;
	uint64_t paused_at;
	uint64_t items; /* how many have been applied */
};

struct bt_callstack {
	struct stack_state state;
	struct edge_cache edges;
	bool failed; /* see bt_callstack_failed */
};

static inline void forget_parked(struct stack_state *state)
{
	vec_each(parked, &state->parked)
		vec_free(&parked->frames);
	vec_free(&state->parked);
}

#endif
