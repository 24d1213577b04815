/*
 * Matches each turn of a goroutine with the stacks that are waiting. A stack fits if it returns to
 * where the turn began, and then to each caller that the turn revealed. If several fit, it is not
 * known which of them are still waiting, so all keep only the frames that they have in common.
 * Where a turn has only one continuation, the returns of that tell more in the next round.
 */
#include "decoder/callstack/goroutines.h"

#include "decoder/callstack/frames.h"

enum {
	MAX_ROUNDS = 4,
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

typedef VEC(struct event) event_list;

struct matcher {
	struct goroutines *all;
	struct frame_trie *stacks;
	VEC(struct waiting) waiting; /* the oldest first */
	struct map knowledge;        /* by pid */
	size_t ambiguous_count;      /* the turns of this round that several goroutines fit */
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
 * Applies a return to a stack, and returns false if it goes elsewhere. The stack becomes NO_STACK
 * when its outermost frame returns, which may go anywhere.
 */
static bool follow_return(const struct matcher *matcher, uint64_t address, stack_id *stack)
{
	stack_id called = *stack;

	while (frame_of(matcher, called)->entered_by == BT_TRANSFER_TAIL_CALL &&
	       caller_of(matcher, called))
		called = caller_of(matcher, called);
	*stack = caller_of(matcher, called);
	return !*stack || is_called_from(matcher, called, address);
}

static bool follow_returns(const struct matcher *matcher, const struct turn *turn, stack_id *stack)
{
	for (size_t i = 0; i < turn->return_count && *stack; i++)
		if (!follow_return(matcher, matcher->all->returns.items[turn->first_return + i],
				   stack))
			return false;
	return true;
}

static bool fits_returns(const struct matcher *matcher, const struct turn *turn, stack_id stack)
{
	if (!follow_returns(matcher, turn, &stack))
		return false;
	for (stack_id later = turn->later_returns; later && stack;
	     later = caller_of(matcher, later))
		if (!follow_return(matcher, frame_of(matcher, later)->entry, &stack))
			return false;
	return true;
}

static struct fit fit_of(const struct matcher *matcher, const struct waiting *waiting,
			 const struct turn *turn)
{
	stack_id stack = waiting->pid == turn->pid ? waiting->stack : NO_STACK;

	for (uint32_t dropped = 1; stack && dropped <= SWITCH_DEPTH; dropped++) {
		const stack_id caller = caller_of(matcher, stack);

		if (caller && is_called_from(matcher, stack, turn->address))
			return (struct fit){ fits_returns(matcher, turn, caller) ? stack : NO_STACK,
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
	matcher->ambiguous_count += !fitting.turn;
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

static bool list_events(const struct goroutines *goroutines, event_list *events)
{
	for (uint32_t id = 1; id <= goroutines->turns.count; id++) {
		const struct turn *turn = &goroutines->turns.items[id - 1];

		if ((turn->start.order &&
		     !vec_push(events, (struct event){ turn->start, id, false })) ||
		    (turn->suspension.order &&
		     !vec_push(events, (struct event){ turn->suspension, id, true })))
			return false;
	}
	vec_sort(events, by_moment);
	return true;
}

static bool has_room(const struct matcher *matcher)
{
	return matcher->stacks->frames.count < (size_t)2 * MAX_TRIE_FRAMES;
}

static bool match_round(struct matcher *matcher, const event_list *events)
{
	matcher->waiting.count = matcher->ambiguous_count = 0;
	map_free(&matcher->knowledge);
	vec_each(turn, &matcher->all->turns) {
		turn->first_stack = turn->kept_stack = NO_STACK;
		turn->previous = 0;
		turn->is_continued = false;
	}
	for (size_t i = 0; i < events->count && has_room(matcher); i++) {
		const struct event *event = &events->items[i];

		if (!(event->is_suspension
			      ? suspend(matcher, event->turn)
			      : begin_turn(matcher, &matcher->all->turns.items[event->turn - 1])) ||
		    matcher->stacks->failed)
			return false;
	}
	return true;
}

/* Gives the turn before a turn those later returns that leave frames which are older than both. */
static void pass_returns_back(struct matcher *matcher, const struct turn *turn)
{
	struct turn *previous = &matcher->all->turns.items[turn->previous - 1];
	stack_id later = turn->later_returns;
	size_t own_calls = 0, index = 0;

	for (stack_id stack = previous->last_stack; caller_of(matcher, stack);
	     stack = caller_of(matcher, stack))
		own_calls += index++ >= turn->dropped &&
			     frame_of(matcher, stack)->entered_by != BT_TRANSFER_TAIL_CALL;
	for (size_t i = turn->return_count; i > own_calls; i--)
		later = frame_trie_push(
			matcher->stacks, later,
			(struct bt_frame){
				BT_TRANSFER_RETURN,
				.entry = matcher->all->returns.items[turn->first_return + i - 1] });
	for (; own_calls > turn->return_count && later; own_calls--)
		later = caller_of(matcher, later);
	previous->later_returns = later;
}

/* Returns whether there is room for another round. */
static bool learn_later_returns(struct matcher *matcher, const event_list *events)
{
	for (size_t i = events->count; i-- && matcher->stacks->frames.count < MAX_TRIE_FRAMES;) {
		const struct turn *turn = &matcher->all->turns.items[events->items[i].turn - 1];

		if (!events->items[i].is_suspension && turn->previous)
			pass_returns_back(matcher, turn);
	}
	return matcher->stacks->frames.count < MAX_TRIE_FRAMES && !matcher->stacks->failed;
}

bool goroutines_match(struct goroutines *goroutines)
{
	struct matcher matcher = { goroutines, .stacks = &goroutines->stacks };
	event_list events = { 0 };
	size_t ambiguous_before = SIZE_MAX;
	bool ok = list_events(goroutines, &events) && match_round(&matcher, &events);

	for (int round = 1;
	     ok && round < MAX_ROUNDS && matcher.ambiguous_count &&
	     matcher.ambiguous_count < ambiguous_before && learn_later_returns(&matcher, &events);
	     round++) {
		ambiguous_before = matcher.ambiguous_count;
		ok = match_round(&matcher, &events);
	}
	vec_free(&events);
	vec_free(&matcher.waiting);
	vec_free(&matcher.frames);
	map_free(&matcher.knowledge);
	return ok && !goroutines->stacks.failed;
}
