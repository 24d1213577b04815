/*
 * Rebuilds a call stack from items. Calls and matching returns are simple; most of this file works
 * out what other jumps mean: tail calls, longjmp, exceptions, retpolines and stack switches.
 */
#include "decoder/callstack/callstack.h"

#include "decoder/callstack/stack_state.h"
#include "decoder/image/insn.h"

#include <btplug/perfdata.h>
#include <support/util.h>

enum {
	MAX_TAIL_CALLS = 16, /* in a row; a threaded interpreter makes them without end */
	MAX_PARKED = 256,
	SWITCH_DEPTH = 4, /* how many frames of a switch routine coroutines can have in common */
	RETPOLINE_SIZE = 32,
	NOT_FOUND = 0, /* as a number of frames to keep */
};

#define UNNUMBERED UINT64_MAX /* the serial of a frame that the current item has made */

/* If `edges` is NULL, the stack gets a cache of its own. */
static struct bt_callstack *new_stack(struct edge_cache *edges)
{
	struct bt_callstack *stack = calloc(1, sizeof(*stack) + (edges ? 0 : sizeof(*edges)));

	/* With room for one frame, the stack stays safe to use after a failed allocation. */
	if (!stack || !vec_reserve(&stack->state.now.frames, 1)) {
		free(stack);
		return NULL;
	}
	stack->edges = edges ? edges : stack->own_edges;
	return stack;
}

struct bt_callstack *bt_callstack_new(void)
{
	return new_stack(NULL);
}

struct bt_callstack *bt_callstack_new_sharing(struct bt_callstack *model)
{
	return new_stack(model->edges);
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

static enum bt_transfer set_outermost(struct stack *stack, enum bt_transfer how, uint64_t address)
{
	stack->frames.items[0] = (struct frame){ .public = { how, address, .serial = UNNUMBERED } };
	stack->frames.count = 1;
	return how;
}

static enum bt_transfer start(struct bt_callstack *stack, uint64_t address)
{
	stack->state.now.base = 0;
	stack->state.now.epoch = ++stack->state.epochs;
	return set_outermost(&stack->state.now, BT_TRANSFER_START, address);
}

static enum bt_transfer return_outside(struct stack *stack, uint64_t address)
{
	stack->base--;
	return set_outermost(stack, BT_TRANSFER_OUTER_RETURN, address);
}

static void forget_outer_half(struct stack *stack)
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

static bool returns_to(const struct frame *frame, uint64_t address)
{
	if (frame->public.return_address || !frame->public.call_site)
		return frame->public.return_address == address && address;
	return address - frame->public.call_site <= MAX_INSN_SIZE;
}

/* Returns how many frames remain if one of the innermost `depth` returns to an address. */
static size_t find_return(const struct stack *stack, uint64_t address, size_t depth)
{
	for (size_t index = stack->frames.count; --index && depth; depth--)
		if (!is_tail(&stack->frames.items[index]) &&
		    returns_to(&stack->frames.items[index], address))
			return index;
	return NOT_FOUND;
}

static bool is_setjmp_site(const struct bt_space *space, const struct frame *callee,
			   uint64_t address)
{
	(void)space;
	return callee[-1].setjmp_site == address;
}

static bool is_landing_pad(const struct bt_space *space, const struct frame *callee,
			   uint64_t address)
{
	return callee->public.return_address &&
	       space_landing_pad(space, callee->public.return_address) == address;
}

static bool is_in_caller(const struct bt_space *space, const struct frame *callee, uint64_t address)
{
	return in_same_function(space, callee->public.call_site, address);
}

/* Under recursion, only the first two tests tell which activation a jump lands in. */
static size_t find_landing(const struct stack *stack, const struct bt_space *space,
			   uint64_t address)
{
	static bool (*const tests[])(const struct bt_space *, const struct frame *,
				     uint64_t) = { is_setjmp_site, is_landing_pad, is_in_caller };

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		for (size_t index = stack->frames.count; --index;)
			if (!is_tail(&stack->frames.items[index]) &&
			    tests[i](space, &stack->frames.items[index], address))
				return index;
	return NOT_FOUND;
}

static enum bt_transfer keep(struct stack *stack, size_t count, enum bt_transfer how)
{
	stack->frames.count = count;
	return how;
}

static bool switch_back(struct bt_callstack *stack, uint64_t address)
{
	for (size_t i = 0; i < stack->state.parked.count; i++) {
		struct stack *parked = &stack->state.parked.items[i];
		const struct stack found = *parked;
		const size_t kept = find_return(parked, address, SWITCH_DEPTH);

		if (kept == NOT_FOUND)
			continue;
		memmove(parked, parked + 1, (stack->state.parked.count - i - 1) * sizeof(*parked));
		*vec_last(&stack->state.parked) = stack->state.now;
		stack->state.now = found;
		stack->state.now.frames.count = kept;
		return true;
	}
	return false;
}

static enum bt_transfer switch_to_new(struct bt_callstack *stack, uint64_t address)
{
	struct stack fresh = { 0 };

	if (stack->state.parked.count == MAX_PARKED) {
		fresh = stack->state.parked.items[0];
		memmove(stack->state.parked.items, stack->state.parked.items + 1,
			--stack->state.parked.count * sizeof(fresh));
	}
	fresh.frames.count = 0;
	if (vec_reserve(&fresh.frames, 1) && vec_push(&stack->state.parked, stack->state.now)) {
		stack->state.now = fresh;
	} else {
		vec_free(&fresh.frames);
		stack->failed = true;
	}
	return start(stack, address);
}

static enum bt_transfer tail_call(struct bt_callstack *stack, const struct bt_item *item)
{
	struct stack *now = &stack->state.now;
	const size_t called = innermost_called(now);
	const uint64_t return_address = now->frames.items[called].public.return_address;

	/* Functions that tail-call each other in a cycle reuse their frames. */
	for (size_t index = called; index < now->frames.count; index++)
		if (now->frames.items[index].public.entry == item->to)
			return keep(now, index + 1, BT_TRANSFER_TAIL_CALL);
	now->frames.count = MIN(now->frames.count, called + MAX_TAIL_CALLS);
	return push(stack, BT_TRANSFER_TAIL_CALL, item->to, item->from, return_address);
}

static enum bt_transfer jump(struct bt_callstack *stack, const struct bt_space *space,
			     const struct bt_item *item, bool direct)
{
	const enum edge edge = edge_of(stack->edges, space, item->from, item->to);
	struct stack *now = &stack->state.now;
	size_t kept;

	if (edge == EDGE_LOCAL)
		return BT_TRANSFER_NONE;
	if (edge == EDGE_SETJMP && innermost_called(now)) {
		struct frame *called = &now->frames.items[innermost_called(now)];

		/* Reached through a thunk, it returns to the thunk's caller. */
		called[-1].setjmp_site = called->public.return_address;
	}
	if (edge == EDGE_ENTRY || edge == EDGE_SETJMP)
		return tail_call(stack, item);
	/* Without symbols, a function's cold part looks like a tail call, until it jumps back. */
	if (now->frames.count > 1 && is_tail(vec_last(&now->frames)) &&
	    is_in_caller(space, vec_last(&now->frames), item->to))
		return keep(now, now->frames.count - 1, BT_TRANSFER_RETURN);
	if (direct)
		return BT_TRANSFER_NONE;
	if (switch_back(stack, item->to))
		return BT_TRANSFER_SWITCH;
	kept = find_landing(now, space, item->to);
	if (kept != NOT_FOUND)
		return keep(now, kept, BT_TRANSFER_UNWIND);
	return edge == EDGE_FOREIGN ? switch_to_new(stack, item->to) : BT_TRANSFER_NONE;
}

/* A retpoline calls a few bytes ahead, changes the return address, and returns. */
static bool is_retpoline(const struct frame *frame, const struct bt_item *ret)
{
	return frame->public.entered_by == BT_TRANSFER_CALL &&
	       ret->from - frame->public.call_site < RETPOLINE_SIZE &&
	       ret->from - frame->public.entry <= 5;
}

static enum bt_transfer stray_return(struct bt_callstack *stack, const struct bt_space *space,
				     const struct bt_item *item, size_t called)
{
	struct stack *now = &stack->state.now;
	enum edge edge;
	size_t kept;

	/* A handler returns to the restorer, which is still inside the signal's frame. */
	if (now->frames.items[called].public.entered_by == BT_TRANSFER_SIGNAL)
		return keep(now, called + 1, BT_TRANSFER_NONE);
	if (called && is_retpoline(&now->frames.items[called], item)) {
		now->frames.count = called;
		kept = find_return(now, item->to, now->frames.count - innermost_called(now));
		return kept != NOT_FOUND ? keep(now, kept, BT_TRANSFER_RETURN)
					 : jump(stack, space, item, false);
	}
	if (switch_back(stack, item->to))
		return BT_TRANSFER_SWITCH;
	edge = edge_of(stack->edges, space, item->from, item->to);
	if (edge == EDGE_ENTRY)
		return switch_to_new(stack, item->to);
	if (!called)
		return return_outside(now, item->to);
	kept = find_return(now, item->to, SIZE_MAX);
	if (kept == NOT_FOUND)
		kept = find_landing(now, space, item->to);
	return kept != NOT_FOUND ? keep(now, kept, BT_TRANSFER_UNWIND)
				 : switch_to_new(stack, item->to);
}

static enum bt_transfer call(struct bt_callstack *stack, const struct bt_space *space,
			     const struct bt_item *item)
{
	const uint64_t next =
		item->size || item->kind == BT_KIND_INTERRUPT ? item->from + item->size : 0;

	if (item->kind == BT_KIND_CALL && item->to == next)
		return BT_TRANSFER_NONE;
	if (edge_of(stack->edges, space, item->from, item->to) == EDGE_SETJMP)
		vec_last(&stack->state.now.frames)->setjmp_site = next;
	return push(stack, BT_TRANSFER_CALL, item->to, item->from, next);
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
		if (likely(called && returns_to(&stack->state.now.frames.items[called], item->to)))
			return keep(&stack->state.now, called, BT_TRANSFER_RETURN);
		return stray_return(stack, space, item, called);
	case BT_KIND_UNKNOWN:
		return BT_TRANSFER_NONE;
	default:
		return jump(stack, space, item,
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
	       edge_of(stack->edges, space, item->from, item->to) == EDGE_LOCAL;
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
