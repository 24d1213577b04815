#include "decoder/profile/profile_walk.h"

#include "decoder/history/walk.h"

struct profile_walker {
	const struct bt_walk *walk;
	struct bt_settler *settler;
	bool (*visit)(void *context, const struct bt_batch *batch);
	void *context;
	struct profile_walk_options options;
	bool wants_calls;
	bool ended;
};

/* Gives the caller's visitor the items between the clock items, which only the settler needs. */
static bool visit_without_clock(void *context, const struct bt_batch *batch)
{
	const struct profile_walker *walker = context;
	struct bt_batch part = *batch;

	for (size_t first = 0; first < batch->count; first += part.count + 1) {
		part.items = batch->items + first;
		part.count = 0;
		while (first + part.count < batch->count &&
		       part.items[part.count].type != ITEM_CLOCK)
			part.count++;
		if (part.count && !walker->visit(walker->context, &part))
			return false;
	}
	return true;
}

static bool attribute_batch(void *context, const struct bt_batch *batch)
{
	return bt_settler_add(((struct profile_walker *)context)->settler, batch);
}

/* Without cycles or durations, a settler would only mark the runs that were rolled back. */
static bool pass_batch(void *context, const struct bt_batch *batch)
{
	const struct profile_walker *walker = context;

	return walker->visit(walker->context, batch);
}

static bool share_batch(void *context, const struct bt_batch *batch)
{
	struct profile_walker *walker = context;
	const struct bt_item *item = batch->items, *end = item + batch->count;
	struct bt_batch part = *batch;

	walker->wants_calls = walker->wants_calls &&
			      walker->options.visit_calls(walker->options.calls_context, batch);
	while (item < end) {
		for (part.items = item; item < end && !item_is_packed(item); item++)
			;
		part.count = (size_t)(item - part.items);
		if (part.count && !bt_settler_add(walker->settler, &part))
			return false;
		while (item < end && item_is_packed(item))
			item += MIN(1 + (ptrdiff_t)item->cycle_tail, end - item);
	}
	return true;
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	struct profile_walker *walker = context;

	walker->ended = !walker->walk->progress(walker->walk->context, done, total);
	return !walker->ended;
}

static enum bt_walk_end walk_counting(const struct bt_recording *recording,
				      const struct bt_walk *walk,
				      struct run_counter_options options, struct segment_hook *hook,
				      struct bt_error *error)
{
	struct run_counter *run_counter = run_counter_new(&options);
	const enum bt_walk_end end =
		run_counter ? walk_recording(recording, walk,
					     (struct walk_request){ WALK_RUN_COUNTS,
								    .run_counter = run_counter,
								    .hook = hook },
					     error)
			    : BT_WALK_STOPPED;
	const bool whole = end == BT_WALK_WHOLE && run_counter_flush(run_counter);

	run_counter_free(run_counter);
	return whole || end == BT_WALK_FAILED ? end : BT_WALK_STOPPED;
}

static struct bt_summary summary_without(const struct bt_recording *recording, unsigned omissions)
{
	struct bt_summary summary = *bt_recording_summary(recording);

	summary.has_time &= !(omissions & BT_WITHOUT_DURATIONS);
	return summary;
}

bool profile_walk(const struct bt_recording *recording, const struct bt_walk *walk,
		  bool (*visit)(void *context, const struct bt_batch *batch), void *context,
		  struct bt_error *error)
{
	return profile_walk_with(recording, walk, visit, context,
				 (struct profile_walk_options){ 0 }, error);
}

bool profile_walk_with(const struct bt_recording *recording, const struct bt_walk *walk,
		       bool (*visit)(void *context, const struct bt_batch *batch), void *context,
		       struct profile_walk_options options, struct bt_error *error)
{
	const struct bt_summary summary = summary_without(recording, options.omissions);
	const struct run_counter_options counting = { options.count,
						      context,
						      .has_cycles = summary.has_cycles,
						      .has_durations = bt_has_durations(&summary),
						      .lists_calls = options.visit_calls,
						      .ignores_targets = options.omissions &
									 BT_WITHOUT_BRANCHES };
	/* A run's share of the time depends on all the runs around it. */
	const bool filters = options.keeps_run && !counting.has_cycles && !counting.has_durations;
	const bool has_clock_items = options.count && counting.has_durations;
	struct profile_walker walker = { .walk = walk,
					 .visit = visit,
					 .context = context,
					 .options = options,
					 .wants_calls = true };
	const struct bt_settling settling = { .apportion = true,
					      .visit =
						      has_clock_items ? visit_without_clock : visit,
					      .context = has_clock_items ? &walker : context };
	const struct bt_walk own = { .detail = filters ? BT_DETAIL_CALLS : BT_DETAIL_FULL,
				     .selection = walk->selection,
				     .jobs = walk->jobs,
				     .libipt_only = walk->libipt_only,
				     .visit = options.visit_calls ? share_batch
					      : filters           ? pass_batch
								  : attribute_batch,
				     .progress = walk->progress ? report_progress : NULL,
				     .context = &walker,
				     .keeps_run = options.keeps_run,
				     .keeps_context = context };
	enum bt_walk_end end;
	bool whole;

	walker.settler = bt_settler_new(&summary, &settling);
	if (!walker.settler)
		return bt_fail_no_memory(error);
	end = options.count ? walk_counting(recording, &own, counting, options.calls_hook, error)
			    : walk_recording(
				      recording, &own,
				      (struct walk_request){ WALK_BATCHES, .keeps_by_place = true },
				      error);
	whole = end == BT_WALK_WHOLE && bt_settler_flush(walker.settler);
	bt_settler_free(walker.settler);
	if (!whole && end != BT_WALK_FAILED)
		(walker.ended ? bt_fail_cancelled : bt_fail_no_memory)(error);
	return whole;
}
