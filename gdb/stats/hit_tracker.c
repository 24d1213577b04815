#include "gdb/stats/hit_tracker.h"

#include <support/util.h>

enum {
	SHORT_TRACE = 64 << 10
};

struct update {
	struct hit_tracker *tracker;
	const struct bt_walk *walk;
	bool out_of_memory;
};

struct hit_tracker *hit_trackers_get(struct hit_trackers *hit_trackers,
				     const struct bt_place *place, uint32_t length)
{
	vec_each(tracker, &hit_trackers->all)
		if (tracker->place.address == place->address &&
		    tracker->place.binary == place->binary && tracker->length == length)
			return tracker;
	return vec_push(&hit_trackers->all,
			(struct hit_tracker){ .place = *place, .length = length })
		       ? vec_last(&hit_trackers->all)
		       : NULL;
}

struct hit_tracker *hit_trackers_newest(const struct hit_trackers *hit_trackers, uint64_t address,
					uint32_t length)
{
	struct hit_tracker *newest = NULL;

	vec_each(tracker, &hit_trackers->all)
		if (tracker->place.address == address && tracker->length == length)
			newest = tracker;
	return newest;
}

void hit_trackers_free(struct hit_trackers *hit_trackers)
{
	vec_each(tracker, &hit_trackers->all) {
		map_free(&tracker->paths.counts);
		vec_each(thread, &tracker->threads)
			recent_branches_free(&thread->recent);
		vec_free(&tracker->threads);
	}
	vec_free(&hit_trackers->all);
}

uint32_t hit_tracker_path_length(const struct hit_tracker *tracker,
				 const struct thread_hits *thread)
{
	return (uint32_t)MIN(tracker->length, recent_branches_count(&thread->recent));
}

const struct taken_branch *hit_tracker_path_branch(const struct hit_tracker *tracker,
						   const struct thread_hits *thread, uint32_t index)
{
	return recent_branches_at(&thread->recent, sizeof(struct taken_branch),
				  hit_tracker_path_length(tracker, thread) - index);
}

uint64_t hit_tracker_path(const struct hit_tracker *tracker, const struct thread_hits *thread)
{
	uint64_t path = 0;

	for (uint32_t i = 0; i < hit_tracker_path_length(tracker, thread); i++) {
		const struct taken_branch *branch = hit_tracker_path_branch(tracker, thread, i);

		path = path_hash_extend(path, branch->from, branch->to);
	}
	return path;
}

static bool take_item(struct hit_tracker *tracker, struct thread_hits *thread,
		      const struct bt_item *item)
{
	bool ok = true;

	thread->items = item->time == thread->time ? thread->items + 1 : 1;
	thread->passed = thread->items;
	thread->time = item->time;
	if (item->type != BT_ITEM_RUN) {
		thread->has_gap |= item->type == BT_ITEM_GAP;
		return recent_branches_interrupt(&thread->recent, sizeof(struct taken_branch),
						 item);
	}
	thread->since.insns += item->insns;
	thread->since.cycles += item->cycles;
	if (thread->holds_place && bt_item_has(item, BT_HAS_START) &&
	    tracker->place.address - item->start < item->from + item->size - item->start)
		ok = path_counts_add(&tracker->paths, hit_tracker_path(tracker, thread), 1);
	if (bt_item_has(item, BT_HAS_TO)) {
		struct taken_branch *branch =
			recent_branches_pending(&thread->recent, sizeof(*branch));

		*branch = (struct taken_branch){ item->from, item->to, item->kind };
		recent_branches_commit(&thread->recent, sizeof(*branch));
	}
	return ok;
}

static bool is_new(struct thread_hits *thread, const struct bt_item *item)
{
	/* The trace buffer has overwritten the last item that was read, and perhaps later ones. */
	if (!thread->is_seen && thread->items && item->time > thread->time) {
		thread->has_gap = true;
		recent_branches_forget(&thread->recent, sizeof(struct taken_branch));
	}
	thread->is_seen = true;
	return item->time == thread->time ? thread->passed++ >= thread->items
					  : item->time > thread->time;
}

static struct thread_hits *find_thread(const struct hit_tracker *tracker, int32_t tid)
{
	vec_each(thread, &tracker->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct update *update = context;
	struct hit_tracker *tracker = update->tracker;
	const bool holds_place =
		bt_place_at(batch->space, tracker->place.address).binary == tracker->place.binary;
	struct thread_hits *thread = find_thread(tracker, batch->thread->tid);
	bool ok = thread ||
		  vec_push(&tracker->threads, (struct thread_hits){ .tid = batch->thread->tid });

	if (ok && !thread)
		thread = vec_last(&tracker->threads);
	ok = ok &&
	     recent_branches_prepare(&thread->recent, sizeof(struct taken_branch), tracker->length);
	for (const struct bt_item *item = batch->items; ok && item < batch->items + batch->count;
	     item++) {
		if (thread->has_open)
			ok = take_item(tracker, thread, &thread->open);
		thread->has_open = false;
		thread->space = batch->space;
		thread->holds_place = holds_place;
		if (!is_new(thread, item))
			continue;
		thread->has_open = item->type == BT_ITEM_RUN && !bt_item_has(item, BT_HAS_TO);
		if (thread->has_open)
			thread->open = *item;
		else
			ok = ok && take_item(tracker, thread, item);
	}
	update->out_of_memory = !ok;
	return ok;
}

static bool pass_progress(void *context, uint64_t done, uint64_t total)
{
	const struct bt_walk *walk = ((const struct update *)context)->walk;

	return walk->progress(walk->context, done, total);
}

uint64_t hit_tracker_time(const struct hit_tracker *tracker)
{
	uint64_t time = tracker->threads.count ? UINT64_MAX : 0;

	vec_each(thread, &tracker->threads)
		time = MIN(time, thread->time);
	return time;
}

bool hit_tracker_update(struct hit_tracker *tracker, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error)
{
	struct update update = { tracker, walk, false };
	/* Starting threads would take longer than decoding a few segments. */
	const bool is_short = bt_recording_summary(recording)->trace_bytes < SHORT_TRACE;
	const struct bt_walk own = { .jobs = is_short ? 1 : 0,
				     .visit = take_batch,
				     .progress = pass_progress,
				     .context = &update };
	enum bt_walk_end end;

	vec_each(thread, &tracker->threads) {
		thread->has_open = thread->is_seen = false;
		thread->passed = 0;
	}
	end = bt_history_walk(recording, &own, error);
	if (end == BT_WALK_STOPPED)
		(update.out_of_memory ? bt_fail_no_memory : bt_fail_cancelled)(error);
	return end == BT_WALK_WHOLE;
}

struct thread_hits *hit_tracker_arriving(const struct hit_tracker *tracker, int32_t tid)
{
	struct thread_hits *thread = find_thread(tracker, tid);

	return thread && thread->has_open && thread->open.from == tracker->place.address ? thread
											 : NULL;
}

struct hit_cost thread_hits_take_cost(struct thread_hits *thread)
{
	const struct hit_cost cost = { thread->since.insns + thread->open.insns,
				       thread->since.cycles + thread->open.cycles };

	/* Nothing has run: this is another breakpoint at the same place, or the same hit again. */
	if (thread->has_hit && !cost.insns)
		return thread->last;
	thread->last = cost;
	/*
	 * The next update adds the whole open run, so subtract the part that this hit has counted.
	 */
	thread->since = (struct hit_cost){ -(uint64_t)thread->open.insns, -thread->open.cycles };
	thread->has_hit = true;
	thread->has_gap = false;
	return cost;
}
