/* Counts the entries, trips and cost of each loop, as a visitor of cfg_walk. */
#include "decoder/base/histogram.h"
#include "decoder/image/branch_class.h"
#include "decoder/paths/cfg_walk.h"
#include "decoder/x86/insn_cache.h"

#include <btplug/functions.h>
#include <btplug/loops.h>
#include <support/util.h>

struct bt_loops {
	VEC(struct bt_loop) all;
	VEC(struct bt_trips) trips;
};

/*
 * The state of an activation is an array indexed by loop depth. It holds the number of passes
 * through the head of each loop that is running, or 0 if the loop's entry was not seen. A second
 * such array holds the `ordinal` at which each loop was entered.
 */
struct loop_pass {
	struct bt_loops *loops;
	VEC(struct cfg) graphs;
	VEC(size_t) first_loop; /* for each graph, the index of its first loop */
	struct map trips;
	struct insn_cache insn_cache;
	bool has_costs;

	/* These are used only in a search for the longest entry. */
	struct bt_loop_entry *longest;
	struct map wanted; /* by the index of a loop */
	bool has_longest;
};

static size_t state_size(const struct cfg *graph)
{
	return 2 * (size_t)graph->max_loop_depth;
}

static size_t index_of(const struct loop_pass *pass, const struct activation *activation,
		       uint32_t loop)
{
	return pass->first_loop.items[activation->graph_index] + loop;
}

static uint64_t *passes_of(const struct activation *activation, uint32_t loop)
{
	return (uint64_t *)activation->state + activation->graph->loops.items[loop].depth;
}

static uint64_t *entered_at(const struct activation *activation, uint32_t loop)
{
	return passes_of(activation, loop) + activation->graph->max_loop_depth;
}

static void keep_if_longest(struct loop_pass *pass, const struct activation *activation,
			    uint32_t loop, uint64_t trips)
{
	const size_t index = index_of(pass, activation, loop);
	const struct bt_place head = pass->loops->all.items[index].head;

	if (!map_get(&pass->wanted, index, 0) ||
	    (pass->has_longest && trips <= pass->longest->trips))
		return;
	*pass->longest = (struct bt_loop_entry){ head, trips, activation->thread->index,
						 *entered_at(activation, loop),
						 head.link_address + activation->bias };
	pass->has_longest = true;
}

static void enter(const struct loop_pass *pass, const struct activation *activation, uint32_t loop)
{
	struct bt_loop *counts = &pass->loops->all.items[index_of(pass, activation, loop)];

	*passes_of(activation, loop) = 1;
	*entered_at(activation, loop) = activation->ordinal;
	counts->entries++;
	counts->iterations += !activation->graph->loops.items[loop].dispatches;
}

static bool leave(struct loop_pass *pass, const struct activation *activation, uint32_t loop)
{
	const struct cfg *graph = activation->graph;
	const struct cfg_loop *own = &graph->loops.items[loop];
	const bool only_tested = activation->node == own->head && own->tests_first;
	const uint64_t passes = *passes_of(activation, loop);
	/* The first trip of a dispatch loop begins with its first dispatch, and not on entry. */
	const uint64_t trips = passes - (only_tested || own->dispatches);
	const size_t index = index_of(pass, activation, loop);
	struct bt_loop *counts = &pass->loops->all.items[index];

	counts->iterations -= only_tested && counts->iterations;
	if (passes && pass->longest)
		keep_if_longest(pass, activation, loop, trips);
	return !passes || histogram_add(&pass->trips, index, trips, 1);
}

/*
 * Leaves and enters loops until `to` is the innermost. Inner loops have lower indexes than outer
 * ones.
 */
static bool move(struct loop_pass *pass, const struct activation *activation, uint32_t to)
{
	const struct cfg *graph = activation->graph;
	uint32_t common = graph->nodes.items[activation->node].loop;

	for (uint32_t outer = to; common != outer;) {
		if (outer < common) {
			outer = graph->loops.items[outer].parent;
			continue;
		}
		if (!leave(pass, activation, common))
			return false;
		common = graph->loops.items[common].parent;
	}
	for (; to != common; to = graph->loops.items[to].parent)
		enter(pass, activation, to);
	return true;
}

static bool begin(void *context, struct activation *activation, enum entry_kind entry_kind)
{
	const uint32_t loop = activation->graph->nodes.items[activation->node].loop;
	const struct loop_pass *pass = context;

	if (loop == NONE || entry_kind == ENTERED_INSIDE_NODE)
		return true;
	if (entry_kind == ENTERED_AT_FUNCTION)
		enter(pass, activation, loop);
	else if (activation->graph->loops.items[loop].head == activation->node &&
		 !activation->graph->loops.items[loop].dispatches)
		pass->loops->all.items[index_of(pass, activation, loop)].iterations++;
	return true;
}

static void execute(void *context, struct activation *activation, const struct block_part *piece)
{
	const struct loop_pass *pass = context;
	const uint32_t loop = activation->graph->nodes.items[activation->node].loop;
	struct run_cost run_cost = { 0 };

	if (loop == NONE || !bt_item_has(piece->run, BT_HAS_START))
		return;
	run_cost_add(&run_cost, piece->run, piece->before, piece->insns);
	cost_add_execution(&pass->loops->all.items[index_of(pass, activation, loop)].cost,
			   &run_cost);
}

static void add_insns(void *context, uint32_t graph_index, uint32_t node, uint64_t insns)
{
	const struct loop_pass *pass = context;
	const uint32_t loop = pass->graphs.items[graph_index].nodes.items[node].loop;

	if (loop != NONE)
		pass->loops->all.items[pass->first_loop.items[graph_index] + loop].insns += insns;
}

/* A run that lies only partly in a loop has its cost divided, so the loop's cost is an estimate. */
static void split_run(const struct loop_pass *pass, const struct activation *activation,
		      uint32_t loop)
{
	if (loop != NONE)
		pass->loops->all.items[index_of(pass, activation, loop)].cost.estimated++;
}

static void count_trip(const struct loop_pass *pass, const struct activation *activation,
		       uint32_t loop)
{
	*passes_of(activation, loop) += *passes_of(activation, loop) > 0;
	pass->loops->all.items[index_of(pass, activation, loop)].iterations++;
}

static bool cross(void *context, struct activation *activation, uint32_t index, bool in_run)
{
	const struct bt_edge *edge = &activation->graph->edges.items[index];
	const uint32_t loop = activation->graph->nodes.items[edge->to].loop;
	const uint32_t left = activation->graph->nodes.items[edge->from].loop;
	struct loop_pass *pass = context;

	if (pass->has_costs && in_run && loop != left) {
		split_run(pass, activation, left);
		split_run(pass, activation, loop);
	}
	/* The dispatch loop is the last one. The dispatch that leaves it is a trip too. */
	if (unlikely(cfg_edge_dispatches(activation->graph, edge))) {
		count_trip(pass, activation, (uint32_t)activation->graph->loops.count - 1);
		return move(pass, activation, loop);
	}
	if (loop != left && !move(pass, activation, loop))
		return false;
	if (edge->is_back && !activation->graph->nodes.items[edge->from].restarts)
		count_trip(pass, activation, loop);
	return true;
}

static bool end(void *context, struct activation *activation, bool seen)
{
	return !seen || move(context, activation, NONE);
}

static bool add_graph(struct loop_pass *pass, const struct bt_function *function,
		      const struct bt_counts *counts)
{
	struct cfg graph;
	bool ok = cfg_build_cached(&graph, function, counts, &pass->insn_cache);

	if (!ok || !graph.loops.count || !(ok = vec_push(&pass->graphs, graph))) {
		cfg_free(&graph);
		return ok;
	}
	ok = vec_push(&pass->first_loop, pass->loops->all.count);
	vec_each(loop, &graph.loops) {
		const uint64_t head =
			graph.insns.items[graph.nodes.items[loop->head].first].address;
		const uint64_t test =
			loop->test == NONE ? head : cfg_last_insn(&graph, loop->test)->address;

		ok = ok &&
		     vec_push(&pass->loops->all,
			      (struct bt_loop){ bt_place_beside(function->entry, head),
						.depth = loop->depth + 1,
						.test = bt_place_beside(function->entry, test),
						.function = *function });
	}
	return ok;
}

static bool add_graphs(struct loop_pass *pass, const struct bt_profile *profile,
		       struct bt_error *error)
{
	struct bt_functions *functions = bt_functions_new(profile, false, error);
	size_t count = 0;
	const struct bt_function_cost *rows =
		functions ? bt_functions_list(functions, &count) : NULL;
	bool ok = functions;

	for (size_t i = 0; ok && i < count; i++) {
		const struct bt_function *function = &rows[i].function;

		/* A part is in its function's graph, unless it is called like a function. */
		if (function->size && (rows[i].calls || !is_part_name(function->name)))
			ok = add_graph(pass, function, bt_profile_counts(profile)) ||
			     bt_fail_no_memory(error);
	}
	bt_functions_free(functions);
	return ok;
}

static void add_inner_to_outer(const struct loop_pass *pass)
{
	for (size_t i = 0; i < pass->graphs.count; i++) {
		const struct cfg *graph = &pass->graphs.items[i];
		struct bt_loop *own = &pass->loops->all.items[pass->first_loop.items[i]];

		for (size_t inner = 0; inner < graph->loops.count; inner++) {
			const uint32_t outer = graph->loops.items[inner].parent;

			if (outer == NONE)
				continue;
			own[outer].insns += own[inner].insns;
			bt_cost_add(&own[outer].cost, &own[inner].cost);
		}
	}
}

static bool add_trips(const struct loop_pass *pass)
{
	struct bt_loops *loops = pass->loops;
	histogram_bins bins = { 0 };
	const bool ok =
		histogram_sort(&pass->trips, &bins) && vec_reserve(&loops->trips, bins.count + 1);

	for (size_t i = 0; ok && i < bins.count;) {
		struct bt_loop *loop = &loops->all.items[bins.items[i].a];
		const struct spread spread = histogram_spread(&bins, i);

		loop->trips = &loops->trips.items[i];
		loop->trips_count = spread.bin_count;
		loop->complete = spread.total;
		loop->median_trips = spread.median;
		for (const size_t past = i + spread.bin_count; i < past; i++) {
			loops->trips.items[i] =
				(struct bt_trips){ bins.items[i].b, bins.items[i].value };
			loop->mean_trips += (double)bins.items[i].b * (double)bins.items[i].value;
		}
		loop->mean_trips /= (double)spread.total;
	}
	vec_free(&bins);
	return ok;
}

static void drop_idle(struct bt_loops *loops)
{
	size_t kept = 0;

	vec_each(loop, &loops->all) {
		loop->cost.estimated = MIN(loop->cost.estimated, loop->cost.timed);
		if (loop->insns)
			loops->all.items[kept++] = *loop;
	}
	loops->all.count = kept;
}

static bool has_costs(const struct bt_recording *recording)
{
	const struct bt_summary *summary = bt_recording_summary(recording);

	return summary->has_cycles || bt_has_durations(summary);
}

static bool count_loops(struct loop_pass *pass, const struct bt_recording *recording,
			const struct bt_walk *walk, struct bt_error *error)
{
	const struct cfg_visitor visitor = { state_size,
					     begin,
					     pass->has_costs ? execute : NULL,
					     cross,
					     end,
					     .context = pass,
					     .needs_ordinals = pass->longest != NULL,
					     .only_loops = true,
					     .add_insns = add_insns };

	if (!pass->loops->all.count)
		return true;
	if (!cfg_walk(recording, walk, pass->graphs.items, pass->graphs.count, &visitor, error))
		return false;
	if (!add_trips(pass))
		return bt_fail_no_memory(error);
	add_inner_to_outer(pass);
	drop_idle(pass->loops);
	return true;
}

static void free_pass(struct loop_pass *pass)
{
	vec_each(graph, &pass->graphs)
		cfg_free(graph);
	vec_free(&pass->graphs);
	vec_free(&pass->first_loop);
	map_free(&pass->trips);
	insn_cache_free(&pass->insn_cache);
	map_free(&pass->wanted);
}

static size_t graph_of(const struct loop_pass *pass, const struct bt_function *function)
{
	size_t at = 0;

	while (at < pass->graphs.count &&
	       bt_place_compare(&pass->graphs.items[at].function.entry, &function->entry))
		at++;
	return at;
}

static bool want_loops_at(struct loop_pass *pass, const struct bt_place *place,
			  const struct bt_counts *counts)
{
	struct bt_function function;
	const struct cfg *graph;
	uint32_t insn;
	size_t at;

	if (!bt_function_at(place->space, place->address, &function))
		return true;
	at = graph_of(pass, &function);
	if (at == pass->graphs.count && !add_graph(pass, &function, counts))
		return false;
	if (at >= pass->graphs.count)
		return true;
	graph = &pass->graphs.items[at];
	insn = cfg_insn_at(graph, place->link_address);
	for (uint32_t loop = 0; insn != NONE && loop < graph->loops.count; loop++)
		if ((!insn || loop == graph->nodes.items[graph->insns.items[insn].node].loop) &&
		    !map_put(&pass->wanted, pass->first_loop.items[at] + loop, 0, 1))
			return false;
	return true;
}

bool bt_loop_find_longest(const struct bt_recording *recording, const struct bt_walk *walk,
			  const struct bt_places *places, struct bt_loop_entry *longest,
			  struct bt_error *error)
{
	struct bt_profile *profile =
		bt_profile_new_without(recording, walk, BT_WITHOUT_DURATIONS, error);
	struct loop_pass pass = { .loops = calloc(1, sizeof(*pass.loops)), .longest = longest };
	bool ok = profile && pass.loops;

	if (profile && !pass.loops)
		bt_fail_no_memory(error);
	for (size_t i = 0; ok && i < places->count; i++)
		ok = want_loops_at(&pass, &places->items[i], bt_profile_counts(profile)) ||
		     bt_fail_no_memory(error);
	ok = ok && (pass.wanted.count || bt_fail(error, "there is no loop at that place")) &&
	     count_loops(&pass, recording, walk, error) &&
	     (pass.has_longest ||
	      bt_fail(error, "the history does not show that loop from an entry to its exit"));
	free_pass(&pass);
	bt_loops_free(pass.loops);
	bt_profile_free(profile);
	return ok;
}

struct bt_loops *bt_loops_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_profile *profile, struct bt_error *error)
{
	struct loop_pass pass = { .loops = calloc(1, sizeof(*pass.loops)),
				  .has_costs = has_costs(recording) };
	const bool ok = pass.loops ? add_graphs(&pass, profile, error) &&
					     count_loops(&pass, recording, walk, error)
				   : bt_fail_no_memory(error);

	free_pass(&pass);
	if (ok)
		return pass.loops;
	bt_loops_free(pass.loops);
	return NULL;
}

void bt_loops_free(struct bt_loops *loops)
{
	if (!loops)
		return;
	vec_free(&loops->all);
	vec_free(&loops->trips);
	free(loops);
}

const struct bt_loop *bt_loops_list(const struct bt_loops *loops, size_t *count)
{
	*count = loops->all.count;
	return loops->all.items;
}
