#include "capture/recorder/trace/shadow_stack.h"

#include <stdbool.h>

#include <pub_tool_basics.h>

#include <pub_tool_libcbase.h>
#include <pub_tool_mallocfree.h>

enum {
	MAX_DEPTH = 1 << 22, /* code that never returns from its calls must not use up memory */
	SWITCH_DEPTH = 4,    /* the frames of a switch routine, through which a coroutine resumes */
};

static void push(struct shadow_frames *frames, struct shadow_frame frame)
{
	if (frames->count == MAX_DEPTH)
		frames->count = 0;
	if (frames->count == frames->capacity) {
		frames->capacity = VG_MAX(2 * frames->capacity, 64);
		frames->items = VG_(realloc)("btplug.stack", frames->items,
					     frames->capacity * sizeof(frame));
	}
	frames->items[frames->count++] = frame;
}

void shadow_stack_call(struct shadow_stack *stack, uint64_t call, uint64_t sp)
{
	struct shadow_frames *frames = &stack->current;

	/* The slot of an earlier return address has been overwritten. */
	if (frames->count && frames->items[frames->count - 1].sp == sp)
		frames->count--;
	push(frames, (struct shadow_frame){ call, sp });
}

/*
 * If one of the innermost `depth` frames has its return address at `sp`, pops down to its caller.
 */
static bool pop_to(struct shadow_frames *frames, uint64_t sp, size_t depth)
{
	for (size_t index = frames->count; index-- && depth--;)
		if (frames->items[index].sp == sp) {
			frames->count = index;
			return true;
		}
	return false;
}

static void swap(struct shadow_frames *first, struct shadow_frames *second)
{
	const struct shadow_frames kept = *first;

	*first = *second;
	*second = kept;
}

/* The thread has moved to a stack whose callers are unknown. It may come back to the old one. */
static void switch_to_new(struct shadow_stack *stack)
{
	if (!stack->current.count)
		return;
	swap(&stack->current, &stack->parked[stack->next_parked++ % MAX_PARKED_STACKS]);
	stack->current.count = 0;
}

static bool switch_back(struct shadow_stack *stack, uint64_t sp)
{
	for (size_t i = 0; i < MAX_PARKED_STACKS; i++)
		if (pop_to(&stack->parked[i], sp, SWITCH_DEPTH)) {
			swap(&stack->current, &stack->parked[i]);
			return true;
		}
	return false;
}

void shadow_stack_return(struct shadow_stack *stack, uint64_t sp)
{
	if (!pop_to(&stack->current, sp, 1) && !switch_back(stack, sp) &&
	    !pop_to(&stack->current, sp, SIZE_MAX))
		switch_to_new(stack);
}

void shadow_stack_jump(struct shadow_stack *stack, uint64_t sp)
{
	struct shadow_frames *frames = &stack->current;

	if (!frames->count || sp <= frames->items[frames->count - 1].sp)
		return;
	if (switch_back(stack, sp - sizeof(uint64_t)))
		return;
	if (sp > frames->items[0].sp + sizeof(uint64_t))
		switch_to_new(stack);
	while (frames->count && sp > frames->items[frames->count - 1].sp)
		frames->count--;
}

size_t shadow_stack_copy(const struct shadow_stack *stack, uint64_t *calls, size_t room)
{
	const size_t count = VG_MIN(stack->current.count, room);

	for (size_t i = 0; i < count; i++)
		calls[i] = stack->current.items[stack->current.count - count + i].call;
	return count;
}

void shadow_stack_free(struct shadow_stack *stack)
{
	VG_(free)(stack->current.items);
	for (size_t i = 0; i < MAX_PARKED_STACKS; i++)
		VG_(free)(stack->parked[i].items);
}
