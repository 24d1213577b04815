#include "decoder/paths/run_locations.h"

bool run_locator_init(struct run_locator *locator, const struct cfg *graphs, size_t graph_count)
{
	locator->graphs = graphs;
	for (size_t i = 0; i < graph_count; i++) {
		const uintptr_t binary = (uintptr_t)graphs[i].function.entry.binary;

		vec_each(insn, &graphs[i].insns)
			if (insn->starts_part &&
			    !map_put(&locator->graph_by_part, binary, insn->address, i + 1))
				return false;
	}
	return true;
}

void run_locator_free(struct run_locator *locator)
{
	map_free(&locator->graph_by_part);
	vec_free(&locator->pieces);
}

/* Returns the graph that contains an address, or NULL. */
static const struct cfg *graph_at(const struct run_locator *locator, const struct bt_space *space,
				  uint64_t address, struct bt_function *part)
{
	const uint64_t number =
		bt_function_at(space, address, part)
			? map_get(&locator->graph_by_part, (uintptr_t)part->entry.binary,
				  part->entry.link_address)
			: 0;

	return number ? &locator->graphs[number - 1] : NULL;
}

static uint64_t bias_of(const struct bt_function *part)
{
	return part->entry.address - part->entry.link_address;
}

const struct cfg *run_locator_find(const struct run_locator *locator, const struct bt_space *space,
				   uint64_t address, uint32_t *insn)
{
	struct bt_function part;
	const struct cfg *graph = graph_at(locator, space, address, &part);

	*insn = graph ? cfg_insn_at(graph, address - bias_of(&part)) : NONE;
	return graph;
}

/* `last` is the index of the run's last instruction. Returns the edge that it takes, or NONE. */
static uint32_t locate_branch(struct run_location *location, const struct cfg *graph,
			      const struct bt_item *run, uint32_t last)
{
	const struct cfg_insn *insn = &graph->insns.items[last];
	const bool has_branched = run->kind == insn->written_kind;
	const enum bt_kind kind = has_branched ? insn->kind : run->kind;
	const uint32_t target = is_jump(kind) && bt_item_has(run, BT_HAS_TO)
					? cfg_insn_at(graph, run->to - location->bias)
					: NONE;
	const uint32_t edge =
		target == NONE ? NONE
			       : cfg_edge(graph, insn->node, graph->insns.items[target].node);

	if (edge != NONE)
		location->next_node = graph->insns.items[target].node;
	else if (has_branched && cfg_jumps_through_thunk(insn))
		location->end = RUN_ENTERS_THUNK;
	else if (kind == BT_KIND_RET || (is_jump(kind) && target == NONE))
		location->end = RUN_LEAVES;
	else if (run->kind == BT_KIND_ABORT)
		location->end = RUN_LOSES_TRACK;
	return edge;
}

/* `last` is the index of the run's last instruction, or NONE if that is past the function's end. */
static bool cut_into_pieces(struct run_locator *locator, struct run_location *location,
			    const struct bt_item *run, uint32_t last)
{
	const struct cfg *graph = &locator->graphs[location->graph];
	uint32_t at = location->first_insn, left = run->insns;

	location->first_piece = (uint32_t)locator->pieces.count;
	for (uint32_t index = location->first_node;; index++) {
		const struct cfg_node *node = &graph->nodes.items[index];
		const uint32_t past = node->first + node->count;
		struct run_piece piece = { index, MIN(past - at, left), node->fall_through };

		location->next_node = index;
		if (last < past)
			piece = (struct run_piece){ index, left,
						    locate_branch(location, graph, run, last) };
		else if (piece.edge == NONE)
			location->end = RUN_LOSES_TRACK;
		if (!vec_push(&locator->pieces, piece))
			return false;
		location->piece_count++;
		if (last < past || piece.edge == NONE)
			return true;
		left -= piece.insns;
		at = past;
	}
}

/* Returns the index of the run's last instruction, or NONE if that is outside the part. */
static uint32_t find_last(const struct cfg *graph, const struct bt_function *part,
			  const struct bt_item *run, uint32_t first)
{
	const uint64_t address = run->from - bias_of(part);
	const size_t counted = (size_t)first + run->insns - 1;

	if (run->from - part->entry.address >= part->size || run->from < run->start)
		return NONE;
	return counted < graph->insns.count && graph->insns.items[counted].address == address
		       ? (uint32_t)counted
		       : cfg_insn_at(graph, address);
}

bool run_locate(struct run_locator *locator, const struct bt_space *space,
		const struct bt_item *run, struct run_location *location)
{
	const bool has_start = bt_item_has(run, BT_HAS_START);
	const uint64_t start = has_start ? run->start : run->from;
	struct bt_function part;
	const struct cfg *graph = graph_at(locator, space, start, &part);
	const uint32_t first = graph ? cfg_insn_at(graph, start - bias_of(&part)) : NONE;
	uint32_t node;

	*location = (struct run_location){ .graph = NONE };
	if (first == NONE)
		return true;
	node = graph->insns.items[first].node;
	location->graph = (uint32_t)(graph - locator->graphs);
	location->bias = bias_of(&part);
	location->first_insn = first;
	location->first_node = node;
	location->entry_kind = !has_start || first != graph->nodes.items[node].first
				       ? ENTERED_INSIDE_NODE
			       : node ? ENTERED_AT_NODE
				      : ENTERED_AT_FUNCTION;
	return cut_into_pieces(locator, location, run, find_last(graph, &part, run, first));
}
