#include "gdb/stats/hit_tracker.h"

#include <support/util.h>

struct update {
	struct watch *watch;
	const struct bt_walk *walk;
	bool is_short; /* of memory */
};

struct watch *arrivals_watch(struct arrivals *arrivals, const struct bt_place *place,
			     uint32_t length)
{
	vec_each(watch, &arrivals->watches)
		if (watch->place.address == place->address &&
		    watch->place.binary == place->binary && watch->length == length)
			return watch;
	return vec_push(&arrivals->watches, (struct watch){ .place = *place, .length = length })
		       ? vec_last(&arrivals->watches)
		       : NULL;
}

struct watch *arrivals_newest(const struct arrivals *arrivals, uint64_t address, uint32_t length)
{
	struct watch *newest = NULL;

	vec_each(watch, &arrivals->watches)
		if (watch->place.address == address && watch->length == length)
			newest = watch;
	return newest;
}

void arrivals_free(struct arrivals *arrivals)
{
	vec_each(watch, &arrivals->watches) {
		map_free(&watch->ways.counts);
		vec_free(&watch->threads);
	}
	vec_free(&arrivals->watches);
}

uint32_t watch_way_length(const struct watch *watch, const struct lookout *lookout)
{
	return (uint32_t)MIN(watch->length, lookout->branches);
}

const struct taken_branch *watch_way_branch(const struct watch *watch,
					    const struct lookout *lookout, uint32_t index)
{
	return &lookout->trail[(lookout->branches - watch_way_length(watch, lookout) + index) %
			       MAX_WAY_BRANCHES];
}

uint64_t watch_way(const struct watch *watch, const struct lookout *lookout)
{
	uint64_t way = 0;

	for (uint32_t i = 0; i < watch_way_length(watch, lookout); i++) {
		const struct taken_branch *branch = watch_way_branch(watch, lookout, i);

		way = way_extend(way, branch->from, branch->to);
	}
	return way;
}

static bool take_item(struct watch *watch, struct lookout *lookout, const struct bt_item *item)
{
	bool ok = true;

	lookout->items = item->time == lookout->time ? lookout->items + 1 : 1;
	lookout->passed = lookout->items;
	lookout->time = item->time;
	if (item->type != BT_ITEM_RUN) {
		lookout->has_gap |= item->type == BT_ITEM_GAP;
		lookout->branches = item->kind == BT_KIND_RESUME ? lookout->branches : 0;
		return true;
	}
	lookout->since.insns += item->insns;
	lookout->since.cycles += item->cycles;
	if (lookout->holds_place && bt_item_has(item, BT_HAS_START) &&
	    watch->place.address - item->start < item->from + item->size - item->start)
		ok = ways_add(&watch->ways, watch_way(watch, lookout), 1);
	if (bt_item_has(item, BT_HAS_TO))
		lookout->trail[lookout->branches++ % MAX_WAY_BRANCHES] =
			(struct taken_branch){ item->from, item->to, item->kind };
	return ok;
}

static bool is_new(struct lookout *lookout, const struct bt_item *item)
{
	/* The buffer has lost what was read last, and perhaps more. */
	if (!lookout->is_met && lookout->items && item->time > lookout->time) {
		lookout->has_gap = true;
		lookout->branches = 0;
	}
	lookout->is_met = true;
	return item->time == lookout->time ? lookout->passed++ >= lookout->items
					   : item->time > lookout->time;
}

static struct lookout *find_lookout(const struct watch *watch, int32_t tid)
{
	vec_each(lookout, &watch->threads)
		if (lookout->tid == tid)
			return lookout;
	return NULL;
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct update *update = context;
	struct watch *watch = update->watch;
	const bool holds_place =
		bt_place_at(batch->space, watch->place.address).binary == watch->place.binary;
	struct lookout *lookout = find_lookout(watch, batch->thread->tid);
	bool ok =
		lookout || vec_push(&watch->threads, (struct lookout){ .tid = batch->thread->tid });

	if (ok && !lookout)
		lookout = vec_last(&watch->threads);
	for (const struct bt_item *item = batch->items; ok && item < batch->items + batch->count;
	     item++) {
		if (lookout->has_open)
			ok = take_item(watch, lookout, &lookout->open);
		lookout->has_open = false;
		lookout->space = batch->space;
		lookout->holds_place = holds_place;
		if (!is_new(lookout, item))
			continue;
		lookout->has_open = item->type == BT_ITEM_RUN && !bt_item_has(item, BT_HAS_TO);
		if (lookout->has_open)
			lookout->open = *item;
		else
			ok = ok && take_item(watch, lookout, item);
	}
	update->is_short = !ok;
	return ok;
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *walk = ((const struct update *)context)->walk;

	return walk->progress(walk->context, done, total);
}

uint64_t watch_time(const struct watch *watch)
{
	uint64_t time = watch->threads.count ? UINT64_MAX : 0;

	vec_each(lookout, &watch->threads)
		time = MIN(time, lookout->time);
	return time;
}

bool watch_update(struct watch *watch, const struct bt_recording *recording,
		  const struct bt_walk *walk, struct bt_error *error)
{
	struct update update = { watch, walk, false };
	const struct bt_walk own = { .visit = take_batch,
				     .progress = pass_progress,
				     .context = &update };
	enum bt_walk_end end;

	vec_each(lookout, &watch->threads) {
		lookout->has_open = lookout->is_met = false;
		lookout->passed = 0;
	}
	end = bt_history_walk(recording, &own, error);
	if (end == BT_WALK_STOPPED)
		(update.is_short ? bt_fail_no_memory : bt_fail_cancelled)(error);
	return end == BT_WALK_WHOLE;
}

struct lookout *watch_arriving(const struct watch *watch, int32_t tid)
{
	struct lookout *lookout = find_lookout(watch, tid);

	return lookout && lookout->has_open && lookout->open.from == watch->place.address ? lookout
											  : NULL;
}

struct effort lookout_hit(struct lookout *lookout)
{
	const struct effort effort = { lookout->since.insns + lookout->open.insns,
				       lookout->since.cycles + lookout->open.cycles };

	/* Another breakpoint at the same place, or the same hit asked for again. */
	if (lookout->has_hit && !effort.insns)
		return lookout->last;
	lookout->last = effort;
	/* The open run will be added whole. */
	lookout->since = (struct effort){ -(uint64_t)lookout->open.insns, -lookout->open.cycles };
	lookout->has_hit = true;
	lookout->has_gap = false;
	return effort;
}
