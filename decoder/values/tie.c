#include "decoder/values/tie.h"

#include "decoder/index/index.h"
#include "decoder/values/moments.h"

enum {
	SPAN_ITEMS = 128
};

/* What an item means for counting. */
struct item_count {
	uint32_t insns;
	uint32_t positions;
	bool is_gap; /* instructions may be missing here */
	bool is_pause;
};

static struct item_count count_item(struct bt_values *values, uint32_t thread, uint64_t item)
{
	struct bt_index *index = values->index;
	const struct decoded_chunk *decoded =
		decoded_chunk_of(index, &index->threads[thread], item);
	const struct bt_item *found;
	struct position_count steps;

	if (!decoded)
		return (struct item_count){ .is_gap = !values_fail_no_memory(values) };
	found = &decoded->items.items[item - decoded->chunk->first];
	steps = count_positions(index, decoded, item - decoded->chunk->first);
	return (struct item_count){
		.insns = steps.inside,
		.positions = steps.all,
		.is_gap = found->type == BT_ITEM_GAP || bt_item_has(found, BT_UNCOUNTED_LOOP) ||
			  (found->type == BT_ITEM_RUN && marks_of(found) & BT_MARK_BREAK),
		.is_pause = found->type == BT_ITEM_PAUSE,
	};
}

/* A tid can be used again, so the thread must also have items from the stint's time. */
static void find_items(struct bt_values *values, const struct stint *stint, struct stint_tie *tie)
{
	struct bt_index *index = values->index;

	tie->thread = BT_ANY_THREAD;
	for (uint32_t i = 0; i < index->recording->summary.thread_count; i++) {
		const struct bt_thread *thread = bt_index_thread(index, i);

		if (!thread || thread->tid != stint->tid || thread->pid != values->summary.pid)
			continue;
		tie->first_item = bt_index_rank(index, i, BT_KEY_TIME, stint->time);
		tie->end_item = bt_index_rank(index, i, BT_KEY_TIME, stint->end_time);
		if (tie->first_item < tie->end_item) {
			tie->thread = i;
			tie->next_item = tie->end_item;
			tie->next_tick = stint->end_tick;
			return;
		}
	}
}

/* Returns NULL if the history lacks the stint, or on failure. */
static struct stint_tie *tie_of(struct bt_values *values, struct log_place place)
{
	struct stint *stint = stint_of(values, place);

	if (!stint->tie) {
		stint->tie = calloc(1, sizeof(*stint->tie));
		if (!stint->tie) {
			values_fail_no_memory(values);
			return NULL;
		}
		find_items(values, stint, stint->tie);
	}
	return stint->tie->thread == BT_ANY_THREAD ? NULL : stint->tie;
}

void tie_free(struct stint_tie *tie)
{
	if (tie)
		vec_free(&tie->spans);
	free(tie);
}

uint32_t tie_thread(struct bt_values *values, struct log_place place)
{
	const struct stint_tie *tie = tie_of(values, place);

	return tie ? tie->thread : BT_ANY_THREAD;
}

/*
 * After a gap, goes on with the items that precede the stint's first gap, if they can be counted.
 */
static bool count_from_start(struct bt_values *values, struct log_place place,
			     struct stint_tie *tie)
{
	uint64_t item = tie->first_item, tick;

	while (stint_of(values, place)->first_tick == NO_TICK)
		if (!moments_visit_more(values))
			return false;
	tick = stint_of(values, place)->first_tick;
	if (!count_item(values, tie->thread, item).is_pause)
		return false;
	for (; item < tie->next_item; item++) {
		const struct item_count count = count_item(values, tie->thread, item);

		if (count.is_gap)
			break;
		tick -= count.insns;
	}
	tie->next_item = item;
	tie->next_tick = tick;
	return true;
}

/* Returns false if no older item can be counted. */
static bool add_span(struct bt_values *values, struct log_place place, struct stint_tie *tie)
{
	struct span span;

	if (tie->next_item == tie->first_item ||
	    (tie->next_tick == NO_TICK && !count_from_start(values, place, tie)))
		return false;
	span = (struct span){ tie->next_item, tie->next_item, tie->next_tick, tie->next_tick };
	while (tie->next_item > tie->first_item && span.end_item - span.first_item < SPAN_ITEMS) {
		const struct item_count count = count_item(values, tie->thread, --tie->next_item);

		if (count.is_gap) {
			tie->next_tick = NO_TICK;
			break;
		}
		span.first_item = tie->next_item;
		tie->next_tick = span.first_tick += count.insns;
	}
	return vec_push(&tie->spans, span) || values_fail_no_memory(values);
}

/* The last position of a stint can be told without counting, as an uncounted loop needs. */
static bool last_position(struct bt_values *values, const struct stint_tie *tie,
			  struct bt_position *position, bool *is_past)
{
	for (uint64_t item = tie->end_item; item-- > tie->first_item;) {
		const struct item_count count = count_item(values, tie->thread, item);

		*position = (struct bt_position){ tie->thread, count.positions - 1, item };
		*is_past = count.positions > count.insns;
		if (count.positions || count.is_gap)
			return count.positions > 0;
	}
	return false;
}

/* Returns how many stints of a slot are newer than a time. */
static size_t newer_stints(const struct slot *slot, uint64_t time)
{
	size_t low = 0, high = slot->stints.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (slot->stints.items[middle].time > time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool find_stint(const struct bt_values *values, int32_t tid, uint64_t time,
		       struct log_place *place)
{
	uint64_t newest = 0;

	vec_each(slot, &values->slots) {
		const size_t index = newer_stints(slot, time);
		const struct stint *stint =
			index < slot->stints.count ? &slot->stints.items[index] : NULL;

		if (stint && stint->tid == tid && stint->time > newest) {
			newest = stint->time;
			*place = (struct log_place){ stint->slot, index, stint->end_tick };
		}
	}
	return newest != 0;
}

static const struct span *span_of_item(const struct stint_tie *tie, uint64_t item)
{
	size_t low = 0, high = tie->spans.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (tie->spans.items[middle].first_item > item)
			low = middle + 1;
		else
			high = middle;
	}
	return low < tie->spans.count && item < tie->spans.items[low].end_item
		       ? &tie->spans.items[low]
		       : NULL;
}

/* Visits the log until it reaches back past a tick. Returns false if it does not. */
static bool reach_past(struct bt_values *values, uint32_t slot, uint64_t tick)
{
	do {
		const struct slot *found = &values->slots.items[slot];

		if (found->chunks.count && vec_last(&found->chunks)->first_tick > tick)
			return true;
	} while (moments_visit_more(values));
	return false;
}

static enum bt_seek count_position(struct bt_values *values, struct stint_tie *tie,
				   struct bt_position position, struct log_place *place)
{
	const struct span *span;

	/* The history can be far longer than the log, so counting stops at the log's edge. */
	while (!(span = span_of_item(tie, position.item))) {
		if (tie->next_item <= position.item)
			return BT_SEEK_UNAVAILABLE;
		if (tie->next_tick != NO_TICK && !reach_past(values, place->slot, tie->next_tick))
			return BT_SEEK_TOO_OLD;
		if (!add_span(values, *place, tie))
			return stint_of(values, *place)->first_tick == NO_TICK
				       ? BT_SEEK_TOO_OLD
				       : BT_SEEK_UNAVAILABLE;
	}
	place->tick = span->first_tick - position.step;
	for (uint64_t item = span->first_item; item < position.item; item++)
		place->tick -= count_item(values, tie->thread, item).insns;
	return BT_SEEK_DONE;
}

enum bt_seek tie_find_place(struct bt_values *values, struct bt_position position,
			    struct log_place *place)
{
	const struct bt_thread *thread = bt_index_thread(values->index, position.thread);
	const uint64_t time =
		bt_index_key(values->index, position.thread, position.item, BT_KEY_TIME);
	enum bt_seek result = BT_SEEK_DONE;
	struct bt_position last;
	struct stint_tie *tie;
	bool is_past;

	if (thread->pid != values->summary.pid || time > values->log.root.time)
		return BT_SEEK_UNAVAILABLE;
	while (!find_stint(values, thread->tid, time, place))
		if (!moments_visit_more(values))
			return BT_SEEK_TOO_OLD;
	tie = tie_of(values, *place);
	if (!tie || tie->thread != position.thread)
		return BT_SEEK_UNAVAILABLE;
	if (!last_position(values, tie, &last, &is_past) || !is_past ||
	    !bt_position_equal(last, position))
		result = count_position(values, tie, position, place);
	return result == BT_SEEK_DONE && !reach_past(values, place->slot, place->tick)
		       ? BT_SEEK_TOO_OLD
		       : result;
}

bool tie_find_position(struct bt_values *values, struct log_place place,
		       struct bt_position *position)
{
	struct stint_tie *tie = tie_of(values, place);
	const struct span *span;
	uint64_t tick;
	bool is_past;

	if (!tie)
		return false;
	if (place.tick == stint_of(values, place)->end_tick)
		return last_position(values, tie, position, &is_past);
	while (!tie->spans.count || vec_last(&tie->spans)->first_tick < place.tick)
		if (!add_span(values, place, tie))
			return false;
	span = &tie->spans.items[vec_rank(&tie->spans, first_tick, place.tick - 1)];
	tick = span->first_tick;
	for (uint64_t item = span->first_item; item < span->end_item; item++) {
		const struct item_count count = count_item(values, tie->thread, item);

		if (tick - place.tick < count.positions) {
			*position = (struct bt_position){ tie->thread,
							  (uint32_t)(tick - place.tick), item };
			return true;
		}
		tick -= count.insns;
	}
	return false;
}

bool tie_place_at_tick(struct bt_values *values, uint32_t slot, uint64_t tick,
		       struct log_place *place)
{
	do {
		const struct slot *found = &values->slots.items[slot];
		size_t index = vec_rank(&found->stints, end_tick, tick);

		if (index && tick <= found->stints.items[index - 1].first_tick)
			index--;
		if (index < found->stints.count) {
			*place = (struct log_place){
				slot, index, MAX(tick, found->stints.items[index].end_tick)
			};
			return true;
		}
	} while (moments_visit_more(values));
	return false;
}
