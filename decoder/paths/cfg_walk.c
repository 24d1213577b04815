#include "decoder/paths/cfg_walk.h"

#include "decoder/paths/call_depth.h"

#include <support/per_thread.h>

struct located_run {
	struct known_run known;
	struct run_location location;
};

struct thread_state {
	struct call_depth depth;
	uint64_t ordinal;
	uint64_t insns;                     /* before the current item */
	VEC(struct activation) activations; /* the innermost last */
	VEC(uint64_t) states;
};

struct cfg_walker {
	const struct cfg *graphs;
	const struct cfg_visitor *visitor;
	struct run_locator locator;
	struct run_table runs; /* of struct located_run */
	PER_THREAD(struct thread_state) threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
};

static struct activation *innermost(struct thread_state *thread)
{
	struct activation *activation = vec_last(&thread->activations);

	activation->state = thread->states.items + activation->state_offset;
	return activation;
}

static bool end_innermost(const struct cfg_walker *walker, struct thread_state *thread, bool seen)
{
	struct activation *activation = innermost(thread);

	thread->activations.count--;
	thread->states.count = activation->state_offset;
	return walker->visitor->end(walker->visitor->context, activation, seen);
}

/* Ends the activations at `depth` and deeper, whose exits were not seen. */
static inline bool abandon_from(const struct cfg_walker *walker, struct thread_state *thread,
				int64_t depth)
{
	while (thread->activations.count && vec_last(&thread->activations)->depth >= depth)
		if (!end_innermost(walker, thread, false))
			return false;
	return true;
}

static bool begin(const struct cfg_walker *walker, struct thread_state *thread,
		  const struct bt_batch *batch, const struct bt_item *run,
		  const struct run_location *location)
{
	const struct cfg *graph = &walker->graphs[location->graph];
	const size_t size = walker->visitor->state_size(graph);

	if (!abandon_from(walker, thread, thread->depth.at.depth) ||
	    !vec_reserve(&thread->states, size + 1) || !vec_reserve(&thread->activations, 1))
		return false;
	thread->activations.items[thread->activations.count++] =
		(struct activation){ graph,
				     location->graph,
				     location->first_node,
				     batch->thread,
				     location->bias,
				     thread->ordinal,
				     run->time,
				     .depth = thread->depth.at.depth,
				     .state_offset = thread->states.count,
				     .insns = thread->insns };
	memset(thread->states.items + thread->states.count, 0, size * sizeof(uint64_t));
	thread->states.count += size;
	return walker->visitor->begin(walker->visitor->context, innermost(thread),
				      location->entry_kind);
}

/* Returns the activation of the innermost frame, or NULL if it has none. */
static inline struct activation *current(struct thread_state *thread)
{
	return thread->activations.count &&
			       vec_last(&thread->activations)->depth == thread->depth.at.depth
		       ? innermost(thread)
		       : NULL;
}

/*
 * Finds or begins the activation that a run belongs to. Afterwards that activation is the
 * innermost, and is at the node where the run starts.
 */
static inline bool find_activation(const struct cfg_walker *walker, struct thread_state *thread,
				   const struct bt_batch *batch, const struct bt_item *run,
				   const struct run_location *location)
{
	struct activation *known = current(thread);

	if (known && known->graph_index == location->graph && bt_item_has(run, BT_HAS_START)) {
		const bool has_jumped = known->is_in_thunk;
		uint32_t edge;

		known->is_in_thunk = false;
		if (likely(known->node == location->first_node && !has_jumped))
			return true;
		/*
		 * Execution returns to another node if the call was the last instruction of its
		 * node, or if the callee threw an exception. A thunk can jump to any node.
		 */
		edge = cfg_edge(known->graph, known->node, location->first_node);
		if (edge != NONE) {
			const bool ok = walker->visitor->cross(walker->visitor->context, known,
							       edge, false);

			known->node = location->first_node;
			return ok;
		}
	}
	return begin(walker, thread, batch, run, location);
}

static inline bool follow_piece(const struct cfg_visitor *visitor,
				const struct thread_state *thread, struct activation *activation,
				struct block_part *part, const struct run_piece *piece, bool in_run)
{
	part->before += part->insns;
	part->insns = piece->insns;
	activation->node = piece->node;
	if (visitor->needs_ordinals && (part->insns || !part->run->insns)) {
		activation->ordinal = thread->ordinal;
		activation->time = part->run->time;
		activation->insns = thread->insns + part->before + part->insns;
	}
	visitor->execute(visitor->context, activation, part);
	return piece->edge == NONE ||
	       visitor->cross(visitor->context, activation, piece->edge, in_run);
}

static bool follow_run(const struct cfg_walker *walker, struct thread_state *thread,
		       const struct bt_batch *batch, const struct bt_item *run,
		       const struct located_run *located)
{
	const struct run_location *location = &located->location;
	const struct run_piece *piece = &walker->locator.pieces.items[location->first_piece];
	const struct run_piece *last = piece + location->piece_count - 1;
	const struct cfg_visitor *visitor = walker->visitor;
	struct block_part part = { .run = run };
	struct activation *activation;

	if (!find_activation(walker, thread, batch, run, location))
		return false;
	activation = vec_last(&thread->activations);
	if (visitor->cache_transition && last->edge != NONE &&
	    located->known.effect == EFFECT_LOCAL_JUMP)
		visitor->cache_transition(
			visitor->context, activation,
			&(struct inner_run){ batch->space, run, location->first_insn, last->edge });
	for (; piece <= last; piece++)
		if (!follow_piece(visitor, thread, activation, &part, piece, piece < last))
			return false;
	activation->node = location->next_node;
	activation->is_in_thunk = location->end == RUN_ENTERS_THUNK;
	return location->end < RUN_LEAVES ||
	       end_innermost(walker, thread, location->end == RUN_LEAVES);
}

/* Applies any item to the call stack, and ends the activations that it leaves behind. */
static bool transfer(const struct cfg_walker *walker, struct thread_state *thread,
		     const struct bt_space *space, const struct bt_item *item)
{
	const struct depth_change change = call_depth_apply(&thread->depth, space, item);

	if (thread->activations.count && vec_last(&thread->activations)->is_in_thunk &&
	    vec_last(&thread->activations)->depth == change.thunk_caller &&
	    !end_innermost(walker, thread, true))
		return false;
	return abandon_from(walker, thread, change.ended_from);
}

static inline bool take_item(struct cfg_walker *walker, struct thread_state *thread,
			     const struct bt_batch *batch, const struct bt_item *item)
{
	const struct located_run *located;
	uint32_t index;

	if (unlikely(!bt_item_is_retired(item)))
		return true;
	if (unlikely(item_ends_invocations(item))) {
		if (!abandon_from(walker, thread, EVERY_DEPTH))
			return false;
		/* The call stack is about to restart, so the next activation is at depth 0. */
		thread->depth.at = (struct bt_depth){ 0 };
	}
	if (unlikely(item->type != BT_ITEM_RUN))
		return transfer(walker, thread, batch->space, item);
	index = run_table_find(&walker->runs, batch->space, item);
	located = run_table_record(&walker->runs, index);
	if (!index ||
	    (located->location.graph != NONE && !follow_run(walker, thread, batch, item, located)))
		return false;
	thread->insns += item->insns;
	return likely(call_depth_apply_plainly(&thread->depth, item, &located->known))
		       ? abandon_from(walker, thread, thread->depth.at.depth + 1)
		       : transfer(walker, thread, batch->space, item);
}

static size_t take_cached(const struct cfg_walker *walker, struct thread_state *thread,
			  const struct bt_batch *batch, size_t first)
{
	const struct cfg_visitor *visitor = walker->visitor;

	if (!visitor->take_cached || !thread->activations.count || !thread->depth.at.epoch ||
	    vec_last(&thread->activations)->depth != thread->depth.at.depth)
		return 0;
	return visitor->take_cached(visitor->context, innermost(thread), batch->space,
				    batch->items + first, batch->count - first);
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct cfg_walker *walker = context;
	struct thread_state *thread = per_thread_at(&walker->threads, batch->thread);

	if (!thread->depth.stack &&
	    !(thread->depth.stack = bt_callstack_new_sharing(walker->model_stack)))
		return false;
	if (run_table_is_full(&walker->runs)) {
		run_table_clear(&walker->runs, 1);
		walker->locator.pieces.count = 0;
	}
	for (size_t at = 0; at < batch->count; at += take_cached(walker, thread, batch, at)) {
		__builtin_prefetch(&batch->items[at] + ITEMS_AHEAD);
		if (!take_item(walker, thread, batch, &batch->items[at++]))
			return false;
		thread->ordinal++;
	}
	return !bt_callstack_failed(thread->depth.stack);
}

static bool describe(void *context, struct known_run *record, const struct bt_item *run)
{
	return run_locate(context, record->space, run, &((struct located_run *)record)->location);
}

static bool keeps_run(void *context, const struct bt_space *space, uint64_t start)
{
	uint32_t insn;

	return run_locator_find(&((const struct cfg_walker *)context)->locator, space, start,
				&insn);
}

bool cfg_walk(const struct bt_recording *recording, const struct bt_walk *walk,
	      const struct cfg *graphs, size_t graph_count, const struct cfg_visitor *visitor,
	      struct bt_error *error)
{
	struct cfg_walker walker = { graphs, .visitor = visitor,
				     .runs = { sizeof(struct located_run), describe,
					       .context = &walker.locator },
				     .model_stack = bt_callstack_new() };
	const struct profile_walk_options options = { .keeps_run = visitor->needs_ordinals
									   ? NULL
									   : keeps_run };
	bool ok =
		walker.model_stack &&
				per_thread_init(&walker.threads, bt_recording_summary(recording)) &&
				run_table_init(&walker.runs) &&
				run_locator_init(&walker.locator, graphs, graph_count)
			? profile_walk_with(recording, walk, take_batch, &walker, options, error)
			: bt_fail_no_memory(error);

	vec_each(thread, &walker.threads) {
		ok = ok && (abandon_from(&walker, thread, EVERY_DEPTH) || bt_fail_no_memory(error));
		bt_callstack_free(thread->depth.stack);
		vec_free(&thread->activations);
		vec_free(&thread->states);
	}
	vec_free(&walker.threads);
	bt_callstack_free(walker.model_stack);
	run_table_free(&walker.runs);
	run_locator_free(&walker.locator);
	return ok;
}
