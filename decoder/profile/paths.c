#include "decoder/profile/tracker.h"
#include "decoder/profile/trie.h"

#include <support/util.h>

/* A path under way. */
struct walker {
	uint64_t prefix; /* 0 if its beginning was not seen */
	struct spent spent;
};

struct found_path {
	struct bt_path path;
	uint64_t prefix;
};

struct bt_paths {
	struct bt_path_ranking ranking;
	const struct bt_recording *recording;
	struct cfg graph;
	struct trie prefixes;
	VEC(struct found_path) found;
	struct map found_by_end;
	VEC(struct bt_node) nodes;
	VEC(struct bt_edge) edges;
	VEC(struct bt_path) ranked;
	VEC(uint32_t) steps; /* the nodes of all paths */
};

/* One pass: it counts, or else visits the occurrences of `wanted`. */
struct path_pass {
	struct bt_paths *paths;
	const struct found_path *wanted;
	bool (*visit)(void *context, const struct bt_occurrence *found);
	void *context;
	bool stopped;
};

static size_t state_size(const struct cfg *graph)
{
	(void)graph;
	return sizeof(struct walker) / sizeof(uint64_t);
}

static bool extend(struct bt_paths *paths, struct walker *walker, uint32_t node)
{
	walker->prefix = trie_extend(&paths->prefixes, walker->prefix, node);
	return walker->prefix;
}

static bool begin(void *context, struct activation *activation, enum onset onset)
{
	const struct path_pass *pass = context;

	pass->paths->ranking.ran = true;
	pass->paths->nodes.items[activation->node].count += !pass->wanted;
	return onset != ONSET_ENTRY || extend(pass->paths, activation->state, activation->node);
}

static void execute(void *context, struct activation *activation, const struct stretch *stretch)
{
	(void)context;
	spend(&((struct walker *)activation->state)->spent, stretch->run, stretch->before,
	      stretch->insns);
}

static bool count_path(struct bt_paths *paths, const struct walker *walker, uint32_t loops_to)
{
	uint64_t number = map_get(&paths->found_by_end, walker->prefix, loops_to);
	struct bt_path *path;

	if (!number &&
	    (!vec_push(&paths->found, (struct found_path){ .path.loops_to = loops_to,
							   .prefix = walker->prefix }) ||
	     !map_put(&paths->found_by_end, walker->prefix, loops_to, number = paths->found.count)))
		return false;
	path = &paths->found.items[number - 1].path;
	paths->ranking.complete++;
	path->count++;
	path->mispredicted += walker->spent.mispredicted;
	cost_add_spent(&path->cost, &walker->spent);
	return true;
}

static bool finish(struct path_pass *pass, const struct activation *activation, uint32_t loops_to)
{
	const struct walker *walker = activation->state;
	const bool timed = spent_knows(&walker->spent, BT_HAS_CYCLES);

	if (!pass->wanted) {
		pass->paths->ranking.too_long += !walker->prefix;
		return !walker->prefix || count_path(pass->paths, walker, loops_to);
	}
	if (walker->prefix != pass->wanted->prefix || loops_to != pass->wanted->path.loops_to)
		return true;
	pass->stopped = !pass->visit(
		pass->context,
		&(struct bt_occurrence){
			activation->thread, activation->ordinal,
			pass->paths->nodes.items[activation->node].last + activation->bias,
			activation->time, timed, timed ? walker->spent.cycles : 0 });
	return !pass->stopped;
}

static bool cross(void *context, struct activation *activation, uint32_t index, bool in_run)
{
	struct path_pass *pass = context;
	struct bt_paths *paths = pass->paths;
	struct bt_edge *edge = &paths->graph.edges.items[index];
	struct walker *walker = activation->state;
	const uint16_t split = in_run ? BT_CYCLES_ESTIMATED : 0;

	edge->count += !pass->wanted;
	paths->nodes.items[edge->to].count += !pass->wanted;
	if (!edge->is_back)
		return !walker->prefix || extend(paths, walker, edge->to);
	walker->spent.some |= split;
	if (!finish(pass, activation, edge->to))
		return false;
	*walker = (struct walker){ .spent.some = split };
	return extend(paths, walker, edge->to);
}

static bool end(void *context, struct activation *activation, bool seen)
{
	struct path_pass *pass = context;

	if (seen)
		return finish(pass, activation, BT_NO_NODE);
	pass->paths->ranking.unfinished +=
		!pass->wanted && ((const struct walker *)activation->state)->prefix;
	return true;
}

static bool run_pass(struct path_pass *pass, const struct bt_walk *walk, struct bt_error *error)
{
	const struct follower follower = { state_size,          begin, execute, cross, end, pass,
					   pass->wanted != NULL };

	return track(pass->paths->recording, walk, &pass->paths->graph, 1, &follower, error);
}

static bool list_nodes(struct bt_paths *paths)
{
	const struct cfg *graph = &paths->graph;

	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		const struct node *node = &graph->nodes.items[i];
		const struct instruction *last = cfg_last_insn(graph, i);

		if (!vec_push(&paths->nodes,
			      (struct bt_node){ graph->insns.items[node->first].address,
						last->address, last->address + last->size,
						node->count, last->kind, 0 }))
			return false;
	}
	return true;
}

/* Ties go by the nodes, so that a rank does not depend on the order of history. */
static int by_count(const void *left, const void *right)
{
	const struct bt_path *a = left, *b = right;

	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	for (size_t i = 0; i < LESSER(a->node_count, b->node_count); i++)
		if (a->nodes[i] != b->nodes[i])
			return COMPARE(a->nodes[i], b->nodes[i]);
	return a->node_count != b->node_count ? COMPARE(a->node_count, b->node_count)
					      : COMPARE(a->loops_to, b->loops_to);
}

static void spell_out(struct bt_paths *paths, struct found_path *found)
{
	uint32_t *nodes = paths->steps.items + paths->steps.count;

	found->path.nodes = nodes;
	found->path.node_count = trie_length(&paths->prefixes, found->prefix);
	paths->steps.count += found->path.node_count;
	trie_spell(&paths->prefixes, found->prefix, nodes);
	for (size_t i = 0; i < found->path.node_count; i++)
		found->path.insns += paths->nodes.items[nodes[i]].insns;
}

static bool publish(struct bt_paths *paths)
{
	struct bt_path_ranking *ranking = &paths->ranking;
	size_t step_count = 1;

	vec_each(found, &paths->found)
		step_count += trie_length(&paths->prefixes, found->prefix);
	if (!vec_reserve(&paths->steps, step_count))
		return false;
	vec_each(found, &paths->found)
		spell_out(paths, found);
	vec_sort(&paths->found, by_count);
	vec_each(found, &paths->found)
		if (!vec_push(&paths->ranked, found->path))
			return false;
	vec_each(edge, &paths->graph.edges)
		if (edge->count && !vec_push(&paths->edges, *edge))
			return false;
	ranking->function = paths->graph.function;
	ranking->nodes = paths->nodes.items;
	ranking->node_count = paths->nodes.count;
	ranking->edges = paths->edges.items;
	ranking->edge_count = paths->edges.count;
	ranking->paths = paths->ranked.items;
	ranking->path_count = paths->ranked.count;
	return true;
}

static bool prepare(struct bt_paths *paths, const struct bt_walk *walk,
		    const struct bt_function *function, struct bt_error *error)
{
	struct bt_profile *profile = bt_profile_new(paths->recording, walk, error);
	const bool ok =
		profile && ((cfg_build(&paths->graph, function, bt_profile_counts(profile)) &&
			     list_nodes(paths)) ||
			    bt_fail(error, "out of memory"));

	if (ok)
		paths->ranking.gaps = bt_profile_counts(profile)->gaps;
	bt_profile_free(profile);
	return ok;
}

struct bt_paths *bt_paths_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_function *function, struct bt_error *error)
{
	struct bt_paths *paths = calloc(1, sizeof(*paths));

	if (!paths) {
		bt_fail(error, "out of memory");
		return NULL;
	}
	paths->recording = recording;
	if (prepare(paths, walk, function, error) &&
	    run_pass(&(struct path_pass){ .paths = paths }, walk, error) &&
	    (publish(paths) || bt_fail(error, "out of memory")))
		return paths;
	bt_paths_free(paths);
	return NULL;
}

void bt_paths_free(struct bt_paths *paths)
{
	if (!paths)
		return;
	cfg_free(&paths->graph);
	trie_free(&paths->prefixes);
	vec_free(&paths->found);
	map_free(&paths->found_by_end);
	vec_free(&paths->nodes);
	vec_free(&paths->edges);
	vec_free(&paths->ranked);
	vec_free(&paths->steps);
	free(paths);
}

const struct bt_path_ranking *bt_paths_ranking(const struct bt_paths *paths)
{
	return &paths->ranking;
}

enum bt_walk_end bt_paths_visit(struct bt_paths *paths, const struct bt_walk *walk, size_t index,
				bool (*visit)(void *context, const struct bt_occurrence *found),
				void *context, struct bt_error *error)
{
	struct path_pass pass = { paths, &paths->found.items[index], visit, context, false };

	if (run_pass(&pass, walk, error))
		return BT_WALK_WHOLE;
	return pass.stopped || pass_was_ended(error) ? BT_WALK_STOPPED : BT_WALK_FAILED;
}
