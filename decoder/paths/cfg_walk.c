#include "decoder/paths/cfg_walk.h"

#include "decoder/callstack/plain_transfers.h"
#include "decoder/paths/run_locations.h"

#include <support/per_thread.h>

enum {
	ITEMS_AT_ONCE = 128
};

struct thread_state {
	struct bt_callstack *stack;
	struct bt_depth at;
	uint64_t ordinal;
	uint64_t insns;                     /* before the current item */
	VEC(struct activation) activations; /* the innermost last */
	VEC(uint64_t) states;
};

struct cfg_walker {
	const struct cfg *graphs;
	const struct cfg_visitor *visitor;
	struct run_locations locations;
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

	if (!abandon_from(walker, thread, thread->at.depth) ||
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
				     .depth = thread->at.depth,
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
			       vec_last(&thread->activations)->depth == thread->at.depth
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
	if (visitor->execute)
		visitor->execute(visitor->context, activation, part);
	return piece->edge == NONE ||
	       visitor->cross(visitor->context, activation, piece->edge, in_run);
}

static bool follow_run(const struct cfg_walker *walker, struct thread_state *thread,
		       const struct bt_batch *batch, const struct bt_item *run,
		       struct run_location *location)
{
	const struct cfg_visitor *visitor = walker->visitor;
	struct block_part part = { .run = run };
	struct activation *activation;

	if (!find_activation(walker, thread, batch, run, location))
		return false;
	location->count++;
	activation = vec_last(&thread->activations);
	if (visitor->cache_transition && location->is_inner)
		visitor->cache_transition(visitor->context, activation,
					  &(struct inner_run){ batch->space, run,
							       location->first_insn,
							       location->last.edge });
	for (uint32_t i = 0; i < location->leading_count; i++)
		if (!follow_piece(visitor, thread, activation, &part,
				  &walker->locations.leading.items[location->first_leading + i],
				  true))
			return false;
	if (!follow_piece(visitor, thread, activation, &part, &location->last, false))
		return false;
	activation->node = location->next_node;
	activation->is_in_thunk = location->end == RUN_ENTERS_THUNK;
	return location->end < RUN_LEAVES ||
	       end_innermost(walker, thread, location->end == RUN_LEAVES);
}

/* Returns false, having done nothing, if the run needs bt_callstack_apply. */
static inline bool transfer_plainly(struct thread_state *thread, const struct bt_item *run,
				    enum stack_effect effect)
{
	uint64_t serial;

	if (effect == EFFECT_LOCAL_JUMP) {
		callstack_local_jump(thread->stack);
		return true;
	}
	if (effect == EFFECT_CALL
		    ? !callstack_plain_call(thread->stack, run, &serial)
		    : effect != EFFECT_RETURN || !callstack_plain_return(thread->stack, run))
		return false;
	thread->at.depth = callstack_plain_depth(thread->stack);
	return true;
}

/* Ends the activation whose jump through a thunk has turned out to be a tail call. */
static bool end_thunk_jump(const struct cfg_walker *walker, struct thread_state *thread)
{
	return !thread->activations.count || !vec_last(&thread->activations)->is_in_thunk ||
	       vec_last(&thread->activations)->depth != thread->at.depth - 1 ||
	       end_innermost(walker, thread, true);
}

/* Applies any item to the call stack, and ends the activations that it leaves behind. */
static bool transfer(const struct cfg_walker *walker, struct thread_state *thread,
		     const struct bt_space *space, const struct bt_item *item, bool breaks)
{
	const uint64_t epoch = thread->at.epoch;
	const enum bt_transfer how = bt_callstack_apply(thread->stack, space, item);

	if (how == BT_TRANSFER_NONE && epoch)
		return true;
	if (unlikely(how == BT_TRANSFER_TAIL_CALL) && item->kind == BT_KIND_RET &&
	    !end_thunk_jump(walker, thread))
		return false;
	thread->at = bt_callstack_depth(thread->stack);
	if (breaks && item->type != BT_ITEM_RUN)
		thread->at = (struct bt_depth){ 0 };
	if (how == BT_TRANSFER_START || (epoch && thread->at.epoch != epoch))
		return abandon_from(walker, thread, INT64_MIN);
	/* If longjmp has left a loop, no later run may show that. */
	if (unlikely(how == BT_TRANSFER_UNWIND) && walker->visitor->only_loops &&
	    !run_locations_may_need(&walker->locations, space, item->to))
		return abandon_from(walker, thread, thread->at.depth);
	return abandon_from(walker, thread, thread->at.depth + 1);
}

static inline bool take_item(struct cfg_walker *walker, struct thread_state *thread,
			     const struct bt_batch *batch, const struct bt_item *item,
			     uint32_t index)
{
	const bool is_run = item->type == BT_ITEM_RUN;
	const bool breaks = is_run ? bt_item_breaks_flow(item) : item->type != BT_ITEM_PAUSE;
	struct run_location *location;

	if (unlikely(!bt_item_is_retired(item)))
		return true;
	if (unlikely(breaks)) {
		if (!abandon_from(walker, thread, INT64_MIN))
			return false;
		/* The call stack is about to restart, so the next activation is at depth 0. */
		thread->at = (struct bt_depth){ 0 };
	}
	if (unlikely(!is_run))
		return transfer(walker, thread, batch->space, item, breaks);
	location = &walker->locations.all.items[index];
	if (location->graph != NONE && (!location->is_beside_loops || current(thread)) &&
	    !follow_run(walker, thread, batch, item, location))
		return false;
	thread->insns += item->insns;
	return likely(thread->at.epoch && transfer_plainly(thread, item, location->effect))
		       ? abandon_from(walker, thread, thread->at.depth + 1)
		       : transfer(walker, thread, batch->space, item, breaks);
}

static size_t take_cached(const struct cfg_walker *walker, struct thread_state *thread,
			  const struct bt_batch *batch, size_t first)
{
	const struct cfg_visitor *visitor = walker->visitor;

	if (!visitor->take_cached || !thread->activations.count || !thread->at.epoch ||
	    vec_last(&thread->activations)->depth != thread->at.depth)
		return 0;
	return visitor->take_cached(visitor->context, innermost(thread), batch->space,
				    batch->items + first, batch->count - first);
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct cfg_walker *walker = context;
	struct thread_state *thread = per_thread_at(&walker->threads, batch->thread);

	if (!thread->stack && !(thread->stack = bt_callstack_new_sharing(walker->model_stack)))
		return false;
	for (size_t at = 0; at < batch->count;) {
		/* Items that the visitor's cache takes need no location. */
		const size_t count =
			walker->visitor->take_cached ? 1 : MIN(batch->count - at, ITEMS_AT_ONCE);
		const struct bt_item *items = batch->items + at;
		uint32_t indexes[ITEMS_AT_ONCE];

		if (!run_locations_find(&walker->locations, batch->space, items, count, indexes))
			return false;
		for (size_t i = 0; i < count; i++, thread->ordinal++)
			if (!take_item(walker, thread, batch, &items[i], indexes[i]))
				return false;
		at += count;
		at += take_cached(walker, thread, batch, at);
	}
	return !bt_callstack_failed(thread->stack);
}

static void add_insns(const struct cfg_visitor *visitor, const struct run_locations *locations)
{
	vec_each(location, &locations->all) {
		for (uint32_t i = 0; location->count && i <= location->leading_count; i++) {
			const struct run_piece *piece =
				i < location->leading_count
					? &locations->leading.items[location->first_leading + i]
					: &location->last;

			visitor->add_insns(visitor->context, location->graph, piece->node,
					   piece->insns * location->count);
		}
	}
}

static bool keeps_run(void *context, const struct bt_space *space, uint64_t start)
{
	return run_locations_may_need(&((const struct cfg_walker *)context)->locations, space,
				      start);
}

bool cfg_walk(const struct bt_recording *recording, const struct bt_walk *walk,
	      const struct cfg *graphs, size_t graph_count, const struct cfg_visitor *visitor,
	      struct bt_error *error)
{
	struct cfg_walker walker = { graphs, .visitor = visitor,
				     .model_stack = bt_callstack_new() };
	const struct profile_walk_options options = { .keeps_run = visitor->needs_ordinals
									   ? NULL
									   : keeps_run };
	bool ok =
		walker.model_stack &&
				per_thread_init(&walker.threads, bt_recording_summary(recording)) &&
				run_locations_init(&walker.locations, graphs, graph_count, visitor)
			? profile_walk_with(recording, walk, take_batch, &walker, options, error)
			: bt_fail_no_memory(error);

	vec_each(thread, &walker.threads) {
		ok = ok && (abandon_from(&walker, thread, INT64_MIN) || bt_fail_no_memory(error));
		bt_callstack_free(thread->stack);
		vec_free(&thread->activations);
		vec_free(&thread->states);
	}
	if (ok && visitor->add_insns)
		add_insns(visitor, &walker.locations);
	vec_free(&walker.threads);
	bt_callstack_free(walker.model_stack);
	run_locations_free(&walker.locations);
	return ok;
}
