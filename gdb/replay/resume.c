/*
 * Stepping and continuing in a replay. GDB builds next, finish and similar commands from these two
 * operations and from breakpoints at function entries and return addresses. If the history
 * bypasses such a breakpoint, as after a longjmp, the replay has to stop by itself.
 */
#include "gdb/replay/loop_skip.h"
#include "gdb/replay/moments.h"
#include "gdb/replay/syscalls.h"

#include <support/util.h>

bool replay_has_breakpoint(const struct replay *replay, uint64_t address)
{
	vec_each(breakpoint, &replay->breakpoints)
		if (*breakpoint == address)
			return true;
	return false;
}

/*
 * GDB inserts the user's breakpoints before a command's first step, except for one that it is
 * stepping off. Any other breakpoint that arrives after a step is therefore GDB's own.
 */
bool replay_add_breakpoint(struct replay *replay, uint64_t address)
{
	if (replay->pending.stepped_from && address != replay->pending.stepped_from)
		replay->pending.internal_breakpoint = address;
	return vec_push(&replay->breakpoints, address);
}

/*
 * A breakpoint belongs to the library that GDB knows at its address, not to one mapped there
 * later.
 */
static bool hits_breakpoint(const struct replay *replay, struct bt_position position)
{
	const struct bt_point point = bt_index_point(replay->index, position);

	return replay_has_breakpoint(replay, point.address) &&
	       (point.space == replay->process.space ||
		bt_space_locate(point.space, point.address).binary ==
			bt_space_locate(replay->process.space, point.address).binary);
}

/* Moves by one instruction. A gap stops the thread once; the next attempt crosses it. */
static struct stop step_from(struct replay *replay, struct replay_thread *thread,
			     struct bt_position from, enum bt_direction direction)
{
	struct stop stop = stop_at(STOP_STEPPED, thread, from);
	struct bt_position to = from;
	const enum bt_step step = bt_index_step(replay->index, &to, direction, &stop.cause);

	if (step == BT_STEP_NONE)
		stop.reason = STOP_END;
	else if (step == BT_STEP_JOINED)
		stop.where.position = to;
	else if (stop.cause.kind == BT_KIND_EXEC || !replay_thread_at(replay, to))
		stop.reason = STOP_EXEC;
	else if (thread->at_gap != direction || !bt_position_equal(from, thread->where.position))
		stop.reason = STOP_GAP;
	else
		stop = (struct stop){ STOP_CROSSED_GAP, thread, { to, 0 }, .cause = stop.cause };
	return stop;
}

/* At a return, finds the next tail caller's frame beyond `unwound`. Returns 0 if there is none. */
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

/* Returns the outermost frame that GDB sees among the `count` innermost frames. */
static size_t outermost_shown(const struct frames *frames, size_t count)
{
	while (count > 1 && !frames_shows(frames, count - 1))
		count--;
	return count - 1;
}

/*
 * After a step back over a branch that left several frames, enters the outermost of them first.
 * Real frames cannot be shown in part, so there reverse-next goes straight to the outermost call.
 */
static void enter_left_frames(struct replay *replay, const struct replay_thread *thread,
			      struct bt_depth after, struct replay_position *where)
{
	const enum motion motion = replay->pending.motion;
	const struct bt_frame *outermost;
	struct frames frames;
	struct bt_depth before;
	size_t shown;

	if (!replay_frames(replay, thread, where->position, &frames) || !frames.point.closes_run)
		return;
	before = bt_callstack_depth(frames.stack);
	if (before.epoch != after.epoch || before.depth <= after.depth)
		return;
	shown = outermost_shown(&frames, (size_t)(before.depth - after.depth));
	outermost = bt_callstack_frame(frames.stack, (size_t)(before.depth - after.depth - 1));
	if (!frames.is_real)
		where->unwound = shown;
	else if (shown && (motion == MOTION_NEXT || motion == MOTION_NEXTI) && outermost &&
		 outermost->entered_by == BT_TRANSFER_CALL)
		bt_index_place_at_branch(replay->index, where->position.thread,
					 outermost->serial / 2, &where->position);
}

/* Finds the frame that a finish is leaving. Returns false unless this thread is in a finish. */
static bool finishing_frame(const struct replay *replay, const struct replay_thread *thread,
			    const struct frames *frames, size_t *index)
{
	return replay->pending.finishing == thread &&
	       frames_find(frames, replay->pending.finishing_sp, index);
}

/* reverse-finish ends with one step back from the function's entry. */
static bool is_at_finishing_entry(const struct replay *replay, const struct replay_thread *thread,
				  const struct frames *frames)
{
	const struct bt_position position = thread->where.position;
	size_t index;

	return finishing_frame(replay, thread, frames, &index) && !index && !position.step &&
	       bt_callstack_frame(frames->stack, 0)->serial / 2 + 1 == position.item;
}

/* Finds the call before any PLT stubs, which the last step of a reverse-finish has to skip. */
static bool call_behind_stubs(const struct replay *replay, const struct replay_thread *thread,
			      const struct frames *frames, uint64_t *item)
{
	struct caller caller;

	if (!is_at_finishing_entry(replay, thread, frames))
		return false;
	caller = frames_caller(frames, 0);
	*item = bt_callstack_frame(frames->stack, caller.callee)->serial / 2;
	return caller.callee && caller.how != BT_TRANSFER_NONE;
}

static struct stop step_thread(struct replay *replay, const struct resume_request *request)
{
	struct replay_thread *thread = request->thread;
	const bool backward = request->direction == BT_BACKWARD;
	const bool exact = replay->pending.motion == MOTION_STEPI;
	struct stop stop = { STOP_STEPPED, thread, .where = thread->where };
	struct replay_position *where = &stop.where;
	struct frames frames;
	struct bt_depth depth;
	uint64_t call;

	if (!replay_frames(replay, thread, where->position, &frames))
		return stop_interrupted(thread);
	replay->pending.stepped_from = frames_registers(&frames, where->unwound).pc;
	if (!replay->pending.finishing)
		replay->pending.internal_breakpoint = 0;
	if (backward && where->unwound) {
		where->unwound = exact ? 0 : outermost_shown(&frames, where->unwound);
		return stop;
	}
	if (!backward && !exact && (where->unwound = next_tail_caller(&frames, where->unwound)))
		return stop;
	if (backward && call_behind_stubs(replay, thread, &frames, &call) &&
	    bt_index_place_at_branch(replay->index, where->position.thread, call, &where->position))
		return stop;
	depth = bt_callstack_depth(frames.stack);
	stop = step_from(replay, thread, where->position, request->direction);
	if (backward && !exact && stop.reason == STOP_STEPPED)
		enter_left_frames(replay, thread, depth, where);
	return stop;
}

/* Finds one thread's nearest breakpoint, gap or end of history. Skips breakpoints at `ignored`. */
static struct stop find_stop(struct replay *replay, const struct resume_request *request,
			     struct replay_thread *thread, uint64_t ignored)
{
	const enum bt_direction direction = request->direction;
	const bool forward = direction == BT_FORWARD;
	struct bt_search search = { direction,
				    BT_MARK_BREAK,
				    replay->breakpoints.items,
				    replay->breakpoints.count,
				    request->progress,
				    request->context };
	struct stop stop = stop_at(STOP_BREAKPOINT, thread, thread->where.position);
	struct bt_position *at = &stop.where.position;
	bool arrived = forward ? thread->is_unreported : thread->where.unwound != 0;

	for (size_t i = 0; i < search.address_count; i++) {
		if (replay->breakpoints.items[i] != ignored)
			continue;
		replay->breakpoints.items[i] = search.addresses[--search.address_count];
		replay->breakpoints.items[search.address_count] = ignored;
	}
	for (; !arrived || !hits_breakpoint(replay, *at); arrived = true) {
		const enum bt_found found = bt_index_search(replay->index, at, &search);

		if (found == BT_FOUND_INTERRUPTED)
			return stop_interrupted(thread);
		if (found == BT_FOUND_ADDRESS)
			continue;
		if (found == BT_FOUND_NOTHING)
			at->item = forward ? UINT64_MAX : 0;
		bt_index_place(replay->index, at->thread, at->item - forward, -direction, at);
		stop = step_from(replay, thread, *at, direction);
		if (stop.reason != STOP_CROSSED_GAP)
			return stop;
	}
	stop.reason = STOP_BREAKPOINT;
	return stop;
}

/* Finds the depth of the innermost frame whose return GDB is waiting for. */
static bool awaited_frame(const struct replay *replay, const struct replay_thread *thread,
			  struct bt_depth *depth)
{
	struct frames frames;
	size_t index = thread->where.unwound;

	if (!replay_frames(replay, thread, thread->where.position, &frames))
		return false;
	*depth = bt_callstack_depth(frames.stack);
	if (finishing_frame(replay, thread, &frames, &index)) {
		depth->depth -= (int64_t)frames_caller(&frames, index).callee;
		return true;
	}
	for (index = thread->where.unwound; index < bt_callstack_size(frames.stack); index++) {
		const struct caller caller = frames_caller(&frames, index);

		index = caller.callee;
		if (replay_has_breakpoint(replay, caller.pc)) {
			depth->depth -= (int64_t)index;
			return true;
		}
	}
	return false;
}

/*
 * Going forward, a frame that GDB waits for may end before `stop` without reaching its return
 * address. Returns a stop at the frame's end in that case, and otherwise `stop`.
 */
static struct stop stop_at_frame_exit(struct replay *replay, const struct resume_request *request,
				      struct stop stop)
{
	const struct bt_search search = { .progress = request->progress,
					  .context = request->context };
	struct replay_thread *thread = stop.thread;
	struct bt_position branch = thread->where.position;
	struct bt_depth awaited;
	struct frames frames;
	enum bt_found found;
	size_t caller;

	if (!awaited_frame(replay, thread, &awaited))
		return stop;
	found = bt_index_search_return(replay->index, &branch, awaited, stop.where.position.item,
				       &search);
	if (found == BT_FOUND_INTERRUPTED)
		return stop_interrupted(thread);
	if (!found || !replay_frames(replay, thread, branch, &frames))
		return stop;
	caller = (size_t)(bt_callstack_depth(frames.stack).depth - awaited.depth + 1);
	if (next_tail_caller(&frames, caller - 1) == caller)
		return (struct stop){ STOP_RETURNED, thread, .where = { branch, caller } };
	stop = step_from(replay, thread, branch, BT_FORWARD);
	if (stop.reason == STOP_STEPPED)
		stop.reason = hits_breakpoint(replay, stop.where.position) ? STOP_RETURNED
									   : STOP_FRAME_EXITED;
	return stop;
}

/*
 * Runs back to the entry of one frame. GDB's breakpoint at the function's entry would also stop in
 * deeper recursive calls, which GDB would mistake for this frame.
 */
static struct stop finish_backward(struct replay *replay, const struct resume_request *request,
				   struct replay_thread *thread, struct bt_frame frame)
{
	struct stop stop = find_stop(replay, request, thread, frame.entry);
	struct bt_position entry;

	if (stop.reason == STOP_INTERRUPTED ||
	    !bt_index_place(replay->index, stop.where.position.thread, entry_item(frame.serial),
			    BT_FORWARD, &entry) ||
	    compare_positions(replay->index, entry, thread->where.position) >= 0 ||
	    compare_positions(replay->index, entry, stop.where.position) <= 0)
		return stop;
	return stop_at(hits_breakpoint(replay, entry) ? STOP_BREAKPOINT : STOP_FRAME_EXITED, thread,
		       entry);
}

static struct stop find_stop_or_frame_exit(struct replay *replay,
					   const struct resume_request *request, uint64_t ignored)
{
	const struct stop stop = find_stop(replay, request, request->thread, ignored);

	return request->direction == BT_FORWARD && stop.reason != STOP_INTERRUPTED
		       ? stop_at_frame_exit(replay, request, stop)
		       : stop;
}

/*
 * To step over a call, GDB sets a breakpoint at its entry or return address. In a recursive
 * function, every deeper call would stop there too and cost a round trip to GDB. This skips those
 * stops.
 */
static struct stop skip_recursion(struct replay *replay, const struct resume_request *request,
				  struct stop stop)
{
	const uint64_t own = replay->pending.internal_breakpoint;
	struct replay_thread *thread = request->thread;
	size_t index = thread->where.unwound;
	struct frames frames;
	struct bt_frame frame;

	if (!own || stop.reason != STOP_BREAKPOINT ||
	    bt_index_point(replay->index, stop.where.position).address != own ||
	    !replay_frames(replay, thread, thread->where.position, &frames))
		return stop;
	finishing_frame(replay, thread, &frames, &index);
	if (request->direction == BT_FORWARD)
		return frames_caller(&frames, index).pc == own
			       ? find_stop_or_frame_exit(replay, request, own)
			       : stop;
	frame = *bt_callstack_frame(frames.stack, index);
	return frame.entry == own && stop.where.position.item > entry_item(frame.serial)
		       ? finish_backward(replay, request, thread, frame)
		       : stop;
}

static struct stop find_resumed_thread_stop(struct replay *replay,
					    const struct resume_request *request)
{
	struct replay_thread *thread = request->thread;
	struct frames frames;
	struct stop stop;
	size_t index;

	if (request->direction == BT_BACKWARD &&
	    replay_frames(replay, thread, thread->where.position, &frames) &&
	    finishing_frame(replay, thread, &frames, &index))
		return finish_backward(replay, request, thread,
				       *bt_callstack_frame(frames.stack, index));
	stop = skip_recursion(replay, request,
			      find_stop_or_frame_exit(replay, request, UINT64_MAX));
	/*
	 * Without values a finish must not see its breakpoint hit, or GDB would read a return value
	 * from registers that are not there.
	 */
	if (stop.reason == STOP_RETURNED && (!replay->pending.finishing || thread->has_registers))
		stop.reason = STOP_BREAKPOINT;
	return stop;
}

static bool is_end(const struct stop *stop)
{
	return stop->reason == STOP_END || stop->reason == STOP_EXEC;
}

/*
 * The nearest event wins. If no thread has one, the thread with the farthest end of history wins.
 */
static bool is_better_stop(struct replay *replay, enum bt_direction direction,
			   const struct stop *stop, const struct stop *best)
{
	if (is_end(stop) != is_end(best))
		return is_end(best);
	return (compare_positions(replay->index, stop->where.position, best->where.position) *
			direction >
		0) == is_end(stop);
}

/* Moves a thread to the time of the winning stop, but keeps it short of its own next breakpoint. */
static void move_other_thread(struct replay *replay, enum bt_direction direction,
			      const struct stop *own, const struct stop *winner)
{
	struct replay_thread *thread = own->thread;
	struct bt_position to = replay_concurrent_position(
		replay->index, own->where.position.thread, winner->where.position);

	if (compare_positions(replay->index, to, own->where.position) * direction >= 0) {
		to = own->where.position;
		if (own->reason == STOP_BREAKPOINT || own->reason == STOP_UNKNOWN_SYSCALL)
			bt_index_step(replay->index, &to, -direction, NULL);
	}
	if (compare_positions(replay->index, to, thread->where.position) * direction > 0)
		replay_move_thread(thread, to);
}

/* On the real stack a handler returns to the C library, at an address that the frames lack. */
static bool awaits_return(const struct replay *replay, const struct frames *frames, size_t index)
{
	const struct caller caller = frames_caller(frames, index);

	return replay_has_breakpoint(replay, caller.pc) ||
	       (frames->is_real && caller.how == BT_TRANSFER_SIGNAL &&
		replay->pending.motion == MOTION_FINISH);
}

/* A finish that GDB refused leaves a pending command but no breakpoint. Clears such leftovers. */
static bool is_finishing(struct replay *replay, const struct resume_request *request)
{
	struct frames frames;
	size_t index;

	if (!replay_frames(replay, request->thread, request->thread->where.position, &frames) ||
	    !finishing_frame(replay, request->thread, &frames, &index) ||
	    (request->direction == BT_FORWARD && !awaits_return(replay, &frames, index)))
		replay->pending.finishing = NULL;
	if (!replay->pending.finishing && !replay->pending.stepped_from)
		replay->pending.internal_breakpoint = 0;
	return replay->pending.finishing != NULL;
}

static struct stop run_threads(struct replay *replay, const struct resume_request *request)
{
	const bool alone = is_finishing(replay, request) || request->alone;
	struct stop resumed = stop_at_syscall(replay, request, request->thread->where.position,
					      find_resumed_thread_stop(replay, request));
	struct stop best = resumed;
	struct stop *stops = alone ? NULL : calloc(replay->threads.count, sizeof(*stops));

	for (size_t i = 0; stops && best.reason != STOP_INTERRUPTED && i < replay->threads.count;
	     i++) {
		struct replay_thread *thread = &replay->threads.items[i];

		stops[i] =
			thread == request->thread
				? resumed
				: stop_at_syscall(replay, request, thread->where.position,
						  find_stop(replay, request, thread, UINT64_MAX));
		if (stops[i].reason == STOP_INTERRUPTED ||
		    is_better_stop(replay, request->direction, &stops[i], &best))
			best = stops[i];
	}
	replay->out_of_memory |= !alone && !stops;
	if (best.reason == STOP_INTERRUPTED || (!alone && !stops))
		best = stop_interrupted(request->thread);
	for (size_t i = 0; stops && best.reason != STOP_INTERRUPTED && i < replay->threads.count;
	     i++)
		if (stops[i].thread != best.thread)
			move_other_thread(replay, request->direction, &stops[i], &best);
	free(stops);
	replay->pending.stepped_from = replay->pending.internal_breakpoint = 0;
	return best;
}

static bool ends_reverse_finish(struct replay *replay, const struct resume_request *request)
{
	const struct replay_thread *thread = request->thread;
	struct frames frames;

	return request->steps && request->direction == BT_BACKWARD &&
	       replay->pending.motion == MOTION_FINISH &&
	       replay_frames(replay, thread, thread->where.position, &frames) &&
	       is_at_finishing_entry(replay, thread, &frames);
}

static bool has_symbol(const struct replay *replay, struct bt_position position)
{
	const struct bt_point point = bt_index_point(replay->index, position);

	return bt_space_locate(point.space, point.address).symbol != NULL;
}

struct stop replay_resume(struct replay *replay, const struct resume_request *request)
{
	const bool is_last_step = ends_reverse_finish(replay, request);
	struct stop stop;

	if (request->steps) {
		skip_loop_trips(replay, request);
		stop = stop_at_syscall(replay, request, request->thread->where.position,
				       step_thread(replay, request));
	} else {
		stop = run_threads(replay, request);
	}
	if (replay->values && stop.reason != STOP_INTERRUPTED)
		stop = moments_arrive(replay, request, stop);
	/* GDB does not end a step in code without a symbol, and would run on past the call. */
	if (is_last_step && stop.reason == STOP_STEPPED && !has_symbol(replay, stop.where.position))
		stop.reason = STOP_UNNAMED_CALLER;
	if (replay->has_values)
		bt_values_restore(replay->values, replay->moment);
	stop.thread->where = stop.where;
	stop.thread->at_gap = stop.reason == STOP_GAP ? request->direction : 0;
	stop.thread->is_unreported = false;
	replay->selected = stop.thread;
	replay->pending.has_removed_breakpoint = false;
	return stop;
}
