#include "decoder/callstack/jumps.h"

#include "decoder/callstack/frames.h"
#include "decoder/callstack/go_switch.h"
#include "decoder/image/ocaml_exceptions.h"
#include "decoder/image/retpoline.h"

enum {
	MAX_TAIL_CALLS = 32, /* in a row; a threaded interpreter makes them without end */
	MAX_PARKED = 256,
	SWITCH_DEPTH = 4,    /* how many frames of a switch routine coroutines can have in common */
	MORESTACK_DEPTH = 6, /* from the frame of morestack to that of gogo, with their wrappers */
	NOT_FOUND = 0,       /* as a number of frames to keep */
};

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

/* The ids of parked stacks lie above those of goroutines, which are the ids of turns. */
static struct stack_switch *begin_parking(struct bt_callstack *stack)
{
	struct stack_switch *made = begin_switch(stack);

	made->suspended = stack->state.now.suspension = UINT32_MAX + ++stack->model->parkings;
	return made;
}

static enum bt_transfer switch_to_new(struct bt_callstack *stack, uint64_t address)
{
	struct stack fresh = { 0 };

	begin_parking(stack);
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

static bool have_same_callers(const struct stack *a, size_t count, const struct stack *b,
			      size_t other_count)
{
	if (count != other_count)
		return false;
	while (--count)
		if (a->frames.items[count].public.call_site !=
		    b->frames.items[count].public.call_site)
			return false;
	return true;
}

struct resumption {
	struct stack *parked; /* NULL if there is none, or if the choice is ambiguous */
	size_t kept;
	bool is_ambiguous; /* several stacks could go on, and their callers differ */
};

/*
 * Finds the oldest parked stack that returns to an address. If there are several, they lose the ids
 * of their suspensions, since it is not known which of them are still waiting.
 */
static struct resumption find_parked(struct stack_state *state, uint64_t address)
{
	struct resumption found = { 0 };

	vec_each(parked, &state->parked) {
		const size_t kept = find_return(parked, address, SWITCH_DEPTH);

		if (kept == NOT_FOUND)
			continue;
		if (!found.parked) {
			found = (struct resumption){ parked, .kept = kept };
			continue;
		}
		found.parked->suspension = parked->suspension = 0;
		found.is_ambiguous |= !have_same_callers(found.parked, found.kept, parked, kept);
	}
	return found.is_ambiguous ? (struct resumption){ .is_ambiguous = true } : found;
}

static enum bt_transfer switch_back(struct bt_callstack *stack, struct resumption found)
{
	struct stack_state *state = &stack->state;
	const struct stack resumed = *found.parked;
	struct stack_switch *made = begin_parking(stack);

	made->resumed = resumed.suspension;
	made->dropped = resumed.frames.count - found.kept;
	memmove(found.parked, found.parked + 1,
		(size_t)(vec_last(&state->parked) - found.parked) * sizeof(resumed));
	*vec_last(&state->parked) = state->now;
	state->now = resumed;
	return keep(&state->now, found.kept, BT_TRANSFER_SWITCH);
}

/*
 * Returns how many frames remain if a tail call to `entry` completes the second of two equal
 * rounds, as the last call in A B A B does. To drop that round takes no function off the stack. One
 * function that comes twice is no cycle: it may be a dispatcher, or the dynamic linker's resolver.
 */
static size_t find_repeated_round(const struct stack *stack, size_t called, uint64_t entry)
{
	const struct frame *frames = stack->frames.items;
	const size_t count = stack->frames.count;

	for (size_t round = 1; called + 2 * round <= count + 1; round++) {
		size_t same = 1;

		if (frames[count - round].public.entry != entry)
			continue;
		while (same < round && frames[count - same].public.entry ==
					       frames[count - round - same].public.entry)
			same++;
		if (same == round)
			return count - round + 1;
	}
	return NOT_FOUND;
}

static size_t find_entered(const struct stack *stack, size_t called, uint64_t entry)
{
	for (size_t index = called; index < stack->frames.count; index++)
		if (stack->frames.items[index].public.entry == entry)
			return index + 1;
	return NOT_FOUND;
}

static enum bt_transfer tail_call(struct bt_callstack *stack, const struct bt_item *item)
{
	struct stack *now = &stack->state.now;
	const size_t called = innermost_called(now);
	const struct bt_frame first = now->frames.items[called].public;
	size_t kept;

	if (now->frames.count > called + MAX_TAIL_CALLS)
		now->endless_chain = first.serial + 1;
	/* An endless chain need not repeat itself, so there any function reuses its frame. */
	kept = now->endless_chain == first.serial + 1 ? find_entered(now, called, item->to)
						      : find_repeated_round(now, called, item->to);
	if (kept != NOT_FOUND)
		return keep(now, kept, BT_TRANSFER_TAIL_CALL);
	now->frames.count = MIN(now->frames.count, called + MAX_TAIL_CALLS);
	return push(stack, BT_TRANSFER_TAIL_CALL, item->to, item->from, first.return_address);
}

/* All jumps share a few thunks, so one that is on the stack already is no sign of a cycle. */
static enum bt_transfer enter_thunk(struct bt_callstack *stack, const struct bt_item *item)
{
	const struct stack *now = &stack->state.now;

	return push(stack, BT_TRANSFER_TAIL_CALL, item->to, item->from,
		    now->frames.items[innermost_called(now)].public.return_address);
}

/* The exception goes to the innermost activation that is in the body of the handler's `try`. */
static enum bt_transfer raise_to_handler(struct bt_callstack *stack, const struct bt_space *space,
					 const struct bt_item *item, uint32_t try_size)
{
	const struct ocaml_try try = { item->to - try_size, item->to };
	struct stack *now = &stack->state.now;

	if (try_size && ocaml_try_covers(space, try, item->from))
		return BT_TRANSFER_NONE;
	for (size_t index = now->frames.count; --index;) {
		const struct frame *callee = &now->frames.items[index];

		if (!is_tail(callee) &&
		    (try_size ? ocaml_try_covers(space, try, callee->public.call_site)
			      : is_in_caller(space, callee, item->to)))
			return keep(now, index, BT_TRANSFER_UNWIND);
	}
	return start(stack, item->to);
}

/* Returns how many frames remain after Go's recover, if only one activation can be meant. */
static size_t find_recovery(const struct stack *stack, const struct bt_space *space,
			    uint64_t address)
{
	const uint64_t call_site = stack->frames.items[innermost_called(stack)].public.call_site;
	size_t found = NOT_FOUND;

	if (!is_go_recovery(space_function(space, call_site).name))
		return NOT_FOUND;
	for (size_t index = stack->frames.count; --index;) {
		if (is_tail(&stack->frames.items[index]) ||
		    !is_in_caller(space, &stack->frames.items[index], address))
			continue;
		if (found != NOT_FOUND)
			return NOT_FOUND;
		found = index;
	}
	return found;
}

/* Stack growth and recovery from a panic go on in the same goroutine, without the scheduler. */
static enum bt_transfer resume_goroutine(struct bt_callstack *stack, const struct bt_space *space,
					 const struct bt_item *item, enum idiom idiom)
{
	struct stack *now = &stack->state.now;
	size_t kept =
		idiom == IDIOM_GO_RESTART ? find_return(now, item->to, MORESTACK_DEPTH) : NOT_FOUND;

	if (kept == NOT_FOUND)
		kept = find_recovery(now, space, item->to);
	if (kept == NOT_FOUND)
		return switch_goroutine(stack, item->to);
	stack->state.go_switches++;
	return keep(now, kept, BT_TRANSFER_UNWIND);
}

enum bt_transfer apply_jump(struct bt_callstack *stack, const struct bt_space *space,
			    const struct bt_item *item, bool direct)
{
	const struct known_edge known = edge_of(stack->edges, space, item);
	const enum edge edge = known.edge;
	struct stack *now = &stack->state.now;
	struct resumption resumption;
	size_t kept;

	if (unlikely(known.idiom)) {
		if (known.idiom == IDIOM_OCAML_RAISE)
			return raise_to_handler(stack, space, item, known.distance);
		if (known.idiom == IDIOM_GO_RESUME || known.idiom == IDIOM_GO_RESTART)
			return resume_goroutine(stack, space, item, known.idiom);
		if (known.idiom == IDIOM_RETPOLINE_CALL)
			return push_call(stack, edge, item->to, item->from + known.distance,
					 item->from + known.distance + RETPOLINE_CALL_SIZE);
		if (known.idiom == IDIOM_THUNK_ENTRY)
			return enter_thunk(stack, item);
		if (known.idiom == IDIOM_SWAPCONTEXT)
			now->frames.items[innermost_called(now)].setjmp_site = SWAPS_CONTEXT;
	}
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
	resumption = find_parked(&stack->state, item->to);
	if (resumption.parked)
		return switch_back(stack, resumption);
	if (resumption.is_ambiguous)
		return switch_to_new(stack, item->to);
	/* Code that is hardened against load value injection returns with pop and jmp. */
	kept = innermost_called(now);
	if (kept && now->frames.items[kept].public.return_address == item->to)
		return keep(now, kept, BT_TRANSFER_RETURN);
	kept = find_landing(now, space, item->to);
	if (kept != NOT_FOUND)
		return keep(now, kept, BT_TRANSFER_UNWIND);
	return edge == EDGE_FOREIGN ? switch_to_new(stack, item->to) : BT_TRANSFER_NONE;
}

enum bt_transfer apply_stray_return(struct bt_callstack *stack, const struct bt_space *space,
				    const struct bt_item *item, size_t called)
{
	const struct known_edge known = edge_of(stack->edges, space, item);
	struct stack *now = &stack->state.now;
	const bool swaps = now->frames.items[called].setjmp_site == SWAPS_CONTEXT;
	struct resumption resumption;
	size_t kept;

	if (known.idiom == IDIOM_RETPOLINE_CALL || known.idiom == IDIOM_RETPOLINE_JUMP ||
	    known.idiom == IDIOM_OCAML_RAISE)
		return apply_jump(stack, space, item, false);
	/* A goroutine can be preempted anywhere, even at the start of a function. */
	if (known.idiom == IDIOM_GO_PREEMPTED && !called)
		return return_outside(now, item->to);
	/* A handler returns to the restorer, which is still inside the signal's frame. */
	if (now->frames.items[called].public.entered_by == BT_TRANSFER_SIGNAL)
		return keep(now, called + 1, BT_TRANSFER_NONE);
	/* To jump through memory, GCC can push the target and use the code of a return thunk. */
	if (known.idiom == IDIOM_RETPOLINE_RETURN &&
	    (known.edge == EDGE_ENTRY || known.edge == EDGE_SETJMP))
		return apply_jump(stack, space, item, false);
	resumption = find_parked(&stack->state, item->to);
	if (resumption.parked)
		return switch_back(stack, resumption);
	if (known.edge == EDGE_ENTRY || swaps)
		return switch_to_new(stack, item->to);
	if (!called)
		return return_outside(now, item->to);
	kept = resumption.is_ambiguous ? NOT_FOUND : find_return(now, item->to, SIZE_MAX);
	if (kept == NOT_FOUND && !resumption.is_ambiguous)
		kept = find_landing(now, space, item->to);
	return kept != NOT_FOUND ? keep(now, kept, BT_TRANSFER_UNWIND)
				 : switch_to_new(stack, item->to);
}
