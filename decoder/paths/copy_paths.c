#include "decoder/paths/copy_paths.h"

#include <support/util.h>

/* Which copies the code of one containing function belongs to. */
struct container {
	VEC(uint32_t) copy_of_insn;
	/*
	 * The ranking's nodes in basic block i are those from first_node[i] to first_node[i + 1].
	 */
	VEC(uint32_t) first_node;
};

struct copy_graphs {
	VEC(struct cfg) graphs;
	VEC(struct container) containers; /* one for each graph */
	struct map edge_numbers;          /* by the two nodes */
};

/* A compiler interleaves code, so a basic block can be on the paths of several copies at once. */
struct block_state {
	uint64_t executed; /* the instructions of the current basic block so far */
	/* These serve bt_paths_visit. */
	uint64_t insns;     /* the activation's `insns` after the last piece */
	uint64_t last_copy; /* that of the last instruction, which made any call since */
	/* One for each node of the block, and as many again to build those of the next block. */
	struct open_path open[];
};

static bool add_insn(struct bt_paths *paths, size_t first_node, const struct cfg *graph,
		     const struct cfg_insn *insn, uint32_t copy)
{
	const struct cfg_insn *last = cfg_last_insn(graph, insn->node);
	size_t at = first_node;

	while (at < paths->nodes.count && paths->nodes.items[at].copy != copy)
		at++;
	if (at == paths->nodes.count &&
	    !vec_push(
		    &paths->nodes,
		    (struct bt_node){
			    .start = insn->address,
			    .copy = copy,
			    .block_start = graph->insns.items[graph->nodes.items[insn->node].first]
						   .address }))
		return false;
	paths->nodes.items[at].last = insn->address;
	paths->nodes.items[at].end = insn->address + insn->size;
	paths->nodes.items[at].insns++;
	paths->nodes.items[at].kind = insn == last ? insn->kind : BT_KIND_UNKNOWN;
	return true;
}

static bool list_nodes(struct bt_paths *paths, const struct bt_copies *copies, struct cfg *graph,
		       struct container *container)
{
	vec_each(insn, &graph->insns) {
		const struct bt_place place = bt_place_beside(graph->function.entry, insn->address);
		const uint32_t copy = bt_copies_at(copies, &place);

		if ((insn->node == container->first_node.count &&
		     !vec_push(&container->first_node, (uint32_t)paths->nodes.count)) ||
		    !vec_push(&container->copy_of_insn, copy) ||
		    (copy != BT_NO_COPY &&
		     !add_insn(paths, *vec_last(&container->first_node), graph, insn, copy)))
			return false;
		graph->max_copies =
			MAX(graph->max_copies,
			    (uint32_t)paths->nodes.count - *vec_last(&container->first_node));
	}
	return vec_push(&container->first_node, (uint32_t)paths->nodes.count);
}

bool copy_paths_prepare(struct bt_paths *paths, const struct bt_copies *copies,
			const struct bt_counts *counts)
{
	struct copy_graphs *own = paths->copy_graphs = calloc(1, sizeof(*own));
	struct map seen = { 0 };
	size_t count;
	const struct bt_copy *all = bt_copies_list(copies, &count);
	bool ok = own;

	for (const struct bt_copy *copy = all; ok && copy < all + count; copy++) {
		if (map_get(&seen, copy->container.entry.link_address, 0))
			continue;
		ok = map_put(&seen, copy->container.entry.link_address, 0, 1) &&
		     vec_push(&own->graphs, (struct cfg){ 0 }) &&
		     vec_push(&own->containers, (struct container){ 0 }) &&
		     cfg_build(vec_last(&own->graphs), &copy->container, counts) &&
		     list_nodes(paths, copies, vec_last(&own->graphs), vec_last(&own->containers));
	}
	map_free(&seen);
	return ok;
}

void copy_graphs_free(struct copy_graphs *graphs)
{
	if (!graphs)
		return;
	vec_each(graph, &graphs->graphs)
		cfg_free(graph);
	vec_each(container, &graphs->containers) {
		vec_free(&container->copy_of_insn);
		vec_free(&container->first_node);
	}
	vec_free(&graphs->graphs);
	vec_free(&graphs->containers);
	map_free(&graphs->edge_numbers);
	free(graphs);
}

/* The nodes of one basic block. */
struct node_span {
	uint32_t first;
	uint32_t count;
};

static const struct container *container_of(const struct path_pass *pass,
					    const struct activation *activation)
{
	return &pass->paths->copy_graphs->containers.items[activation->graph_index];
}

static struct node_span nodes_in(const struct container *container, uint32_t block)
{
	const uint32_t *first = &container->first_node.items[block];

	return (struct node_span){ first[0], first[1] - first[0] };
}

/* Returns the position of a copy's node in a span, or NONE. */
static uint32_t position_of(const struct bt_paths *paths, struct node_span span, uint32_t copy)
{
	for (uint32_t i = 0; i < span.count; i++)
		if (paths->nodes.items[span.first + i].copy == copy)
			return i;
	return NONE;
}

static size_t state_size(const struct cfg *graph)
{
	return (sizeof(struct block_state) + 2 * sizeof(struct open_path) * graph->max_copies) /
	       sizeof(uint64_t);
}

static void enter_node(struct path_pass *pass, uint32_t node)
{
	pass->paths->ranking.ran = true;
	pass->paths->nodes.items[node].count += !pass->wanted;
}

static bool begin(void *context, struct activation *activation, enum entry_kind entry_kind)
{
	struct path_pass *pass = context;
	struct block_state *state = activation->state;
	const struct node_span span = nodes_in(container_of(pass, activation), activation->node);

	state->insns = activation->insns;
	state->last_copy = NONE;
	for (uint32_t i = 0; i < span.count; i++) {
		enter_node(pass, span.first + i);
		if (entry_kind == ENTERED_AT_FUNCTION &&
		    !path_begin(pass->paths, activation, &state->open[i], span.first + i))
			return false;
	}
	return true;
}

/* Leaves instructions that ran on behalf of `last_copy` out of the paths of the other copies. */
static void skip_in_others(const struct bt_paths *paths, struct node_span span,
			   struct block_state *state, uint64_t insns)
{
	for (uint32_t i = 0; i < span.count; i++)
		if (paths->nodes.items[span.first + i].copy != state->last_copy)
			state->open[i].began += insns;
}

static void execute(void *context, struct activation *activation, const struct block_part *piece)
{
	const struct path_pass *pass = context;
	const struct container *container = container_of(pass, activation);
	const struct node_span span = nodes_in(container, activation->node);
	const struct cfg_node *block = &activation->graph->nodes.items[activation->node];
	struct block_state *state = activation->state;

	if (pass->wanted) {
		skip_in_others(pass->paths, span, state,
			       activation->insns - piece->insns - state->insns);
		state->insns = activation->insns;
		if (!span.count)
			state->last_copy = NONE;
	} else if (!pass->has_costs) {
		return;
	}
	for (uint32_t i = 0; span.count && i < piece->insns && state->executed < block->count;
	     i++) {
		const uint32_t copy =
			container->copy_of_insn.items[block->first + state->executed++];
		const uint32_t at = position_of(pass->paths, span, copy);

		state->last_copy = copy;
		if (pass->wanted)
			skip_in_others(pass->paths, span, state, 1);
		if (at == NONE || !pass->has_costs)
			continue;
		run_cost_add(&state->open[at].run_cost, piece->run, piece->before + i, 1);
		state->open[at].run_cost.some |= BT_CYCLES_ESTIMATED;
	}
}

static bool count_edge(struct bt_paths *paths, struct bt_edge edge)
{
	struct map *numbers = &paths->copy_graphs->edge_numbers;
	uint64_t number = map_get(numbers, edge.from, edge.to);

	if (!number && (!vec_push(&paths->edges, edge) ||
			!map_put(numbers, edge.from, edge.to, number = paths->edges.count)))
		return false;
	paths->edges.items[number - 1].count++;
	return true;
}

/*
 * Carries one copy's path over an edge of the containing function, into its place among `next`.
 * The path ends instead if the copy has no code there, or at a back edge.
 */
static bool carry_path(struct path_pass *pass, const struct activation *activation,
		       const struct bt_edge *edge, uint32_t from, const struct open_path *open_path,
		       struct open_path *next)
{
	struct bt_paths *paths = pass->paths;
	const struct node_span span = nodes_in(container_of(pass, activation), edge->to);
	const struct bt_node *node = &paths->nodes.items[from];
	const uint32_t at = position_of(paths, span, node->copy), to = span.first + at;
	const struct cfg *graph = activation->graph;
	const bool falls =
		node->kind == BT_KIND_COND &&
		graph->insns.items[graph->nodes.items[edge->to].first].address == node->end;

	/* A back edge that is not the copy's own belongs to a loop around the inlined call. */
	if (at == NONE ||
	    (edge->is_back && node->last != cfg_last_insn(graph, edge->from)->address))
		return path_finish(pass, activation, open_path, from,
				   (struct path_end){ BT_NO_NODE, falls });
	if (!pass->wanted && !count_edge(paths, (struct bt_edge){ from, to, edge->is_back, 0 }))
		return false;
	if (edge->is_back)
		return path_finish(pass, activation, open_path, from,
				   (struct path_end){ to, false });
	next[at] = *open_path;
	return !next[at].prefix || path_extend(paths, &next[at], to);
}

static bool cross(void *context, struct activation *activation, uint32_t index, bool in_run)
{
	struct path_pass *pass = context;
	const struct container *container = container_of(pass, activation);
	const struct bt_edge *edge = &activation->graph->edges.items[index];
	const struct node_span from = nodes_in(container, edge->from);
	const struct node_span to = nodes_in(container, edge->to);
	struct block_state *state = activation->state;
	struct open_path *next = state->open + activation->graph->max_copies;

	(void)in_run;
	state->executed = 0;
	for (uint32_t i = 0; i < to.count; i++) {
		enter_node(pass, to.first + i);
		next[i] = (struct open_path){ 0 };
		if (!path_begin(pass->paths, activation, &next[i], to.first + i))
			return false;
	}
	for (uint32_t i = 0; i < from.count; i++)
		if (!carry_path(pass, activation, edge, from.first + i, &state->open[i], next))
			return false;
	memcpy(state->open, next, to.count * sizeof(*next));
	return true;
}

static bool end(void *context, struct activation *activation, bool seen)
{
	struct path_pass *pass = context;
	const struct block_state *state = activation->state;
	const struct node_span span = nodes_in(container_of(pass, activation), activation->node);

	for (uint32_t i = 0; i < span.count; i++) {
		if (!seen)
			pass->paths->ranking.unfinished += !pass->wanted && state->open[i].prefix;
		else if (!path_finish(pass, activation, &state->open[i], span.first + i,
				      (struct path_end){ BT_NO_NODE, false }))
			return false;
	}
	return true;
}

bool copy_paths_walk(struct path_pass *pass, const struct bt_walk *walk, struct bt_error *error)
{
	const struct copy_graphs *own = pass->paths->copy_graphs;
	const struct cfg_visitor visitor = { .state_size = state_size,
					     .begin = begin,
					     .execute = execute,
					     .cross = cross,
					     .end = end,
					     .context = pass,
					     .needs_ordinals = pass->wanted != NULL };

	return cfg_walk(pass->paths->recording, walk, own->graphs.items, own->graphs.count,
			&visitor, error);
}
