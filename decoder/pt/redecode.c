#include "decoder/pt/redecode.h"

#include "decoder/pt/decode.h"
#include "decoder/pt/schedule.h"

static bool decode_marked(struct pt_rereader *rereader, const struct pt_trace *trace,
			  const struct bt_walk *walk)
{
	struct stitcher stitcher = rereader->mark.stitcher;
	struct pt_segment segment;
	struct heap_entry start;
	struct plan plan;
	const bool found =
		plan_init_at(&plan, trace, rereader->mark.stream, rereader->mark.position) &&
		plan_next(&plan, &segment, &start);
	const bool whole = found && !plan.out_of_memory;

	if (whole)
		decode_segments(&rereader->memo, trace, walk, COUNT_NOTHING, &segment,
				&rereader->decoded, 1);
	if (found)
		segment_release(&segment);
	plan_free(&plan);
	return whole && !rereader->decoded.out_of_memory &&
	       stitch(&stitcher, &rereader->decoded, trace->has_cycles);
}

enum bt_walk_end pt_reread(struct pt_rereader *rereader, const struct pt_trace *trace,
			   const struct pt_resume_point *mark, size_t first, size_t end,
			   const struct merge *merge)
{
	const struct decoded *decoded = &rereader->decoded;

	if (!rereader->holds_segment || !pt_resume_points_agree(&rereader->mark, mark)) {
		rereader->mark = *mark;
		rereader->holds_segment = decode_marked(rereader, trace, merge->walk);
	}
	if (!rereader->holds_segment)
		return BT_WALK_FAILED;
	vec_each(slice, &decoded->slices) {
		const size_t low = MAX(first, slice->first),
			     high = MIN(end, slice_end(decoded, slice));

		if (low < high &&
		    !merge->visit(merge->context,
				  &(struct piece){ .context = slice->context,
						   .cpu = trace->streams.items[mark->stream].cpu,
						   .items = decoded->items.items + low,
						   .count = high - low }))
			return BT_WALK_STOPPED;
	}
	return BT_WALK_WHOLE;
}

void pt_rereader_free(struct pt_rereader *rereader)
{
	memo_free(&rereader->memo);
	decoded_free(&rereader->decoded);
}
