#include "decoder/profile/cfg.h"

#include "decoder/profile/cfg_code.h"
#include "decoder/profile/loop_nest.h"
#include "decoder/profile/profile.h"

#include <support/util.h>

uint32_t cfg_insn_at(const struct cfg *graph, uint64_t address)
{
	const bool is_cold = address - graph->function.entry.link_address >= graph->function.size;
	const size_t first = is_cold ? graph->hot_count : 0;
	const struct {
		const struct cfg_insn *items;
		size_t count;
	} part = { graph->insns.items + first,
		   is_cold ? graph->insns.count - first : graph->hot_count };
	const size_t rank = vec_rank(&part, address, address);

	return rank && address - part.items[rank - 1].address < part.items[rank - 1].size
		       ? (uint32_t)(first + rank - 1)
		       : NONE;
}

static bool ends_node(enum bt_kind kind)
{
	return is_jump(kind) || kind == BT_KIND_RET;
}

static bool cut_nodes(struct cfg *graph)
{
	for (uint32_t i = 0; i < graph->insns.count; i++) {
		struct cfg_insn *insn = &graph->insns.items[i];

		if ((!graph->nodes.count || insn->starts_part || insn->is_target ||
		     ends_node(insn[-1].kind)) &&
		    !vec_push(&graph->nodes, (struct cfg_node){ .first = i, .loop = NONE }))
			return false;
		vec_last(&graph->nodes)->count++;
		insn->node = (uint32_t)graph->nodes.count - 1;
	}
	vec_each(edge, &graph->edges) {
		edge->from = graph->insns.items[edge->from].node;
		edge->to = graph->insns.items[edge->to].node;
	}
	return true;
}

/*
 * A call that never returns, such as one to abort, is followed by an unrelated block, and an edge
 * to that block could form a false loop. So a node with a call falls through only if the profile
 * shows that the call returned.
 */
static bool falls_through(const struct cfg *graph, const struct cfg_node *node,
			  const struct bt_counts *counts)
{
	const uint32_t past = node->first + node->count;
	const enum bt_kind kind = graph->insns.items[past - 1].kind;

	if (graph->insns.items[past - 1].never_falls_through)
		return false;
	if (ends_node(kind))
		return kind == BT_KIND_COND;
	for (uint32_t i = past; i-- > node->first;) {
		if (is_call(graph->insns.items[i].kind)) {
			const struct bt_place after = bt_place_beside(
				graph->function.entry, graph->insns.items[i + 1].address);
			const size_t block = first_block_from(counts, after);

			return block < counts->block_count &&
			       !bt_place_compare(&counts->blocks[block].start, &after);
		}
	}
	return true;
}

static int by_target(const void *left, const void *right)
{
	return COMPARE(((const struct bt_edge *)left)->to, ((const struct bt_edge *)right)->to);
}

/* Appends a node's edges to the graph's, by target and without duplicates. */
static void keep_edges(struct cfg *graph, struct cfg_node *node, struct bt_edge *edges,
		       size_t count)
{
	const size_t first = graph->edges.count;

	if (count > 2) {
		qsort(edges, count, sizeof(*edges), by_target);
	} else if (count == 2 && edges[0].to > edges[1].to) {
		const uint32_t higher = edges[0].to;

		edges[0].to = edges[1].to;
		edges[1].to = higher;
	}
	for (size_t i = 0; i < count; i++)
		if (!i || edges[i].to != edges[i - 1].to)
			graph->edges.items[graph->edges.count++] = edges[i];
	node->first_edge = (uint32_t)first;
	node->edge_count = (uint32_t)(graph->edges.count - first);
}

/* Sorts the edges by source with a counting sort, and gives each node its own. */
static bool index_edges(struct cfg *graph)
{
	struct bt_edge *sorted = calloc(graph->edges.count + 1, sizeof(*sorted));
	struct cfg_node *nodes = graph->nodes.items;
	uint32_t past = 0;

	if (!sorted)
		return false;
	vec_each(edge, &graph->edges)
		nodes[edge->from].edge_count++;
	vec_each(node, &graph->nodes)
		node->first_edge = past += node->edge_count;
	vec_each(edge, &graph->edges)
		sorted[--nodes[edge->from].first_edge] = *edge;
	graph->edges.count = 0;
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		keep_edges(graph, &nodes[i], sorted + nodes[i].first_edge, nodes[i].edge_count);
		nodes[i].fall_through = cfg_edge(graph, i, i + 1);
	}
	free(sorted);
	return true;
}

uint32_t cfg_edge(const struct cfg *graph, uint32_t from, uint32_t to)
{
	const struct cfg_node *source = &graph->nodes.items[from];

	for (uint32_t i = source->first_edge; i < source->first_edge + source->edge_count; i++)
		if (graph->edges.items[i].to == to)
			return i;
	return NONE;
}

static bool calls_morestack(const struct cfg *graph, const struct cfg_insn *insn)
{
	const struct bt_place callee = bt_place_beside(graph->function.entry, insn->target);
	struct bt_function function;

	return insn->kind == BT_KIND_CALL &&
	       bt_function_at(callee.space, callee.address, &function) && function.name &&
	       starts_with(function.name, "runtime.morestack");
}

static void mark_restarts(struct cfg *graph)
{
	vec_each(edge, &graph->edges) {
		struct cfg_node *node = &graph->nodes.items[edge->from];

		for (uint32_t i = 0; !edge->to && i < node->count; i++)
			node->restarts |=
				calls_morestack(graph, &graph->insns.items[node->first + i]);
	}
}

static void mark_loop_exits(struct cfg *graph)
{
	struct cfg_node *nodes = graph->nodes.items;

	vec_each(edge, &graph->edges)
		nodes[edge->to].follows_loop |=
			nodes[edge->from].loop != NONE && nodes[edge->to].loop == NONE;
}

bool cfg_build(struct cfg *graph, const struct bt_function *function,
	       const struct bt_counts *counts)
{
	return cfg_build_cached(graph, function, counts, NULL);
}

bool cfg_build_cached(struct cfg *graph, const struct bt_function *function,
		      const struct bt_counts *counts, struct insn_cache *insn_cache)
{
	*graph = (struct cfg){ .function = *function };
	if (!cfg_read_code(graph, counts, insn_cache) || !cut_nodes(graph))
		return false;
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		if (falls_through(graph, &graph->nodes.items[i], counts) &&
		    !vec_push(&graph->edges, (struct bt_edge){ .from = i, .to = i + 1 }))
			return false;
	if (!index_edges(graph))
		return false;
	mark_restarts(graph);
	/* The loops view keeps the graphs of a whole program in memory at once. */
	vec_trim(&graph->insns);
	vec_trim(&graph->nodes);
	vec_trim(&graph->edges);
	if (!loop_nest_find(graph))
		return false;
	mark_loop_exits(graph);
	return true;
}

void cfg_free(struct cfg *graph)
{
	vec_free(&graph->insns);
	vec_free(&graph->nodes);
	vec_free(&graph->edges);
	vec_free(&graph->loops);
}
