#include "decoder/callstack/checkpoint.h"

#include "decoder/callstack/stack_state.h"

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

size_t checkpoint_size(const struct bt_callstack *stack)
{
	return sizeof(struct stack_state) + stack->state.parked.count * sizeof(struct stack) +
	       callstack_frame_total(stack) * sizeof(struct frame);
}

/* Copies a stack's frames to `room`, and returns the address after them. */
static struct frame *move_frames(struct stack *stack, struct frame *room)
{
	if (stack->frames.count)
		memcpy(room, stack->frames.items, stack->frames.count * sizeof(*room));
	stack->frames.items = room;
	stack->frames.capacity = 0;
	return room + stack->frames.count;
}

const struct stack_state *callstack_save(const struct bt_callstack *stack, void *room)
{
	struct stack_state *state = room;
	struct stack *parked = (struct stack *)(state + 1);
	struct frame *frames = (struct frame *)(parked + stack->state.parked.count);

	*state = stack->state;
	frames = move_frames(&state->now, frames);
	for (size_t i = 0; i < state->parked.count; i++) {
		parked[i] = state->parked.items[i];
		frames = move_frames(&parked[i], frames);
	}
	state->parked.items = parked;
	state->parked.capacity = 0;
	return state;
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
