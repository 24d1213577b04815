/* Starts a walk from the right source, and passes its items through the walker. */
#include "decoder/history/walker.h"
#include "decoder/recording/hybrid_cores.h"
#include "decoder/sideband/selection.h"

static bool hand_over(struct walker *walker, const struct bt_batch *batch)
{
	struct walked_thread *thread = walked_thread_of(walker, batch->thread);

	if (walker->request.output != WALK_TOTALS)
		return walker->walk->visit(walker->walk->context, batch);
	walker->request.totals->threads += !thread->counted;
	thread->counted = true;
	totals_add(walker->request.totals, batch);
	return true;
}

static bool deliver_selected(struct walker *walker, struct bt_batch batch)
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

/* The filter sees all of a thread's items, so that it knows of calls from before a --time. */
static bool deliver_filtered(struct walker *walker, struct bt_batch batch)
{
	struct call_filter *filter = walker->request.filter;

	if (!filter || !selection_has_thread(&walker->walk->selection, batch.thread))
		return deliver_selected(walker, batch);
	walker->out_of_memory |= !call_filter_apply(
		filter, &walked_thread_of(walker, batch.thread)->filtered, &batch);
	if (walker->out_of_memory || !deliver_selected(walker, batch))
		return false;
	walker->is_finished = filter->is_done;
	return !walker->is_finished;
}

/* A filter adds, drops and changes items, so it is given them one at a time. */
static bool deliver_with_origins(struct walker *walker, struct bt_batch batch)
{
	struct walked_thread *thread = walked_thread_of(walker, batch.thread);
	const struct bt_item *end = batch.items + batch.count;
	const bool is_filtered = walker->request.filter;

	if (is_filtered)
		batch.count = 1;
	for (; batch.items < end; batch.items += batch.count) {
		*walker->request.origin =
			(struct batch_origin){ batch.items, thread->item_count, is_filtered };
		thread->item_count += batch.count;
		if (!deliver_filtered(walker, batch))
			return false;
	}
	return true;
}

static bool deliver_settled(void *context, const struct bt_batch *batch)
{
	struct walker *walker = context;

	walker->is_refused = !deliver_filtered(walker, *batch);
	return !walker->is_refused;
}

bool walker_deliver(struct walker *walker, struct bt_batch batch)
{
	if (walker->settler) {
		const bool ok = bt_settler_add(walker->settler, &batch);

		walker->out_of_memory |= !ok && !walker->is_refused;
		return ok;
	}
	return walker->request.output == WALK_ORIGINS ? deliver_with_origins(walker, batch)
						      : deliver_filtered(walker, batch);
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

static bool deliver_prepared(struct walker *walker, struct bt_batch batch,
			     struct prepared_segment prepared)
{
	struct segment_hook *hook = walker->request.hook;
	bool goes_on;

	if (!hook)
		return walker_deliver(walker, batch);
	hook->current = prepared;
	goes_on = walker_deliver(walker, batch);
	hook->current.data = NULL;
	return goes_on;
}

static void forget_cycles(struct slice_part *part)
{
	part->prepared.data = NULL;
	for (struct bt_item *item = part->items; item < part->items + part->count; item++) {
		item->flags &= (uint16_t)~BT_HAS_CYCLES;
		item->cycles = item->cycle_insns = item->cycle_tail = 0;
	}
}

static bool count_unlisted(struct walker *walker, const struct slice_part *part,
			   const struct bt_batch *batch)
{
	const struct walk_request *request = &walker->request;

	if (request->output == WALK_TOTALS &&
	    selection_has_batch(&walker->walk->selection, batch)) {
		request->totals->instructions += part->unlisted.insns;
		request->totals->branches += part->unlisted.branches;
		request->totals->pauses += part->unlisted.pauses;
		request->totals->cycles += part->unlisted.cycles;
	} else if (request->output == WALK_RUN_COUNTS && part->packed.size &&
		   selection_has_batch(&walker->walk->selection, batch)) {
		walker->out_of_memory |= !run_counter_add(request->run_counter, &part->packed,
							  batch->space, batch->comm);
	}
	return !walker->out_of_memory;
}

/* Tracing goes off only once after each TSC packet of the software recorder. */
static void mark_fatal_signal(const struct walker *walker, struct slice_part *part)
{
	struct bt_item *last = &part->items[part->count - 1];
	const struct bt_process *killed =
		last->type == BT_ITEM_RUN && !last->to
			? bt_recording_killed_process(walker->recording, part->context.thread->tid)
			: NULL;

	if (killed && killed->facts.end_time == last->time)
		last->flags |= BT_FATAL_SIGNAL;
}

bool walker_take_part(void *context, struct slice_part *part)
{
	struct walker *walker = context;
	struct walked_thread *thread = walked_thread_of(walker, part->context.thread);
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
	if (!part->count || !walker_wants_thread(walker, batch.thread))
		return true;
	if (walker->request.output == WALK_RESUME_POINTS && part->resume_point)
		*walker->request.resume_point =
			(struct resume_point){ *part->resume_point, part->first,
					       part->first + part->count, thread->last_seen,
					       walker->may_have_holes };
	if (!core_is_timed(&walker->recording->summary, &walker->walk->selection, batch.core))
		forget_cycles(part);
	mark_fatal_signal(walker, part);
	last = &part->items[part->count - 1];
	repeats = gap_repeats(&thread->last_seen, last);
	explained = pause_classify(&thread->last_seen, &part->context, part->items,
				   walker->may_have_holes);
	last_seen_update(&thread->last_seen, &part->context, last);
	/* A lone pause at a PSB is followed by a run whose start the window may have cut off. */
	thread->is_exact |= !part->early && last->type != BT_ITEM_PAUSE;
	/* The trace that a CPU's stream lost may have belonged to any thread. */
	walker->may_have_holes |= part->cpu != BT_NO_ID && last->type == BT_ITEM_GAP &&
				  last->reason != BT_GAP_NO_CODE;
	return repeats || ((explained || deliver_unexplained_gap(walker, batch)) &&
			   deliver_prepared(walker, batch, part->prepared));
}

static bool add_threads(struct walker *walker, struct bt_error *error)
{
	walker->threads =
		calloc(walker->recording->summary.thread_count + 1, sizeof(*walker->threads));
	return walker->threads || bt_fail_no_memory(error);
}

/* Chooses the decoder's output for a run counter. */
static enum decode_output output_for_counter(const struct bt_summary *summary,
					     const struct run_counter_options *options)
{
	/*
	 * Packed runs would keep the cycles of every kind of core on a hybrid processor. Nor do
	 * they suit a member of a merged recording whose cycles the counter treats differently.
	 */
	if (options->has_cycles != summary->has_cycles ||
	    (summary->has_cycles && summary->core_count))
		return OUTPUT_ITEMS;
	if (options->lists_calls)
		return OUTPUT_PACKED_CALL_COSTS;
	return options->has_durations ? OUTPUT_TIMED_RUNS : OUTPUT_PACKED_RUNS;
}

/* Asks the PT decoder for the cheapest output that satisfies the walk's request. */
static enum bt_walk_end walk_trace(struct walker *walker, struct bt_error *error)
{
	const struct walk_request *request = &walker->request;
	struct bt_walk decoded = *walker->walk;
	struct merge_request merge = { .walk = &decoded,
				       .output = OUTPUT_ITEMS,
				       .visit = walker_take_part,
				       .context = walker,
				       .cache = request->cache,
				       .keeps_by_place = request->keeps_by_place };

	if (request->output == WALK_ORIGINS) {
		/* A thread's items are numbered over all the CPUs that it ran on. */
		decoded.selection.cpu_count = 0;
	} else if (request->output == WALK_CALL_COSTS) {
		merge.output = OUTPUT_CALL_COSTS;
	} else if (request->output == WALK_TOTALS) {
		merge.output = OUTPUT_TOTALS;
		merge.totals = request->totals;
	} else if (request->output == WALK_RUN_COUNTS) {
		const struct run_counter_options *options =
			run_counter_options(request->run_counter);

		merge.output = output_for_counter(&walker->recording->summary, options);
		merge.cache_cap = options->cache_cap;
	}
	if (walker->walk->detail == BT_DETAIL_CALLS)
		merge.output = OUTPUT_CALLS;
	/* A selection by time or by inlined copies can begin at any run, so it needs them all. */
	if (walker->walk->selection.time_count || (request->filter && request->filter->code.count))
		merge.output = OUTPUT_ITEMS;
	/* Runs that are only counted would bypass the filter. */
	if (request->filter && merge.output != OUTPUT_CALLS && merge.output != OUTPUT_CALL_COSTS)
		merge.output = OUTPUT_ITEMS;
	if (!request->filter && !walker->walk->selection.time_count)
		merge.hook = request->hook;
	return pt_merge(&walker->recording->trace, &merge, error);
}

/* An inlined copy is often shorter than the interval between two timing packets. */
static enum bt_walk_end walk_settled_trace(struct walker *walker, struct bt_error *error)
{
	enum bt_walk_end end;

	walker->settler = bt_settler_new(&walker->recording->summary,
					 &(struct bt_settling){ true, deliver_settled, walker });
	walker->out_of_memory = !walker->settler;
	end = walker->settler ? walk_trace(walker, error) : BT_WALK_FAILED;
	if (end == BT_WALK_WHOLE && !bt_settler_flush(walker->settler))
		end = BT_WALK_STOPPED;
	bt_settler_free(walker->settler);
	return end;
}

static enum bt_walk_end walk_single(struct walker *walker, struct bt_error *error)
{
	const struct bt_recording *recording = walker->recording;
	const size_t samples = recording->samples.count, window = walker->walk->window;
	const bool cuts_runs = walker->request.filter && walker->request.filter->code.count &&
			       walker->request.output != WALK_ORIGINS;
	enum bt_walk_end end;

	walker->may_have_holes = recording->summary.per_cpu && recording->summary.snapshot;
	if (!add_threads(walker, error))
		return BT_WALK_FAILED;
	if (recording->summary.source == BT_SOURCE_PT)
		end = cuts_runs ? walk_settled_trace(walker, error) : walk_trace(walker, error);
	else
		end = walk_samples(walker, window && window < samples ? samples - window : 0,
				   samples, error);
	for (uint32_t i = 0; i < recording->summary.thread_count; i++)
		bt_callstack_free(walker->threads[i].filtered.stack);
	free(walker->threads);
	if (!walker->out_of_memory)
		return walker->is_finished ? BT_WALK_WHOLE : end;
	bt_fail_no_memory(error);
	return BT_WALK_FAILED;
}

enum bt_walk_end walk_again(const struct bt_recording *recording, const struct bt_walk *walk,
			    const struct bt_thread *thread, const struct resume_point *resume_point,
			    struct pt_redecoder *redecoder)
{
	struct walked_thread state = { .last_seen = resume_point->last_seen };
	struct walker walker = { .recording = recording,
				 .walk = walk,
				 .request = { WALK_ONE_THREAD, .thread = thread },
				 .threads = &state,
				 .may_have_holes = resume_point->may_have_holes };
	const struct merge_request merge = { .walk = walk,
					     .visit = walker_take_part,
					     .context = &walker };
	struct bt_error error;

	if (recording->summary.source == BT_SOURCE_PT)
		return pt_redecode(redecoder, &recording->trace, &resume_point->segment,
				   resume_point->first, resume_point->end, &merge);
	return walk_samples(&walker, resume_point->first, resume_point->end, &error);
}

enum bt_walk_end walk_recording(const struct bt_recording *recording, const struct bt_walk *walk,
				struct walk_request request, struct bt_error *error)
{
	struct walker walker = { .recording = recording, .walk = walk, .request = request };
	enum bt_walk_end end = BT_WALK_FAILED;

	if (walk->selection.under && !request.filter)
		return walk_under(recording, walk, request, error);
	if (!recording->members.count)
		end = walk_single(&walker, error);
	else if (request.output != WALK_RESUME_POINTS && request.output != WALK_ONE_THREAD)
		end = walk_members(recording, walk, request, error);
	else
		bt_fail(error,
			"this needs one history, but several recordings are merged; open just one of them");
	/* A binary that could not be loaded for lack of memory would look like missing code. */
	return bt_recording_check(recording, error) ? end : BT_WALK_FAILED;
}

enum bt_walk_end bt_history_walk(const struct bt_recording *recording, const struct bt_walk *walk,
				 struct bt_error *error)
{
	return walk_recording(recording, walk, (struct walk_request){ .output = WALK_BATCHES },
			      error);
}

enum bt_walk_end bt_history_count(const struct bt_recording *recording, const struct bt_walk *walk,
				  struct bt_totals *totals, struct bt_error *error)
{
	struct bt_walk whole = *walk;

	whole.detail = BT_DETAIL_FULL;
	whole.window = 0;
	whole.ptwrites = true;
	*totals = (struct bt_totals){ 0 };
	return walk_recording(recording, &whole,
			      (struct walk_request){ WALK_TOTALS, .totals = totals }, error);
}
