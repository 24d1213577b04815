#include "decoder/profile/cfg.h"

#include "decoder/image/branch_class.h"
#include "decoder/image/insn.h"
#include "decoder/profile/loop_nest.h"
#include "decoder/profile/profile.h"

#include <support/util.h>

enum {
	MAX_FUNCTION_SIZE = 16 << 20 /* a symbol can claim any size */
};

static struct bt_place place_of(const struct cfg *graph, uint64_t address)
{
	return bt_place_beside(graph->function.entry, address);
}

static bool add_part(struct cfg *graph, const struct bt_function *part)
{
	const struct bt_place entry = part->entry;

	for (uint64_t offset = 0; offset < MIN(part->size, MAX_FUNCTION_SIZE);) {
		const struct bt_insn insn =
			insn_or_byte(entry.space, entry.address + offset, part->is_32bit);

		if (!vec_push(&graph->insns,
			      (struct cfg_insn){
				      .address = entry.link_address + offset,
				      .target = insn.target ? insn.target - entry.address +
								      entry.link_address
							    : 0,
				      .size = insn.size,
				      .kind = (uint8_t)insn.kind,
			      }))
			return false;
		offset += insn.size;
	}
	return true;
}

/*
 * Adds the function's cold part, if it has one. The part is found by following a jump to it,
 * because two static functions can have cold parts with the same name.
 */
static bool read_cold_part(struct cfg *graph)
{
	const struct bt_place entry = graph->function.entry;
	struct bt_function cold;

	graph->hot_count = graph->insns.count;
	vec_each(insn, &graph->insns) {
		const uint64_t target = place_of(graph, insn->target).address;

		if (is_jump(insn->kind) && insn->target &&
		    target - entry.address >= graph->function.size &&
		    in_same_function(entry.space, entry.address, target) &&
		    bt_function_at(entry.space, target, &cold))
			return add_part(graph, &cold);
	}
	return true;
}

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

/* The edge joins two instructions here. cut_nodes converts them to nodes. */
static bool add_jump(struct cfg *graph, uint32_t from, uint64_t address)
{
	const uint32_t to = cfg_insn_at(graph, address);

	if (to == NONE)
		return true;
	graph->insns.items[to].is_target = true;
	return vec_push(&graph->edges, (struct bt_edge){ .from = from, .to = to });
}

static bool add_jumps(struct cfg *graph, uint32_t index, const struct bt_counts *counts)
{
	const struct cfg_insn *insn = &graph->insns.items[index];
	const struct bt_place place = place_of(graph, insn->address);

	if (is_call(insn->kind)) {
		const uint64_t pad = space_landing_pad(place.space, place.address + insn->size);

		return !pad || add_jump(graph, index, pad - place.address + insn->address);
	}
	if (insn->kind != BT_KIND_IND_JUMP)
		return !is_jump(insn->kind) || add_jump(graph, index, insn->target);
	for (size_t i = first_branch_from(counts, place);
	     i < counts->branch_count && !bt_place_compare(&counts->branches[i].from, &place);
	     i++) {
		const struct bt_branch *branch = &counts->branches[i];

		if (branch->count && branch->to.binary == place.binary &&
		    !add_jump(graph, index, branch->to.link_address))
			return false;
	}
	return true;
}

static bool ends_node(enum bt_kind kind)
{
	return is_jump(kind) || kind == BT_KIND_RET;
}

static bool cut_nodes(struct cfg *graph)
{
	for (uint32_t i = 0; i < graph->insns.count; i++) {
		struct cfg_insn *insn = &graph->insns.items[i];

		if ((!graph->nodes.count || i == graph->hot_count || insn->is_target ||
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

	if (past == graph->hot_count || past == graph->insns.count)
		return false;
	if (ends_node(kind))
		return kind == BT_KIND_COND;
	for (uint32_t i = past; i-- > node->first;) {
		if (is_call(graph->insns.items[i].kind)) {
			const struct bt_place after =
				place_of(graph, graph->insns.items[i + 1].address);
			const size_t block = first_block_from(counts, after);

			return block < counts->block_count &&
			       !bt_place_compare(&counts->blocks[block].start, &after);
		}
	}
	return true;
}

static int by_ends(const void *left, const void *right)
{
	const struct bt_edge *a = left, *b = right;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void index_edges(struct cfg *graph)
{
	uint32_t kept = 0;

	vec_sort(&graph->edges, by_ends);
	vec_each(edge, &graph->edges) {
		struct cfg_node *source = &graph->nodes.items[edge->from];

		if (kept && !by_ends(edge, &graph->edges.items[kept - 1]))
			continue;
		if (!source->edge_count++)
			source->first_edge = kept;
		graph->edges.items[kept++] = *edge;
	}
	graph->edges.count = kept;
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		graph->nodes.items[i].fall_through = cfg_edge(graph, i, i + 1);
}

uint32_t cfg_edge(const struct cfg *graph, uint32_t from, uint32_t to)
{
	const struct cfg_node *source = &graph->nodes.items[from];

	for (uint32_t i = source->first_edge; i < source->first_edge + source->edge_count; i++)
		if (graph->edges.items[i].to == to)
			return i;
	return NONE;
}

bool cfg_build(struct cfg *graph, const struct bt_function *function,
	       const struct bt_counts *counts)
{
	*graph = (struct cfg){ .function = *function };
	if (!add_part(graph, function) || !read_cold_part(graph))
		return false;
	for (uint32_t i = 0; i < graph->insns.count; i++)
		if (!add_jumps(graph, i, counts))
			return false;
	if (!cut_nodes(graph))
		return false;
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		if (falls_through(graph, &graph->nodes.items[i], counts) &&
		    !vec_push(&graph->edges, (struct bt_edge){ .from = i, .to = i + 1 }))
			return false;
	index_edges(graph);
	/* The loops view keeps the graphs of a whole program in memory at once. */
	vec_trim(&graph->insns);
	vec_trim(&graph->nodes);
	vec_trim(&graph->edges);
	return loop_nest_find(graph);
}

void cfg_free(struct cfg *graph)
{
	vec_free(&graph->insns);
	vec_free(&graph->nodes);
	vec_free(&graph->edges);
	vec_free(&graph->loops);
}
