#include "decoder/values/moments.h"

#include "decoder/values/undo.h"

enum {
	STEP_BITS = 32 /* of a moment; the chunk is above them */
};

static void swap_step(struct bt_values *values, size_t step)
{
	const uint32_t first = step ? values->steps.items[step - 1].copies_end : 0;

	overlay_swap(values->step_copies.items + first,
		     values->steps.items[step].copies_end - first);
}

void moments_go_to_step(struct bt_values *values, size_t step)
{
	while (values->step < step)
		swap_step(values, values->step++);
	while (values->step > step)
		swap_step(values, --values->step);
}

static void swap_chunk(struct bt_values *values, uint32_t chunk)
{
	const struct line_copies *copies = &values->chunks.items[chunk].copies;

	overlay_swap(copies->items, copies->count);
}

bool moments_go_to_chunk(struct bt_values *values, uint32_t chunk)
{
	if (values->failure)
		return false;
	moments_go_to_step(values, 0);
	values->has_steps &= chunk == values->chunk;
	while (values->chunk > chunk)
		swap_chunk(values, --values->chunk);
	for (; values->chunk < chunk; values->chunk++)
		if (values->chunk < values->chunks.count)
			swap_chunk(values, values->chunk);
		else if (!undo_visit(values))
			return false;
	return true;
}

bool moments_open_chunk(struct bt_values *values, uint32_t chunk)
{
	if (values->has_steps && values->chunk == chunk)
		return !values->failure;
	if ((chunk >= values->chunks.count && !moments_go_to_chunk(values, chunk + 1)) ||
	    !moments_go_to_chunk(values, chunk) || !undo_in_steps(values))
		return false;
	values->has_steps = true;
	values->step = values->steps.count;
	return true;
}

bool moments_visit_more(struct bt_values *values)
{
	return values->chunks.count < values->log.chunk_count &&
	       moments_go_to_chunk(values, (uint32_t)values->chunks.count + 1);
}

/* The start of a chunk is the end of the chunk before it, and must get the same number. */
uint64_t bt_values_moment(const struct bt_values *values)
{
	const bool is_at_start = values->has_steps && values->step == values->steps.count;

	return BT_MOMENT_END - ((uint64_t)(values->chunk + is_at_start) << STEP_BITS |
				(is_at_start ? 0 : values->step));
}

void bt_values_restore(struct bt_values *values, uint64_t moment)
{
	const uint64_t age = BT_MOMENT_END - moment;
	const uint32_t chunk = (uint32_t)(age >> STEP_BITS), step = (uint32_t)age;

	if (moment == bt_values_moment(values))
		return;
	if (!step || chunk >= values->log.chunk_count)
		moments_go_to_chunk(values, MIN(chunk, values->log.chunk_count));
	else if (moments_open_chunk(values, chunk))
		moments_go_to_step(values, MIN(step, values->steps.count));
}

uint64_t bt_values_instructions(struct bt_values *values)
{
	const uint64_t moment = bt_values_moment(values);

	while (moments_visit_more(values))
		;
	bt_values_restore(values, moment);
	return values->failure ? 0 : values->instructions;
}
