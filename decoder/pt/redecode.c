#include "decoder/pt/redecode.h"

#include "decoder/pt/decode.h"
#include "decoder/pt/schedule.h"

static bool decode_resume_point(struct pt_redecoder *redecoder, const struct pt_trace *trace,
				const struct bt_walk *walk)
{
	struct stitcher stitcher = redecoder->resume_point.stitcher;
	struct pt_segment segment;
	struct heap_entry start;
	struct schedule schedule;
	const bool found = schedule_init_at(&schedule, trace, redecoder->resume_point.stream,
					    redecoder->resume_point.position) &&
			   schedule_next(&schedule, &segment, &start);
	const bool whole = found && !schedule.out_of_memory;

	if (whole)
		decode_segments(&redecoder->cache, trace, walk, OUTPUT_ITEMS, &segment,
				&redecoder->decoded, 1);
	if (found)
		segment_release(&segment);
	schedule_free(&schedule);
	return whole && !redecoder->decoded.out_of_memory &&
	       stitch(&stitcher, &redecoder->decoded, trace->has_cycles, true);
}

enum bt_walk_end pt_redecode(struct pt_redecoder *redecoder, const struct pt_trace *trace,
			     const struct pt_resume_point *resume_point, size_t first, size_t end,
			     const struct merge_request *merge)
{
	const struct decoded_segment *decoded = &redecoder->decoded;

	if (!redecoder->holds_segment ||
	    !pt_resume_points_agree(&redecoder->resume_point, resume_point)) {
		redecoder->resume_point = *resume_point;
		redecoder->holds_segment = decode_resume_point(redecoder, trace, merge->walk);
	}
	if (!redecoder->holds_segment)
		return BT_WALK_FAILED;
	vec_each(slice, &decoded->slices) {
		const size_t low = MAX(first, slice->first),
			     high = MIN(end, slice_end(decoded, slice));

		if (low < high &&
		    !merge->visit(merge->context,
				  &(struct slice_part){
					  .context = slice->context,
					  .cpu = trace->streams.items[resume_point->stream].cpu,
					  .items = decoded->items.items + low,
					  .count = high - low }))
			return BT_WALK_STOPPED;
	}
	return BT_WALK_WHOLE;
}

void pt_redecoder_free(struct pt_redecoder *redecoder)
{
	cache_free(&redecoder->cache);
	decoded_free(&redecoder->decoded);
}
