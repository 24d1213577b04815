/*
 * Matches each turn of a goroutine with the stacks that are waiting. A stack fits if it returns to
 * where the turn began, and then to each caller that the turn revealed. If several fit, it is not
 * known which of them are still waiting, so all keep only the frames that they have in common.
 */
#include "decoder/callstack/goroutines.h"

#include "decoder/callstack/frames.h"

enum {
	MAX_WAITING = 1024, /* different stacks; beyond this, the oldest is forgotten */
	SWITCH_DEPTH = 12,  /* from the frame of mcall or morestack to that of gogo */
};

/* The goroutines of a process that wait with one stack. */
struct waiting {
	int32_t pid;
	stack_id stack;
	uint32_t count;
	uint32_t turn; /* the id of the turn that was suspended, or 0 if several can be meant */
};

enum knowledge {
	KNOWS_SOME = 1,
	KNOWS_ALL, /* the history has shown every goroutine of the process that is waiting */
};

struct event {
	struct moment at;
	uint32_t turn;
	bool is_suspension;
};

struct matcher {
	struct goroutines *all;
	struct frame_trie *stacks;
	VEC(struct waiting) waiting; /* the oldest first */
	struct map knowledge;        /* by pid */
	stack_id panicking;          /* the stack of the last turn that ended in a recovery */
	VEC(struct bt_frame) frames; /* scratch space, the innermost first */
};

/* How a waiting stack goes on. */
struct fit {
	stack_id switch_frame; /* the frame that returns to the turn; NO_STACK if it does not fit */
	uint32_t dropped;
};

static stack_id caller_of(const struct matcher *matcher, stack_id stack)
{
	return frame_trie_at(matcher->stacks, stack)->caller;
}

static const struct bt_frame *frame_of(const struct matcher *matcher, stack_id stack)
{
	return &frame_trie_at(matcher->stacks, stack)->frame;
}

static bool is_called_from(const struct matcher *matcher, stack_id stack, uint64_t address)
{
	const struct frame frame = { .public = *frame_of(matcher, stack) };

	return !is_tail(&frame) && returns_to(&frame, address);
}

/*
 * Applies a turn's returns to a stack, and returns false if one goes elsewhere. The stack becomes
 * NO_STACK when its outermost frame returns, which may go anywhere.
 */
static bool follow_returns(const struct matcher *matcher, const struct turn *turn, stack_id *stack)
{
	for (size_t i = 0; i < turn->return_count && *stack; i++) {
		while (frame_of(matcher, *stack)->entered_by == BT_TRANSFER_TAIL_CALL &&
		       caller_of(matcher, *stack))
			*stack = caller_of(matcher, *stack);
		if (caller_of(matcher, *stack) &&
		    !is_called_from(matcher, *stack,
				    matcher->all->returns.items[turn->first_return + i]))
			return false;
		*stack = caller_of(matcher, *stack);
	}
	return true;
}

static struct fit fit_of(const struct matcher *matcher, const struct waiting *waiting,
			 const struct turn *turn)
{
	stack_id stack = waiting->pid == turn->pid ? waiting->stack : NO_STACK;

	for (uint32_t dropped = 1; stack && dropped <= SWITCH_DEPTH; dropped++) {
		stack_id caller = caller_of(matcher, stack);

		if (caller && is_called_from(matcher, stack, turn->address))
			return (struct fit){ follow_returns(matcher, turn, &caller) ? stack
										    : NO_STACK,
					     dropped };
		stack = caller;
	}
	return (struct fit){ 0 };
}

static void note_frame(struct matcher *matcher, stack_id stack)
{
	matcher->stacks->failed |= !vec_push(&matcher->frames, *frame_of(matcher, stack));
}

/* Pushes the frames that have been noted, and forgets them. */
static stack_id push_noted(struct matcher *matcher, stack_id stack)
{
	for (; matcher->frames.count; matcher->frames.count--)
		stack = frame_trie_push(matcher->stacks, stack, *vec_last(&matcher->frames));
	return stack;
}

/* Returns the inner frames that two stacks share. Their innermost frames return to one address. */
static stack_id common_part(struct matcher *matcher, stack_id a, stack_id b)
{
	uint64_t address;

	if (a == b)
		return a;
	/* The switch routines may differ, but they have the same caller. */
	do {
		address = frame_of(matcher, a)->call_site;
		note_frame(matcher, a);
		a = caller_of(matcher, a);
		b = caller_of(matcher, b);
	} while (caller_of(matcher, a) && caller_of(matcher, b) &&
		 frames_are_alike(frame_of(matcher, a), frame_of(matcher, b)));
	if (!caller_of(matcher, a) && a == b)
		return push_noted(matcher, a);
	return push_noted(matcher, frame_trie_push(matcher->stacks, NO_STACK,
						   (struct bt_frame){ BT_TRANSFER_OUTER_RETURN,
								      .entry = address }));
}

static bool set_knowledge(struct matcher *matcher, int32_t pid, enum knowledge knowledge)
{
	return map_put(&matcher->knowledge, (uint32_t)pid, 0, knowledge);
}

static bool add_waiting(struct matcher *matcher, struct waiting added)
{
	struct waiting *all = matcher->waiting.items;

	vec_each(waiting, &matcher->waiting)
		if (waiting->stack == added.stack && waiting->pid == added.pid) {
			waiting->count += added.count;
			waiting->turn = 0;
			return true;
		}
	if (all && matcher->waiting.count == MAX_WAITING) {
		if (!set_knowledge(matcher, all->pid, KNOWS_SOME))
			return false;
		memmove(all, all + 1, --matcher->waiting.count * sizeof(*all));
	}
	return vec_push(&matcher->waiting, added);
}

static bool suspend(struct matcher *matcher, uint32_t id)
{
	const struct turn *turn = &matcher->all->turns.items[id - 1];
	stack_id stack = turn->last_stack;

	/* The turn's outermost frame is the innermost of those that it kept. */
	if (turn->kept_stack) {
		for (; caller_of(matcher, stack); stack = caller_of(matcher, stack))
			note_frame(matcher, stack);
		stack = push_noted(matcher, turn->kept_stack);
	}
	if (!turn->ends_in_recovery)
		return add_waiting(matcher, (struct waiting){ turn->pid, stack, 1, id });
	matcher->panicking = stack;
	return true;
}

/* A call stack that was given the goroutine's frames makes the same choice in find_recovery. */
static void recover(const struct matcher *matcher, struct turn *turn)
{
	stack_id found = NO_STACK;

	for (stack_id stack = matcher->panicking; stack; stack = caller_of(matcher, stack)) {
		const struct bt_frame *frame = frame_of(matcher, stack);

		if (frame->entered_by == BT_TRANSFER_TAIL_CALL ||
		    frame->call_site < turn->function_start ||
		    frame->call_site >= turn->function_end)
			continue;
		if (found)
			return;
		found = caller_of(matcher, stack);
	}
	if (follow_returns(matcher, turn, &found))
		turn->kept_stack = found;
}

static bool resume(struct matcher *matcher, struct turn *turn)
{
	struct waiting fitting = { .pid = turn->pid };
	size_t kept = 0;

	vec_each(waiting, &matcher->waiting) {
		const struct fit fit = fit_of(matcher, waiting, turn);

		if (!fit.switch_frame) {
			matcher->waiting.items[kept++] = *waiting;
			continue;
		}
		fitting.stack = fitting.count
					? common_part(matcher, fitting.stack, fit.switch_frame)
					: fit.switch_frame;
		fitting.turn = fitting.count ? 0 : waiting->turn;
		fitting.count += waiting->count;
		turn->dropped = fit.dropped;
		if (matcher->stacks->failed)
			return false;
	}
	matcher->waiting.count = kept;
	if (!fitting.count)
		return true;
	turn->first_stack = turn->kept_stack = caller_of(matcher, fitting.stack);
	follow_returns(matcher, turn, &turn->kept_stack);
	/* A walk can hand a call over only to a turn that comes later in it. */
	if (fitting.turn &&
	    matcher->all->turns.items[fitting.turn - 1].suspension.order < turn->start.order) {
		turn->previous = fitting.turn;
		matcher->all->turns.items[fitting.turn - 1].is_continued = true;
	}
	return !--fitting.count || add_waiting(matcher, fitting);
}

static bool forget_process(struct matcher *matcher, int32_t pid, enum knowledge knowledge)
{
	size_t kept = 0;

	vec_each(waiting, &matcher->waiting)
		if (waiting->pid != pid)
			matcher->waiting.items[kept++] = *waiting;
	matcher->waiting.count = kept;
	return set_knowledge(matcher, pid, knowledge);
}

static bool begin_turn(struct matcher *matcher, struct turn *turn)
{
	switch (turn->started_by) {
	case TURN_MAIN:
		return forget_process(matcher, turn->pid, KNOWS_ALL);
	case TURN_GAP:
		return forget_process(matcher, turn->pid, KNOWS_SOME);
	case TURN_WOKEN:
		/* One that the history never showed may have been blocked at the same place. */
		return map_get(&matcher->knowledge, (uint32_t)turn->pid, 0) != KNOWS_ALL ||
		       resume(matcher, turn);
	case TURN_PREEMPTED:
		return resume(matcher, turn);
	case TURN_RECOVERED:
		recover(matcher, turn);
		return true;
	default:
		return true;
	}
}

static int by_moment(const void *left, const void *right)
{
	const struct moment *a = &((const struct event *)left)->at;
	const struct moment *b = &((const struct event *)right)->at;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

bool goroutines_match(struct goroutines *goroutines)
{
	struct matcher matcher = { goroutines, .stacks = &goroutines->stacks };
	VEC(struct event) events = { 0 };
	bool ok = true;

	for (uint32_t id = 1; ok && id <= goroutines->turns.count; id++) {
		const struct turn *turn = &goroutines->turns.items[id - 1];

		ok = (!turn->start.order ||
		      vec_push(&events, (struct event){ turn->start, id, false })) &&
		     (!turn->suspension.order ||
		      vec_push(&events, (struct event){ turn->suspension, id, true }));
	}
	vec_sort(&events, by_moment);
	vec_each(event, &events) {
		if (!ok || goroutines->stacks.frames.count >= (size_t)2 * MAX_TRIE_FRAMES)
			break;
		ok = (event->is_suspension
			      ? suspend(&matcher, event->turn)
			      : begin_turn(&matcher, &goroutines->turns.items[event->turn - 1])) &&
		     !goroutines->stacks.failed;
	}
	vec_free(&events);
	vec_free(&matcher.waiting);
	vec_free(&matcher.frames);
	map_free(&matcher.knowledge);
	return ok;
}
