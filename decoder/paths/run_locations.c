#include "decoder/paths/run_locations.h"

#include "decoder/callstack/idiom.h"

enum {
	FIRST_SLOTS = 1024,
	PREFETCH_THRESHOLD = 4096, /* fewer locations than this stay in the processor's cache */
	SLOTS_PER_RUN = 8,         /* at least, since a second probe is usually mispredicted */
};

bool run_locations_init(struct run_locations *locations, const struct cfg *graphs,
			size_t graph_count, const struct cfg_visitor *visitor)
{
	locations->graphs = graphs;
	locations->visitor = visitor;
	for (size_t i = 0; i < graph_count; i++) {
		const uintptr_t binary = (uintptr_t)graphs[i].function.entry.binary;

		vec_each(insn, &graphs[i].insns)
			if (insn->starts_part &&
			    !map_put(&locations->graph_by_part, binary, insn->address, i + 1))
				return false;
	}
	locations->slots = calloc(FIRST_SLOTS, sizeof(*locations->slots));
	locations->mask = FIRST_SLOTS - 1;
	return locations->slots;
}

void run_locations_free(struct run_locations *locations)
{
	map_free(&locations->graph_by_part);
	vec_free(&locations->all);
	vec_free(&locations->leading);
	free(locations->slots);
}

/* Returns the graph that contains an address, or NULL. */
static const struct cfg *graph_at(const struct run_locations *locations,
				  const struct bt_space *space, uint64_t address,
				  struct bt_function *part)
{
	const uint64_t number =
		bt_function_at(space, address, part)
			? map_get(&locations->graph_by_part, (uintptr_t)part->entry.binary,
				  part->entry.link_address)
			: 0;

	return number ? &locations->graphs[number - 1] : NULL;
}

static uint64_t bias_of(const struct bt_function *part)
{
	return part->entry.address - part->entry.link_address;
}

static bool is_in_loop(const struct cfg *graph, uint32_t node)
{
	return graph->nodes.items[node].loop != NONE;
}

static bool is_in_or_before_loop(const struct cfg *graph, uint32_t node)
{
	const struct cfg_node *source = &graph->nodes.items[node];

	for (uint32_t i = 0; i < source->edge_count; i++)
		if (is_in_loop(graph, graph->edges.items[source->first_edge + i].to))
			return true;
	return is_in_loop(graph, node);
}

/* Returns whether a run from an instruction can reach a loop before a call ends it. */
static bool may_reach_loop(const struct cfg *graph, uint32_t insn)
{
	for (uint32_t node = graph->insns.items[insn].node;; node++) {
		const struct cfg_node *block = &graph->nodes.items[node];

		if (is_in_or_before_loop(graph, node))
			return true;
		for (; insn < block->first + block->count; insn++)
			if (is_call(graph->insns.items[insn].kind))
				return false;
		if (block->fall_through == NONE)
			return false;
	}
}

bool run_locations_may_need(const struct run_locations *locations, const struct bt_space *space,
			    uint64_t start)
{
	struct bt_function part;
	const struct cfg *graph = graph_at(locations, space, start, &part);
	uint32_t insn;

	if (!graph || !locations->visitor->only_loops)
		return graph;
	insn = cfg_insn_at(graph, start - bias_of(&part));
	return insn != NONE && (graph->nodes.items[graph->insns.items[insn].node].follows_loop ||
				may_reach_loop(graph, insn));
}

/* A return's effect depends on the stack, and so needs no look at the code. */
static enum stack_effect effect_of(const struct bt_space *space, const struct bt_item *run)
{
	struct known_edge known;

	if (!bt_item_has(run, BT_HAS_TO))
		return EFFECT_OTHER;
	if (run->kind == BT_KIND_RET)
		return EFFECT_RETURN;
	if (!is_jump(run->kind) && !is_call(run->kind))
		return EFFECT_OTHER;
	known = edge_examine(space, run);
	if (known.idiom || known.edge == EDGE_SETJMP)
		return EFFECT_OTHER;
	if (is_call(run->kind))
		return EFFECT_CALL;
	return known.edge == EDGE_LOCAL ? EFFECT_LOCAL_JUMP : EFFECT_OTHER;
}

/* `last` is the index of the run's last instruction. */
static void locate_branch(struct run_location *location, const struct cfg *graph,
			  const struct bt_item *run, uint32_t last)
{
	const struct cfg_insn *insn = &graph->insns.items[last];
	const bool has_branched = run->kind == insn->written_kind;
	const enum bt_kind kind = has_branched ? insn->kind : run->kind;
	const uint32_t target = is_jump(kind) && bt_item_has(run, BT_HAS_TO)
					? cfg_insn_at(graph, run->to - location->bias)
					: NONE;

	if (target != NONE)
		location->last.edge = cfg_edge(graph, insn->node, graph->insns.items[target].node);
	if (location->last.edge != NONE) {
		location->next_node = graph->insns.items[target].node;
		location->is_inner = location->effect == EFFECT_LOCAL_JUMP;
	} else if (has_branched && cfg_jumps_through_thunk(insn)) {
		location->end = RUN_ENTERS_THUNK;
	} else if (kind == BT_KIND_RET || (is_jump(kind) && target == NONE)) {
		location->end = RUN_LEAVES;
	} else if (run->kind == BT_KIND_ABORT) {
		location->end = RUN_LOSES_TRACK;
	}
}

static bool is_reported(const struct run_locations *locations, const struct cfg *graph,
			uint32_t index)
{
	const struct bt_edge *edge = &graph->edges.items[index];

	return locations->visitor->execute || edge->is_back ||
	       graph->nodes.items[edge->from].loop != graph->nodes.items[edge->to].loop ||
	       cfg_edge_dispatches(graph, edge);
}

/* `last` is the index of the run's last instruction, or NONE if that is past the function's end. */
static bool cut_into_pieces(struct run_locations *locations, struct run_location *location,
			    const struct cfg *graph, uint32_t last)
{
	struct run_piece *piece = &location->last;
	uint32_t at = location->first_insn, left = location->insns;

	location->first_leading = (uint32_t)locations->leading.count;
	for (piece->node = location->first_node;; piece->node++) {
		const struct cfg_node *node = &graph->nodes.items[piece->node];
		const uint32_t past = node->first + node->count;
		const uint32_t insns = last < past ? left : MIN(past - at, left);

		piece->insns += insns;
		location->next_node = piece->node;
		location->is_beside_loops &= !is_in_loop(graph, piece->node);
		if (last < past)
			return true;
		if (node->fall_through == NONE) {
			location->end = RUN_LOSES_TRACK;
			return true;
		}
		left -= insns;
		at = past;
		if (!is_reported(locations, graph, node->fall_through))
			continue;
		if (!vec_push(&locations->leading,
			      (struct run_piece){ piece->node, piece->insns, node->fall_through }))
			return false;
		location->leading_count++;
		piece->insns = 0;
	}
}

/*
 * With `only_loops`, an activation ends where no loop is running. It is kept if it may enter a loop
 * between two runs, as after a call at the end of a node.
 */
static void end_outside_loops(struct run_location *location, const struct cfg *graph)
{
	const bool goes_on = location->end == RUN_STAYS || location->end == RUN_ENTERS_THUNK;

	if (!goes_on)
		return;
	if (location->last.edge == NONE ? is_in_or_before_loop(graph, location->next_node)
					: is_in_loop(graph, location->next_node))
		location->is_beside_loops = false;
	else
		location->end = RUN_LOSES_TRACK;
}

static bool locate(struct run_locations *locations, struct run_location *location,
		   const struct bt_item *run)
{
	const bool has_start = bt_item_has(run, BT_HAS_START);
	const uint64_t start = has_start ? run->start : run->from;
	struct bt_function part;
	const struct cfg *graph = graph_at(locations, location->space, start, &part);
	const uint32_t first = graph ? cfg_insn_at(graph, start - bias_of(&part)) : NONE;
	uint32_t node, last;

	if (first == NONE)
		return true;
	node = graph->insns.items[first].node;
	location->graph = (uint32_t)(graph - locations->graphs);
	location->bias = bias_of(&part);
	location->first_insn = first;
	location->first_node = node;
	location->is_beside_loops = locations->visitor->only_loops;
	location->entry_kind = !has_start || first != graph->nodes.items[node].first
				       ? ENTERED_INSIDE_NODE
			       : node ? ENTERED_AT_NODE
				      : ENTERED_AT_FUNCTION;
	last = run->from - part.entry.address < part.size && run->from >= start
		       ? cfg_insn_at(graph, run->from - location->bias)
		       : NONE;
	if (!cut_into_pieces(locations, location, graph, last))
		return false;
	if (location->end == RUN_STAYS)
		locate_branch(location, graph, run, last);
	if (locations->visitor->only_loops)
		end_outside_loops(location, graph);
	if (location->last.edge != NONE && !is_reported(locations, graph, location->last.edge))
		location->last.edge = NONE;
	return true;
}

static size_t run_hash(const struct bt_space *space, uint64_t start, uint64_t from, uint64_t to)
{
	return hash_pair(from + (to << 20) + (uintptr_t)space, start);
}

static void place(struct run_locations *locations, size_t index)
{
	const struct run_location *run = &locations->all.items[index];
	size_t i = run_hash(run->space, run->start, run->from, run->to);

	while (locations->slots[i & locations->mask])
		i++;
	locations->slots[i & locations->mask] = (uint32_t)index + 1;
}

static bool grow(struct run_locations *locations)
{
	const size_t count = 2 * (locations->mask + 1);
	uint32_t *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	free(locations->slots);
	locations->slots = slots;
	locations->mask = count - 1;
	for (size_t i = 0; i < locations->all.count; i++)
		place(locations, i);
	return true;
}

static bool add(struct run_locations *locations, const struct bt_space *space,
		const struct bt_item *run)
{
	struct run_location location = { .space = space,
					 .start = run->start,
					 .from = run->from,
					 .to = run->to,
					 .insns = run->insns,
					 .kind = run->kind,
					 .effect = (uint8_t)effect_of(space, run),
					 .graph = NONE,
					 .last.edge = NONE };

	if ((locations->all.count * SLOTS_PER_RUN > locations->mask && !grow(locations)) ||
	    !locate(locations, &location, run) || !vec_push(&locations->all, location))
		return false;
	place(locations, locations->all.count - 1);
	return true;
}

static inline bool is_of_run(const struct run_location *location, const struct bt_space *space,
			     const struct bt_item *run)
{
	return !((location->start ^ run->start) | (location->from ^ run->from) |
		 (location->to ^ run->to) | ((uintptr_t)location->space ^ (uintptr_t)space) |
		 (location->insns ^ run->insns) | (uint8_t)(location->kind ^ run->kind));
}

/* Returns the run's index plus 1, or 0 on allocation failure. */
static __attribute__((noinline)) uint32_t find_or_add(struct run_locations *locations,
						      const struct bt_space *space,
						      const struct bt_item *run)
{
	for (size_t i = run_hash(space, run->start, run->from, run->to);; i++) {
		const uint32_t number = locations->slots[i & locations->mask];

		if (!number)
			return add(locations, space, run) ? (uint32_t)locations->all.count : 0;
		if (is_of_run(&locations->all.items[number - 1], space, run))
			return number;
	}
}

bool run_locations_find(struct run_locations *locations, const struct bt_space *space,
			const struct bt_item *items, size_t count, uint32_t *indexes)
{
	const uint32_t *slots = locations->slots;
	const size_t mask = locations->mask;

	for (size_t i = 0; i < count; i++)
		indexes[i] =
			slots[run_hash(space, items[i].start, items[i].from, items[i].to) & mask];
	for (size_t i = 0; locations->all.count > PREFETCH_THRESHOLD && i < count; i++) {
		const struct run_location *guess = &locations->all.items[MAX(indexes[i], 1) - 1];

		__builtin_prefetch(guess);
		__builtin_prefetch(&guess->count);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t number = indexes[i];

		if (unlikely(items[i].type != BT_ITEM_RUN))
			continue;
		if (unlikely(!number ||
			     !is_of_run(&locations->all.items[number - 1], space, &items[i])) &&
		    !(number = find_or_add(locations, space, &items[i])))
			return false;
		indexes[i] = number - 1;
	}
	return true;
}
