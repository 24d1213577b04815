#include "decoder/callstack/go_switch.h"

#include "decoder/callstack/frames.h"
#include "decoder/callstack/goroutines.h"

/* Replaces the stack's frames. They all get the serial of the current item. */
static bool restore_frames(struct stack_state *state, const struct frame_trie *stacks,
			   stack_id innermost)
{
	size_t count = 0;

	for (stack_id id = innermost; id; id = frame_trie_at(stacks, id)->caller)
		count++;
	if (count >= MAX_FRAMES || !vec_reserve(&state->now.frames, count))
		return false;
	state->now.frames.count = count;
	for (stack_id id = innermost; id; id = frame_trie_at(stacks, id)->caller) {
		struct frame *frame = &state->now.frames.items[--count];

		*frame = (struct frame){ .public = frame_trie_at(stacks, id)->frame };
		frame->public.serial = 2 * state->items + 1;
	}
	return true;
}

enum bt_transfer switch_goroutine(struct bt_callstack *stack, uint64_t address)
{
	struct stack_state *state = &stack->state;
	struct stack_switch *made = begin_switch(stack);
	const struct goroutines *all;
	const struct turn *turn;
	uint64_t id;

	state->go_switches++;
	start(stack, address);
	if (!stack->goroutines)
		return BT_TRANSFER_START;
	if (!(all = stack->goroutines->get(stack->goroutines))) {
		stack->failed = true;
		return BT_TRANSFER_START;
	}
	id = map_get(&all->suspended_at, stack->thread_index, state->go_switches);
	made->suspended = id && all->turns.items[id - 1].is_continued ? id : 0;
	id = map_get(&all->started_at, stack->thread_index, state->go_switches);
	turn = id ? &all->turns.items[id - 1] : NULL;
	if (!turn || !turn->first_stack || turn->address != address ||
	    !restore_frames(state, &all->stacks, turn->first_stack))
		return BT_TRANSFER_START;
	made->resumed = turn->previous;
	made->dropped = turn->dropped;
	return BT_TRANSFER_SWITCH;
}
