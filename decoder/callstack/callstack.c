/*
 * Rebuilds a call stack from items. This file takes calls, matching returns, signals and the start
 * of a history, and leaves other jumps to jumps.c.
 */
#include "decoder/callstack/callstack.h"

#include "decoder/callstack/frames.h"
#include "decoder/callstack/go_switch.h"
#include "decoder/callstack/jumps.h"

#include <btplug/perfdata.h>

/* If `model` is NULL, the stack gets a cache of its own. */
static struct bt_callstack *new_stack(struct bt_callstack *model)
{
	struct bt_callstack *stack =
		calloc(1, sizeof(*stack) + (model ? 0 : sizeof(struct edge_cache)));

	/* With room for one frame, the stack stays safe to use after a failed allocation. */
	if (!stack || !vec_reserve(&stack->state.now.frames, 1)) {
		free(stack);
		return NULL;
	}
	stack->model = model ? model->model : stack;
	stack->edges = stack->model->own_edges;
	return stack;
}

struct bt_callstack *bt_callstack_new(void)
{
	return new_stack(NULL);
}

struct bt_callstack *bt_callstack_new_sharing(struct bt_callstack *model)
{
	return new_stack(model);
}

void callstack_use_goroutines(struct bt_callstack *stack, struct goroutine_source *source,
			      const struct bt_thread *thread)
{
	stack->goroutines = source;
	stack->thread_index = thread->index;
}

const struct stack_switch *callstack_last_switch(const struct bt_callstack *stack)
{
	return stack->items_at_switch && stack->items_at_switch == stack->state.items
		       ? &stack->last_switch
		       : NULL;
}

void callstack_forget(struct bt_callstack *stack)
{
	stack->state.now.frames.count = 0;
}

uint64_t callstack_item_count(const struct bt_callstack *stack)
{
	return stack->state.items;
}

void bt_callstack_free(struct bt_callstack *stack)
{
	if (!stack)
		return;
	forget_parked(&stack->state);
	vec_free(&stack->state.now.frames);
	free(stack);
}

bool bt_callstack_failed(const struct bt_callstack *stack)
{
	return stack->failed;
}

size_t bt_callstack_size(const struct bt_callstack *stack)
{
	return stack->state.now.frames.count;
}

const struct bt_frame *bt_callstack_frame(const struct bt_callstack *stack, size_t index)
{
	const size_t count = stack->state.now.frames.count;

	return index < count ? &stack->state.now.frames.items[count - 1 - index].public : NULL;
}

struct bt_depth bt_callstack_depth(const struct bt_callstack *stack)
{
	return (struct bt_depth){ stack->state.now.base + (int64_t)stack->state.now.frames.count -
					  1,
				  stack->state.now.epoch };
}

static enum bt_transfer call(struct bt_callstack *stack, const struct bt_space *space,
			     const struct bt_item *item)
{
	const uint64_t next =
		item->size || item->kind == BT_KIND_INTERRUPT ? item->from + item->size : 0;
	const struct known_edge known = edge_of(stack->edges, space, item);

	/*
	 * A call of the next instruction only reads the PC, unless another function begins there.
	 */
	if (item->kind == BT_KIND_CALL && item->to == next && known.edge != EDGE_ENTRY)
		return BT_TRANSFER_NONE;
	if (likely(!known.idiom))
		return push_call(stack, known.edge, item->to, item->from, next);
	if (known.idiom == IDIOM_RETPOLINE_STEP)
		return BT_TRANSFER_NONE;
	if (known.idiom == IDIOM_GO_SCHEDULE)
		return switch_goroutine(stack, item->to);
	push_call(stack, known.edge, item->to, item->from, next);
	if (known.idiom == IDIOM_SWAPCONTEXT)
		vec_last(&stack->state.now.frames)->setjmp_site = SWAPS_CONTEXT;
	return BT_TRANSFER_CALL;
}

static inline void enter_run(struct bt_callstack *stack, const struct bt_item *run)
{
	struct stack *now = &stack->state.now;

	if (likely(now->frames.count && !bt_item_breaks_flow(run)))
		return;
	if (now->frames.count && vec_last(&now->frames)->public.serial == 2 * stack->state.items)
		return;
	start(stack, bt_item_has(run, BT_HAS_START) ? run->start : run->from);
	now->frames.items[0].public.serial = 2 * stack->state.items;
}

void callstack_enter_run(struct bt_callstack *stack, const struct bt_item *run)
{
	enter_run(stack, run);
}

static enum bt_transfer apply_run(struct bt_callstack *stack, const struct bt_space *space,
				  const struct bt_item *item)
{
	size_t called;

	if (!bt_item_is_retired(item))
		return BT_TRANSFER_NONE;
	enter_run(stack, item);
	if (!bt_item_has(item, BT_HAS_TO)) {
		stack->state.paused_at = item->from + item->size;
		return BT_TRANSFER_NONE;
	}
	switch (item->kind) {
	case BT_KIND_CALL:
	case BT_KIND_IND_CALL:
	case BT_KIND_SYSCALL:
	case BT_KIND_INTERRUPT:
		return call(stack, space, item);
	case BT_KIND_RET:
	case BT_KIND_SYSRET:
		called = innermost_called(&stack->state.now);
		if (likely(called && returns_to(&stack->state.now.frames.items[called], item->to) &&
			   stack->state.now.frames.items[called].setjmp_site != SWAPS_CONTEXT))
			return keep(&stack->state.now, called, BT_TRANSFER_RETURN);
		return apply_stray_return(stack, space, item, called);
	case BT_KIND_UNKNOWN:
		return BT_TRANSFER_NONE;
	default:
		return apply_jump(stack, space, item,
				  item->kind == BT_KIND_COND || item->kind == BT_KIND_JUMP);
	}
}

static enum bt_transfer signal_return(struct bt_callstack *stack, const struct bt_space *space,
				      uint64_t address)
{
	struct stack *now = &stack->state.now;
	size_t index = now->frames.count - 1;
	struct bt_frame *frame;

	while (index && now->frames.items[index].public.entered_by != BT_TRANSFER_SIGNAL)
		index--;
	if (!index)
		return return_outside(now, address);
	frame = &now->frames.items[index].public;
	if (address == frame->return_address || space_function(space, address).start != address)
		return keep(now, index, BT_TRANSFER_RETURN);
	/* Another signal was waiting, and is handled before the program goes on. */
	frame->entry = address;
	return keep(now, index + 1, BT_TRANSFER_SIGNAL);
}

/* Returns the calls that the recording stores for the place where tracing came on at a time. */
static struct reader initial_calls(const struct bt_space *space, uint64_t time)
{
	struct reader stacks =
		space && space->shared ? space->shared->initial_stacks : (struct reader){ 0 };

	while (stacks.left && !stacks.failed) {
		const uint64_t start_time = read_u64(&stacks);
		const uint64_t count = read_u64(&stacks);
		const struct reader calls =
			read_part(&stacks, MIN(count, MAX_FRAMES) * sizeof(struct bt_perf_call));

		if (start_time == time && count < MAX_FRAMES)
			return calls;
	}
	return (struct reader){ 0 };
}

/* History enters each of the stored frames where the frame made its call. */
static enum bt_transfer start_with_callers(struct bt_callstack *stack, const struct bt_space *space,
					   const struct bt_item *item)
{
	struct reader calls = initial_calls(stack->state.items ? NULL : space, item->time);
	struct stack *now = &stack->state.now;

	start(stack, item->to);
	while (calls.left) {
		const uint64_t call_site = read_u64(&calls);
		const uint64_t return_address = read_u64(&calls);

		vec_last(&now->frames)->public.entry = call_site;
		vec_last(&now->frames)->public.serial = 1;
		push(stack, call_site == return_address ? BT_TRANSFER_SIGNAL : BT_TRANSFER_CALL,
		     item->to, call_site, return_address);
		now->base--;
	}
	return BT_TRANSFER_START;
}

static enum bt_transfer apply_pause(struct bt_callstack *stack, const struct bt_space *space,
				    const struct bt_item *item)
{
	if (item->kind == BT_KIND_EXEC)
		forget_parked(&stack->state);
	if (!stack->state.now.frames.count || item->kind == BT_KIND_START ||
	    item->kind == BT_KIND_EXEC)
		return start_with_callers(stack, space, item);
	if (item->kind == BT_KIND_SIGNAL)
		return push(stack, BT_TRANSFER_SIGNAL, item->to, stack->state.paused_at,
			    stack->state.paused_at);
	return item->kind == BT_KIND_SIGRETURN ? signal_return(stack, space, item->to)
					       : BT_TRANSFER_NONE;
}

static enum bt_transfer apply(struct bt_callstack *stack, const struct bt_space *space,
			      const struct bt_item *item)
{
	if (likely(item->type == BT_ITEM_RUN))
		return apply_run(stack, space, item);
	if (item->type == BT_ITEM_PAUSE)
		return apply_pause(stack, space, item);
	if (item->type == BT_ITEM_GAP || item->type == BT_ITEM_SAMPLE)
		stack->state.now.frames.count = 0;
	return BT_TRANSFER_NONE;
}

enum bt_transfer bt_callstack_apply(struct bt_callstack *stack, const struct bt_space *space,
				    const struct bt_item *item)
{
	const enum bt_transfer transfer = apply(stack, space, item);
	struct stack_state *state = &stack->state;

	if (transfer != BT_TRANSFER_NONE &&
	    vec_last(&state->now.frames)->public.serial == UNNUMBERED)
		vec_last(&state->now.frames)->public.serial = 2 * state->items + 1;
	state->items++;
	return transfer;
}

/* Most branches stay in their function, and are not worth a call. */
static bool stays_local(struct bt_callstack *stack, const struct bt_space *space,
			const struct bt_item *item)
{
	return (item->kind == BT_KIND_COND || item->kind == BT_KIND_JUMP) && !item->reason &&
	       bt_item_has(item, BT_HAS_TO) && stack->state.now.frames.count &&
	       edge_of(stack->edges, space, item).edge == EDGE_LOCAL;
}

int64_t callstack_apply_batch(struct bt_callstack *stack, const struct bt_batch *batch)
{
	int64_t least = INT64_MAX;

	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		if (likely(stays_local(stack, batch->space, item)))
			stack->state.items++;
		else if (bt_callstack_apply(stack, batch->space, item) != BT_TRANSFER_NONE)
			least = MIN(least, bt_callstack_depth(stack).depth);
	}
	return least;
}
