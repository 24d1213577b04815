#include "gdb/stats/occurrences.h"

enum {
	MAX_KEPT = 1 << 16
};

bool occurrences_prepare(struct occurrences *occurrences, uint32_t thread_count)
{
	while (occurrences->threads.count < thread_count)
		if (!vec_push(&occurrences->threads, (struct thread_occurrences){ 0 }))
			return false;
	return vec_reserve(&occurrences->kept, MAX_KEPT - occurrences->kept.count);
}

static struct thread_occurrences *thread_of(const struct occurrences *occurrences,
					    const struct bt_occurrence *occurrence)
{
	return &occurrences->threads.items[occurrence->thread->index];
}

static void drop_older_half(struct occurrences *occurrences)
{
	struct bt_occurrence *kept = occurrences->kept.items;

	for (size_t i = 0; i < MAX_KEPT / 2; i++)
		thread_of(occurrences, &kept[i])->last_dropped =
			(struct candidate){ true, kept[i] };
	memcpy(kept, kept + MAX_KEPT / 2, MAX_KEPT / 2 * sizeof(*kept));
	occurrences->kept.count = MAX_KEPT / 2;
}

static bool take(void *context, const struct bt_occurrence *found)
{
	struct occurrences *occurrences = context;
	struct thread_occurrences *thread = thread_of(occurrences, found);

	if ((found->has_cycles || !occurrences->by_cycles) &&
	    (!thread->slowest.is_set ||
	     occurrence_cost(occurrences, found) >=
		     occurrence_cost(occurrences, &thread->slowest.occurrence)))
		thread->slowest = (struct candidate){ true, *found };
	if (found->ordinal < thread->limit)
		thread->latest = (struct candidate){ true, *found };
	else if (occurrences->kept.count >= MAX_KEPT / 2 && found->ordinal < thread->first_skipped)
		thread->first_skipped = found->ordinal;
	if (found->ordinal >= thread->first_skipped)
		return true;
	if (occurrences->kept.count == MAX_KEPT)
		drop_older_half(occurrences);
	occurrences->kept.items[occurrences->kept.count++] = *found;
	return true;
}

/* Returns false if the latest occurrence of some thread may be one that was not kept. */
static bool recall_latest(struct occurrences *occurrences)
{
	vec_each(thread, &occurrences->threads) {
		if (thread->limit > thread->first_skipped ||
		    (thread->last_dropped.is_set &&
		     thread->last_dropped.occurrence.ordinal >= thread->limit))
			return false;
		thread->latest = thread->last_dropped;
	}
	vec_each(occurrence, &occurrences->kept) {
		struct thread_occurrences *thread = thread_of(occurrences, occurrence);

		if (occurrence->ordinal < thread->limit)
			thread->latest = (struct candidate){ true, *occurrence };
	}
	return true;
}

bool occurrences_find(struct occurrences *occurrences, const struct results *results, size_t path,
		      bool needs_latest, const struct bt_walk *walk, struct bt_error *error)
{
	enum bt_walk_end end;

	if (occurrences->paths_version == results->paths_version && occurrences->path == path &&
	    (!needs_latest || recall_latest(occurrences)))
		return true;
	vec_each(thread, &occurrences->threads)
		*thread = (struct thread_occurrences){ thread->limit, .first_skipped = UINT64_MAX };
	occurrences->kept.count = 0;
	occurrences->path = path;
	occurrences->by_cycles = bt_paths_ranking(results->paths)->paths[path].cost.timed;
	end = bt_paths_visit(results->paths, walk, path, take, occurrences, error);
	occurrences->paths_version = end == BT_WALK_WHOLE ? results->paths_version : 0;
	return end == BT_WALK_WHOLE;
}

void occurrences_free(struct occurrences *occurrences)
{
	vec_free(&occurrences->threads);
	vec_free(&occurrences->kept);
	occurrences->paths_version = 0;
}
