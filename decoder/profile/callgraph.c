/*
 * Builds a profile and a call tree from one decoding. The blocks of the profile overlap, so a visit
 * adds them up in a window of instructions that slides through the code.
 */
#include "decoder/calltree/calltree.h"
#include "decoder/image/insn.h"
#include "decoder/profile/profile.h"
#include "decoder/profile/run_counts.h"

#include <btplug/callgraph.h>

struct bt_callgraph {
	const struct bt_recording *recording;
	const struct bt_walk *walk;
	struct bt_profile *profile;
	/* By space and run-time addresses, which are quick to find. */
	struct key_table address_keys;
	VEC(struct call_total) by_address;
	struct key_table place_keys;
	VEC(struct bt_work) by_place;
};

struct call_total {
	const struct bt_space *space;
	uint64_t from;
	uint64_t to;
	struct bt_work work;
};

struct window_insn {
	struct bt_place place;
	uint64_t count;
	uint64_t cycles;
	uint8_t size;
	bool starts_run;
};

struct sweep {
	const struct bt_callgraph *graph;
	bool (*visit)(void *context, const struct bt_graph_insn *insn);
	void *context;
	VEC(struct window_insn) window; /* sorted, and in one binary */
	size_t visited;                 /* the instructions at the start of the window */
	size_t next_branch;
	VEC(struct bt_graph_edge) edges;
	struct insn_cache insns;
};

static bool count_runs(void *context, bool (*visit)(void *context, const struct bt_batch *batch),
		       void *visit_context, struct segment_hook *hook, struct bt_error *error)
{
	struct bt_callgraph *graph = context;
	struct run_counts counts = { .omissions = BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS,
				     .visit_calls = visit,
				     .calls_context = visit_context,
				     .calls_hook = hook };

	graph->profile = profile_collect(&counts, graph->recording, graph->walk, error);
	return graph->profile;
}

static bool add_calls(void *context, const struct bt_calltree *tree)
{
	struct bt_callgraph *graph = context;

	for (uint32_t i = 0, count = bt_calltree_counts(tree)->node_count; i < count; i++) {
		const struct bt_call_node node = bt_calltree_node(tree, i);
		const struct key key = { { (uintptr_t)node.space, node.call_site, node.entry } };
		struct call_total *total;

		if (!node.call_site)
			continue;
		total = keyed_item(
			&graph->address_keys, &graph->by_address, key,
			(struct call_total){ node.space, node.call_site, .to = node.entry });
		if (!total)
			return false;
		bt_work_add(&total->work, &node.total);
	}
	return true;
}

static struct key edge_key(const struct bt_place *from, const struct bt_place *to)
{
	return (struct key){ { (uintptr_t)from->binary, from->link_address, (uintptr_t)to->binary,
			       to->link_address } };
}

static bool place_calls(struct bt_callgraph *graph)
{
	vec_each(call, &graph->by_address) {
		const struct bt_place from = bt_place_at(call->space, call->from),
				      to = bt_place_at(call->space, call->to);
		const struct key key = edge_key(&from, &to);
		struct bt_work *work = keyed_item(&graph->place_keys, &graph->by_place, key,
						  (struct bt_work){ 0 });

		if (!work)
			return false;
		bt_work_add(work, &call->work);
	}
	return true;
}

static bool build(struct bt_callgraph *graph, struct bt_error *error)
{
	const struct bt_calltree_options options = { add_calls, .context = graph };
	const struct history_source source = { count_runs, graph };
	/* Cycles are shared out among other runs for a call tree than for a profile. */
	const bool decodes_once = !bt_recording_summary(graph->recording)->has_cycles;
	struct bt_calltree *tree;

	tree = calltree_new_flattened(graph->recording, graph->walk, &options,
				      decodes_once ? &source : NULL, error);
	if (!tree)
		return false;
	bt_calltree_free(tree);
	/* The profile comes last, so that it is not in memory beside the tree. */
	return (decodes_once || count_runs(graph, NULL, NULL, NULL, error)) &&
	       (place_calls(graph) || bt_fail_no_memory(error));
}

struct bt_callgraph *bt_callgraph_new(const struct bt_recording *recording,
				      const struct bt_walk *walk, struct bt_error *error)
{
	struct bt_callgraph *graph = calloc(1, sizeof(*graph));

	if (!graph) {
		bt_fail_no_memory(error);
		return NULL;
	}
	*graph = (struct bt_callgraph){ recording, .walk = walk };
	if (build(graph, error))
		return graph;
	bt_callgraph_free(graph);
	return NULL;
}

void bt_callgraph_free(struct bt_callgraph *graph)
{
	if (!graph)
		return;
	bt_profile_free(graph->profile);
	key_table_free(&graph->address_keys);
	vec_free(&graph->by_address);
	key_table_free(&graph->place_keys);
	vec_free(&graph->by_place);
	free(graph);
}

const struct bt_counts *bt_callgraph_counts(const struct bt_callgraph *graph)
{
	return bt_profile_counts(graph->profile);
}

static inline int compare_places(const struct bt_place *a, const struct bt_place *b)
{
	return a->binary == b->binary ? COMPARE(a->link_address, b->link_address)
				      : bt_place_compare(a, b);
}

static int by_target(const void *left, const void *right)
{
	return compare_places(&((const struct bt_graph_edge *)left)->to,
			      &((const struct bt_graph_edge *)right)->to);
}

/* A profile lists a branch once for each thread name. */
static void merge_edges(struct sweep *sweep)
{
	struct bt_graph_edge *edges = sweep->edges.items;
	size_t last = 0;

	vec_sort(&sweep->edges, by_target);
	for (size_t i = 1; i < sweep->edges.count; i++) {
		if (by_target(&edges[last], &edges[i]))
			edges[++last] = edges[i];
		else
			edges[last].count += edges[i].count;
	}
	sweep->edges.count = last + 1;
}

/* Takes the branches from an instruction's place, which are the next ones, and visits it. */
static bool visit_insn(struct sweep *sweep, const struct window_insn *own)
{
	const struct bt_callgraph *graph = sweep->graph;
	const struct bt_counts *counts = bt_callgraph_counts(graph);
	struct bt_graph_insn insn = { own->place,
				      { own->count, .cycles = own->cycles },
				      .starts_run = own->starts_run };

	sweep->edges.count = 0;
	for (; sweep->next_branch < counts->branch_count; sweep->next_branch++) {
		const struct bt_branch *branch = &counts->branches[sweep->next_branch];
		const struct key key = edge_key(&branch->from, &branch->to);
		size_t call;

		if (compare_places(&branch->from, &own->place))
			break;
		if (!branch->count)
			continue;
		call = key_table_find(&graph->place_keys, &key);
		insn.own.mispredicts += branch->mispredicted;
		if (!vec_push(&sweep->edges,
			      (struct bt_graph_edge){ branch->to, branch->kind, call, branch->count,
						      call ? graph->by_place.items[call - 1]
							   : (struct bt_work){ 0 } }))
			return false;
	}
	if (sweep->edges.count > 1)
		merge_edges(sweep);
	insn.edges = sweep->edges.items;
	insn.edge_count = sweep->edges.count;
	return !(own->count || own->cycles || insn.edge_count) ||
	       sweep->visit(sweep->context, &insn);
}

/* Visits all that lies before a place, or all that is left if `limit` is NULL. */
static bool visit_before(struct sweep *sweep, const struct bt_place *limit)
{
	const struct bt_counts *counts = bt_callgraph_counts(sweep->graph);

	for (;;) {
		const bool has_branch = sweep->next_branch < counts->branch_count;
		const bool has_insn = sweep->visited < sweep->window.count;
		/* A sample's first branch has no block. */
		const bool is_lone_branch =
			has_branch &&
			(!has_insn ||
			 compare_places(&counts->branches[sweep->next_branch].from,
					&sweep->window.items[sweep->visited].place) < 0);
		struct window_insn next;

		if (!has_branch && !has_insn)
			return true;
		next = is_lone_branch
			       ? (struct window_insn){ counts->branches[sweep->next_branch].from,
						       .starts_run = true }
			       : sweep->window.items[sweep->visited];
		if (limit && compare_places(&next.place, limit) >= 0)
			return true;
		sweep->visited += !is_lone_branch;
		if (!visit_insn(sweep, &next))
			return false;
	}
}

static bool insert_insn(struct sweep *sweep, size_t index, const struct bt_place *place,
			bool is_32bit)
{
	const struct block one = block_scan_cached(&sweep->insns, place->space, place->address,
						   place->address + 1, is_32bit);
	const uint64_t size = one.last + one.branch.size - place->address;

	if (!vec_reserve(&sweep->window, 1))
		return false;
	if (index < sweep->window.count)
		memmove(&sweep->window.items[index + 1], &sweep->window.items[index],
			(sweep->window.count - index) * sizeof(struct window_insn));
	sweep->window.count++;
	/* Bytes that do not decode count as one instruction each. */
	sweep->window.items[index] = (struct window_insn){ *place, .size = (uint8_t)MAX(size, 1) };
	return true;
}

/* The window has nothing left to visit before the block's start. */
static bool add_block(struct sweep *sweep, const struct bt_block *block)
{
	struct bt_place place = block->start;
	uint64_t cycles = block->cost.cycles;
	size_t index;

	if (sweep->visited == sweep->window.count)
		sweep->visited = sweep->window.count = 0;
	index = sweep->visited;
	for (uint32_t left = MAX(block->insns, 1); left; left--) {
		const uint64_t share = cycles ? cycles / left : 0;
		struct window_insn *insn;

		/* A jump over a prefix makes instructions overlap. */
		while (index < sweep->window.count &&
		       sweep->window.items[index].place.link_address < place.link_address)
			index++;
		if ((index == sweep->window.count ||
		     sweep->window.items[index].place.link_address != place.link_address) &&
		    !insert_insn(sweep, index, &place, block->is_32bit))
			return false;
		insn = &sweep->window.items[index++];
		insn->count += block->insns ? block->count : 0;
		insn->cycles += share;
		insn->starts_run |= place.address == block->start.address;
		cycles -= share;
		place = bt_place_beside(place, place.link_address + insn->size);
	}
	return true;
}

bool bt_callgraph_visit(const struct bt_callgraph *graph,
			bool (*visit)(void *context, const struct bt_graph_insn *insn),
			void *context)
{
	const struct bt_counts *counts = bt_callgraph_counts(graph);
	struct sweep sweep = { graph, visit, .context = context };
	bool ok = true;

	for (size_t i = 0; ok && i < counts->block_count; i++)
		ok = visit_before(&sweep, &counts->blocks[i].start) &&
		     add_block(&sweep, &counts->blocks[i]);
	ok = ok && visit_before(&sweep, NULL);
	vec_free(&sweep.window);
	vec_free(&sweep.edges);
	insn_cache_free(&sweep.insns);
	return ok;
}
