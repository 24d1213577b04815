#include "gdb/stats/breakpoint_stats.h"

#include "plugin/rankings/columns.h"

#include <btplug/annotation.h>
#include <btplug/approaches.h>
#include <btplug/calltree.h>
#include <support/part_names.h>
#include <support/thunk_names.h>
#include <support/util.h>

#include <inttypes.h>

bool breakpoint_stats_prepare(struct breakpoint_stats *stats, const struct bt_recording *recording,
			      const struct bt_walk *walk, struct bt_error *error)
{
	struct bt_walk one_core = *walk;

	one_core.selection.times_one_core = true;
	stats->recording = recording;
	if (!stats->profile)
		stats->profile = bt_profile_new(recording, &one_core, error);
	return stats->profile != NULL;
}

void breakpoint_stats_free(struct breakpoint_stats *stats)
{
	vec_each(known, &stats->paths)
		map_free(&known->paths.counts);
	vec_free(&stats->paths);
	vec_each(known, &stats->sites)
		vec_free(&known->sites);
	vec_free(&stats->sites);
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

static bool add_site(call_site_list *sites, struct bt_place from, enum bt_kind kind, uint64_t count)
{
	vec_each(site, sites) {
		if (!bt_place_compare(&site->place, &from)) {
			site->count += count;
			return true;
		}
	}
	return vec_push(sites,
			(struct call_site){ from, count,
					    kind != BT_KIND_CALL && kind != BT_KIND_IND_CALL });
}

static bool add_branch(struct location_stats *spot, const struct bt_branch *branch)
{
	return add_site(&spot->sites, branch->from, branch->kind, branch->count);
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
		ok = !enters(&counts->branches[i], stub) || add_branch(spot, &counts->branches[i]);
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
			ok = add_branch(spot, branch);
		} else if (!last_stub || bt_place_compare(last_stub, &branch->from)) {
			/* The profile lists a branch once for each thread name that took it. */
			last_stub = &branch->from;
			ok = add_sites_of_stub(spot, counts, &stub);
		}
	}
	return ok;
}

/* A retpoline ends in a return to its target. Other thunks are known by their names. */
static bool is_entered_by_thunk(const struct bt_counts *counts, const struct bt_function *function)
{
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct bt_branch *branch = &counts->branches[i];
		const char *source;

		if (bt_place_compare(&branch->to, &function->entry))
			continue;
		source = bt_space_locate(branch->from.space, branch->from.address).symbol;
		if (branch->kind == BT_KIND_RET || (source && is_branch_thunk_name(source)))
			return true;
	}
	return false;
}

static bool note_call(void *sites, struct bt_calling_thread *thread)
{
	const struct bt_open_call *call = &thread->calls[thread->call_count - 1];
	struct bt_insn insn;

	if (!call->number || call->entered_by == BT_TRANSFER_SIGNAL || !call->space ||
	    !bt_space_insn(call->space, call->call_site, call->function.is_32bit, &insn))
		return true;
	return add_site(sites, bt_place_at(call->space, call->call_site), insn.kind, 1);
}

/*
 * All indirect calls share a few thunks, so only call stacks tell whose calls reached a function.
 */
static bool add_sites_from_stacks(struct location_stats *spot, struct breakpoint_stats *stats,
				  const struct bt_walk *walk, const struct bt_function *function,
				  struct bt_error *error)
{
	size_t at = 0;

	while (at < stats->sites.count &&
	       bt_place_compare(&stats->sites.items[at].entry, &function->entry))
		at++;
	if (at == stats->sites.count) {
		struct known_sites made = { .entry = function->entry };
		const struct bt_call_listener listener = { .only = function,
							   .enter = note_call,
							   .context = &made.sites };

		if (!bt_calls_walk(stats->recording, walk, &listener, error) ||
		    !(vec_push(&stats->sites, made) || bt_fail_no_memory(error))) {
			vec_free(&made.sites);
			return false;
		}
	}
	vec_each(site, &stats->sites.items[at].sites)
		if (!vec_push(&spot->sites, *site))
			return bt_fail_no_memory(error);
	return true;
}

bool breakpoint_stats_at(struct breakpoint_stats *stats, const struct bt_walk *walk,
			 const struct bt_place *place, struct location_stats *spot,
			 struct bt_error *error)
{
	const struct bt_summary *summary = bt_recording_summary(stats->recording);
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
	if (counts->block_count && is_entered_by_thunk(counts, &function))
		return add_sites_from_stacks(spot, stats, walk, &function, error);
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

/* Returns the entry of the function that has a place, in itself or in one of its parts. */
static struct bt_place entry_of_caller(const struct bt_recording *recording, struct bt_place place,
				       struct text *scratch)
{
	struct bt_function function, whole;
	struct bt_error ignored;
	size_t length;

	if (!bt_function_at(place.space, place.address, &function))
		return place;
	length = function.name ? whole_name_length(function.name, strlen(function.name)) : 0;
	if (!length || !function.name[length])
		return function.entry;
	text_clear(scratch);
	text_printf(scratch, "%s:%.*s", base_name(place.binary), (int)length, function.name);
	if (!bt_function_find(recording, text_string(scratch), &whole, &ignored) || !whole.name ||
	    strlen(whole.name) != length)
		return function.entry;
	return whole.entry;
}

void text_add_callers(struct text *text, const struct bt_recording *recording,
		      const struct location_stats *spot, size_t most)
{
	VEC(struct caller_share) callers = { 0 };
	SCRATCH_TEXT(scratch, text);
	uint64_t total = 0;

	vec_each(site, &spot->sites) {
		const struct bt_place entry = entry_of_caller(recording, site->place, &scratch);
		size_t at = 0;

		while (at < callers.count && bt_place_compare(&callers.items[at].entry, &entry))
			at++;
		if (at < callers.count || vec_push(&callers, (struct caller_share){ entry, 0 }))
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
