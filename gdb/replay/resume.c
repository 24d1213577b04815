/*
 * Stepping and continuing. GDB builds next, finish and the rest from these two and
 * from breakpoints at entries and return addresses. Where history gets past
 * such a breakpoint without touching it, the replay has to stop by itself.
 */
#include "gdb/replay/replay.h"

#include <support/util.h>

static bool has_breakpoint(const struct replay *replay, uint64_t address)
{
	vec_each(breakpoint, &replay->breakpoints)
		if (*breakpoint == address)
			return true;
	return false;
}

/* The user's are all in place before a command's first step, but for one that it steps off. */
bool replay_add_breakpoint(struct replay *replay, uint64_t address)
{
	if (replay->intent.stepped_from && address != replay->intent.stepped_from)
		replay->intent.own_breakpoint = address;
	return vec_push(&replay->breakpoints, address);
}

/* A breakpoint is in the library that GDB knows at its address, not in one that took its place. */
static bool hits_breakpoint(const struct replay *replay, struct bt_position position)
{
	const struct bt_point point = bt_index_point(replay->index, position);

	return has_breakpoint(replay, point.address) &&
	       (point.space == replay->process.space ||
		bt_space_locate(point.space, point.address).binary ==
			bt_space_locate(replay->process.space, point.address).binary);
}

static struct stop settle(struct replay *replay, const struct motion *motion, struct stop stop)
{
	stop.thread->spot = stop.spot;
	stop.thread->at_gap = stop.reason == STOP_GAP ? motion->direction : 0;
	replay->selected = stop.thread;
	return stop;
}

/* One instruction. A gap stops a thread once, and lets it through the next time. */
static struct stop step_from(struct replay *replay, struct replay_thread *thread,
			     struct bt_position from, enum bt_direction direction)
{
	struct stop stop = { STOP_STEPPED, thread, { from, 0 }, { 0 } };
	struct bt_position to = from;
	const enum bt_step step = bt_index_step(replay->index, &to, direction, &stop.cause);

	if (step == BT_STEP_NONE)
		stop.reason = STOP_END;
	else if (step == BT_STEP_JOINED)
		stop.spot.position = to;
	else if (stop.cause.kind == BT_KIND_EXEC || !replay_thread_at(replay, to))
		stop.reason = STOP_EXEC;
	else if (thread->at_gap != direction || !bt_position_equal(from, thread->spot.position))
		stop.reason = STOP_GAP;
	else
		stop = (struct stop){ STOP_CROSSED, thread, { to, 0 }, stop.cause };
	return stop;
}

/* The next tail caller that a return passes, after the one at `unwound`; or 0. */
static size_t next_tail_caller(const struct frames *frames, size_t unwound)
{
	if (!frames->point.closes_run || frames->point.run.kind != BT_KIND_RET)
		return 0;
	for (size_t i = 0;
	     bt_callstack_frame(frames->stack, i + 1) &&
	     bt_callstack_frame(frames->stack, i)->entered_by == BT_TRANSFER_TAIL_CALL;
	     i++)
		if (i >= unwound && frames_shows(frames, i + 1))
			return i + 1;
	return 0;
}

/* The outermost frame that is shown among the `count` innermost. */
static size_t outermost_shown(const struct frames *frames, size_t count)
{
	while (count > 1 && !frames_shows(frames, count - 1))
		count--;
	return count - 1;
}

/* After a step back over a branch that left several frames: into the outermost of them. */
static void enter_left_frames(struct replay *replay, struct bt_depth after, struct spot *spot)
{
	struct frames frames;
	struct bt_depth before;

	if (!frames_at(replay->index, spot->position, &frames) || !frames.point.closes_run)
		return;
	before = bt_callstack_depth(frames.stack);
	if (before.epoch == after.epoch && before.depth > after.depth)
		spot->unwound = outermost_shown(&frames, (size_t)(before.depth - after.depth));
}

/* The frame that a finish is to leave, if that is this thread's command. */
static bool finishing_frame(const struct replay *replay, const struct replay_thread *thread,
			    const struct frames *frames, size_t *index)
{
	return replay->intent.finishing == thread &&
	       frames_find(frames, replay->intent.finishing_sp, index);
}

/* reverse-finish ends with one step back from the entry, which is to reach the call and no stub. */
static bool call_behind_stubs(const struct replay *replay, const struct replay_thread *thread,
			      const struct frames *frames, uint64_t *item)
{
	const struct bt_position position = thread->spot.position;
	struct caller caller;
	size_t index;

	if (!finishing_frame(replay, thread, frames, &index) || index || position.step ||
	    bt_callstack_frame(frames->stack, 0)->serial / 2 + 1 != position.item)
		return false;
	caller = frames_caller(frames, 0);
	*item = bt_callstack_frame(frames->stack, caller.callee)->serial / 2;
	return caller.callee && caller.how != BT_TRANSFER_NONE;
}

struct stop replay_step(struct replay *replay, const struct motion *motion)
{
	struct replay_thread *thread = motion->thread;
	const bool backward = motion->direction == BT_BACKWARD;
	const bool exact = replay->intent.by_instruction;
	struct stop stop = { STOP_STEPPED, thread, thread->spot, { 0 } };
	struct spot *spot = &stop.spot;
	struct frames frames;
	struct bt_depth depth;
	uint64_t call;

	if (!frames_at(replay->index, spot->position, &frames))
		return (struct stop){ STOP_INTERRUPTED, thread, thread->spot, { 0 } };
	replay->intent.stepped_from = frames_registers(&frames, spot->unwound).pc;
	if (!replay->intent.finishing)
		replay->intent.own_breakpoint = 0;
	if (backward && spot->unwound) {
		spot->unwound = exact ? 0 : outermost_shown(&frames, spot->unwound);
		return settle(replay, motion, stop);
	}
	if (!backward && !exact && (spot->unwound = next_tail_caller(&frames, spot->unwound)))
		return settle(replay, motion, stop);
	if (backward && call_behind_stubs(replay, thread, &frames, &call) &&
	    bt_index_place_at_branch(replay->index, spot->position.thread, call, &spot->position))
		return settle(replay, motion, stop);
	depth = bt_callstack_depth(frames.stack);
	stop = step_from(replay, thread, spot->position, motion->direction);
	if (backward && !exact && stop.reason == STOP_STEPPED)
		enter_left_frames(replay, depth, spot);
	return settle(replay, motion, stop);
}

/* The nearest breakpoint, gap or end for one thread. Breakpoints at `ignored` do not count. */
static struct stop scout(struct replay *replay, const struct motion *motion,
			 struct replay_thread *thread, uint64_t ignored)
{
	const enum bt_direction direction = motion->direction;
	const bool forward = direction == BT_FORWARD;
	struct bt_search search = { direction,
				    BT_MARK_BREAK,
				    replay->breakpoints.items,
				    replay->breakpoints.count,
				    motion->goes_on,
				    motion->context };
	struct stop stop = { STOP_BREAKPOINT, thread, { thread->spot.position, 0 }, { 0 } };
	struct bt_position *at = &stop.spot.position;
	bool arrived = thread->spot.unwound && !forward;

	for (size_t i = 0; i < search.address_count; i++) {
		if (replay->breakpoints.items[i] != ignored)
			continue;
		replay->breakpoints.items[i] = search.addresses[--search.address_count];
		replay->breakpoints.items[search.address_count] = ignored;
	}
	for (; !arrived || !hits_breakpoint(replay, *at); arrived = true) {
		const enum bt_found found = bt_index_search(replay->index, at, &search);

		if (found == BT_FOUND_INTERRUPTED)
			return (struct stop){ STOP_INTERRUPTED, thread, thread->spot, { 0 } };
		if (found == BT_FOUND_ADDRESS)
			continue;
		if (found == BT_FOUND_NOTHING)
			at->item = forward ? UINT64_MAX : 0;
		bt_index_place(replay->index, at->thread, at->item - forward, -direction, at);
		stop = step_from(replay, thread, *at, direction);
		if (stop.reason != STOP_CROSSED)
			return stop;
	}
	stop.reason = STOP_BREAKPOINT;
	return stop;
}

/* The innermost frame whose return GDB waits for, as a depth. */
static bool awaited_frame(const struct replay *replay, const struct replay_thread *thread,
			  struct bt_depth *depth)
{
	struct frames frames;
	size_t index = thread->spot.unwound;

	if (!frames_at(replay->index, thread->spot.position, &frames))
		return false;
	*depth = bt_callstack_depth(frames.stack);
	if (finishing_frame(replay, thread, &frames, &index)) {
		depth->depth -= (int64_t)frames_caller(&frames, index).callee;
		return true;
	}
	for (index = thread->spot.unwound; index < bt_callstack_size(frames.stack); index++) {
		const struct caller caller = frames_caller(&frames, index);

		index = caller.callee;
		if (has_breakpoint(replay, caller.pc)) {
			depth->depth -= (int64_t)index;
			return true;
		}
	}
	return false;
}

/* Going forward, a frame that GDB waits for may end before `stop`, not at its return address. */
static struct stop stop_at_exit(struct replay *replay, const struct motion *motion,
				struct stop stop)
{
	const struct bt_search search = { .progress = motion->goes_on, .context = motion->context };
	struct replay_thread *thread = stop.thread;
	struct bt_position branch = thread->spot.position;
	struct bt_depth awaited;
	struct frames frames;
	enum bt_found found;
	size_t caller;

	if (!awaited_frame(replay, thread, &awaited))
		return stop;
	found = bt_index_search_return(replay->index, &branch, awaited, stop.spot.position.item,
				       &search);
	if (found == BT_FOUND_INTERRUPTED)
		return (struct stop){ STOP_INTERRUPTED, thread, thread->spot, { 0 } };
	if (!found || !frames_at(replay->index, branch, &frames))
		return stop;
	caller = (size_t)(bt_callstack_depth(frames.stack).depth - awaited.depth + 1);
	if (next_tail_caller(&frames, caller - 1) == caller)
		return (struct stop){ STOP_RETURNED, thread, { branch, caller }, { 0 } };
	stop = step_from(replay, thread, branch, BT_FORWARD);
	if (stop.reason == STOP_STEPPED)
		stop.reason =
			hits_breakpoint(replay, stop.spot.position) ? STOP_RETURNED : STOP_LEFT;
	return stop;
}

static uint64_t entry_item(struct bt_frame frame)
{
	return (frame.serial + 1) / 2;
}

/* GDB waits at the function's entry, and would take that of any deeper activation for it. */
static struct stop finish_backward(struct replay *replay, const struct motion *motion,
				   struct replay_thread *thread, struct bt_frame frame)
{
	struct stop stop = scout(replay, motion, thread, frame.entry);
	struct bt_position entry;

	if (stop.reason == STOP_INTERRUPTED ||
	    !bt_index_place(replay->index, stop.spot.position.thread, entry_item(frame), BT_FORWARD,
			    &entry) ||
	    compare_positions(replay->index, entry, thread->spot.position) >= 0 ||
	    compare_positions(replay->index, entry, stop.spot.position) <= 0)
		return stop;
	return (struct stop){ hits_breakpoint(replay, entry) ? STOP_BREAKPOINT : STOP_LEFT,
			      thread,
			      { entry, 0 },
			      { 0 } };
}

static struct stop scout_to_exit(struct replay *replay, const struct motion *motion,
				 uint64_t ignored)
{
	const struct stop stop = scout(replay, motion, motion->thread, ignored);

	return motion->direction == BT_FORWARD && stop.reason != STOP_INTERRUPTED
		       ? stop_at_exit(replay, motion, stop)
		       : stop;
}

/*
 * To get over a call, GDB waits at its entry or its return address. Each deeper activation of
 * a recursive one would stop there too, only to be sent on, at a round trip apiece.
 */
static struct stop pass_recursion(struct replay *replay, const struct motion *motion,
				  struct stop stop)
{
	const uint64_t own = replay->intent.own_breakpoint;
	struct replay_thread *thread = motion->thread;
	size_t index = thread->spot.unwound;
	struct frames frames;
	struct bt_frame frame;

	if (!own || stop.reason != STOP_BREAKPOINT ||
	    bt_index_point(replay->index, stop.spot.position).address != own ||
	    !frames_at(replay->index, thread->spot.position, &frames))
		return stop;
	finishing_frame(replay, thread, &frames, &index);
	if (motion->direction == BT_FORWARD)
		return frames_caller(&frames, index).pc == own ? scout_to_exit(replay, motion, own)
							       : stop;
	frame = *bt_callstack_frame(frames.stack, index);
	return frame.entry == own && stop.spot.position.item > entry_item(frame)
		       ? finish_backward(replay, motion, thread, frame)
		       : stop;
}

static struct stop scout_leader(struct replay *replay, const struct motion *motion)
{
	struct replay_thread *thread = motion->thread;
	struct frames frames;
	struct stop stop;
	size_t index;

	if (motion->direction == BT_BACKWARD &&
	    frames_at(replay->index, thread->spot.position, &frames) &&
	    finishing_frame(replay, thread, &frames, &index))
		return finish_backward(replay, motion, thread,
				       *bt_callstack_frame(frames.stack, index));
	stop = pass_recursion(replay, motion, scout_to_exit(replay, motion, UINT64_MAX));
	/* If a finish saw its breakpoint hit, GDB would take a value from registers that are not
	 * there. */
	if (stop.reason == STOP_RETURNED && !replay->intent.finishing)
		stop.reason = STOP_BREAKPOINT;
	return stop;
}

static bool is_end(const struct stop *stop)
{
	return stop->reason == STOP_END || stop->reason == STOP_EXEC;
}

/* The nearest event wins. Without one, it is the thread whose history reaches farthest. */
static bool beats(struct replay *replay, enum bt_direction direction, const struct stop *stop,
		  const struct stop *best)
{
	if (is_end(stop) != is_end(best))
		return is_end(best);
	return (compare_positions(replay->index, stop->spot.position, best->spot.position) *
			direction >
		0) == is_end(stop);
}

/* Takes a thread as far as the time of a stop, but not to where its own would be. */
static void follow(struct replay *replay, enum bt_direction direction, const struct stop *own,
		   const struct stop *winner)
{
	struct replay_thread *thread = own->thread;
	struct bt_position to =
		replay_meanwhile(replay->index, own->spot.position.thread, winner->spot.position);

	if (compare_positions(replay->index, to, own->spot.position) * direction >= 0) {
		to = own->spot.position;
		if (own->reason == STOP_BREAKPOINT)
			bt_index_step(replay->index, &to, -direction, NULL);
	}
	if (compare_positions(replay->index, to, thread->spot.position) * direction > 0)
		*thread = (struct replay_thread){ thread->id, { to, 0 }, 0 };
}

/* A finish that GDB refused leaves its intent behind, but no breakpoint. */
static bool is_finishing(struct replay *replay, const struct motion *motion)
{
	struct frames frames;
	size_t index;

	if (!frames_at(replay->index, motion->thread->spot.position, &frames) ||
	    !finishing_frame(replay, motion->thread, &frames, &index) ||
	    (motion->direction == BT_FORWARD &&
	     !has_breakpoint(replay, frames_caller(&frames, index).pc)))
		replay->intent.finishing = NULL;
	if (!replay->intent.finishing && !replay->intent.stepped_from)
		replay->intent.own_breakpoint = 0;
	return replay->intent.finishing != NULL;
}

struct stop replay_continue(struct replay *replay, const struct motion *motion)
{
	const bool alone = is_finishing(replay, motion) || motion->alone;
	struct stop leader = scout_leader(replay, motion), best = leader;
	struct stop *stops = alone ? NULL : calloc(replay->threads.count, sizeof(*stops));

	for (size_t i = 0; stops && best.reason != STOP_INTERRUPTED && i < replay->threads.count;
	     i++) {
		struct replay_thread *thread = &replay->threads.items[i];

		stops[i] = thread == motion->thread ? leader
						    : scout(replay, motion, thread, UINT64_MAX);
		if (stops[i].reason == STOP_INTERRUPTED ||
		    beats(replay, motion->direction, &stops[i], &best))
			best = stops[i];
	}
	if (best.reason == STOP_INTERRUPTED || (!alone && !stops))
		best = (struct stop){
			STOP_INTERRUPTED, motion->thread, motion->thread->spot, { 0 }
		};
	for (size_t i = 0; stops && best.reason != STOP_INTERRUPTED && i < replay->threads.count;
	     i++)
		if (stops[i].thread != best.thread)
			follow(replay, motion->direction, &stops[i], &best);
	free(stops);
	replay->intent.stepped_from = replay->intent.own_breakpoint = 0;
	return settle(replay, motion, best);
}
