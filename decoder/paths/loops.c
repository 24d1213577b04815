/* Finds the loops of the functions that ran, and sums up what loop_walk.c counts for them. */
#include "decoder/paths/loop_walk.h"
#include "decoder/profile/profile.h"
#include "decoder/x86/insn_cache.h"

#include <btplug/functions.h>
#include <btplug/loops.h>
#include <btplug/settle.h>
#include <support/part_names.h>
#include <support/util.h>

struct bt_loops {
	VEC(struct bt_loop) all;
	VEC(struct bt_trips) trips;
};

struct loop_pass {
	struct bt_loops *loops;
	VEC(struct cfg) graphs;
	VEC(size_t) first_loop; /* for each graph, the index of its first loop */
	struct insn_cache insn_cache;
	bool has_costs;
	struct longest_entry *longest; /* or NULL */
};

/* Returns whether a block of the profile that starts in a part of a graph reaches into a loop. */
static bool part_ran_loop(const struct cfg *graph, const struct cfg_insn *part,
			  const struct bt_counts *counts)
{
	const struct bt_place start = bt_place_beside(graph->function.entry, part->address);

	for (size_t i = first_block_from(counts, start); i < counts->block_count; i++) {
		const struct bt_block *block = &counts->blocks[i];
		const size_t first = cfg_insn_at(graph, block->start.link_address);

		if (block->start.binary != start.binary || first == NONE)
			return false;
		for (size_t at = first; at < MIN(first + block->insns, graph->insns.count); at++)
			if (graph->nodes.items[graph->insns.items[at].node].loop != NONE)
				return true;
	}
	return false;
}

static bool ran_loop(const struct cfg *graph, const struct bt_counts *counts)
{
	vec_each(insn, &graph->insns)
		if (insn->starts_part && part_ran_loop(graph, insn, counts))
			return true;
	return false;
}

/* A search for the longest entry also keeps a graph whose loops did not run, to say so. */
static bool add_graph(struct loop_pass *pass, const struct bt_function *function,
		      const struct bt_counts *counts)
{
	struct cfg graph;
	bool ok = cfg_build_cached(&graph, function, counts, &pass->insn_cache);

	if (!ok || !graph.loops.count || (!pass->longest && !ran_loop(&graph, counts)) ||
	    !(ok = vec_push(&pass->graphs, graph))) {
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

static bool add_trips(struct bt_loops *loops, const histogram *trips)
{
	size_t bin_count = 0;

	for (size_t i = 0; i < loops->all.count; i++)
		bin_count += trips[i].count;
	if (!vec_reserve(&loops->trips, bin_count + 1))
		return false;
	for (size_t i = 0; i < loops->all.count; i++) {
		struct bt_loop *loop = &loops->all.items[i];

		if (!trips[i].count)
			continue;
		loop->trips = &loops->trips.items[loops->trips.count];
		loop->trips_count = trips[i].count;
		loop->complete = histogram_total(&trips[i]);
		loop->median_trips = histogram_median(&trips[i]);
		vec_each(bin, &trips[i]) {
			loops->trips.items[loops->trips.count++] =
				(struct bt_trips){ bin->value, bin->count };
			loop->mean_trips += (double)bin->value * (double)bin->count;
		}
		loop->mean_trips /= (double)loop->complete;
	}
	return true;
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
	const struct loop_walk request = { .graphs = pass->graphs.items,
					   .graph_count = pass->graphs.count,
					   .first_loops = pass->first_loop.items,
					   .has_costs = pass->has_costs,
					   .loops = pass->loops->all.items,
					   .loop_count = pass->loops->all.count,
					   .trips = calloc(pass->loops->all.count + 1,
							   sizeof(histogram)),
					   .longest = pass->longest };
	bool ok;

	if (!request.trips)
		return bt_fail_no_memory(error);
	ok = (!request.loop_count || loop_walk(recording, walk, &request, error)) &&
	     (add_trips(pass->loops, request.trips) || bt_fail_no_memory(error));
	for (size_t i = 0; i < request.loop_count; i++)
		vec_free(&request.trips[i]);
	free(request.trips);
	if (!ok)
		return false;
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
	insn_cache_free(&pass->insn_cache);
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
		    !map_put(&pass->longest->wanted, pass->first_loop.items[at] + loop, 0, 1))
			return false;
	return true;
}

bool bt_loop_find_longest(const struct bt_recording *recording, const struct bt_walk *walk,
			  const struct bt_places *places, struct bt_loop_entry *longest,
			  struct bt_error *error)
{
	struct bt_profile *profile = bt_profile_new_without(
		recording, walk, BT_WITHOUT_DURATIONS | BT_WITHOUT_MEDIANS, error);
	struct longest_entry search = { 0 };
	struct loop_pass pass = { .loops = calloc(1, sizeof(*pass.loops)), .longest = &search };
	bool ok = profile && pass.loops;

	if (profile && !pass.loops)
		bt_fail_no_memory(error);
	for (size_t i = 0; ok && i < places->count; i++)
		ok = want_loops_at(&pass, &places->items[i], bt_profile_counts(profile)) ||
		     bt_fail_no_memory(error);
	ok = ok && (search.wanted.count || bt_fail(error, "there is no loop at that place")) &&
	     count_loops(&pass, recording, walk, error) &&
	     (search.is_found ||
	      bt_fail(error, "the history does not show that loop from an entry to its exit"));
	if (ok)
		*longest = search.entry;
	map_free(&search.wanted);
	free_pass(&pass);
	bt_loops_free(pass.loops);
	bt_profile_free(profile);
	return ok;
}

/* `to_empty` is the profile, or NULL. */
static struct bt_loops *new_loops(const struct bt_recording *recording, const struct bt_walk *walk,
				  const struct bt_profile *profile, struct bt_profile *to_empty,
				  struct bt_error *error)
{
	struct loop_pass pass = { .loops = calloc(1, sizeof(*pass.loops)),
				  .has_costs = has_costs(recording) };
	bool ok;

	if (!pass.loops) {
		bt_fail_no_memory(error);
		return NULL;
	}
	ok = add_graphs(&pass, profile, error);
	if (to_empty && pass.graphs.count)
		profile_empty_lists(to_empty);
	ok = ok && count_loops(&pass, recording, walk, error);
	free_pass(&pass);
	if (ok)
		return pass.loops;
	bt_loops_free(pass.loops);
	return NULL;
}

struct bt_loops *bt_loops_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_profile *profile, struct bt_error *error)
{
	return new_loops(recording, walk, profile, NULL, error);
}

struct bt_loops *bt_loops_new_emptying(const struct bt_recording *recording,
				       const struct bt_walk *walk, struct bt_profile *profile,
				       struct bt_error *error)
{
	return new_loops(recording, walk, profile, profile, error);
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
