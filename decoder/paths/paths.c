/* Counts the paths through one function, as a visitor of cfg_walk, and ranks them. */
#include "decoder/paths/copy_paths.h"
#include "decoder/paths/path_cache.h"

#include <support/util.h>

static size_t state_size(const struct cfg *graph)
{
	(void)graph;
	return sizeof(struct open_path) / sizeof(uint64_t);
}

static bool begin(void *context, struct activation *activation, enum entry_kind entry_kind)
{
	const struct path_pass *pass = context;

	pass->paths->ranking.ran = true;
	pass->paths->nodes.items[activation->node].count += !pass->wanted;
	return entry_kind != ENTERED_AT_FUNCTION ||
	       path_begin(pass->paths, activation, activation->state, activation->node);
}

static void execute(void *context, struct activation *activation, const struct block_part *piece)
{
	(void)context;
	run_cost_add(&((struct open_path *)activation->state)->run_cost, piece->run, piece->before,
		     piece->insns);
}

static inline void add_cost(struct bt_paths *paths, uint64_t number,
			    const struct run_cost *run_cost)
{
	struct bt_path *path = &paths->found.items[number - 1].path;

	path->mispredicted += run_cost->mispredicted;
	cost_add_execution(&path->cost, run_cost);
}

static void add_count(struct bt_paths *paths, uint64_t number, uint64_t count)
{
	if (!number)
		return;
	paths->ranking.complete += count;
	paths->found.items[number - 1].path.count += count;
}

static bool count_path(struct bt_paths *paths, const struct open_path *open_path,
		       struct path_end end)
{
	const uint64_t end_key = (uint64_t)end.falls_out << 32 | end.loops_to;
	uint64_t number;

	if (open_path->prefix & PATH_LEFT_OUT) {
		paths->ranking.complete++;
		paths->ranking.left_out++;
		return true;
	}
	number = map_get(&paths->found_by_end, open_path->prefix, end_key);
	if (!number &&
	    (!path_trie_charge(&paths->prefixes, open_path->prefix) ||
	     !vec_push(&paths->found, (struct found_path){ .path.loops_to = end.loops_to,
							   .path.falls_out = end.falls_out,
							   .prefix = open_path->prefix }) ||
	     !map_put(&paths->found_by_end, open_path->prefix, end_key,
		      number = paths->found.count)))
		return false;
	add_count(paths, number, 1);
	add_cost(paths, number, &open_path->run_cost);
	return true;
}

bool path_finish(struct path_pass *pass, const struct activation *activation,
		 const struct open_path *open_path, uint32_t last_node, struct path_end end)
{
	const bool timed = run_cost_has(&open_path->run_cost, BT_HAS_CYCLES);

	if (!pass->wanted) {
		pass->paths->ranking.too_long += !open_path->prefix;
		return !open_path->prefix || count_path(pass->paths, open_path, end);
	}
	if (open_path->prefix != pass->wanted->prefix ||
	    end.loops_to != pass->wanted->path.loops_to ||
	    end.falls_out != pass->wanted->path.falls_out)
		return true;
	pass->stopped = !pass->visit(
		pass->context, &(struct bt_occurrence){ activation->thread, activation->ordinal,
							pass->paths->nodes.items[last_node].last +
								activation->bias,
							activation->time, timed,
							timed ? open_path->run_cost.cycles : 0,
							activation->insns - open_path->began });
	return !pass->stopped;
}

static bool finish(struct path_pass *pass, const struct activation *activation, uint32_t loops_to)
{
	return path_finish(pass, activation, activation->state, activation->node,
			   (struct path_end){ loops_to, false });
}

static void count_edge(struct bt_paths *paths, uint32_t index, uint64_t count)
{
	struct bt_edge *edge = &paths->graph.edges.items[index];

	edge->count += count;
	paths->nodes.items[edge->to].count += count;
}

static bool cross(void *context, struct activation *activation, uint32_t index, bool in_run)
{
	struct path_pass *pass = context;
	struct bt_paths *paths = pass->paths;
	const struct bt_edge *edge = &paths->graph.edges.items[index];
	struct open_path *open_path = activation->state;
	const uint16_t split = in_run ? BT_CYCLES_ESTIMATED : 0;

	count_edge(paths, index, !pass->wanted);
	if (!edge->is_back)
		return !open_path->prefix || path_extend(paths, open_path, edge->to);
	open_path->run_cost.some |= split;
	if (!finish(pass, activation, edge->to))
		return false;
	*open_path = (struct open_path){ .run_cost.some = split };
	return path_begin(paths, activation, open_path, edge->to);
}

static bool end(void *context, struct activation *activation, bool seen)
{
	struct path_pass *pass = context;

	if (seen)
		return finish(pass, activation, BT_NO_NODE);
	pass->paths->ranking.unfinished +=
		!pass->wanted && ((const struct open_path *)activation->state)->prefix;
	return true;
}

/* Adds the executions that a cached transition has counted to its paths, edges and nodes. */
static void flush_transition(struct bt_paths *paths, const struct path_transition *transition)
{
	const struct cfg *graph = &paths->graph;

	if (!transition->count)
		return;
	add_count(paths, transition->finished_inside, transition->count);
	add_count(paths, transition->finished, transition->count);
	for (uint32_t node = transition->first_node;
	     node != graph->edges.items[transition->edge].from;) {
		count_edge(paths, graph->nodes.items[node].fall_through, transition->count);
		node = graph->edges.items[graph->nodes.items[node].fall_through].to;
	}
	count_edge(paths, transition->edge, transition->count);
}

/*
 * Extends a transition over one edge. Returns false if that leads to a prefix or a path that has
 * not been seen before.
 */
static bool trace_edge(const struct bt_paths *paths, const struct bt_edge *edge,
		       struct path_transition *transition, uint32_t *finished)
{
	const uint64_t found =
		edge->is_back ? map_get(&paths->found_by_end, transition->next_prefix, edge->to)
			      : 0;
	const uint64_t next = trie_find(&paths->prefixes.trie,
					edge->is_back ? 0 : transition->next_prefix, edge->to);

	if (!next || (edge->is_back && (!found || *finished)) || (next | found) > UINT32_MAX)
		return false;
	*finished |= (uint32_t)found;
	transition->next_prefix = (uint32_t)next;
	transition->next_node = edge->to;
	return true;
}

static bool trace_run(const struct bt_paths *paths, const struct inner_run *inner,
		      struct path_transition *transition)
{
	const struct cfg *graph = &paths->graph;
	const struct bt_edge *closing = &graph->edges.items[inner->edge];

	while (transition->next_node != closing->from) {
		const struct cfg_node *node = &graph->nodes.items[transition->next_node];

		if (!transition->finished_inside)
			transition->insns_inside = node->first + node->count - inner->first_insn;
		if (node->fall_through == NONE || transition->insns_inside >= inner->run->insns ||
		    !trace_edge(paths, &graph->edges.items[node->fall_through], transition,
				&transition->finished_inside))
			return false;
	}
	return trace_edge(paths, closing, transition, &transition->finished);
}

static void cache_transition(void *context, const struct activation *activation,
			     const struct inner_run *inner)
{
	const struct path_pass *pass = context;
	const struct bt_item *run = inner->run;
	const uint64_t prefix = ((const struct open_path *)activation->state)->prefix;
	struct path_transition *slot = path_cache_slot(pass->cache, prefix, run);
	struct path_transition transition = { inner->space,
					      run->start,
					      run->from,
					      run->to,
					      (uint32_t)prefix,
					      .next_prefix = (uint32_t)prefix,
					      .first_node = activation->node,
					      .next_node = activation->node,
					      .edge = inner->edge };

	if (!prefix || prefix > UINT32_MAX || !is_cacheable(run) ||
	    !trace_run(pass->paths, inner, &transition))
		return;
	flush_transition(pass->paths, slot);
	*slot = transition;
}

static inline void add_transition_cost(struct bt_paths *paths, struct run_cost *run_cost,
				       const struct path_transition *transition,
				       const struct bt_item *run)
{
	const uint32_t before = transition->finished_inside ? transition->insns_inside : 0;

	if (transition->finished_inside) {
		run_cost_add(run_cost, run, 0, before);
		run_cost->some |= BT_CYCLES_ESTIMATED;
		add_cost(paths, transition->finished_inside, run_cost);
		*run_cost = (struct run_cost){ .some = BT_CYCLES_ESTIMATED };
	}
	run_cost_add(run_cost, run, before, run->insns - before);
	if (transition->finished) {
		add_cost(paths, transition->finished, run_cost);
		*run_cost = (struct run_cost){ 0 };
	}
}

static size_t take_cached(void *context, struct activation *activation,
			  const struct bt_space *space, const struct bt_item *items, size_t count)
{
	const struct path_pass *pass = context;
	struct open_path *open_path = activation->state;
	struct run_cost run_cost = open_path->run_cost;
	uint64_t prefix = open_path->prefix;
	size_t done = 0;

	for (struct path_transition *known;
	     done < count && (known = path_cache_find(pass->cache, space, prefix, &items[done]));
	     done++) {
		__builtin_prefetch(&items[done] + ITEMS_AHEAD);
		if (pass->has_costs)
			add_transition_cost(pass->paths, &run_cost, known, &items[done]);
		known->count++;
		prefix = known->next_prefix;
		activation->node = known->next_node;
	}
	*open_path = (struct open_path){ .prefix = prefix, .run_cost = run_cost };
	return done;
}

static bool has_costs(const struct bt_summary *summary)
{
	return summary->has_cycles || summary->has_prediction || bt_has_durations(summary);
}

static bool walk_function(struct path_pass *pass, const struct bt_walk *walk,
			  struct bt_error *error)
{
	/* The cache only saves time, so the walk goes ahead if it cannot be allocated. */
	struct path_cache *cache = pass->cache = pass->wanted ? NULL : calloc(1, sizeof(*cache));
	const struct cfg_visitor visitor = { state_size,
					     begin,
					     execute,
					     cross,
					     end,
					     pass,
					     pass->wanted != NULL,
					     cache ? cache_transition : NULL,
					     .take_cached = cache ? take_cached : NULL };
	const bool ok =
		cfg_walk(pass->paths->recording, walk, &pass->paths->graph, 1, &visitor, error);

	for (size_t i = 0; cache && i < PATH_CACHE_SLOTS; i++)
		flush_transition(pass->paths, &cache->slots[i]);
	free(cache);
	return ok;
}

static bool run_pass(struct path_pass *pass, const struct bt_walk *walk, struct bt_error *error)
{
	pass->has_costs = has_costs(bt_recording_summary(pass->paths->recording));
	return (pass->paths->copy_graphs ? copy_paths_walk : walk_function)(pass, walk, error);
}

struct counting {
	struct bt_paths *paths;
	const struct bt_walk *walk;
};

static bool count_from_zero(void *context, struct bt_error *error)
{
	const struct counting *counting = context;
	struct bt_paths *paths = counting->paths;
	struct bt_path_ranking *ranking = &paths->ranking;

	ranking->complete = ranking->too_long = ranking->unfinished = ranking->left_out = 0;
	vec_free(&paths->found);
	map_free(&paths->found_by_end);
	vec_each(node, &paths->nodes)
		node->count = 0;
	vec_each(edge, &paths->graph.edges)
		edge->count = 0;
	vec_each(edge, &paths->edges)
		edge->count = 0;
	return run_pass(&(struct path_pass){ .paths = paths }, counting->walk, error);
}

static bool list_nodes(struct bt_paths *paths)
{
	const struct cfg *graph = &paths->graph;

	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		const struct cfg_node *node = &graph->nodes.items[i];
		const struct cfg_insn *last = cfg_last_insn(graph, i);

		if (!vec_push(&paths->nodes,
			      (struct bt_node){
				      graph->insns.items[node->first].address, last->address,
				      last->address + last->size, node->count, last->kind,
				      .block_start = graph->insns.items[node->first].address }))
			return false;
	}
	return true;
}

/* Ties are broken by the nodes, so that a rank does not depend on the order of the history. */
static int by_count(const void *left, const void *right)
{
	const struct bt_path *a = left, *b = right;

	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	for (size_t i = 0; i < MIN(a->node_count, b->node_count); i++)
		if (a->nodes[i] != b->nodes[i])
			return COMPARE(a->nodes[i], b->nodes[i]);
	if (a->node_count != b->node_count)
		return COMPARE(a->node_count, b->node_count);
	return a->loops_to != b->loops_to ? COMPARE(a->loops_to, b->loops_to)
					  : COMPARE(a->falls_out, b->falls_out);
}

static void list_path_nodes(struct bt_paths *paths, struct found_path *found)
{
	uint32_t *nodes = paths->steps.items + paths->steps.count;

	found->path.nodes = nodes;
	found->path.node_count = trie_length(&paths->prefixes.trie, found->prefix);
	paths->steps.count += found->path.node_count;
	trie_sequence(&paths->prefixes.trie, found->prefix, nodes);
	for (size_t i = 0; i < found->path.node_count; i++)
		found->path.insns += paths->nodes.items[nodes[i]].insns;
	/* The nodes of copies are not those of the graph. */
	found->path.restarts = !paths->ranking.copies && found->path.loops_to == 0 &&
			       paths->graph.nodes.items[nodes[found->path.node_count - 1]].restarts;
}

static void drop_rare_paths(struct bt_paths *paths)
{
	size_t kept = 0;

	paths->ranking.least_count = paths->prefixes.least_count;
	vec_each(found, &paths->found) {
		if (found->path.count >= paths->ranking.least_count)
			paths->found.items[kept++] = *found;
		else
			paths->ranking.left_out += found->path.count;
	}
	paths->found.count = kept;
	map_free(&paths->found_by_end);
}

static bool publish(struct bt_paths *paths)
{
	struct bt_path_ranking *ranking = &paths->ranking;
	size_t step_count = 1;

	drop_rare_paths(paths);
	vec_each(found, &paths->found)
		step_count += trie_length(&paths->prefixes.trie, found->prefix);
	if (!vec_reserve(&paths->steps, step_count))
		return false;
	vec_each(found, &paths->found)
		list_path_nodes(paths, found);
	vec_sort(&paths->found, by_count);
	vec_each(found, &paths->found)
		if (!vec_push(&paths->ranked, found->path))
			return false;
	vec_each(edge, &paths->graph.edges)
		if (edge->count && !vec_push(&paths->edges, *edge))
			return false;
	ranking->nodes = paths->nodes.items;
	ranking->node_count = paths->nodes.count;
	ranking->edges = paths->edges.items;
	ranking->edge_count = paths->edges.count;
	ranking->paths = paths->ranked.items;
	ranking->path_count = paths->ranked.count;
	return true;
}

/* `copies` is NULL for the paths through the whole of `function`. */
static struct bt_paths *count_paths(const struct bt_recording *recording,
				    const struct bt_walk *walk, const struct bt_counts *counts,
				    const struct bt_function *function,
				    const struct bt_copies *copies, struct bt_error *error)
{
	struct bt_paths *paths = calloc(1, sizeof(*paths));
	bool ok;

	if (!paths) {
		bt_fail_no_memory(error);
		return NULL;
	}
	paths->recording = recording;
	paths->ranking = (struct bt_path_ranking){ .function = *function,
						   .gaps = counts->gaps,
						   .copies = copies };
	ok = copies ? copy_paths_prepare(paths, copies, counts)
		    : cfg_build(&paths->graph, function, counts) && list_nodes(paths);
	if ((ok || bt_fail_no_memory(error)) &&
	    path_trie_count(&paths->prefixes, count_from_zero, &(struct counting){ paths, walk },
			    error) &&
	    (publish(paths) || bt_fail_no_memory(error)))
		return paths;
	bt_paths_free(paths);
	return NULL;
}

struct bt_paths *bt_paths_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_function *function, struct bt_error *error)
{
	struct bt_profile *profile = bt_profile_new_without(
		recording, walk, BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS, error);
	struct bt_paths *paths =
		profile ? bt_paths_of_function(recording, walk, profile, function, error) : NULL;

	bt_profile_free(profile);
	return paths;
}

struct bt_paths *bt_paths_of_function(const struct bt_recording *recording,
				      const struct bt_walk *walk, const struct bt_profile *profile,
				      const struct bt_function *function, struct bt_error *error)
{
	return count_paths(recording, walk, bt_profile_counts(profile), function, NULL, error);
}

struct bt_paths *bt_paths_of_copies(const struct bt_recording *recording,
				    const struct bt_walk *walk, const struct bt_profile *profile,
				    const struct bt_copies *copies, struct bt_error *error)
{
	size_t count;
	const struct bt_copy *first = bt_copies_list(copies, &count);

	return count_paths(recording, walk, bt_profile_counts(profile), &first->container,
			   count > 1 || first->inlined ? copies : NULL, error);
}

void bt_paths_free(struct bt_paths *paths)
{
	if (!paths)
		return;
	cfg_free(&paths->graph);
	copy_graphs_free(paths->copy_graphs);
	path_trie_free(&paths->prefixes);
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
	struct path_pass pass = { paths, &paths->found.items[index], visit, .context = context };

	if (run_pass(&pass, walk, error))
		return BT_WALK_WHOLE;
	return pass.stopped || bt_error_code_of(error) == BT_ERROR_CANCELLED ? BT_WALK_STOPPED
									     : BT_WALK_FAILED;
}
