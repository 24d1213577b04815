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

bool replay_begin(struct replay *replay, struct bt_index *index, uint32_t thread_bound,
		  struct bt_position position)
{
	const int32_t pid = bt_index_thread(index, position.thread)->pid;

	replay_free(replay);
	replay->index = index;
	if (!process_describe(&replay->process, bt_index_point(index, position).space))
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
			      (struct replay_thread){ unused_id(replay, thread->tid), where, 0 }))
			return false;
	}
	replay->selected = replay_thread_at(replay, position);
	return true;
}

void replay_free(struct replay *replay)
{
	process_free(&replay->process);
	vec_free(&replay->threads);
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

void replay_jump(struct replay *replay, struct bt_position position)
{
	vec_each(thread, &replay->threads) {
		const struct bt_position now = replay_concurrent_position(
			replay->index, thread->where.position.thread, position);

		if (in_process(replay, now))
			*thread = (struct replay_thread){ thread->id, { now, 0 }, 0 };
	}
	replay->selected = replay_thread_at(replay, position);
}
