#include "decoder/profile/loop_nest.h"

#include "decoder/image/insn.h"
#include "decoder/profile/dispatch.h"

#include <support/util.h>

struct dfs_mark {
	uint32_t entered; /* the node's preorder number, from 1 */
	/*
	 * The highest preorder number among the node's descendants, or 0 while they are being
	 * searched.
	 */
	uint32_t left;
	uint32_t edges_done;
	uint32_t first_in;     /* the head of the list of incoming edges */
	bool follows_dispatch; /* a target of a dispatch leads here */
	bool leads_to_dispatch;
};

struct search {
	struct cfg *graph;
	struct dfs_mark *marks;
	uint32_t *order;   /* the nodes in preorder */
	uint32_t *next_in; /* for each edge, the next one with the same target */
	uint32_t *stack;
	uint32_t clock;
};

static void enter(struct search *search, uint32_t node, size_t *depth)
{
	search->order[search->clock] = node;
	search->marks[node].entered = ++search->clock;
	search->stack[(*depth)++] = node;
}

static void search_from(struct search *search, uint32_t root)
{
	size_t depth = 0;

	for (enter(search, root, &depth); depth;) {
		const struct cfg_node *node = &search->graph->nodes.items[search->stack[depth - 1]];
		struct dfs_mark *mark = &search->marks[search->stack[depth - 1]];
		struct bt_edge *edge;

		if (mark->edges_done == node->edge_count) {
			mark->left = search->clock;
			depth--;
			continue;
		}
		edge = &search->graph->edges.items[node->first_edge + mark->edges_done++];
		if (cfg_edge_dispatches(search->graph, edge))
			edge->is_back = true;
		else if (search->marks[edge->to].entered)
			edge->is_back = !search->marks[edge->to].left;
		else
			enter(search, edge->to, &depth);
	}
}

/*
 * Adds a node to the newest loop. If the node is already in another loop, its outermost loop
 * becomes a child of the newest. Returns the node whose predecessors must be added next, or NONE.
 */
static uint32_t add_to_newest_loop(struct cfg *graph, uint32_t node)
{
	const uint32_t newest = (uint32_t)graph->loops.count - 1;
	uint32_t loop = graph->nodes.items[node].loop;

	if (loop == NONE) {
		graph->nodes.items[node].loop = newest;
		return node;
	}
	while (graph->loops.items[loop].parent != NONE)
		loop = graph->loops.items[loop].parent;
	if (loop == newest)
		return NONE;
	graph->loops.items[loop].parent = newest;
	return graph->loops.items[loop].head;
}

/* A loop's body consists of the head's descendants from which the head can be reached. */
static void gather_body(const struct search *search, uint32_t head)
{
	const struct dfs_mark *top = &search->marks[head];
	struct cfg *graph = search->graph;
	size_t depth = 0;

	for (search->stack[depth++] = add_to_newest_loop(graph, head); depth;) {
		for (uint32_t edge = search->marks[search->stack[--depth]].first_in; edge != NONE;
		     edge = search->next_in[edge]) {
			uint32_t source = graph->edges.items[edge].from;
			const uint32_t entered = search->marks[source].entered;

			if (entered >= top->entered && entered <= top->left &&
			    (source = add_to_newest_loop(graph, source)) != NONE)
				search->stack[depth++] = source;
		}
	}
}

static bool is_head(const struct search *search, uint32_t node)
{
	for (uint32_t edge = search->marks[node].first_in; edge != NONE;
	     edge = search->next_in[edge])
		if (search->graph->edges.items[edge].is_back &&
		    !search->graph->nodes.items[search->graph->edges.items[edge].from].restarts)
			return true;
	return false;
}

static bool copies_register(const struct cfg *graph, const struct cfg_insn *insn)
{
	const struct bt_place place = bt_place_beside(graph->function.entry, insn->address);
	uint8_t bytes[3] = { 0 };
	const uint8_t *opcode = bytes + (insn->size == 3);

	insn_fetch(place.space, place.address, bytes, sizeof(bytes));
	return (insn->size == 2 || (insn->size == 3 && bytes[0] >> 4 == 4)) &&
	       (*opcode == 0x89 || *opcode == 0x8b) && opcode[1] >= 0xc0;
}

static bool only_copies(const struct cfg *graph, const struct cfg_node *node)
{
	for (uint32_t i = node->first; i < node->first + node->count; i++)
		if (graph->insns.items[i].kind != BT_KIND_JUMP &&
		    !copies_register(graph, &graph->insns.items[i]))
			return false;
	return true;
}

/*
 * Returns whether the head jumps straight back to itself, or does so through a block that only
 * copies registers for the next trip.
 */
static bool head_is_whole_body(const struct cfg *graph, uint32_t head)
{
	const struct cfg_node *node = &graph->nodes.items[head];

	for (uint32_t i = node->first_edge; i < node->first_edge + node->edge_count; i++) {
		const uint32_t next = graph->edges.items[i].to;

		if (next == head || (cfg_edge(graph, next, head) != NONE &&
				     only_copies(graph, &graph->nodes.items[next])))
			return true;
	}
	return false;
}

static bool is_inside(const struct cfg *graph, uint32_t node, uint32_t loop)
{
	uint32_t own = graph->nodes.items[node].loop;

	while (own < loop)
		own = graph->loops.items[own].parent;
	return own == loop;
}

/*
 * Chooses each loop's test among its conditional exits. The exit at the loop's end is preferred,
 * then the exit at its head, then any other.
 */
static void find_tests(struct cfg *graph)
{
	vec_each(edge, &graph->edges) {
		const uint32_t index = graph->nodes.items[edge->from].loop;
		struct cfg_loop *loop = index == NONE ? NULL : &graph->loops.items[index];

		if (!loop || loop->dispatches || is_inside(graph, edge->to, index) ||
		    cfg_last_insn(graph, edge->from)->kind != BT_KIND_COND)
			continue;
		if (loop->test == NONE || cfg_edge(graph, edge->from, loop->head) != NONE ||
		    (edge->from == loop->head && cfg_edge(graph, loop->test, loop->head) == NONE))
			loop->test = edge->from;
	}
}

static void mark_after_dispatch(const struct search *search)
{
	const struct cfg *graph = search->graph;
	size_t depth = 0;

	vec_each(edge, &graph->edges)
		if (cfg_edge_dispatches(graph, edge) && !search->marks[edge->to].follows_dispatch)
			search->marks[search->stack[depth++] = edge->to].follows_dispatch = true;
	while (depth) {
		const struct cfg_node *node = &graph->nodes.items[search->stack[--depth]];

		for (uint32_t i = node->first_edge; i < node->first_edge + node->edge_count; i++) {
			const uint32_t to = graph->edges.items[i].to;

			if (!search->marks[to].follows_dispatch)
				search->marks[search->stack[depth++] = to].follows_dispatch = true;
		}
	}
}

/* The body is the dispatching nodes, and whatever lies on a way from one dispatch to the next. */
static bool add_dispatch_loop(const struct search *search)
{
	struct cfg *graph = search->graph;
	size_t depth = 0;

	mark_after_dispatch(search);
	for (uint32_t i = 0; i < search->clock; i++)
		if (graph->nodes.items[search->order[i]].dispatches)
			search->marks[search->stack[depth++] = search->order[i]].leads_to_dispatch =
				true;
	if (!vec_push(&graph->loops, (struct cfg_loop){ search->stack[0], NONE, search->stack[0],
							.dispatches = true }))
		return false;
	while (depth) {
		const uint32_t node = search->stack[--depth];

		add_to_newest_loop(graph, node);
		for (uint32_t edge = search->marks[node].first_in; edge != NONE;
		     edge = search->next_in[edge]) {
			const uint32_t source = graph->edges.items[edge].from;
			struct dfs_mark *mark = &search->marks[source];

			if (mark->follows_dispatch && !mark->leads_to_dispatch) {
				mark->leads_to_dispatch = true;
				search->stack[depth++] = source;
			}
		}
	}
	return true;
}

/* Numbers the nodes, and finds the back edges. The search does not follow a dispatch. */
static void search_all(struct search *search)
{
	struct cfg *graph = search->graph;

	search->clock = 0;
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		search->marks[i] = (struct dfs_mark){ .first_in = NONE };
	vec_each(edge, &graph->edges)
		edge->is_back = false;
	if (graph->nodes.count)
		search_from(search, 0);
	vec_each(edge, &graph->edges)
		if (cfg_edge_dispatches(graph, edge) && !search->marks[edge->to].entered)
			search_from(search, edge->to);
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		if (!search->marks[i].entered)
			search_from(search, i);
}

static bool find_loops(struct search *search)
{
	struct cfg *graph = search->graph;
	bool has_dispatch;

	search_all(search);
	if (!dispatch_mark(graph, &has_dispatch))
		return false;
	if (has_dispatch)
		search_all(search);
	for (uint32_t i = 0; i < graph->edges.count; i++) {
		struct dfs_mark *target = &search->marks[graph->edges.items[i].to];

		if (cfg_edge_dispatches(graph, &graph->edges.items[i]))
			continue;
		search->next_in[i] = target->first_in;
		target->first_in = i;
	}
	for (uint32_t i = search->clock; i--;) {
		if (!is_head(search, search->order[i]))
			continue;
		if (!vec_push(&graph->loops,
			      (struct cfg_loop){ search->order[i], .parent = NONE, .test = NONE }))
			return false;
		gather_body(search, search->order[i]);
	}
	if (has_dispatch && !add_dispatch_loop(search))
		return false;
	for (size_t i = graph->loops.count; i--;) {
		struct cfg_loop *loop = &graph->loops.items[i];

		loop->depth = loop->parent == NONE ? 0 : graph->loops.items[loop->parent].depth + 1;
		loop->tests_first = !head_is_whole_body(graph, loop->head) &&
				    cfg_last_insn(graph, loop->head)->kind != BT_KIND_IND_JUMP;
		graph->max_loop_depth = MAX(graph->max_loop_depth, loop->depth + 1);
	}
	find_tests(graph);
	return true;
}

bool loop_nest_find(struct cfg *graph)
{
	const size_t count = graph->nodes.count + 1;
	struct search search = {
		.graph = graph,
		.marks = calloc(count, sizeof(*search.marks)),
		.order = calloc(count, sizeof(*search.order)),
		.next_in = calloc(graph->edges.count + 1, sizeof(*search.next_in)),
		.stack = calloc(count, sizeof(*search.stack)),
	};
	const bool ok = search.marks && search.order && search.next_in && search.stack &&
			find_loops(&search);

	free(search.marks);
	free(search.order);
	free(search.next_in);
	free(search.stack);
	return ok;
}
