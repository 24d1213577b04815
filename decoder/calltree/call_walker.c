/*
 * Runs the passes of a call walk. Outer callers take a pass of their own. A tree is built without
 * that pass for as long as no return reveals such a caller, since most whole recordings have none.
 */
#include "decoder/calltree/call_walker.h"

#include "decoder/history/walk.h"

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
	struct call_walker *walker = context;

	if (!walker->walk->progress || walker->walk->progress(walker->walk->context, done, total))
		return true;
	walker->has_failed = true;
	return bt_fail_cancelled(walker->error);
}

/* Returns whether the pass reached the end. */
static bool run_pass(struct call_walker *walker,
		     bool (*visit)(void *context, const struct bt_batch *batch),
		     struct segment_hook *hook)
{
	const struct bt_walk walk = { .selection = walker->walk->selection,
				      .jobs = walker->walk->jobs,
				      .libipt_only = walker->walk->libipt_only,
				      .visit = visit,
				      .progress = report_progress,
				      .context = walker };
	const enum bt_walk_end end = walk_recording(
		walker->recording, &walk,
		(struct walk_request){ .output = walker->needs_each_run ? WALK_BATCHES
									: WALK_CALL_COSTS,
				       .cache = &walker->cache,
				       .hook = hook },
		walker->error);

	walker->has_failed |= end == BT_WALK_FAILED;
	return end == BT_WALK_WHOLE;
}

static bool find_callers_in(void *context, const struct bt_batch *batch)
{
	struct call_walker *walker = context;
	struct calling_thread *thread = per_thread_at(&walker->threads, batch->thread);

	return walker_stack(walker, &thread->stack_ahead, batch->thread) &&
	       outer_callers_find(&thread->callers, thread->stack_ahead, batch);
}

/* Sets `must_restart` if there are outer callers. */
static bool find_callers(struct call_walker *walker)
{
	const bool ok = run_pass(walker, find_callers_in, NULL);

	walker->knows_callers = true;
	vec_each(thread, &walker->threads) {
		outer_callers_sort(&thread->callers);
		walker->must_restart |= ok && thread->callers.count;
		bt_callstack_free(thread->stack_ahead);
		thread->stack_ahead = NULL;
	}
	return ok;
}

/* A sample is short, so its outer callers are found just before it is followed. */
static bool find_callers_in_sample(struct call_walker *walker, const struct bt_batch *batch)
{
	outer_callers *callers = &per_thread_at(&walker->threads, batch->thread)->callers;

	callers->count = 0;
	if (!find_callers_in(walker, batch))
		return false;
	outer_callers_sort(callers);
	return true;
}

static bool has_sampled_stacks(const struct bt_summary *summary)
{
	return summary->source == BT_SOURCE_LBR && summary->stack_mode == BT_STACK_CALL_STACK;
}

static bool add_batch(struct call_walker *walker, const struct bt_batch *batch)
{
	if (has_sampled_stacks(bt_recording_summary(walker->recording)) && !walker->listener)
		return add_sampled_stack(&walker->table, batch);
	return (!batch->sample || find_callers_in_sample(walker, batch)) &&
	       follow_batch(walker, batch);
}

/* Returns false on failure, and if the pass must restart. */
static bool end_batch(struct call_walker *walker)
{
	const bool is_full = walker->is_full && walker->is_full(walker);
	const bool passes_part_on = is_full && walker->options && walker->options->visit_part;

	/* A part cannot be taken back, so no caller may turn up after one has been passed on. */
	if (!walker->knows_callers && (passes_part_on || walker->lacks_callers) &&
	    (!find_callers(walker) || walker->must_restart))
		return false;
	return !is_full || walker->spill(walker);
}

static bool take_settled_batch(void *context, const struct bt_batch *batch)
{
	return add_batch(context, batch) && end_batch(context);
}

/* The settler gets only the two ends of the batch, and the middle is followed between them. */
static bool take_settled_middle(struct call_walker *walker, const struct bt_batch *batch,
				struct prepared_batch prepared)
{
	const struct settled_middle *middle = &prepared.slice->middle;
	const struct bt_item *settled = prepared.calls->settled.items;
	struct bt_batch part = *batch;

	part.items = settled + middle->first;
	part.count = middle->past - middle->first;
	if (!settler_skip(walker->settler, batch, prepared.first, settled, middle) ||
	    !follow_grafting(walker, &part, middle->first, &prepared.calls->subtrees,
			     prepared.slice) ||
	    !end_batch(walker))
		return false;
	part.items = batch->items + (middle->end - prepared.first);
	part.count = (size_t)(batch->items + batch->count - part.items);
	return !part.count || bt_settler_add(walker->settler, &part);
}

static bool number_calls(struct call_walker *walker, const struct bt_batch *batch)
{
	struct calling_thread *thread = per_thread_at(&walker->threads, batch->thread);
	struct bt_callstack *stack = walker_stack(walker, &thread->stack_ahead, batch->thread);

	for (size_t i = 0; stack && i < batch->count; i++)
		if (call_counter_matches(
			    &walker->counter, stack, batch->space,
			    bt_callstack_apply(stack, batch->space, &batch->items[i])) &&
		    !vec_push(&thread->numbers, ++walker->counter.count))
			return false;
	return stack && !bt_callstack_failed(stack);
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct call_walker *walker = context;
	const struct prepared_batch prepared = preparer_find(&walker->preparer, batch);

	if (prepared.slice && !walker->needs_settler)
		return follow_grafting(walker, batch, prepared.first, &prepared.calls->subtrees,
				       prepared.slice) &&
		       end_batch(walker);
	if (prepared.slice && settler_can_skip(walker->settler, batch))
		return take_settled_middle(walker, batch, prepared);
	if (!walker->needs_settler)
		return take_settled_batch(walker, batch);
	return (!walker->numbers_ahead || number_calls(walker, batch)) &&
	       bt_settler_add(walker->settler, batch);
}

static bool take_source_batch(void *context, const struct bt_batch *batch)
{
	struct call_walker *walker = context;

	if (take_batch(walker, batch))
		return true;
	walker->source = NULL;
	return false;
}

/* Returns whether the pass reached the end. */
static bool follow_history(struct call_walker *walker)
{
	const struct history_source *source = walker->source;
	/* A listener hears of each call, so only a tree can be built from subtrees. */
	struct segment_hook *hook = walker->listener || walker->needs_each_run
					    ? NULL
					    : preparer_hook(&walker->preparer);
	bool is_whole;

	if (!source)
		return run_pass(walker, take_batch, hook);
	if (!source->walk(source->context, take_source_batch, walker, hook, walker->error)) {
		walker->has_failed = true;
		walker->must_restart = false;
		return false;
	}
	is_whole = walker->source;
	walker->source = NULL;
	return is_whole;
}

/* Frees all of a thread's state but its outer callers. */
static void reset_thread(struct calling_thread *thread)
{
	bt_callstack_free(thread->stack);
	bt_callstack_free(thread->stack_ahead);
	vec_free(&thread->frames);
	vec_free(&thread->calls);
	vec_free(&thread->numbers);
	*thread = (struct calling_thread){ .callers = thread->callers };
}

static bool follow_all(struct call_walker *walker)
{
	const struct bt_summary *summary = bt_recording_summary(walker->recording);
	const bool has_work = summary->has_cycles || summary->has_prediction ||
			      walker->has_durations || has_sampled_stacks(summary);
	bool ok;

	node_table_free(&walker->table);
	walker->preparer.summary = summary;
	walker->preparer.selection = &walker->walk->selection;
	walker->preparer.settles = walker->needs_settler;
	walker->preparer.flattens = walker->flattens;
	walker->preparer.has_work = has_work;
	walker->gaps = walker->spills = 0;
	walker->must_restart = false;
	walker->settler =
		bt_settler_new(summary, &(struct bt_settling){ true, take_settled_batch, walker });
	ok = walker->settler && node_table_init(&walker->table, has_work) &&
	     follow_history(walker) && bt_settler_flush(walker->settler);
	bt_settler_free(walker->settler);
	vec_each(thread, &walker->threads) {
		ok = ok && follow_to_end(walker, thread);
		reset_thread(thread);
	}
	return ok && call_parts_flush(&walker->parts, walker->listener);
}

/* Returns false on allocation failure. */
static bool prepare(struct call_walker *walker)
{
	const struct bt_call_listener *listener = walker->listener;

	walker->counter = (struct call_counter){ .function = listener ? listener->only : NULL };
	walker->needs_each_run =
		listener ? listener->with_inlined : walker->options && walker->options->visit_run;
	walker->reports_transfers = listener && listener->transfer;
	walker->reports_calls = listener && (listener->enter || listener->leave ||
					     listener->leave_whole || !listener->transfer);
	walker->model_stack = bt_callstack_new();
	return walker->model_stack &&
	       per_thread_init(&walker->threads, bt_recording_summary(walker->recording));
}

static bool selects_whole_threads(const struct bt_selection *selection)
{
	return !selection->cpu_count && !selection->comm_count && !selection->time_count &&
	       !selection->core && !selection->under;
}

bool call_walker_run(struct call_walker *walker)
{
	const struct bt_summary *summary = bt_recording_summary(walker->recording);
	const struct bt_function *only = walker->listener ? walker->listener->only : NULL;
	/* What a callback has been given cannot be taken back. */
	const bool can_restart =
		!walker->listener && !(walker->options && walker->options->visit_run);
	bool ok;

	if (selects_whole_threads(&walker->walk->selection))
		walker->goroutines = goroutine_walk_init(&walker->goroutine_walk, walker->recording,
							 walker->walk);
	walker->has_durations = bt_has_durations(summary);
	walker->needs_settler =
		summary->source == BT_SOURCE_PT && (summary->has_cycles || walker->has_durations);
	walker->numbers_ahead = only && walker->needs_settler && summary->thread_count > 1;
	/* An outer caller has no number, so a listener to one function's calls can do without. */
	walker->knows_callers = summary->source == BT_SOURCE_LBR || only;
	shared_cache_init(&walker->cache, 0);
	ok = prepare(walker) && (walker->knows_callers || can_restart || find_callers(walker)) &&
	     (follow_all(walker) || (walker->must_restart && follow_all(walker)));
	shared_cache_free(&walker->cache);
	preparer_free(&walker->preparer);
	return ok || (!walker->has_failed && bt_fail_no_memory(walker->error));
}

bool call_walker_drop_nodes(struct call_walker *walker)
{
	uint32_t *new_ids = calloc(walker->table.nodes.count, sizeof(*new_ids));

	if (!new_ids)
		return false;
	vec_each(thread, &walker->threads) {
		new_ids[thread->node] = true;
		vec_each(frame, &thread->frames)
			new_ids[frame->node] = true;
	}
	node_table_keep(&walker->table, new_ids);
	vec_each(thread, &walker->threads) {
		thread->node = new_ids[thread->node];
		vec_each(frame, &thread->frames)
			frame->node = new_ids[frame->node];
	}
	free(new_ids);
	walker->spills++;
	return true;
}

void call_walker_free(struct call_walker *walker)
{
	vec_each(thread, &walker->threads) {
		reset_thread(thread);
		vec_free(&thread->callers);
	}
	vec_free(&walker->threads);
	bt_callstack_free(walker->model_stack);
	goroutine_walk_free(&walker->goroutine_walk);
	call_parts_free(&walker->parts);
	node_table_free(&walker->table);
	inlined_runs_free(&walker->inlined_runs);
}

bool bt_calls_walk(const struct bt_recording *recording, const struct bt_walk *walk,
		   const struct bt_call_listener *listener, struct bt_error *error)
{
	struct call_walker walker = { recording, walk, error, .listener = listener };
	const bool ok = listener->only && listener->with_inlined
				? bt_fail(error, "inlined calls have no numbers")
				: call_walker_run(&walker);

	call_walker_free(&walker);
	return ok;
}

struct bt_call_follower {
	struct call_walker walker;
};

struct bt_call_follower *bt_call_follower_new(const struct bt_recording *recording,
					      const struct bt_call_listener *listener)
{
	struct bt_call_follower *follower = calloc(1, sizeof(*follower));
	const struct bt_summary *summary = bt_recording_summary(recording);

	if (!follower)
		return NULL;
	follower->walker = (struct call_walker){ recording, .listener = listener };
	if (prepare(&follower->walker) &&
	    node_table_init(&follower->walker.table,
			    summary->has_cycles || summary->has_prediction))
		return follower;
	bt_call_follower_free(follower);
	return NULL;
}

void bt_call_follower_free(struct bt_call_follower *follower)
{
	if (follower)
		call_walker_free(&follower->walker);
	free(follower);
}

bool bt_call_follower_add(struct bt_call_follower *follower, const struct bt_batch *batch)
{
	return follow_batch(&follower->walker, batch);
}
