#include "gdb/replay/moments.h"

#include <support/util.h>

static void forget_moment(struct replay *replay)
{
	replay->has_values = false;
	vec_each(thread, &replay->threads)
		thread->has_registers = false;
}

/* Takes the moment at which the values stand as the replay's, and puts the threads there. */
static void settle(struct replay *replay, struct bt_position reference)
{
	replay->has_values = true;
	replay->moment = bt_values_moment(replay->values);
	vec_each(thread, &replay->threads) {
		const uint32_t number = thread->where.position.thread;
		struct bt_position position;

		thread->has_registers = bt_values_position(replay->values, number, &position);
		if (!thread->has_registers)
			position = replay_concurrent_position(replay->index, number, reference);
		if (!bt_position_equal(position, thread->where.position) &&
		    replay_thread_at(replay, position)) {
			replay_move_thread(thread, position);
			thread->is_unreported = true;
		}
		thread->where.unwound = 0;
	}
}

/* The thread that stopped keeps its exact position, even if it executes nothing more there. */
static void settle_at(struct replay *replay, struct replay_thread *thread,
		      struct bt_position position)
{
	const int at_gap = thread->at_gap;

	settle(replay, position);
	thread->where.position = position;
	thread->at_gap = at_gap;
	thread->is_unreported = false;
}

static bool seek(const struct replay *replay, struct bt_position position)
{
	return replay->values && bt_values_seek(replay->values, position) == BT_SEEK_DONE;
}

void moments_follow(struct replay *replay)
{
	struct replay_thread *thread = replay->selected;

	replay->at_log_edge = false;
	replay->at_unplaced_write = 0;
	replay->has_stale_watchpoints = replay->values != NULL;
	if (seek(replay, thread->where.position))
		settle_at(replay, thread, thread->where.position);
	else
		forget_moment(replay);
}

void moments_set_values(struct replay *replay, struct bt_values *values)
{
	bt_values_free(replay->values);
	replay->values = values;
	replay->has_lost_values = false;
	moments_follow(replay);
}

void moments_check_values(struct replay *replay)
{
	if (!replay->values ||
	    (bt_values_are_current(replay->values) && !bt_values_failure(replay->values)))
		return;
	text_clear(&replay->values_failure);
	if (bt_values_failure(replay->values))
		text_add(&replay->values_failure, bt_values_failure(replay->values));
	moments_set_values(replay, NULL);
	replay->has_lost_values = true;
}

bool moments_registers(const struct replay *replay, const struct replay_thread *thread,
		       struct bt_registers *registers)
{
	return thread->has_registers &&
	       bt_values_registers(replay->values, thread->where.position.thread, registers);
}

/* A frame's stack pointer is at or below the one at its entry, and above that of its callee. */
uint64_t moments_fake_sp(struct replay *replay, const struct replay_thread *thread, uint64_t sp)
{
	const struct bt_position at = thread->where.position;
	uint64_t serial = 0;
	struct frames frames;

	for (size_t i = 0;
	     frames_at(replay->index, at, &frames) && bt_callstack_frame(frames.stack, i); i++) {
		struct bt_registers registers;
		struct bt_position entry;

		serial = bt_callstack_frame(frames.stack, i)->serial;
		if (!bt_index_place(replay->index, at.thread, entry_item(serial), BT_FORWARD,
				    &entry) ||
		    !seek(replay, entry) ||
		    !bt_values_registers(replay->values, at.thread, &registers) ||
		    registers.general[BT_RSP] >= sp)
			break;
	}
	bt_values_restore(replay->values, replay->moment);
	return sp_of_serial(serial);
}

/* Searches from where the values stand, up to `limit` unless that is NULL. */
static enum bt_write_found find_watched_write(const struct replay *replay,
					      const struct resume_request *request,
					      const uint64_t *limit, struct bt_write *write)
{
	const struct bt_write_search search = { .direction = request->direction,
						.ranges = replay->watchpoints.items,
						.range_count = replay->watchpoints.count,
						.changes_only = true,
						.has_limit = limit != NULL,
						.limit = limit ? *limit : 0,
						.progress = request->progress,
						.context = request->context };

	return bt_values_find_write(replay->values, &search, write);
}

static enum bt_write_found first_watched_write(const struct replay *replay,
					       const struct resume_request *request,
					       const uint64_t *limit, struct bt_write *write)
{
	if (!replay->watchpoints.count)
		return BT_WRITE_NONE;
	bt_values_restore(replay->values, replay->moment);
	return find_watched_write(replay, request, limit, write);
}

bool moments_can_pass_to(struct replay *replay, const struct resume_request *request,
			 struct bt_position position)
{
	struct bt_write write;
	uint64_t limit;

	if (seek(replay, position) != replay->has_values)
		return false;
	if (!replay->has_values)
		return true;
	limit = bt_values_moment(replay->values);
	return first_watched_write(replay, request, &limit, &write) == BT_WRITE_NONE;
}

static struct replay_thread *thread_numbered(const struct replay *replay, uint32_t number)
{
	vec_each(thread, &replay->threads)
		if (thread->where.position.thread == number)
			return thread;
	return NULL;
}

/*
 * Stops where the values stand, in the thread with that number if possible. GDB expects no stop in
 * a thread that it has not resumed.
 */
static struct stop stop_here(struct replay *replay, const struct resume_request *request,
			     enum stop_reason reason, uint32_t number)
{
	struct replay_thread *thread = thread_numbered(replay, number);
	struct bt_position position = request->thread->where.position;
	bool exists = thread && bt_values_position(replay->values, number, &position);

	for (size_t i = 0; !exists && i < replay->threads.count; i++) {
		thread = &replay->threads.items[i];
		exists = bt_values_position(replay->values, thread->where.position.thread,
					    &position);
	}
	settle(replay, position);
	if (!exists || request->alone)
		thread = request->thread;
	return stop_at(reason, thread, thread->where.position);
}

static struct stop stay(struct replay *replay, const struct resume_request *request,
			enum stop_reason reason)
{
	bt_values_restore(replay->values, replay->moment);
	return stop_here(replay, request, reason, request->thread->where.position.thread);
}

/*
 * Goes on from just before a write to the instruction that made it. A system call may have begun
 * long before it wrote, so this is done only if no other stop lies between.
 */
static void back_to_writer(struct replay *replay, const struct resume_request *request,
			   const struct bt_write *write, const uint64_t *limit)
{
	const uint64_t before_write = bt_values_moment(replay->values);
	struct bt_write earlier;
	uint64_t start;

	if (!write->has_position || !seek(replay, write->position))
		return;
	start = bt_values_moment(replay->values);
	if (start == before_write)
		return;
	bt_values_restore(replay->values, before_write);
	if ((limit && start < *limit) ||
	    find_watched_write(replay, request, &start, &earlier) != BT_WRITE_NONE)
		start = before_write;
	bt_values_restore(replay->values, start);
}

static struct stop stop_at_write(struct replay *replay, const struct resume_request *request,
				 const struct bt_write *write, const uint64_t *limit)
{
	const uint32_t own = request->thread->where.position.thread;
	struct stop stop;

	/* A step has to move its thread, even if another thread wrote before it could. */
	if (request->steps && limit && write->position.thread != own)
		bt_values_restore(replay->values, *limit);
	else if (request->direction == BT_BACKWARD)
		back_to_writer(replay, request, write, limit);
	stop = stop_here(replay, request, STOP_WATCHPOINT,
			 request->steps ? own : write->position.thread);
	stop.write = *write;
	stop.watched = replay->watchpoints.items[write->range].address;
	/* A stop names one address, but the write may have changed what other watchpoints see. */
	replay->has_stale_watchpoints |= replay->watchpoints.count > 1;
	return stop;
}

/*
 * Returns whether the replay would have to stop at an instruction that the history lacks, such as
 * one in a later round of a loop of direct branches. A step stops in its own thread in any case.
 */
static bool is_unplaced(const struct resume_request *request, const struct bt_write *write)
{
	return write->writer == BT_WRITER_INSTRUCTION && !write->has_position &&
	       (request->steps ? write->position.thread == request->thread->where.position.thread
			       : write->position.thread != BT_ANY_THREAD);
}

static struct stop stay_before_write(struct replay *replay, const struct resume_request *request,
				     const struct bt_write *write)
{
	struct stop stop = stay(replay, request, STOP_UNPLACED_WRITE);

	stop.write = *write;
	replay->at_unplaced_write = (int8_t)request->direction;
	return stop;
}

static bool seek_oldest(const struct replay *replay, const struct resume_request *request,
			struct bt_position *oldest)
{
	const bool alone = request->alone || request->steps || replay->pending.finishing;

	return bt_values_seek_oldest(replay->values,
				     alone ? request->thread->where.position.thread : BT_ANY_THREAD,
				     oldest);
}

static struct stop stop_at_log_edge(struct replay *replay, const struct resume_request *request)
{
	struct bt_position oldest;

	replay->at_log_edge = true;
	if (request->steps || !seek_oldest(replay, request, &oldest) ||
	    bt_values_moment(replay->values) > replay->moment)
		return stay(replay, request, STOP_LOG_EDGE);
	return stop_here(replay, request, STOP_LOG_EDGE, oldest.thread);
}

/*
 * Frames have other ids with values than without, so GDB's stepping commands cannot go on across
 * the edge. Neither can a watchpoint, whose old value GDB has to read first.
 */
static struct stop enter_log(struct replay *replay, const struct resume_request *request,
			     struct stop planned)
{
	const bool must_stop = request->steps || replay->watchpoints.count ||
			       replay->pending.motion > MOTION_CONTINUE;
	struct bt_position oldest;

	replay->has_stale_watchpoints = true;
	if (must_stop && !request->steps && request->direction == BT_FORWARD &&
	    seek_oldest(replay, request, &oldest))
		return stop_here(replay, request, STOP_ENTERED_LOG, oldest.thread);
	seek(replay, planned.where.position);
	settle_at(replay, planned.thread, planned.where.position);
	if (planned.reason == STOP_STEPPED)
		planned.reason = STOP_ENTERED_LOG;
	planned.where.unwound = 0;
	return planned;
}

struct stop moments_arrive(struct replay *replay, const struct resume_request *request,
			   struct stop planned)
{
	const enum bt_seek result = bt_values_seek(replay->values, planned.where.position);
	const uint64_t destination = bt_values_moment(replay->values);
	const uint64_t *limit = result == BT_SEEK_DONE ? &destination : NULL;
	const bool was_at_edge = replay->at_log_edge;
	const bool passes_unplaced = replay->at_unplaced_write == request->direction;
	enum bt_write_found found;
	struct bt_write write;

	replay->at_log_edge = false;
	replay->at_unplaced_write = 0;
	if (!replay->has_values)
		return limit ? enter_log(replay, request, planned) : planned;
	/* A thread that has ended cannot go on, nor one that has yet to begin go back. */
	if (limit && COMPARE(destination, replay->moment) * request->direction < 0)
		return stay(replay, request, planned.reason);
	found = first_watched_write(replay, request, limit, &write);
	while (passes_unplaced && found == BT_WRITE_FOUND && is_unplaced(request, &write)) {
		replay->has_stale_watchpoints = true;
		found = find_watched_write(replay, request, limit, &write);
	}
	switch (found) {
	case BT_WRITE_FOUND:
		return is_unplaced(request, &write) ? stay_before_write(replay, request, &write)
						    : stop_at_write(replay, request, &write, limit);
	case BT_WRITE_INTERRUPTED:
		return stay(replay, request, STOP_INTERRUPTED);
	case BT_WRITE_NONE:
		break;
	}
	if (limit) {
		bt_values_restore(replay->values, destination);
		settle_at(replay, planned.thread, planned.where.position);
		planned.where.unwound = 0;
		return planned;
	}
	if (result == BT_SEEK_TOO_OLD && !was_at_edge)
		return stop_at_log_edge(replay, request);
	forget_moment(replay);
	if (planned.reason == STOP_STEPPED)
		planned.reason = STOP_LEFT_LOG;
	return planned;
}
