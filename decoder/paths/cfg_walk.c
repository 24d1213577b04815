#include "decoder/paths/cfg_walk.h"

#include "decoder/base/key_table.h"
#include "decoder/image/branch_class.h"

#include <btplug/callstack.h>
#include <support/per_thread.h>

enum {
	OUTSIDE_SLOTS = 1024
};

/* Where a run lies in a graph. It is computed once for each distinct run. */
struct run_location {
	uint32_t graph; /* NONE if the run is in none of the graphs */
	uint32_t first; /* the index of its first instruction */
	uint32_t last;  /* that of its last, or NONE if past the function's end */
	uint32_t edge;  /* the edge that its branch takes, or NONE */
	bool leaves;
	bool is_inner;
	bool enters_thunk;
	uint64_t bias;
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
	struct map graph_by_part;
	struct key_table keys;
	VEC(struct run_location) locations;
	PER_THREAD(struct thread_state) threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
	/*
	 * A cache of start addresses that are in none of the graphs. It saves most runs the lookup
	 * in `keys`.
	 */
	struct outside {
		const struct bt_space *space;
		uint64_t start;
	} outside[OUTSIDE_SLOTS];
};

static void locate_branch(struct run_location *location, const struct cfg *graph,
			  const struct bt_item *run)
{
	const struct cfg_insn *insn = &graph->insns.items[location->last];
	const bool has_branched = run->kind == insn->written_kind;
	const enum bt_kind kind = has_branched ? insn->kind : run->kind;
	const uint32_t target = is_jump(kind) && bt_item_has(run, BT_HAS_TO)
					? cfg_insn_at(graph, run->to - location->bias)
					: NONE;

	location->enters_thunk = has_branched && cfg_jumps_through_thunk(insn);
	location->leaves =
		kind == BT_KIND_RET || (is_jump(kind) && target == NONE && !location->enters_thunk);
	if (target != NONE)
		location->edge = cfg_edge(graph, graph->insns.items[location->last].node,
					  graph->insns.items[target].node);
}

/* Returns the index plus 1 of the graph that contains an address, or 0 if none does. */
static uint64_t graph_at(const struct cfg_walker *walker, const struct bt_space *space,
			 uint64_t address, struct bt_function *part)
{
	return bt_function_at(space, address, part)
		       ? map_get(&walker->graph_by_part, (uintptr_t)part->entry.binary,
				 part->entry.link_address)
		       : 0;
}

static bool keeps_run(void *context, const struct bt_space *space, uint64_t start)
{
	struct bt_function part;

	return graph_at(context, space, start, &part);
}

static struct run_location locate_run(const struct cfg_walker *walker, const struct bt_space *space,
				      const struct bt_item *run)
{
	const uint64_t start = bt_item_has(run, BT_HAS_START) ? run->start : run->from;
	struct run_location location = { .graph = NONE, .edge = NONE };
	struct bt_function part;
	const uint64_t number = graph_at(walker, space, start, &part);
	const struct cfg *graph;

	if (!number)
		return location;
	graph = &walker->graphs[number - 1];
	location.bias = part.entry.address - part.entry.link_address;
	location.first = cfg_insn_at(graph, start - location.bias);
	location.last = run->from - part.entry.address < part.size && run->from >= start
				? cfg_insn_at(graph, run->from - location.bias)
				: NONE;
	if (location.first != NONE)
		location.graph = (uint32_t)number - 1;
	if (location.last != NONE)
		locate_branch(&location, graph, run);
	location.is_inner = location.edge != NONE && is_jump(run->kind) &&
			    edge_classify(space, run->from, run->to) == EDGE_LOCAL;
	return location;
}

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
		  struct activation activation, enum entry_kind entry_kind)
{
	const size_t size = walker->visitor->state_size(activation.graph);

	activation.state_offset = thread->states.count;
	if (!vec_reserve(&thread->states, size + 1) || !vec_push(&thread->activations, activation))
		return false;
	memset(thread->states.items + thread->states.count, 0, size * sizeof(uint64_t));
	thread->states.count += size;
	return walker->visitor->begin(walker->visitor->context, innermost(thread), entry_kind);
}

static bool cross(const struct cfg_walker *walker, struct activation *activation, uint32_t edge,
		  bool in_run)
{
	const bool ok = walker->visitor->cross(walker->visitor->context, activation, edge, in_run);

	activation->node = activation->graph->edges.items[edge].to;
	return ok;
}

/*
 * Finds or begins the activation that a run belongs to. Afterwards that activation is the
 * innermost, and is at the node where the run starts.
 */
static bool find_activation(const struct cfg_walker *walker, struct thread_state *thread,
			    const struct bt_batch *batch, const struct bt_item *run,
			    const struct run_location *location)
{
	const struct cfg *graph = &walker->graphs[location->graph];
	const uint32_t node = graph->insns.items[location->first].node;
	const bool joins = bt_item_has(run, BT_HAS_START);
	const enum entry_kind entry_kind =
		!joins || location->first != graph->nodes.items[node].first ? ENTERED_INSIDE_NODE
		: node                                                      ? ENTERED_AT_NODE
									    : ENTERED_AT_FUNCTION;
	struct activation *known = thread->activations.count ? innermost(thread) : NULL;

	if (joins && known && known->depth == thread->at.depth && known->graph == graph) {
		const bool has_jumped = known->is_in_thunk;
		uint32_t edge;

		known->is_in_thunk = false;
		if (known->node == node && !has_jumped)
			return true;
		/*
		 * Execution returns to another node if the call was the last instruction of its
		 * node, or if the callee threw an exception. A thunk can jump to any node.
		 */
		edge = cfg_edge(graph, known->node, node);
		if (edge != NONE)
			return cross(walker, known, edge, false);
	}
	return abandon_from(walker, thread, thread->at.depth) &&
	       begin(walker, thread,
		     (struct activation){ graph, location->graph, node, batch->thread,
					  location->bias, thread->ordinal, run->time,
					  .depth = thread->at.depth, .insns = thread->insns },
		     entry_kind);
}

static bool follow_run(const struct cfg_walker *walker, struct thread_state *thread,
		       const struct bt_item *run, const struct run_location *location)
{
	struct activation *activation = innermost(thread);
	const struct cfg *graph = activation->graph;
	struct block_part piece = { .run = run };

	for (uint32_t at = location->first;;) {
		const struct cfg_node *node = &graph->nodes.items[activation->node];
		const uint32_t past = node->first + node->count, left = run->insns - piece.before;

		piece.insns = location->last < past ? left : MIN(past - at, left);
		if (piece.insns || !run->insns) {
			activation->ordinal = thread->ordinal;
			activation->time = run->time;
			activation->insns = thread->insns + piece.before + piece.insns;
		}
		walker->visitor->execute(walker->visitor->context, activation, &piece);
		if (location->last < past)
			break;
		if (node->fall_through == NONE)
			return end_innermost(walker, thread, false);
		if (!cross(walker, activation, node->fall_through, true))
			return false;
		piece.before += piece.insns;
		at = past;
	}
	if (location->edge != NONE)
		return cross(walker, activation, location->edge, false);
	activation->is_in_thunk = location->enters_thunk;
	if (location->leaves || run->kind == BT_KIND_ABORT)
		return end_innermost(walker, thread, location->leaves);
	return true;
}

static struct outside *outside_slot(struct cfg_walker *walker, uint64_t start)
{
	return &walker->outside[(start ^ start >> 10) % OUTSIDE_SLOTS];
}

static bool is_outside(struct cfg_walker *walker, const struct bt_space *space,
		       const struct bt_item *run)
{
	const struct outside *known = outside_slot(walker, run->start);

	return known->start == run->start && known->space == space;
}

static bool take_run(struct cfg_walker *walker, struct thread_state *thread,
		     const struct bt_batch *batch, const struct bt_item *run)
{
	const struct key key = { { run->start, run->from, run->to,
				   (uintptr_t)batch->space << 8 | run->kind } };
	const struct run_location *location = keyed_item(&walker->keys, &walker->locations, key,
							 locate_run(walker, batch->space, run));

	if (unlikely(!location))
		return false;
	if (location->graph == NONE) {
		/* An unknown start address is 0, and must not be cached. */
		if (run->start)
			*outside_slot(walker, run->start) =
				(struct outside){ batch->space, run->start };
		return true;
	}
	if (!find_activation(walker, thread, batch, run, location))
		return false;
	if (location->is_inner && walker->visitor->cache_transition)
		walker->visitor->cache_transition(
			walker->visitor->context, innermost(thread),
			&(struct inner_run){ batch->space, run, location->first, location->edge });
	return follow_run(walker, thread, run, location);
}

/* Ends the activation whose jump through a thunk has turned out to be a tail call. */
static bool end_thunk_jump(const struct cfg_walker *walker, struct thread_state *thread)
{
	return !thread->activations.count || !vec_last(&thread->activations)->is_in_thunk ||
	       vec_last(&thread->activations)->depth != thread->at.depth - 1 ||
	       end_innermost(walker, thread, true);
}

static bool take_item(struct cfg_walker *walker, struct thread_state *thread,
		      const struct bt_batch *batch, const struct bt_item *item)
{
	const bool is_run = item->type == BT_ITEM_RUN;
	const bool breaks = is_run ? bt_item_breaks_flow(item) : item->type != BT_ITEM_PAUSE;
	const uint64_t epoch = thread->at.epoch;
	enum bt_transfer transfer;

	if (unlikely(!bt_item_is_retired(item)))
		return true;
	if (unlikely(breaks)) {
		if (!abandon_from(walker, thread, INT64_MIN))
			return false;
		/* The call stack is about to restart, so the next activation is at depth 0. */
		thread->at = (struct bt_depth){ 0 };
	}
	if (is_run && !is_outside(walker, batch->space, item) &&
	    !take_run(walker, thread, batch, item))
		return false;
	thread->insns += is_run ? item->insns : 0;
	transfer = bt_callstack_apply(thread->stack, batch->space, item);
	if (transfer == BT_TRANSFER_NONE && thread->at.epoch)
		return true;
	if (unlikely(transfer == BT_TRANSFER_TAIL_CALL) && item->kind == BT_KIND_RET &&
	    !end_thunk_jump(walker, thread))
		return false;
	thread->at = bt_callstack_depth(thread->stack);
	if (breaks && !is_run)
		thread->at = (struct bt_depth){ 0 };
	if (transfer == BT_TRANSFER_START || (!breaks && epoch && thread->at.epoch != epoch))
		return abandon_from(walker, thread, INT64_MIN);
	return abandon_from(walker, thread, thread->at.depth + 1);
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
	for (size_t i = 0; i < batch->count; i++, thread->ordinal++) {
		if (!take_item(walker, thread, batch, &batch->items[i]))
			return false;
		i += take_cached(walker, thread, batch, i + 1);
	}
	return !bt_callstack_failed(thread->stack);
}

static bool index_parts(struct cfg_walker *walker, size_t graph_count)
{
	for (size_t i = 0; i < graph_count; i++) {
		const struct cfg *graph = &walker->graphs[i];
		const uintptr_t binary = (uintptr_t)graph->function.entry.binary;

		vec_each(insn, &graph->insns)
			if (insn->starts_part &&
			    !map_put(&walker->graph_by_part, binary, insn->address, i + 1))
				return false;
	}
	return true;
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
				index_parts(&walker, graph_count)
			? profile_walk_with(recording, walk, take_batch, &walker, options, error)
			: bt_fail_no_memory(error);

	vec_each(thread, &walker.threads) {
		ok = ok && (abandon_from(&walker, thread, INT64_MIN) || bt_fail_no_memory(error));
		bt_callstack_free(thread->stack);
		vec_free(&thread->activations);
		vec_free(&thread->states);
	}
	vec_free(&walker.threads);
	bt_callstack_free(walker.model_stack);
	map_free(&walker.graph_by_part);
	key_table_free(&walker.keys);
	vec_free(&walker.locations);
	return ok;
}
