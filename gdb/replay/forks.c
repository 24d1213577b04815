#include "gdb/replay/forks.h"

#include "gdb/replay/moments.h"

/*
 * Gives the replay the threads of the process at a position. Returns false on allocation failure.
 */
static bool change_process(struct replay *replay, const struct replay_thread *crossing,
			   struct bt_position position)
{
	struct replay other = { 0 };
	const bool begun =
		replay_begin(&other, replay->index, NULL, replay->thread_bound, position);

	if (begun) {
		other.selected->id = crossing->id;
		vec_each(thread, &other.threads)
			thread->process_id = crossing->process_id;
		vec_free(&replay->threads);
		replay->threads = other.threads;
		replay->selected = other.selected;
		memset(&other.threads, 0, sizeof(other.threads));
	}
	replay_free(&other);
	return begun;
}

/*
 * Only a continue goes on beyond a fork, because other commands rely on frames, which differ on its
 * two sides. Values belong to one process, and are opened again while GDB is stopped.
 */
static struct stop cross(struct replay *replay, const struct resume_request *request,
			 struct replay_thread *thread, struct bt_position position,
			 bool uses_values)
{
	const enum motion motion = replay->pending.motion;
	enum stop_reason reason = STOP_STEPPED;

	if (!change_process(replay, thread, position)) {
		replay->out_of_memory = true;
		return stop_interrupted(thread);
	}
	replay->pending.finishing = NULL;
	if (uses_values) {
		moments_set_values(replay, NULL);
		text_clear(&replay->values_failure);
		replay->has_lost_values = true;
	}
	if (uses_values || (motion != MOTION_NONE && motion != MOTION_CONTINUE))
		reason = STOP_CROSSED_FORK;
	else if (!request->steps &&
		 replay_has_breakpoint(replay, bt_index_point(replay->index, position).address))
		reason = STOP_BREAKPOINT;
	return stop_at(reason, replay->selected, position);
}

/* Returns true with a new stop if `stop` is at the first instruction of a forked child. */
static bool enter_parent(struct replay *replay, const struct resume_request *request,
			 struct stop *stop)
{
	struct crossed_fork fork = { .child_start = stop->where.position,
				     .uses_values = replay->values != NULL };

	if (stop->reason != STOP_END ||
	    !bt_index_place_at_fork(replay->index, fork.child_start.thread, &fork.call) ||
	    !process_owns(&replay->process, bt_index_point(replay->index, fork.call).space))
		return false;
	if (!vec_push(&replay->forks, fork)) {
		replay->out_of_memory = true;
		return false;
	}
	*stop = cross(replay, request, stop->thread, fork.call, fork.uses_values);
	replay->forks.count -= stop->reason == STOP_INTERRUPTED;
	return true;
}

/*
 * Returns the thread that is yet to make the last crossed fork, or NULL. A jump may have passed it.
 */
static struct replay_thread *forking_thread(struct replay *replay)
{
	for (; replay->forks.count; replay->forks.count--) {
		const struct bt_position call = vec_last(&replay->forks)->call;
		struct replay_thread *thread = replay_thread_at(replay, call);

		if (thread && compare_positions(replay->index, thread->where.position, call) <= 0)
			return thread;
	}
	return NULL;
}

/*
 * Runs the parent forwards, with a breakpoint that keeps it from passing the fork. Returns true if
 * that breakpoint alone has stopped it.
 */
static bool run_to_fork(struct replay *replay, const struct resume_request *request,
			struct stop *stop)
{
	const uint64_t call = bt_index_point(replay->index, vec_last(&replay->forks)->call).address;
	const bool is_hidden = !request->steps && !replay_has_breakpoint(replay, call);

	if (is_hidden && !vec_push(&replay->breakpoints, call)) {
		replay->out_of_memory = true;
		*stop = stop_interrupted(request->thread);
		return false;
	}
	*stop = replay_resume(replay, request);
	if (!is_hidden)
		return false;
	/* A resume may reorder the breakpoints. */
	vec_each(address, &replay->breakpoints)
		if (*address == call)
			*address = *vec_last(&replay->breakpoints);
	replay->breakpoints.count--;
	return stop->reason == STOP_BREAKPOINT &&
	       bt_index_point(replay->index, stop->where.position).address == call;
}

/* Returns true if the resume is to go on from `stop`. */
static bool advance(struct replay *replay, const struct resume_request *request, struct stop *stop)
{
	struct replay_thread *forking = forking_thread(replay);
	struct crossed_fork fork;

	if (request->direction == BT_BACKWARD || !forking) {
		*stop = replay_resume(replay, request);
		return request->direction == BT_BACKWARD && enter_parent(replay, request, stop) &&
		       stop->reason == STOP_STEPPED;
	}
	fork = *vec_last(&replay->forks);
	if (!bt_position_equal(forking->where.position, fork.call) ||
	    (forking != request->thread && (request->alone || request->steps)))
		return run_to_fork(replay, request, stop);
	*stop = cross(replay, request, forking, fork.child_start,
		      fork.uses_values || replay->values);
	replay->forks.count -= stop->reason != STOP_INTERRUPTED;
	return stop->reason == STOP_STEPPED;
}

struct stop forks_resume(struct replay *replay, struct resume_request request)
{
	struct stop stop;

	while (advance(replay, &request, &stop) && !request.steps)
		request.thread = stop.thread;
	return stop;
}
