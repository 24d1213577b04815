/*
 * The settler of <btplug/settle.h>. It holds each thread's items until the next timing packet and
 * the end of any transaction, then gives each run its share of the cycles and the time.
 */

#include "decoder/history/attribution.h"

#include <support/prorate.h>
#include <support/util.h>
#include <support/vec.h>

enum {
	/*
	 * Beyond this many, held runs are passed on without cycles, and later runs get those
	 * cycles.
	 */
	MAX_HELD = 1 << 20
};

struct held_items {
	VEC(struct bt_item) items;
	VEC(struct bt_batch) batches; /* whose counts divide the items */
	struct timing_interval cycles;
	struct timing_interval time;
	uint64_t clock;
	bool has_clock;
	size_t undecided; /* the first item of the open transaction */
};

struct bt_settler {
	struct bt_settling settling;
	bool shares_cycles;
	bool shares_time;
	uint32_t thread_count;
	struct held_items threads[];
};

bool bt_has_durations(const struct bt_summary *summary)
{
	return summary->source == BT_SOURCE_PT && summary->has_time && !summary->software;
}

struct bt_settler *bt_settler_new(const struct bt_summary *summary,
				  const struct bt_settling *settling)
{
	struct bt_settler *settler = calloc(
		1, sizeof(*settler) + (summary->thread_count + 1) * sizeof(struct held_items));

	if (!settler)
		return NULL;
	settler->settling = *settling;
	settler->shares_cycles =
		settling->apportion && summary->source == BT_SOURCE_PT && summary->has_cycles;
	settler->shares_time = settling->apportion && bt_has_durations(summary);
	settler->thread_count = summary->thread_count + 1;
	return settler;
}

void bt_settler_free(struct bt_settler *settler)
{
	for (uint32_t i = 0; settler && i < settler->thread_count; i++) {
		vec_free(&settler->threads[i].items);
		vec_free(&settler->threads[i].batches);
	}
	free(settler);
}

static void open_at(struct timing_interval *interval, size_t index)
{
	*interval = (struct timing_interval){ .first = index };
}

/*
 * Gives a run the share of `part` of its instructions. It is `alone` if it is the whole interval.
 */
typedef void share_taker(struct bt_item *run, uint64_t share, uint32_t part, bool alone);

static void take_cycles(struct bt_item *run, uint64_t share, uint32_t part, bool alone)
{
	run->cycles += share;
	run->cycle_insns += part;
	run->flags |= BT_HAS_CYCLES | (alone ? 0 : BT_CYCLES_ESTIMATED);
}

static void take_time(struct bt_item *run, uint64_t share, uint32_t part, bool alone)
{
	(void)part;
	(void)alone;
	/*
	 * With bt_selection.copies, the time was shared out while the other runs were still there.
	 */
	if (!bt_item_has(run, BT_HAS_DURATION))
		run->duration = (uint32_t)MIN(share, UINT32_MAX);
	run->flags |= BT_HAS_DURATION;
}

/* Ends an interval `tail` instructions before the end of the run `last`, and opens the next. */
static inline void spread(struct bt_item *items, struct timing_interval *interval, size_t last,
			  uint32_t tail, uint64_t amount, share_taker *take)
{
	const uint64_t insns = interval->insns - tail;
	uint64_t done = 0;

	for (size_t i = interval->first; i <= last; i++) {
		const uint32_t part = items[i].insns -
				      (i == interval->first ? interval->skipped : 0) -
				      (i == last ? tail : 0);

		if (part || (!insns && i == last))
			take(&items[i], share_of(amount, done, part, insns), part,
			     part == insns && part == items[i].insns);
		done += part;
	}
	*interval = tail ? (struct timing_interval){ last, items[last].insns - tail, tail }
			 : (struct timing_interval){ .first = last + 1 };
}

static inline void apportion_cycles(struct held_items *held, size_t index)
{
	struct bt_item *run = &held->items.items[index];
	const struct bt_item stamp = *run;

	held->cycles.insns += run->insns;
	run->cycles = run->cycle_insns = run->cycle_tail = 0;
	if (!bt_item_has(&stamp, BT_HAS_CYCLES))
		return;
	/* After a gap, the interval began before the history does. */
	if (stamp.cycle_insns != held->cycles.insns - stamp.cycle_tail)
		run->flags |= BT_CYCLES_ESTIMATED;
	spread(held->items.items, &held->cycles, index, MIN(stamp.cycle_tail, stamp.insns),
	       stamp.cycles, take_cycles);
}

/* The time that leads up to a pause was spent outside tracing, so no run gets it. */
static inline void apportion_time(struct held_items *held, size_t index)
{
	const struct bt_item *item = &held->items.items[index];
	const bool has_time = item->time != BT_NO_TIME && item->type != BT_ITEM_GAP;

	held->time.insns += item->insns;
	if (item->type != BT_ITEM_RUN || !has_time || !held->has_clock || item->time < held->clock)
		open_at(&held->time, index + 1);
	else if (item->time > held->clock)
		spread(held->items.items, &held->time, index, 0, item->time - held->clock,
		       take_time);
	held->clock = item->time;
	held->has_clock = has_time;
}

static void follow_transaction(struct held_items *held, size_t index)
{
	const struct bt_item *item = &held->items.items[index];
	const bool aborted = item->type == BT_ITEM_RUN && bt_item_has(item, BT_ABORTED);

	if (item->speculation == BT_SPEC_WRONG_PATH && held->undecided < index)
		return;
	for (size_t i = held->undecided; aborted && i <= index; i++)
		held->items.items[i].flags |= BT_ROLLED_BACK;
	if (aborted || item->type != BT_ITEM_RUN || !bt_item_has(item, BT_IN_TRANSACTION))
		held->undecided = index + 1;
}

static bool release(const struct bt_settler *settler, struct held_items *held, size_t count)
{
	size_t done = 0, emptied = 0;
	bool going = true;

	if (!count)
		return true;
	while (done < count) {
		struct bt_batch *kept = &held->batches.items[emptied], batch = *kept;

		batch.items = held->items.items + done;
		batch.count = MIN(kept->count, count - done);
		going = going && settler->settling.visit(settler->settling.context, &batch);
		done += batch.count;
		kept->count -= batch.count;
		emptied += !kept->count;
	}
	held->items.count -= count;
	held->batches.count -= emptied;
	memmove(held->items.items, held->items.items + count,
		held->items.count * sizeof(struct bt_item));
	memmove(held->batches.items, held->batches.items + emptied,
		held->batches.count * sizeof(struct bt_batch));
	held->cycles.first -= count;
	held->time.first -= count;
	held->undecided -= count;
	return going;
}

static bool release_all(const struct bt_settler *settler, struct held_items *held)
{
	open_at(&held->cycles, held->items.count);
	open_at(&held->time, held->items.count);
	held->undecided = held->items.count;
	return release(settler, held, held->items.count);
}

static bool has_transaction(const struct bt_batch *batch)
{
	unsigned flags = 0;

	for (size_t i = 0; i < batch->count; i++)
		flags |= batch->items[i].flags;
	return flags & (BT_IN_TRANSACTION | BT_ABORTED);
}

static inline void apportion(struct held_items *held, size_t index, bool shares_cycles,
			     bool shares_time)
{
	if (shares_cycles && held->items.items[index].type == BT_ITEM_RUN)
		apportion_cycles(held, index);
	else
		open_at(&held->cycles, index + 1);
	if (shares_time)
		apportion_time(held, index);
	else
		open_at(&held->time, index + 1);
}

bool bt_settler_add(struct bt_settler *settler, const struct bt_batch *batch)
{
	struct held_items *held = &settler->threads[batch->thread->index];
	const bool apportions = settler->shares_cycles || settler->shares_time;
	const size_t first = held->items.count;

	if (!apportions && !first && !has_transaction(batch))
		return settler->settling.visit(settler->settling.context, batch);
	if (!vec_reserve(&held->items, batch->count) || !vec_push(&held->batches, *batch))
		return false;
	memcpy(held->items.items + first, batch->items, batch->count * sizeof(*batch->items));
	held->items.count += batch->count;
	for (size_t i = first; i < held->items.count; i++) {
		apportion(held, i, settler->shares_cycles, settler->shares_time);
		follow_transaction(held, i);
	}
	if (batch->sample || batch->provisional || held->items.count > MAX_HELD)
		return release_all(settler, held);
	return release(settler, held,
		       MIN(MIN(held->cycles.first, held->time.first), held->undecided));
}

bool bt_settler_flush(struct bt_settler *settler)
{
	for (uint32_t i = 0; i < settler->thread_count; i++)
		if (!release_all(settler, &settler->threads[i]))
			return false;
	return true;
}

bool settle_middle(const struct bt_summary *summary, const struct bt_item *items, size_t first,
		   size_t end, struct bt_item *settled, struct settled_middle *middle)
{
	const bool shares_cycles = summary->has_cycles, shares_time = bt_has_durations(summary);
	struct held_items held = { .items.items = settled,
				   .cycles.first = first,
				   .time.first = first };
	/*
	 * The index just after the first complete interval of cycles and of time, or 0 until then.
	 */
	size_t cycles_known = 0, time_known = 0, i = first;
	unsigned flags = 0;

	*middle = (struct settled_middle){ .end = end };
	for (; i < end && !middle->head_end; i++) {
		settled[i] = items[i];
		flags |= items[i].flags;
		apportion(&held, i, shares_cycles, shares_time);
		if (!cycles_known && (!shares_cycles || bt_item_has(&items[i], BT_HAS_CYCLES)))
			cycles_known = i + 1;
		if (!time_known && i > first && held.time.first > i)
			time_known = i + 1;
		middle->first = MIN(held.cycles.first, held.time.first);
		if (cycles_known && time_known && middle->first >= MAX(cycles_known, time_known))
			middle->head_end = i + 1;
	}
	for (; i < end; i++) {
		settled[i] = items[i];
		flags |= items[i].flags;
		apportion(&held, i, shares_cycles, shares_time);
	}
	middle->past = MIN(held.cycles.first, held.time.first);
	middle->cycles = held.cycles;
	middle->time = held.time;
	middle->clock = held.clock;
	middle->has_clock = held.has_clock;
	return middle->head_end && middle->first < middle->past &&
	       !(flags & (BT_IN_TRANSACTION | BT_ABORTED));
}

bool settler_can_skip(const struct bt_settler *settler, const struct bt_batch *batch)
{
	return !batch->provisional &&
	       settler->threads[batch->thread->index].items.count + batch->count <= MAX_HELD;
}

bool settler_skip(struct bt_settler *settler, const struct bt_batch *batch, size_t batch_first,
		  const struct bt_item *settled, const struct settled_middle *middle)
{
	struct held_items *held = &settler->threads[batch->thread->index];
	struct bt_batch part = *batch;

	part.count = middle->head_end - batch_first;
	if (!bt_settler_add(settler, &part))
		return false;
	held->items.count = held->batches.count = 0;
	part.count = middle->end - middle->past;
	if (!vec_reserve(&held->items, part.count) ||
	    (part.count && !vec_push(&held->batches, part)))
		return false;
	memcpy(held->items.items, settled + middle->past, part.count * sizeof(*settled));
	held->items.count = held->undecided = part.count;
	held->cycles = middle->cycles;
	held->cycles.first -= middle->past;
	held->time = middle->time;
	held->time.first -= middle->past;
	held->clock = middle->clock;
	held->has_clock = middle->has_clock;
	return true;
}
