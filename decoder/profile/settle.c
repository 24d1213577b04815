#include <btplug/settle.h>
#include <support/util.h>
#include <support/vec.h>

enum {
	/* Beyond this, held runs go on with their cycles unknown, and later ones get them. */
	MAX_HELD = 1 << 20
};

struct held {
	VEC(struct bt_item) items;
	VEC(struct bt_batch) batches; /* whose counts divide the items */
	/* The open interval begins in this item, after `paid` of its instructions. */
	size_t open;
	uint32_t paid;
	uint64_t unpaid;  /* the instructions that it has so far */
	size_t undecided; /* the first item of the open transaction */
};

struct bt_settler {
	struct bt_settling settling;
	uint32_t thread_count;
	struct held threads[];
};

struct bt_settler *bt_settler_new(const struct bt_summary *summary,
				  const struct bt_settling *settling)
{
	struct bt_settler *settler =
		calloc(1, sizeof(*settler) + (summary->thread_count + 1) * sizeof(struct held));

	if (!settler)
		return NULL;
	settler->settling = *settling;
	settler->settling.apportion &= summary->source == BT_SOURCE_PT && summary->has_cycles;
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

static void open_interval(struct held *held, size_t index, uint32_t paid, uint64_t unpaid)
{
	held->open = index;
	held->paid = paid;
	held->unpaid = unpaid;
}

/* Spreads the open interval, which ends `tail` instructions before the end of the run `last`. */
static void pay(struct held *held, size_t last, uint64_t cycles, uint32_t tail, bool measured)
{
	const uint64_t insns = held->unpaid - tail;
	uint64_t done = 0, given = 0;

	for (size_t i = held->open; i <= last; i++) {
		struct bt_item *run = &held->items.items[i];
		const uint32_t part =
			run->insns - (i == held->open ? held->paid : 0) - (i == last ? tail : 0);
		uint64_t due;

		if (!part && (insns || i < last))
			continue;
		done += part;
		due = done == insns ? cycles : (uint64_t)((unsigned __int128)cycles * done / insns);
		run->cycles += due - given;
		run->cycle_insns += part;
		run->flags |= BT_HAS_CYCLES;
		if (!measured || part != insns || (i == last && tail) ||
		    (i == held->open && held->paid))
			run->flags |= BT_CYCLES_ESTIMATED;
		given = due;
	}
	if (tail)
		open_interval(held, last, held->items.items[last].insns - tail, tail);
	else
		open_interval(held, last + 1, 0, 0);
}

static void apportion(struct held *held, size_t index)
{
	struct bt_item *run = &held->items.items[index];
	const struct bt_item stamp = *run;

	held->unpaid += run->insns;
	run->cycles = run->cycle_insns = run->cycle_tail = 0;
	if (bt_item_has(&stamp, BT_HAS_CYCLES))
		pay(held, index, stamp.cycles, LESSER(stamp.cycle_tail, stamp.insns),
		    stamp.cycle_insns == held->unpaid - stamp.cycle_tail);
}

static void follow_transaction(struct held *held, size_t index)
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

static bool release(const struct bt_settler *settler, struct held *held, size_t count)
{
	size_t done = 0, emptied = 0;
	bool going = true;

	if (!count)
		return true;
	while (done < count) {
		struct bt_batch *kept = &held->batches.items[emptied], batch = *kept;

		batch.items = held->items.items + done;
		batch.count = LESSER(kept->count, count - done);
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
	held->open -= count;
	held->undecided -= count;
	return going;
}

static bool release_all(const struct bt_settler *settler, struct held *held)
{
	open_interval(held, held->items.count, 0, 0);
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

bool bt_settler_add(struct bt_settler *settler, const struct bt_batch *batch)
{
	struct held *held = &settler->threads[batch->thread->index];
	const bool apportions = settler->settling.apportion;
	const size_t first = held->items.count;

	if (!apportions && !first && !has_transaction(batch))
		return settler->settling.visit(settler->settling.context, batch);
	if (!vec_reserve(&held->items, batch->count) || !vec_push(&held->batches, *batch))
		return false;
	memcpy(held->items.items + first, batch->items, batch->count * sizeof(*batch->items));
	held->items.count += batch->count;
	for (size_t i = first; i < held->items.count; i++) {
		if (apportions && held->items.items[i].type == BT_ITEM_RUN)
			apportion(held, i);
		else
			open_interval(held, i + 1, 0, 0);
		follow_transaction(held, i);
	}
	if (batch->sample || batch->provisional || held->items.count > MAX_HELD)
		return release_all(settler, held);
	return release(settler, held, LESSER(held->open, held->undecided));
}

bool bt_settler_flush(struct bt_settler *settler)
{
	for (uint32_t i = 0; i < settler->thread_count; i++)
		if (!release_all(settler, &settler->threads[i]))
			return false;
	return true;
}
