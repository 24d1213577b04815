#include "gdb/replay/loop_skip.h"

#include "gdb/replay/moments.h"

#include <support/util.h>

enum {
	MAX_TRIP_STEPS = 4096,
	/* GDB passes a longer trip, which spends its time in calls, faster than this file can. */
	MAX_TRIP_ITEMS = 10000,
	/*
	 * A skip's length in items grows by a factor, and shrinks by it if values forbid the skip.
	 */
	MIN_REACH = 64,
	MAX_REACH = 1 << 21,
	REACH_FACTOR = 8,
};

static struct bt_item item_at(struct bt_index *index, uint32_t thread, uint64_t item)
{
	return bt_index_point(index, (struct bt_position){ thread, 0, item }).run;
}

static bool is_same_run(const struct bt_item *a, const struct bt_item *b)
{
	return a->type == b->type && a->start == b->start && a->from == b->from &&
	       a->kind == b->kind;
}

/* Returns how many inlined calls GDB shows at an address. It hides those that begin there. */
static size_t inline_depth(const struct bt_space *space, uint64_t address)
{
	const struct bt_inline_calls here = bt_space_inline_calls(space, address);
	const struct bt_inline_calls before = bt_space_inline_calls(space, address - 1);
	size_t depth = 0;

	while (depth < MIN(here.count, before.count) && here.lines[depth] == before.lines[depth])
		depth++;
	return depth;
}

/* Hashes an address's line, as seen from a depth of inlining. Returns 0 if there is no line. */
static uint64_t line_key(const struct bt_space *space, uint64_t address, size_t depth)
{
	const struct bt_inline_calls calls = bt_space_inline_calls(space, address);
	uint64_t key =
		depth < calls.count ? calls.lines[depth] : bt_space_line(space, address).number;

	for (size_t i = 0; key && i < MIN(depth, calls.count); i++)
		key = hash_pair(key, calls.lines[i]);
	return key;
}

/*
 * The stub cannot see the stops between the steps of "next 100". There were none in a trip that
 * stays on one line. The trip is the steps from `first` on.
 */
static bool is_one_line(const struct replay *replay, const struct bt_space *space, size_t first)
{
	const struct stepped_loop *loop = &replay->loop;
	const bool enters_calls = replay->pending.motion == MOTION_STEP;
	const size_t depth = enters_calls ? SIZE_MAX : inline_depth(space, loop->start_pc);
	uint64_t line = 0;

	for (size_t i = first; i < loop->steps.count; i++) {
		const struct loop_step *step = &loop->steps.items[i];
		const uint64_t key = enters_calls || step->frame == loop->steps.items[first].frame
					     ? line_key(space, step->pc, depth)
					     : 0;

		if (key && line && key != line)
			return false;
		line = key ? key : line;
	}
	return true;
}

static bool may_stop_in(const struct replay *replay, const struct bt_item *run)
{
	vec_each(breakpoint, &replay->breakpoints)
		if (*breakpoint - run->start <= run->from - run->start)
			return true;
	return run->kind == BT_KIND_SYSCALL && replay->catches_syscalls;
}

static bool is_plain_run(const struct bt_item *item)
{
	return item->type == BT_ITEM_RUN && bt_item_has(item, BT_HAS_START) &&
	       bt_item_is_retired(item);
}

static void note_passed_runs(struct replay *replay, uint32_t thread, uint64_t first, uint64_t end)
{
	for (uint64_t item = first; end - first <= MAX_TRIP_ITEMS && item < end; item++) {
		const struct bt_item run = item_at(replay->index, thread, item);

		if (is_plain_run(&run) && !may_stop_in(replay, &run))
			replay->out_of_memory |=
				!map_put(&replay->loop.passed_runs, run.start, run.from, 1);
	}
}

static bool was_passed(const struct stepped_loop *loop, const struct bt_item *item)
{
	if (item->type == BT_ITEM_PAUSE)
		return item->kind == BT_KIND_RESUME;
	return is_plain_run(item) && map_get(&loop->passed_runs, item->start, item->from);
}

static int depth_change(const struct bt_item *item)
{
	return (item->kind == BT_KIND_CALL || item->kind == BT_KIND_IND_CALL) -
	       (item->kind == BT_KIND_RET);
}

/*
 * Returns the farthest repetition of a position that can be reached through runs that GDB has
 * already stepped through.
 */
static struct bt_position last_repetition(const struct replay *replay, struct bt_position from,
					  enum bt_direction direction)
{
	const uint64_t items = bt_index_items(replay->index, from.thread);
	const struct bt_item own = item_at(replay->index, from.thread, from.item);
	struct bt_item run = own;
	uint64_t item = from.item;
	int64_t depth = 0;

	for (uint64_t left = replay->loop.reach; left-- && was_passed(&replay->loop, &run);) {
		item += (uint64_t)direction;
		if (item >= items)
			break;
		depth += direction == BT_FORWARD ? depth_change(&run) : 0;
		run = item_at(replay->index, from.thread, item);
		depth -= direction == BT_BACKWARD ? depth_change(&run) : 0;
		if (depth < 0)
			break;
		if (!depth && is_same_run(&run, &own))
			from.item = item;
	}
	return from;
}

static bool is_in_frame(struct replay *replay, struct bt_position position, uint64_t serial)
{
	struct frames frames;

	return frames_at(replay->index, position, &frames) &&
	       bt_callstack_frame(frames.stack, 0)->serial == serial;
}

static void skip_from(struct replay *replay, const struct resume_request *request, uint64_t frame)
{
	struct stepped_loop *loop = &replay->loop;
	struct bt_position *position = &request->thread->where.position;

	for (loop->reach = MIN(MAX(loop->reach * REACH_FACTOR, MIN_REACH), MAX_REACH);
	     loop->reach >= MIN_REACH; loop->reach /= REACH_FACTOR) {
		const struct bt_position to =
			last_repetition(replay, *position, request->direction);

		if (to.item == position->item)
			return;
		if (is_in_frame(replay, to, frame) && moments_can_pass_to(replay, request, to)) {
			*position = to;
			return;
		}
	}
}

void skip_loop_trips(struct replay *replay, const struct resume_request *request)
{
	struct pending_command *pending = &replay->pending;
	struct stepped_loop *loop = &replay->loop;
	const struct replay_position where = request->thread->where;
	const bool takes_count = pending->motion == MOTION_STEP || pending->motion == MOTION_NEXT;
	struct frames frames;
	struct loop_step now;
	size_t first;

	if (!(takes_count || pending->motion == MOTION_UNTIL || pending->motion == MOTION_FINISH) ||
	    pending->checks_each_step || where.unwound ||
	    !frames_at(replay->index, where.position, &frames))
		return;
	now = (struct loop_step){ frames.point.address, bt_callstack_frame(frames.stack, 0)->serial,
				  frames.point.run.start, frames.point.run.from, where.position };
	if (!pending->has_begun_line) {
		stepped_loop_free(loop);
		loop->start_pc = now.pc;
		pending->has_begun_line = true;
	}
	for (first = loop->steps.count; first; first--) {
		const struct loop_step *step = &loop->steps.items[first - 1];

		if (step->pc == now.pc && step->frame == now.frame &&
		    step->run_start == now.run_start && step->run_end == now.run_end &&
		    step->position.thread == now.position.thread)
			break;
	}
	/*
	 * GDB removes a breakpoint to step off it, and the runs that hold it must not be skipped.
	 */
	if (!first || pending->has_removed_breakpoint) {
		loop->steps.count %= MAX_TRIP_STEPS;
		replay->out_of_memory |= !vec_push(&loop->steps, now);
		return;
	}
	if (!takes_count || is_one_line(replay, frames.point.space, first - 1)) {
		const uint64_t before = loop->steps.items[first - 1].position.item;

		note_passed_runs(replay, now.position.thread, MIN(before, now.position.item),
				 MAX(before, now.position.item));
		skip_from(replay, request, now.frame);
	}
	loop->steps.count = 0;
}
