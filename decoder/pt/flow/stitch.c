#include "decoder/pt/flow/stitch.h"

#include <support/util.h>

static void join_runs(const struct bt_item *first, struct bt_item *rest)
{
	if (!bt_item_has(rest, BT_HAS_CYCLES) && bt_item_has(first, BT_HAS_CYCLES))
		rest->cycle_tail = first->cycle_tail + rest->insns;
	rest->flags |= first->flags & BT_HAS_CYCLES;
	rest->cycles += first->cycles;
	rest->start = first->start;
	rest->insns += first->insns;
}

/* Puts a held run that this segment does not continue first, in a slice of its own. */
static bool prepend_run(const struct stitcher *stitcher, struct decoded_segment *segment)
{
	if (!vec_reserve(&segment->items, 1) || !vec_reserve(&segment->slices, 1))
		return false;
	vec_each(slice, &segment->slices)
		slice->first++;
	memmove(segment->items.items + 1, segment->items.items,
		segment->items.count++ * sizeof(struct bt_item));
	memmove(segment->slices.items + 1, segment->slices.items,
		segment->slices.count++ * sizeof(struct slice));
	segment->items.items[0] = stitcher->run;
	segment->slices.items[0] = (struct slice){ .context = stitcher->context };
	return true;
}

static bool continue_run(const struct stitcher *stitcher, struct decoded_segment *segment)
{
	struct bt_item *items = segment->items.items;
	struct slice *slice = segment->slices.items;
	const size_t rest = decoded_past_markers(segment, 1);

	if (!segment->starts_enabled || slice->context.thread != stitcher->context.thread)
		return !stitcher->run.insns || prepend_run(stitcher, segment);
	/* Tracing never paused, so the run replaces the pause that stood for the PSB. */
	if (rest < segment->items.count && items[rest].type == BT_ITEM_RUN) {
		join_runs(&stitcher->run, &items[rest]);
		slice->first = 1;
	} else if (stitcher->run.insns) {
		items[0] = stitcher->run;
	} else {
		slice->first = 1;
	}
	return true;
}

/* A run also ends without a branch where a mov to CR3 turns tracing off, but that one is whole. */
static bool is_cut_short(const struct decoded_segment *segment, size_t index)
{
	const struct bt_item *run = &segment->items.items[index];

	return run->kind == BT_KIND_END &&
	       (index + 1 < segment->items.count ? run[1].type == BT_ITEM_GAP
						 : segment->ends_enabled);
}

/* Cycles from before the PSB belong to the first interval that ends after it. */
static void carry_cycles(struct stitcher *stitcher, struct decoded_segment *segment, size_t first)
{
	for (size_t i = first; stitcher->spare_cycles && i < segment->items.count; i++) {
		struct bt_item *item = &segment->items.items[i];
		const bool paused = item->type == BT_ITEM_PAUSE;

		if (item_is_marker(item))
			continue;
		if (item->type == BT_ITEM_GAP || (paused && stitcher->was_enabled)) {
			stitcher->spare_cycles = 0;
		} else if (paused || bt_item_has(item, BT_HAS_CYCLES) ||
			   !bt_item_has(item, BT_HAS_TO)) {
			if (is_cut_short(segment, i) && !bt_item_has(item, BT_HAS_CYCLES))
				continue;
			item->flags |= BT_HAS_CYCLES;
			item->cycles += stitcher->spare_cycles;
			stitcher->spare_cycles = 0;
		}
	}
	stitcher->spare_cycles += segment->spare_cycles;
	stitcher->was_enabled = segment->ends_enabled;
}

static void measure_intervals(struct stitcher *stitcher, struct decoded_segment *segment,
			      size_t first)
{
	for (size_t i = first; i < segment->items.count; i++) {
		struct bt_item *item = &segment->items.items[i];

		if (item_is_marker(item))
			continue;
		if (item->type != BT_ITEM_RUN) {
			stitcher->has_stamp =
				item->type == BT_ITEM_PAUSE && (i || !segment->starts_enabled);
			stitcher->insns_since_stamp = 0;
			continue;
		}
		stitcher->insns_since_stamp += item->insns;
		if (!bt_item_has(item, BT_HAS_CYCLES))
			continue;
		if (stitcher->has_stamp)
			item->cycle_insns = (uint32_t)MIN(
				stitcher->insns_since_stamp - item->cycle_tail, UINT32_MAX);
		stitcher->has_stamp = true;
		stitcher->insns_since_stamp = item->cycle_tail;
	}
}

bool stitch(struct stitcher *stitcher, struct decoded_segment *segment, bool has_cycles,
	    bool sets_cycle_insns)
{
	const size_t own_first = segment->starts_enabled && stitcher->holds_run;

	if (has_cycles)
		carry_cycles(stitcher, segment, own_first);
	if (stitcher->holds_run && !continue_run(stitcher, segment))
		return false;
	stitcher->holds_run = segment->ends_open;
	if (segment->ends_open) {
		stitcher->run = segment->items.items[--segment->items.count];
		stitcher->context = vec_last(&segment->slices)->context;
	}
	if (has_cycles && sets_cycle_insns && segment->slices.count)
		measure_intervals(stitcher, segment, segment->slices.items[0].first);
	return true;
}
