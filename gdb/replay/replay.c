#include "gdb/replay/replay.h"

#include <support/util.h>

enum {
	TID_LIMIT = 1 << 22 /* the kernel's PID_MAX_LIMIT */
};

static uint64_t order_of(struct bt_index *index, struct bt_position position)
{
	return bt_index_key(index, position.thread, position.item, BT_KEY_ORDER);
}

int compare_positions(struct bt_index *index, struct bt_position a, struct bt_position b)
{
	uint64_t first, second;

	if (a.thread == b.thread)
		return a.item != b.item ? COMPARE(a.item, b.item) : COMPARE(a.step, b.step);
	first = order_of(index, a);
	second = order_of(index, b);
	return first != second ? COMPARE(first, second) : COMPARE(a.thread, b.thread);
}

static bool find_concurrent_position(struct bt_index *index, uint32_t thread,
				     struct bt_position other, struct bt_position *position)
{
	const uint64_t order = order_of(index, other);
	const bool loses_ties = thread > other.thread;
	const uint64_t earlier = loses_ties && !order ? 0
						      : bt_index_rank(index, thread, BT_KEY_ORDER,
								      order - loses_ties);

	return bt_index_place(index, thread, earlier, BT_FORWARD, position) ||
	       bt_index_place(index, thread, earlier, BT_BACKWARD, position);
}

struct bt_position replay_concurrent_position(struct bt_index *index, uint32_t thread,
					      struct bt_position other)
{
	struct bt_position position = other;

	if (thread != other.thread)
		find_concurrent_position(index, thread, other, &position);
	return position;
}

/* Chooses where to stop for an event: at a branch itself, or on the near side of a gap. */
static bool place_at_mark(struct bt_index *index, const struct bt_search *search,
			  struct bt_position mark, struct bt_position *place)
{
	const bool forward = search->direction == BT_FORWARD;

	if (search->marks == BT_MARK_GAP)
		return bt_index_place(index, mark.thread, mark.item - forward, -search->direction,
				      place);
	return bt_index_place_at_branch(index, mark.thread, mark.item, place);
}

enum bt_found replay_find_mark(struct bt_index *index, const struct bt_search *search,
			       struct bt_position from, struct bt_position *place)
{
	/* A search skips its starting item, but that item's branch may still lie ahead. */
	struct bt_position mark = from;
	enum bt_found found;

	mark.item -= search->direction == BT_FORWARD && mark.item;
	while ((found = bt_index_search(index, &mark, search)) == BT_FOUND_MARK) {
		if (place_at_mark(index, search, mark, place) &&
		    compare_positions(index, *place, from) * search->direction > 0)
			break;
		if (search->direction == BT_BACKWARD && !mark.item--)
			return BT_FOUND_NOTHING;
	}
	return found;
}

/* A recording can hold a tid twice, but GDB needs unique ids. No real tid reaches TID_LIMIT. */
static uint32_t unused_id(const struct replay *replay, int32_t tid)
{
	uint32_t id = tid > 0 ? (uint32_t)tid : 1;

	vec_each(thread, &replay->threads)
		id += thread->id == id ? TID_LIMIT : 0;
	return id;
}

static bool in_process(const struct replay *replay, struct bt_position position)
{
	return process_owns(&replay->process, bt_index_point(replay->index, position).space);
}

bool replay_begin(struct replay *replay, struct bt_index *index, struct bt_values *values,
		  uint32_t thread_bound, struct bt_position position)
{
	const int32_t pid = bt_index_thread(index, position.thread)->pid;

	replay_free(replay);
	replay->index = index;
	replay->thread_bound = thread_bound;
	replay->values = values;
	if (!process_describe(&replay->process, bt_index_point(index, position).space, values))
		return false;
	for (uint32_t i = 0; i < thread_bound; i++) {
		const struct bt_thread *thread = bt_index_thread(index, i);
		struct replay_position where = { .position = position };

		if (!thread || thread->pid != pid ||
		    (i != position.thread &&
		     (!find_concurrent_position(index, i, position, &where.position) ||
		      !in_process(replay, where.position))))
			continue;
		if (!vec_push(&replay->threads,
			      (struct replay_thread){ .id = unused_id(replay, thread->tid),
						      .where = where }))
			return false;
	}
	replay->selected = replay_thread_at(replay, position);
	return true;
}

void replay_list_first(struct replay *replay, int32_t tid)
{
	const struct bt_position selected = replay->selected->where.position;
	struct replay_thread *threads = replay->threads.items;

	for (size_t i = replay->threads.count; i--;) {
		const struct replay_thread thread = threads[i];

		if (bt_index_thread(replay->index, thread.where.position.thread)->tid != tid)
			continue;
		memmove(threads + 1, threads, i * sizeof(*threads));
		threads[0] = thread;
		break;
	}
	replay->selected = replay_thread_at(replay, selected);
}

void stepped_loop_free(struct stepped_loop *loop)
{
	vec_free(&loop->steps);
	map_free(&loop->passed_runs);
	*loop = (struct stepped_loop){ 0 };
}

void replay_free(struct replay *replay)
{
	bt_values_free(replay->values);
	text_free(&replay->values_failure);
	stepped_loop_free(&replay->loop);
	vec_free(&replay->watchpoints);
	vec_free(&replay->caught_syscalls);
	process_free(&replay->process);
	vec_free(&replay->threads);
	vec_free(&replay->forks);
	vec_free(&replay->breakpoints);
	*replay = (struct replay){ 0 };
}

struct replay_thread *replay_thread_at(const struct replay *replay, struct bt_position position)
{
	vec_each(thread, &replay->threads)
		if (thread->where.position.thread == position.thread)
			return in_process(replay, position) ? thread : NULL;
	return NULL;
}

bool replay_frames(const struct replay *replay, const struct replay_thread *thread,
		   struct bt_position position, struct frames *frames)
{
	const bool found = frames_at(replay->index, position, frames);

	frames->is_real = thread->has_registers;
	return found;
}

void replay_jump(struct replay *replay, struct bt_position position)
{
	vec_each(thread, &replay->threads) {
		const struct bt_position now = replay_concurrent_position(
			replay->index, thread->where.position.thread, position);

		if (in_process(replay, now))
			replay_move_thread(thread, now);
	}
	replay->selected = replay_thread_at(replay, position);
}
