/* Finds the nearest address or mark. */
#include "decoder/image/insn.h"
#include "decoder/index/index.h"

static bool may_hold(const struct chunk *chunk, const struct bt_search *search)
{
	for (size_t i = 0; i < search->address_count; i++)
		if (bloom_filter_has(*chunk->executed, search->addresses[i]))
			return true;
	return chunk->marks & search->marks;
}

static bool wants_any(const struct bt_search *search, uint64_t first, uint64_t last)
{
	for (size_t i = 0; i < search->address_count; i++)
		if (search->addresses[i] - first <= last - first)
			return true;
	return false;
}

/*
 * Finds the nearest of an item's steps, from `low` to before `high`, that is at a wanted address.
 */
static bool find_step(const struct bt_index *index, const struct decoded_chunk *decoded,
		      size_t offset, const struct bt_search *search, uint32_t low, uint32_t high,
		      uint32_t *found)
{
	const struct bt_item *run = &decoded->items.items[offset];
	uint64_t address = bt_item_has(run, BT_HAS_START) ? run->start : run->from;
	const struct bt_space *space;
	struct position_count steps;
	bool any = false;

	if (likely(!wants_any(search, address, run->from) &&
		   !wants_any(search, address_after(run), address_after(run))))
		return false;
	steps = count_positions(index, decoded, offset);
	space = span_of(decoded, offset)->space;
	for (uint32_t step = 0; step < MIN(steps.all, high); step++) {
		if (step == steps.inside)
			address = address_after(run);
		else if (step)
			address = next_address(space, run, address);
		if (step < low || !wants_any(search, address, address))
			continue;
		*found = step;
		any = true;
		if (search->direction == BT_FORWARD)
			break;
	}
	return any;
}

static enum bt_found search_chunk(const struct bt_index *index, const struct decoded_chunk *decoded,
				  uint64_t item, struct bt_position *position,
				  const struct bt_search *search)
{
	const bool forward = search->direction == BT_FORWARD;

	for (size_t offset = item - decoded->chunk->first; offset < decoded->items.count;
	     offset += (size_t)search->direction) {
		const bool is_own = decoded->chunk->first + offset == position->item;
		const bool marked = marks_of(&decoded->items.items[offset]) & search->marks &&
				    !(is_own && forward);
		uint32_t step = 0;
		const bool hit = !(marked && forward) &&
				 find_step(index, decoded, offset, search,
					   is_own && forward ? position->step + 1 : 0,
					   is_own && !forward ? position->step : UINT32_MAX, &step);

		if (hit || marked) {
			position->item = decoded->chunk->first + offset;
			position->step = step;
			return hit ? BT_FOUND_ADDRESS : BT_FOUND_MARK;
		}
	}
	return BT_FOUND_NOTHING;
}

enum bt_found bt_index_search(struct bt_index *index, struct bt_position *position,
			      const struct bt_search *search)
{
	const struct thread_chunks *history = &index->threads[position->thread];
	enum bt_found found = BT_FOUND_NOTHING;

	for (uint64_t item = position->item; item < history->items && !found;) {
		const struct chunk *chunk = chunk_of(history, item);
		const struct decoded_chunk *decoded;

		if (may_hold(chunk, search)) {
			if (search->progress &&
			    !search->progress(search->context, item, history->items))
				return BT_FOUND_INTERRUPTED;
			if (!(decoded = decoded_chunk_of(index, history, item)))
				break;
			found = search_chunk(index, decoded, item, position, search);
		}
		item = search->direction == BT_FORWARD ? chunk->first + chunk->count
						       : chunk->first - 1;
	}
	return found;
}
