#include "decoder/callstack/checkpoint.h"

#include "decoder/callstack/stack_state.h"

void stack_state_free(struct stack_state *state)
{
	if (!state)
		return;
	forget_parked(state);
	vec_free(&state->now.frames);
	free(state);
}

static bool copy_stack(struct stack *to, const struct stack *from)
{
	to->frames.count = 0;
	if (!vec_reserve(&to->frames, from->frames.count + 1))
		return false;
	memcpy(to->frames.items, from->frames.items, from->frames.count * sizeof(struct frame));
	to->frames.count = from->frames.count;
	to->base = from->base;
	to->epoch = from->epoch;
	to->endless_chain = from->endless_chain;
	to->suspension = from->suspension;
	return true;
}

static bool copy_state(struct stack_state *to, const struct stack_state *from)
{
	forget_parked(to);
	to->epochs = from->epochs;
	to->paused_at = from->paused_at;
	to->go_switches = from->go_switches;
	to->items = from->items;
	vec_each(parked, &from->parked)
		if (!vec_push(&to->parked, (struct stack){ 0 }) ||
		    !copy_stack(vec_last(&to->parked), parked))
			return false;
	return copy_stack(&to->now, &from->now);
}

struct stack_state *callstack_save(const struct bt_callstack *stack)
{
	struct stack_state *state = calloc(1, sizeof(*state));

	if (state && copy_state(state, &stack->state))
		return state;
	stack_state_free(state);
	return NULL;
}

bool callstack_restore(struct bt_callstack *stack, const struct stack_state *state)
{
	stack->failed = !copy_state(&stack->state, state);
	return !stack->failed;
}

size_t callstack_frame_total(const struct bt_callstack *stack)
{
	size_t frames = stack->state.now.frames.count;

	vec_each(parked, &stack->state.parked)
		frames += parked->frames.count;
	return frames;
}
