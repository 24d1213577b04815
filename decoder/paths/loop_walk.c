#include "decoder/paths/loop_walk.h"

#include "decoder/paths/call_depth.h"
#include "decoder/paths/loop_runs.h"
#include "decoder/profile/profile_walk.h"

#include <support/per_thread.h>

enum {
	ITEMS_AT_ONCE = 128,
	FEW_TRIPS = 6,
};

/* One cache line. Most entries make few trips, and need no lookup in the histogram. */
struct loop_counters {
	uint64_t entries;
	uint64_t iterations;
	uint64_t entries_by_trips[FEW_TRIPS];
};

struct running_loop {
	uint64_t passes;     /* through its head; 0 if its entry was not seen */
	uint64_t entered_at; /* the index of an item */
};

/* An invocation whose position is not OUTSIDE_LOOPS. */
struct invocation {
	int64_t depth;
	uint32_t position;
	uint32_t run;     /* its latest */
	uint64_t ordinal; /* the index of that run's item */
};

struct thread_state {
	struct call_depth depth;
	uint32_t index;
	uint64_t ordinal; /* the index of the item; valid only in a search for the longest entry */
	/* Both have the innermost last. The first invocation is a placeholder, at EVERY_DEPTH. */
	VEC(struct invocation) invocations;
	VEC(struct running_loop) running;
};

struct loop_walker {
	struct loop_walk request;
	struct loop_runs runs;
	struct loop_counters *counters;
	PER_THREAD(struct thread_state) threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
};

static void keep_if_longest(const struct loop_walker *walker, uint32_t run,
			    struct bt_loop_entry entry, uint32_t loop)
{
	struct longest_entry *longest = walker->request.longest;

	if (!map_get(&longest->wanted, loop, 0) ||
	    (longest->is_found && entry.trips <= longest->entry.trips))
		return;
	entry.head = walker->request.loops[loop].head;
	entry.address = entry.head.link_address + walker->runs.details.items[run].bias;
	longest->entry = entry;
	longest->is_found = true;
}

static inline bool leave(const struct loop_walker *walker, struct thread_state *thread,
			 const struct loop_event *event, uint32_t run)
{
	const struct running_loop left = thread->running.items[--thread->running.count];
	const uint64_t trips = left.passes - event->other_passes;
	struct loop_counters *counters = &walker->counters[event->loop];

	counters->iterations -= MIN(event->iterations, counters->iterations);
	if (unlikely(!left.passes))
		return true;
	if (unlikely(walker->request.longest))
		keep_if_longest(walker, run,
				(struct bt_loop_entry){ .trips = trips,
							.thread = thread->index,
							.item = left.entered_at },
				event->loop);
	if (trips >= FEW_TRIPS)
		return histogram_add(&walker->request.trips[event->loop], trips, 1);
	counters->entries_by_trips[trips]++;
	return true;
}

/* The events happen in or after a run, whose item has the index `ordinal`. */
static inline __attribute__((always_inline)) bool apply_events(const struct loop_walker *walker,
							       struct thread_state *thread,
							       uint32_t first, uint32_t run,
							       uint64_t ordinal)
{
	const struct loop_event *event = &walker->runs.events.items[first];

	if (!first)
		return true;
	do {
		struct loop_counters *counters = &walker->counters[event->loop];

		if (event->action == LOOP_TRIP || event->action == LOOP_DISPATCH) {
			struct running_loop *running = vec_last(&thread->running) - event->above;

			running->passes += running->passes > 0;
			counters->iterations++;
		} else if (event->action == LOOP_ENTER || event->action == LOOP_JOIN) {
			const bool is_seen = event->action == LOOP_ENTER;

			if (!vec_push(&thread->running, (struct running_loop){ is_seen, ordinal }))
				return false;
			counters->entries += is_seen;
			counters->iterations += event->iterations;
		} else if (event->action == LOOP_DROP) {
			thread->running.count--;
		} else if (!leave(walker, thread, event, run)) {
			return false;
		}
	} while (!event++->is_last);
	return true;
}

static bool end_innermost(struct loop_walker *walker, struct thread_state *thread, bool seen)
{
	const struct invocation ended = thread->invocations.items[--thread->invocations.count];
	uint32_t events;

	return loop_runs_end(&walker->runs, ended.run, seen, &events) &&
	       apply_events(walker, thread, events, ended.run, ended.ordinal);
}

/* Ends the invocations at `depth` and deeper, whose exits were not seen. */
static inline bool abandon_from(struct loop_walker *walker, struct thread_state *thread,
				int64_t depth)
{
	while (unlikely(vec_last(&thread->invocations)->depth >= depth) &&
	       thread->invocations.count > 1)
		if (!end_innermost(walker, thread, false))
			return false;
	return true;
}

/*
 * Brings an invocation, or none, to a run that it did not expect: after a call at the end of a
 * node, an exception, a thunk or a gap, or at a function that begins with a loop.
 */
static bool connect(struct loop_walker *walker, struct thread_state *thread,
		    const struct invocation *invocation, uint32_t run)
{
	const uint32_t previous = invocation ? invocation->run : 0;
	const bool goes_on = walker->request.longest && invocation &&
			     loop_runs_edge(&walker->runs, previous, run) != NONE;
	uint32_t events;

	return loop_runs_connect(&walker->runs, previous, run, &events) &&
	       apply_events(walker, thread, events, run,
			    goes_on ? invocation->ordinal : thread->ordinal);
}

static void add_costs(const struct loop_walker *walker, const struct bt_item *item, uint32_t run)
{
	const struct loop_run_details *details = &walker->runs.details.items[run];

	for (uint32_t i = 0; bt_item_has(item, BT_HAS_START) && i < details->part_count; i++) {
		const struct loop_part *part = &walker->runs.parts.items[details->first_part + i];
		struct run_cost run_cost = { 0 };

		run_cost_add(&run_cost, item, part->before, part->insns);
		cost_add_execution(&walker->request.loops[part->loop].cost, &run_cost);
	}
}

static bool is_expected(const struct loop_run *run, uint32_t position)
{
	return (position == run->expected[0]) | (position == run->expected[1]);
}

static bool follow_run(struct loop_walker *walker, struct thread_state *thread,
		       struct loop_run *run, uint32_t index)
{
	const int64_t depth = thread->depth.at.depth;
	const struct invocation *known = vec_last(&thread->invocations)->depth == depth
						 ? vec_last(&thread->invocations)
						 : NULL;

	if (!is_expected(run, known ? known->position : OUTSIDE_LOOPS)) {
		if (walker->runs.details.items[index].graph == NONE)
			return true;
		if (!connect(walker, thread, known, index))
			return false;
	}
	thread->invocations.count -= known != NULL;
	run->count++;
	return (run->next_position == OUTSIDE_LOOPS ||
		vec_push(&thread->invocations, (struct invocation){ depth, run->next_position,
								    index, thread->ordinal })) &&
	       apply_events(walker, thread, run->first_event, index, thread->ordinal);
}

/* Applies any item to the call stack, and ends the invocations that it leaves behind. */
static bool transfer(struct loop_walker *walker, struct thread_state *thread,
		     const struct bt_space *space, const struct bt_item *item)
{
	const struct depth_change change = call_depth_apply(&thread->depth, space, item);
	const struct invocation *innermost = vec_last(&thread->invocations);
	/* If longjmp has left a loop, no later run may show that. */
	const bool has_left =
		change.unwinds && !loop_runs_may_matter(&walker->runs, space, item->to);

	if (innermost->depth == change.thunk_caller && innermost->position & POSITION_IN_THUNK &&
	    !end_innermost(walker, thread, true))
		return false;
	return abandon_from(walker, thread, change.ended_from - has_left);
}

static bool take_item(struct loop_walker *walker, struct thread_state *thread,
		      const struct bt_space *space, const struct bt_item *item)
{
	struct loop_run *run;
	uint32_t index;

	if (!bt_item_is_retired(item))
		return true;
	if (item_ends_invocations(item)) {
		if (!abandon_from(walker, thread, EVERY_DEPTH))
			return false;
		thread->depth.at = (struct bt_depth){ 0 };
	}
	if (item->type != BT_ITEM_RUN)
		return transfer(walker, thread, space, item);
	index = run_table_find(&walker->runs.table, space, item);
	run = run_table_record(&walker->runs.table, index);
	if (!index || !follow_run(walker, thread, run, index))
		return false;
	if (walker->request.has_costs)
		add_costs(walker, item, index);
	return call_depth_apply_plainly(&thread->depth, item, &run->known)
		       ? abandon_from(walker, thread, thread->depth.at.depth + 1)
		       : transfer(walker, thread, space, item);
}

/*
 * Takes the innermost frame's invocation off the stack of invocations, if there is one. Whether a
 * function is in a loop is hard to predict, so this function and the next do not branch on that.
 */
static inline struct invocation pop_current(struct invocation **last, int64_t depth)
{
	const bool is_known = (*last)->depth == depth;
	const struct invocation current = { depth, (*last)->position & -(uint32_t)is_known,
					    (*last)->run, 0 };

	*last -= is_known;
	return current;
}

static inline void push_current(struct invocation **last, struct invocation current)
{
	(*last)[1] = current;
	*last += current.position != OUTSIDE_LOOPS;
}

/*
 * The fast path of take_item, which keeps no costs or ordinals. It takes runs from `*next` on for
 * as long as they were guessed right and are expected. The call stack must have a frame.
 */
static bool take_usual_runs(struct loop_walker *walker, struct thread_state *thread,
			    const struct bt_space *space, const struct bt_item **next,
			    const struct bt_item *end, const uint32_t *guess)
{
	struct loop_run *runs = run_table_record(&walker->runs.table, 0);
	const struct invocation *full =
		thread->invocations.items + thread->invocations.capacity - 2;
	struct bt_callstack *stack = thread->depth.stack;
	struct invocation *last = vec_last(&thread->invocations);
	struct invocation current = pop_current(&last, thread->depth.at.depth);
	const struct bt_item *item = *next;
	bool needs_transfer = false;

	while (item < end) {
		const struct bt_item *taken = item;
		struct loop_run *run = &runs[*guess];

		if (unlikely(item->type | item->reason | item->speculation) ||
		    unlikely(!known_run_matches(&run->known, space, item)) ||
		    unlikely(!is_expected(run, current.position)))
			break;
		item++;
		run->count++;
		current.position = run->next_position;
		current.run = *guess++;
		if (unlikely(!apply_events(walker, thread, run->first_event, current.run, 0)))
			return false;
		if (run->known.effect == EFFECT_LOCAL_JUMP) {
			callstack_local_jump(stack);
		} else if (likely(last < full) && push_plainly(stack, &run->known, taken)) {
			push_current(&last, current);
			current = (struct invocation){ .depth = callstack_plain_depth(stack) };
		} else if (run->known.effect == EFFECT_RETURN && likely(!current.position) &&
			   callstack_plain_return(stack, taken)) {
			current = pop_current(&last, callstack_plain_depth(stack));
			if (unlikely(last->depth > current.depth))
				break;
		} else {
			needs_transfer = true;
			break;
		}
	}
	push_current(&last, current);
	thread->invocations.count = (size_t)(last + 1 - thread->invocations.items);
	thread->depth.at.depth = current.depth;
	*next = item;
	return needs_transfer ? transfer(walker, thread, space, item - 1)
			      : abandon_from(walker, thread, current.depth + 1);
}

/* `count` is at most ITEMS_AT_ONCE. */
static bool take_items(struct loop_walker *walker, struct thread_state *thread,
		       const struct bt_space *space, const struct bt_item *items, size_t count)
{
	const bool is_plain = !walker->request.has_costs && !walker->request.longest;
	uint32_t guesses[ITEMS_AT_ONCE];

	run_table_guess(&walker->runs.table, space, items, count, guesses);
	for (const struct bt_item *item = items; item < items + count; thread->ordinal++) {
		const struct bt_item *first = item;

		if (is_plain && thread->depth.at.epoch &&
		    !(vec_reserve(&thread->invocations, 2) &&
		      take_usual_runs(walker, thread, space, &item, items + count,
				      guesses + (item - items))))
			return false;
		if (item == first && !take_item(walker, thread, space, item++))
			return false;
	}
	return true;
}

static bool begin_thread(const struct loop_walker *walker, struct thread_state *thread,
			 uint32_t index)
{
	thread->index = index;
	thread->depth.stack = bt_callstack_new_sharing(walker->model_stack);
	return thread->depth.stack &&
	       vec_push(&thread->invocations, (struct invocation){ .depth = EVERY_DEPTH });
}

/* A run that lies only partly in a loop has its cost divided, so the loop's cost is an estimate. */
static void add_up_runs(const struct loop_walker *walker)
{
	for (size_t index = 1; index < walker->runs.table.count; index++) {
		const struct loop_run *run = run_table_record(&walker->runs.table, index);
		const struct loop_run_details *details = &walker->runs.details.items[index];

		for (uint32_t i = 0; i < details->part_count; i++) {
			const struct loop_part *part =
				&walker->runs.parts.items[details->first_part + i];
			struct bt_loop *loop = &walker->request.loops[part->loop];

			loop->insns += part->insns * run->count;
			if (walker->request.has_costs)
				loop->cost.estimated += part->splits * run->count;
		}
	}
}

static bool clear_runs(struct loop_walker *walker)
{
	uint32_t *new_indexes = calloc(walker->runs.table.count, sizeof(*new_indexes));

	if (!new_indexes)
		return false;
	add_up_runs(walker);
	vec_each(thread, &walker->threads)
		vec_each(invocation, &thread->invocations)
			new_indexes[invocation->run] = true;
	loop_runs_clear(&walker->runs, new_indexes);
	vec_each(thread, &walker->threads)
		vec_each(invocation, &thread->invocations)
			invocation->run = new_indexes[invocation->run];
	free(new_indexes);
	return true;
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct loop_walker *walker = context;
	struct thread_state *thread = per_thread_at(&walker->threads, batch->thread);

	if (!thread->depth.stack && !begin_thread(walker, thread, batch->thread->index))
		return false;
	if (run_table_is_full(&walker->runs.table) && !clear_runs(walker))
		return false;
	for (size_t at = 0; at < batch->count; at += ITEMS_AT_ONCE)
		if (!take_items(walker, thread, batch->space, batch->items + at,
				MIN(batch->count - at, ITEMS_AT_ONCE)))
			return false;
	return !bt_callstack_failed(thread->depth.stack);
}

static bool add_up_counters(const struct loop_walker *walker)
{
	for (size_t i = 0; i < walker->request.loop_count; i++) {
		const struct loop_counters *counters = &walker->counters[i];

		walker->request.loops[i].entries = counters->entries;
		walker->request.loops[i].iterations = counters->iterations;
		for (size_t trips = 0; trips < FEW_TRIPS; trips++)
			if (counters->entries_by_trips[trips] &&
			    !histogram_add(&walker->request.trips[i], trips,
					   counters->entries_by_trips[trips]))
				return false;
	}
	return true;
}

static bool keeps_run(void *context, const struct bt_space *space, uint64_t start)
{
	return loop_runs_may_matter(&((const struct loop_walker *)context)->runs, space, start);
}

bool loop_walk(const struct bt_recording *recording, const struct bt_walk *walk,
	       const struct loop_walk *request, struct bt_error *error)
{
	struct loop_walker walker = {
		.request = *request,
		.runs = { request->graphs, request->graph_count, request->first_loops,
			  .parts_are_nodes = request->has_costs },
		.counters = calloc(request->loop_count + 1, sizeof(*walker.counters)),
		.model_stack = bt_callstack_new(),
	};
	/* The longest entry is given by the index of an item, so that search needs them all. */
	const struct profile_walk_options options = { .keeps_run =
							      request->longest ? NULL : keeps_run };
	bool ok = walker.counters && walker.model_stack &&
		  per_thread_init(&walker.threads, bt_recording_summary(recording)) &&
		  loop_runs_init(&walker.runs);

	if (!ok) {
		bt_fail_no_memory(error);
	} else if ((ok = profile_walk_with(recording, walk, take_batch, &walker, options, error))) {
		add_up_runs(&walker);
		ok = add_up_counters(&walker) || bt_fail_no_memory(error);
	}
	vec_each(thread, &walker.threads) {
		bt_callstack_free(thread->depth.stack);
		vec_free(&thread->invocations);
		vec_free(&thread->running);
	}
	vec_free(&walker.threads);
	bt_callstack_free(walker.model_stack);
	free(walker.counters);
	loop_runs_free(&walker.runs);
	return ok;
}
