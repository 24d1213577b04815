#include "gdb/stats/breakpoint_stats.h"

#include "plugin/rankings/columns.h"

#include <btplug/annotation.h>
#include <btplug/approaches.h>
#include <support/util.h>

#include <inttypes.h>

bool breakpoint_stats_prepare(struct breakpoint_stats *stats, const struct bt_recording *recording,
			      const struct bt_walk *walk, struct bt_error *error)
{
	struct bt_walk one_core = *walk;

	one_core.selection.times_one_core = true;
	if (!stats->profile)
		stats->profile = bt_profile_new(recording, &one_core, error);
	return stats->profile != NULL;
}

void breakpoint_stats_free(struct breakpoint_stats *stats)
{
	vec_each(known, &stats->paths)
		map_free(&known->paths.counts);
	vec_free(&stats->paths);
	bt_profile_free(stats->profile);
	stats->profile = NULL;
}

static bool add_paths(struct path_counts *paths, const struct bt_approach_ranking *ranking,
		      uint32_t length)
{
	bool ok = true;

	for (size_t i = 0; ok && i < ranking->approach_count; i++) {
		uint64_t path = 0;

		for (uint32_t j = 0; j < length; j++) {
			const struct bt_approach_step *step =
				&ranking->steps[ranking->approaches[i].steps[j]];

			path = path_hash_extend(path, step->from.link_address,
						step->to.link_address);
		}
		ok = path_counts_add(paths, path, ranking->approaches[i].count);
	}
	paths->total += ranking->left_out;
	paths->least_count = ranking->least_count;
	return ok;
}

const struct path_counts *breakpoint_stats_paths(struct breakpoint_stats *stats,
						 const struct bt_recording *recording,
						 const struct bt_walk *walk,
						 const struct bt_place *place, uint32_t length,
						 struct bt_error *error)
{
	struct known_paths made = { .place = *place, .length = length };
	struct bt_approaches *approaches;
	bool ok;

	vec_each(known, &stats->paths)
		if (known->length == length && !bt_place_compare(&known->place, place))
			return &known->paths;
	approaches = bt_approaches_new(recording, walk, &(struct bt_places){ { *place }, 1 },
				       length, error);
	if (!approaches)
		return NULL;
	ok = add_paths(&made.paths, bt_approaches_ranking(approaches), length) &&
	     vec_push(&stats->paths, made);
	bt_approaches_free(approaches);
	if (ok)
		return &vec_last(&stats->paths)->paths;
	map_free(&made.paths.counts);
	bt_fail_no_memory(error);
	return NULL;
}

static void add_block(struct location_stats *spot, const struct bt_counts *counts,
		      const struct bt_summary *summary, const struct bt_annotated *last)
{
	const struct bt_cost *cost = &last->block_cost;

	spot->percent = last->count ? weight_value(counts, cost, last->count * last->block_insns)
				    : percent_value(0, counts->insns);
	spot->cycles_mean = cost_value(cost, FIELD_CYCLES_MEAN);
	spot->ipc = cost_value(cost, FIELD_IPC);
	if (last->kind == BT_KIND_COND)
		spot->taken = percent_value(last->taken, last->count);
	spot->mispred = percent_value(last->mispredicted, last->judged);
	spot->wrong_path = count_if(summary->has_speculation, last->led_astray);
}

static void add_function(struct location_stats *spot, const struct bt_counts *counts,
			 const struct bt_summary *summary, const struct bt_annotation *annotation,
			 uint64_t link_address)
{
	size_t count;
	const struct bt_annotated *insns = bt_annotation_list(annotation, &count);
	struct bt_cost cost = { 0 };
	uint64_t executed = 0;

	for (size_t i = 0; i < count; i++) {
		const struct bt_annotated *last = &insns[i];

		executed += last->count;
		bt_cost_add(&cost, &last->block_cost);
		if (last->place.link_address != link_address)
			continue;
		spot->count = count_value(last->count);
		while (!last->block_insns)
			last++;
		add_block(spot, counts, summary, last);
	}
	spot->function_percent =
		executed ? weight_value(counts, &cost, executed) : percent_value(0, counts->insns);
}

static bool enters(const struct bt_branch *branch, const struct bt_function *function)
{
	const bool is_call = branch->kind == BT_KIND_CALL || branch->kind == BT_KIND_IND_CALL;
	const bool is_inside =
		branch->from.binary == function->entry.binary &&
		branch->from.link_address - function->entry.link_address < function->size;

	return branch->count && !bt_place_compare(&branch->to, &function->entry) &&
	       (is_call || (!is_inside && branch->kind != BT_KIND_RET));
}

static bool add_site(struct location_stats *spot, const struct bt_branch *branch)
{
	vec_each(site, &spot->sites) {
		if (!bt_place_compare(&site->place, &branch->from)) {
			site->count += branch->count;
			return true;
		}
	}
	return vec_push(&spot->sites,
			(struct call_site){ branch->from, branch->count,
					    branch->kind != BT_KIND_CALL &&
						    branch->kind != BT_KIND_IND_CALL });
}

static bool is_in_stub(const struct bt_place *place, struct bt_function *stub)
{
	return bt_function_at(place->space, place->address, stub) && stub->name &&
	       strstr(stub->name, "@plt");
}

static bool add_sites_of_stub(struct location_stats *spot, const struct bt_counts *counts,
			      const struct bt_function *stub)
{
	bool ok = true;

	for (size_t i = 0; ok && i < counts->branch_count; i++)
		ok = !enters(&counts->branches[i], stub) || add_site(spot, &counts->branches[i]);
	return ok;
}

static bool add_sites(struct location_stats *spot, const struct bt_counts *counts,
		      const struct bt_function *function)
{
	const struct bt_place *last_stub = NULL;
	bool ok = true;

	for (const struct bt_branch *branch = counts->branches;
	     ok && branch < counts->branches + counts->branch_count; branch++) {
		struct bt_function stub;

		if (!enters(branch, function))
			continue;
		if (!is_in_stub(&branch->from, &stub)) {
			ok = add_site(spot, branch);
		} else if (!last_stub || bt_place_compare(last_stub, &branch->from)) {
			/* The profile lists a branch once for each thread name that took it. */
			last_stub = &branch->from;
			ok = add_sites_of_stub(spot, counts, &stub);
		}
	}
	return ok;
}

bool breakpoint_stats_at(const struct breakpoint_stats *stats, const struct bt_summary *summary,
			 const struct bt_place *place, struct location_stats *spot,
			 struct bt_error *error)
{
	const struct bt_counts *counts = bt_profile_counts(stats->profile);
	struct bt_annotation *annotation;
	struct bt_function function;

	*spot = (struct location_stats){ 0 };
	if (!bt_function_at(place->space, place->address, &function))
		return true;
	annotation = bt_annotation_new(stats->profile, &function, error);
	if (!annotation)
		return false;
	/* Branch stacks that were filtered by kind give no blocks. */
	if (counts->block_count)
		add_function(spot, counts, summary, annotation, place->link_address);
	bt_annotation_free(annotation);
	return add_sites(spot, counts, &function) || bt_fail_no_memory(error);
}

struct caller_share {
	struct bt_place entry;
	uint64_t count;
};

static int by_count(const void *left, const void *right)
{
	const struct caller_share *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count)
				    : bt_place_compare(&a->entry, &b->entry);
}

void text_add_callers(struct text *text, const struct location_stats *spot, size_t most)
{
	VEC(struct caller_share) callers = { 0 };
	SCRATCH_TEXT(scratch, text);
	uint64_t total = 0;

	vec_each(site, &spot->sites) {
		struct bt_function function = { .entry = site->place };
		size_t at = 0;

		if (!bt_function_at(site->place.space, site->place.address, &function))
			function.entry = site->place;
		while (at < callers.count &&
		       bt_place_compare(&callers.items[at].entry, &function.entry))
			at++;
		if (at < callers.count ||
		    vec_push(&callers, (struct caller_share){ function.entry, 0 }))
			callers.items[at].count += site->count;
		else
			text->failed = true;
		total += site->count;
	}
	vec_sort(&callers, by_count);
	for (size_t i = 0; total && i < MIN(most, callers.count); i++) {
		const struct value name = function_value(&scratch, &callers.items[i].entry, true);
		const uint64_t percent = rounded_percent(callers.items[i].count, total);
		SCRATCH_TEXT(printable, text);

		text_add_cell(&printable, &name);
		text_add_brief_name(text, text_string(&printable));
		if (percent)
			text_printf(text, " %" PRIu64 "%%\n", percent);
		else
			text_add(text, " <1%\n");
	}
	vec_free(&callers);
}
