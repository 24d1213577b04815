#include "decoder/history/walker.h"
#include "decoder/recording/hybrid_cores.h"
#include "decoder/recording/merge.h"
#include "decoder/sideband/selection.h"

static bool hand_over(struct walker *walker, const struct bt_batch *batch)
{
	struct walked_thread *thread = &walker->threads[batch->thread->index];

	if (!walker->totals)
		return walker->walk->visit(walker->walk->context, batch);
	walker->totals->threads += !thread->counted;
	thread->counted = true;
	totals_add(walker->totals, batch);
	return true;
}

bool walker_deliver(struct walker *walker, struct bt_batch batch)
{
	const struct bt_selection *selection = &walker->walk->selection;
	const struct bt_item *end = batch.items + batch.count;

	if (!batch.count || !selection_has_batch(selection, &batch))
		return true;
	if (!selection->time_count)
		return hand_over(walker, &batch);
	for (; batch.items < end; batch.items += batch.count) {
		const bool selected = selection_has_time(selection, batch.items->time);

		batch.count = 1;
		while (batch.items + batch.count < end &&
		       selection_has_time(selection, batch.items[batch.count].time) == selected)
			batch.count++;
		if (selected && !hand_over(walker, &batch))
			return false;
	}
	return true;
}

static bool deliver_unexplained_gap(struct walker *walker, struct bt_batch batch)
{
	const struct bt_item gap = { .time = batch.items->time,
				     .type = BT_ITEM_GAP,
				     .reason = BT_GAP_UNEXPLAINED };

	batch.items = &gap;
	batch.count = 1;
	return walker_deliver(walker, batch);
}

static void forget_cycles(struct slice_part *part)
{
	for (struct bt_item *item = part->items; item < part->items + part->count; item++) {
		item->flags &= (uint16_t)~BT_HAS_CYCLES;
		item->cycles = item->cycle_insns = item->cycle_tail = 0;
	}
}

static bool count_unlisted(struct walker *walker, const struct slice_part *part,
			   const struct bt_batch *batch)
{
	if (!(walker->totals || part->packed.size) ||
	    !selection_has_batch(&walker->walk->selection, batch))
		return true;
	if (!walker->totals)
		return run_counter_add(walker->run_counter, &part->packed, batch->comm);
	walker->totals->instructions += part->unlisted.insns;
	walker->totals->branches += part->unlisted.branches;
	walker->totals->pauses += part->unlisted.pauses;
	walker->totals->cycles += part->unlisted.cycles;
	return true;
}

bool walker_take_part(void *context, struct slice_part *part)
{
	struct walker *walker = context;
	struct walked_thread *thread = &walker->threads[part->context.thread->index];
	const struct bt_batch batch = {
		.thread = part->context.thread,
		.comm = part->context.comm,
		.cpu = part->cpu,
		.space = part->context.space,
		.items = part->items,
		.count = part->count,
		.core = core_of(walker->recording, NULL, part->cpu),
		.provisional = part->early || (part->cut && !thread->is_exact),
	};
	const struct bt_item *last;
	bool repeats, explained;

	if (!count_unlisted(walker, part, &batch))
		return false;
	if (!part->count || (walker->only && batch.thread != walker->only))
		return true;
	if (walker->resume_point && part->resume_point)
		*walker->resume_point =
			(struct resume_point){ *part->resume_point, part->first,
					       part->first + part->count, thread->last_seen,
					       walker->may_have_holes };
	if (!core_is_timed(&walker->recording->summary, &walker->walk->selection, batch.core))
		forget_cycles(part);
	last = &part->items[part->count - 1];
	repeats = gap_repeats(&thread->last_seen, last);
	explained = pause_classify(&thread->last_seen, &part->context, part->items,
				   walker->may_have_holes);
	last_seen_update(&thread->last_seen, &part->context, last);
	/* A lone pause at a PSB is followed by a run whose start the window may have cut off. */
	thread->is_exact |= !part->early && last->type != BT_ITEM_PAUSE;
	/* What a CPU's stream lost may have been any thread's. */
	walker->may_have_holes |= part->cpu != BT_NO_ID && last->type == BT_ITEM_GAP &&
				  last->reason != BT_GAP_NO_CODE;
	return repeats || ((explained || deliver_unexplained_gap(walker, batch)) &&
			   walker_deliver(walker, batch));
}

static bool add_threads(struct walker *walker, struct bt_error *error)
{
	walker->threads =
		calloc(walker->recording->summary.thread_count + 1, sizeof(*walker->threads));
	return walker->threads || bt_fail_no_memory(error);
}

static enum decode_output counting_for(const struct walker *walker)
{
	const struct bt_summary *summary = &walker->recording->summary;
	const struct run_counter_options *options =
		walker->run_counter ? run_counter_options(walker->run_counter) : NULL;

	/* What a selection by time begins with is any run. */
	if (walker->walk->selection.time_count)
		return OUTPUT_ITEMS;
	if (walker->walk->detail == BT_DETAIL_CALLS)
		return OUTPUT_CALLS;
	if (walker->totals)
		return OUTPUT_TOTALS;
	/* A census would keep the cycles of every kind of core, and of every member. */
	if (!options || options->has_cycles != summary->has_cycles ||
	    (summary->has_cycles && summary->core_count))
		return OUTPUT_ITEMS;
	return options->has_durations ? OUTPUT_TIMED_RUNS : OUTPUT_PACKED_RUNS;
}

static enum bt_walk_end walk_any(struct walker *walker, struct bt_error *error)
{
	const struct bt_recording *recording = walker->recording;
	const size_t samples = recording->samples.count, window = walker->walk->window;
	const struct merge_request merge = {
		.walk = walker->walk,
		.output = counting_for(walker),
		.visit = walker_take_part,
		.context = walker,
		.totals = walker->totals,
		.cache_cap = walker->run_counter
				     ? run_counter_options(walker->run_counter)->cache_cap
				     : 0,
	};
	enum bt_walk_end end;

	if (recording->members.count) {
		bt_fail(error, "this needs one history, not several recordings added up");
		return BT_WALK_FAILED;
	}
	walker->may_have_holes = recording->summary.per_cpu && recording->summary.snapshot;
	if (!add_threads(walker, error))
		return BT_WALK_FAILED;
	if (recording->summary.source == BT_SOURCE_PT)
		end = pt_merge(&recording->trace, &merge, error);
	else
		end = walk_samples(walker, window && window < samples ? samples - window : 0,
				   samples, error);
	free(walker->threads);
	return end;
}

enum bt_walk_end walk_again(const struct bt_recording *recording, const struct bt_walk *walk,
			    const struct bt_thread *thread, const struct resume_point *resume_point,
			    struct pt_redecoder *redecoder)
{
	struct walker walker = { .recording = recording,
				 .walk = walk,
				 .only = thread,
				 .may_have_holes = resume_point->may_have_holes };
	const struct merge_request merge = { .walk = walk,
					     .visit = walker_take_part,
					     .context = &walker };
	struct bt_error error;
	enum bt_walk_end end;

	if (!add_threads(&walker, &error))
		return BT_WALK_FAILED;
	walker.threads[thread->index].last_seen = resume_point->last_seen;
	if (recording->summary.source == BT_SOURCE_PT)
		end = pt_redecode(redecoder, &recording->trace, &resume_point->segment,
				  resume_point->first, resume_point->end, &merge);
	else
		end = walk_samples(&walker, resume_point->first, resume_point->end, &error);
	free(walker.threads);
	return end;
}

enum bt_walk_end walk_with_resume_point(const struct bt_recording *recording,
					const struct bt_walk *walk,
					struct resume_point *resume_point, struct bt_error *error)
{
	struct walker walker = { .recording = recording,
				 .walk = walk,
				 .resume_point = resume_point };

	return walk_any(&walker, error);
}

enum bt_walk_end walk_with_run_counter(const struct bt_recording *recording,
				       const struct bt_walk *walk, struct run_counter *run_counter,
				       struct bt_error *error)
{
	struct walker walker = { .recording = recording, .walk = walk, .run_counter = run_counter };

	return recording->members.count ? merged_walk(recording, walk, NULL, run_counter, error)
					: walk_any(&walker, error);
}

enum bt_walk_end bt_history_walk(const struct bt_recording *recording, const struct bt_walk *walk,
				 struct bt_error *error)
{
	return walk_with_run_counter(recording, walk, NULL, error);
}

enum bt_walk_end bt_history_count(const struct bt_recording *recording, const struct bt_walk *walk,
				  struct bt_totals *totals, struct bt_error *error)
{
	struct bt_walk whole = *walk;
	struct walker walker = { .recording = recording, .walk = &whole, .totals = totals };

	whole.detail = BT_DETAIL_FULL;
	whole.window = 0;
	whole.ptwrites = true;
	*totals = (struct bt_totals){ 0 };
	return recording->members.count ? merged_walk(recording, walk, totals, NULL, error)
					: walk_any(&walker, error);
}
