/*
 * Each step lookup in a segment depends on the one before, and in a large program most of them wait
 * for memory. So a thread decodes several segments, called lanes, in turns. When a lane's next step
 * is not among the recent ones, the step is prefetched and the next lane runs.
 */
#include "decoder/pt/fast/state.h"

/* Returns false if the segment is done. */
static bool take_turn(struct fast_decoder *fast)
{
	const unsigned tnt = cache_key_tag(fast->key);

	/* If allocation fails here, fast_continue meets the same failure and reports it. */
	if (!step_find(fast->cache, fast->key - tnt, tnt) && !fast_continue(fast))
		return false;
	while (!fast_hot_loop(fast))
		if (!fast_continue(fast))
			return false;
	cache_prefetch(fast->cache, fast->key);
	return true;
}

struct task_queue {
	struct decode_cache *cache;
	const struct pt_trace *trace;
	struct fast_task *next;
	struct fast_task *past;
};

/* Gives a lane tasks until one needs the hot loop. Returns false if there are no more. */
static bool take_task(struct task_queue *queue, struct fast_decoder *lane)
{
	while (queue->next < queue->past) {
		fast_begin(lane, queue->cache, queue->trace, queue->next++);
		if (fast_continue(lane))
			return true;
	}
	return false;
}

static void fail_tasks(struct task_queue *queue)
{
	for (; queue->next < queue->past; queue->next++) {
		queue->next->unusual = BT_REASON_NONE;
		decoded_clear(queue->next->out);
		queue->next->out->out_of_memory = true;
	}
}

/* Returns how many lanes are at work. */
static size_t start_lanes(struct task_queue *queue, struct fast_decoder **lanes)
{
	size_t count = 0;

	while (count < MAX_LANES && queue->next < queue->past) {
		if (!(lanes[count] = fast_in_lane(queue->cache, count)))
			fail_tasks(queue);
		count += take_task(queue, lanes[count]);
	}
	return count;
}

void decode_fast(struct decode_cache *cache, const struct pt_trace *trace, struct fast_task *tasks,
		 size_t count)
{
	struct task_queue queue = { cache, trace, tasks, tasks + count };
	struct fast_decoder *lanes[MAX_LANES];

	if (!cache_prepare(cache))
		fail_tasks(&queue);
	/* The lanes that are still at work come first. */
	for (size_t i = 0, busy = start_lanes(&queue, lanes); busy; i = i + 1 < busy ? i + 1 : 0)
		if (unlikely(!take_turn(lanes[i])) && !take_task(&queue, lanes[i]))
			lanes[i] = lanes[--busy];
	cache_detach(cache);
}
