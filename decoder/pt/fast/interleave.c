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

/* The lanes that are still at work come first. */
static void take_turns(struct fast_decoder **lanes, size_t count)
{
	for (size_t i = 0; count; i = i + 1 < count ? i + 1 : 0) {
		if (likely(take_turn(lanes[i])))
			continue;
		fast_free(lanes[i]);
		lanes[i] = lanes[--count];
	}
}

void decode_fast(struct decode_cache *cache, const struct pt_trace *trace, struct fast_task *tasks,
		 size_t count)
{
	const bool has_cache = cache_prepare(cache);
	struct fast_decoder *lanes[MAX_LANES];
	size_t lane_count = 0;

	for (struct fast_task *task = tasks; task < tasks + count; task++) {
		struct fast_decoder *fast = has_cache ? fast_new(cache, trace, task) : NULL;

		task->unusual = BT_REASON_NONE;
		if (!fast) {
			decoded_clear(task->out);
			task->out->out_of_memory = true;
		} else if (fast_continue(fast)) {
			lanes[lane_count++] = fast;
		} else {
			fast_free(fast);
		}
	}
	take_turns(lanes, lane_count);
	cache_detach(cache);
}
