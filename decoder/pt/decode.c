#include "decoder/pt/decode.h"

#include "decoder/pt/flow/libipt_decoder.h"
#include "decoder/pt/flow/quick_decoder.h"

static void decode_unusual(struct decode_cache *cache, const struct pt_trace *trace,
			   struct fast_task *task)
{
	const enum bt_reason failure =
		decode_with_libipt(&cache->insns, trace, task->segment, task->out);

	/* Decoding again would clear this flag, and turn the error into a gap. */
	if (task->out->out_of_memory)
		return;
	/*
	 * libipt loses the rest of a segment at missing code, and at a return stack that
	 * an uncompressed return has popped. The fast path may get further.
	 */
	if (failure == BT_GAP_NO_CODE ||
	    (failure == BT_GAP_MISMATCH && task->unusual != BT_GAP_MISMATCH)) {
		task->options.lenient = true;
		decode_fast(cache, trace, task, 1);
	}
}

void decode_segments(struct decode_cache *cache, const struct pt_trace *trace,
		     const struct bt_walk *walk, enum decode_output output,
		     const struct pt_segment *segments, struct decoded_segment *outs, size_t count)
{
	struct fast_task tasks[MAX_TASKS];
	size_t task_count = 0;

	if (output == OUTPUT_CALLS)
		cache->filter_walk = walk;
	cache->filters_for_costs = output_has_call_costs(output);
	for (size_t i = 0; i < count; i++) {
		outs[i].lists_ptwrites = walk->ptwrites;
		if (detail_is_quick(walk->detail))
			decode_addresses(trace, &segments[i], walk->detail, &outs[i]);
		else if (walk->libipt_only)
			decode_with_libipt(&cache->insns, trace, &segments[i], &outs[i]);
		else
			tasks[task_count++] = (struct fast_task){ &segments[i], &outs[i],
								  .options.output = output };
	}
	if (task_count)
		decode_fast(cache, trace, tasks, task_count);
	for (size_t i = 0; i < task_count; i++)
		if (tasks[i].unusual)
			decode_unusual(cache, trace, &tasks[i]);
}
