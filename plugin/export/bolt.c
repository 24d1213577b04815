/*
 * Writes BOLT's pre-aggregated profile: "B FROM TO COUNT MISPREDICTED" for a branch, and "F START
 * END COUNT" for a run. BOLT assumes that every address is in the binary that it optimises, even
 * after another build id, so a file covers only one binary.
 */
#include "plugin/export/arcs.h"
#include "plugin/export/writers.h"
#include "plugin/rankings/profile_view.h"
#include "plugin/view/notices.h"
#include "plugin/view/suggest.h"

#include <inttypes.h>

struct candidate {
	const char *binary;
	struct bt_module module;
	uint64_t branches;
};

enum fit {
	FIT_NONE,
	FIT_LOOSE,
	FIT_EXACT,
};

/* Returns whether `binary` is `name`, or is "name#ID" for one of several builds. */
static bool is_named(const char *binary, const char *name)
{
	return starts_with(binary, name) && strchr("#", binary[strlen(name)]);
}

static enum fit fit_of(const struct candidate *candidate, const char *wanted)
{
	const char *binary = candidate->binary, *file = candidate->module.path;

	if (!wanted)
		return candidate->module.is_program ? FIT_EXACT : FIT_NONE;
	if (!strcmp(binary, wanted) || !strcmp(base_name(binary), wanted))
		return FIT_EXACT;
	if (strchr(wanted, '/') && file && bt_same_build(file, wanted))
		return FIT_LOOSE;
	return is_named(base_name(binary), wanted) ? FIT_LOOSE : FIT_NONE;
}

/*
 * Adds up the branches of the binary at `*index`, and advances past them. The result's `binary` is
 * NULL if the code is missing.
 */
static struct candidate next_candidate(const struct bt_counts *counts, size_t *index)
{
	const struct bt_place *first = &counts->branches[*index].from;
	struct candidate candidate = { 0 };

	for (;
	     *index < counts->branch_count && counts->branches[*index].from.binary == first->binary;
	     ++*index)
		candidate.branches += counts->branches[*index].count;
	if (bt_space_locate(first->space, first->address).has_code) {
		candidate.binary = first->binary;
		if (!module_at(first, &candidate.module))
			candidate.module = (struct bt_module){ 0 };
	}
	return candidate;
}

/*
 * Returns the binary that --binary names, or else the program with the most branches. Returns NULL
 * on failure.
 */
static const char *choose_binary(struct exporter *exporter, const struct bt_counts *counts)
{
	const char *wanted = exporter->job->request->binary;
	struct suggestion suggestion = { .typed = wanted ? wanted : "" };
	struct candidate best = { 0 };
	SCRATCH_TEXT(names, exporter->out);
	enum fit best_fit = FIT_LOOSE;
	size_t matches = 0;

	for (size_t i = 0; i < counts->branch_count;) {
		const struct candidate next = next_candidate(counts, &i);
		enum fit fit;

		if (!next.binary)
			continue;
		suggestion_offer(&suggestion, base_name(next.binary));
		if ((fit = fit_of(&next, wanted)) < best_fit)
			continue;
		if (fit > best_fit) {
			best_fit = fit;
			best.branches = matches = 0;
			best.binary = NULL;
			text_clear(&names);
		}
		text_printf(&names, "%s%s", matches++ ? ", " : "",
			    strchr(base_name(next.binary), '#') ? base_name(next.binary)
								: next.binary);
		if (next.branches > best.branches)
			best = next;
	}
	if (wanted && matches > 1)
		bt_fail(&exporter->error, "several binaries are called %s; name one of: %s", wanted,
			text_string(&names));
	else if (best.binary)
		return best.binary;
	else if (wanted)
		bt_fail(&exporter->error, "no binary %s has both code and branches here%s", wanted,
			suggestion_hint(&suggestion));
	else
		bt_fail(&exporter->error,
			"no program has both code and branches here; --binary names a library");
	job_tell_missing(exporter->job);
	return NULL;
}

static void add_address(struct text *out, const struct bt_place *place, const char *binary)
{
	if (place->binary == binary)
		text_printf(out, " %" PRIx64, place->link_address);
	else
		text_add(out, " X:0");
}

/* Also counts in `returns` the returns to each address. */
static bool write_branches(struct exporter *exporter, const struct arcs *arcs, const char *binary,
			   struct map *returns)
{
	vec_each(arc, &arcs->all) {
		const struct bt_place *from = &exporter->sites.all.items[arc->from].place,
				      *to = &exporter->sites.all.items[arc->to].place;

		/* An interrupt or a system call is not an edge of the program's control flow. */
		if (arc->kind > BT_KIND_RET || (from->binary != binary && to->binary != binary))
			continue;
		if (arc->kind == BT_KIND_RET && to->binary == binary &&
		    !map_put(returns, to->link_address, 0,
			     map_get(returns, to->link_address, 0) + arc->count))
			return false;
		text_add(exporter->out, "B");
		add_address(exporter->out, from, binary);
		add_address(exporter->out, to, binary);
		text_printf(exporter->out, " %" PRIu64 " %" PRIu64 "\n", arc->count,
			    arc->mispredicted);
		output_pace(&exporter->job->output);
	}
	return true;
}

static void add_run(struct text *out, char type, const struct bt_block *block, uint64_t count)
{
	if (count)
		text_printf(out, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", type,
			    block->start.link_address, block->end.link_address, count);
}

/*
 * A run that a return began is written as "f". BOLT uses those to count the edge out of the block
 * that contains the call.
 */
static void write_runs(struct exporter *exporter, const struct bt_counts *counts,
		       const char *binary, const struct map *returns)
{
	uint64_t left = 0, start = 0;

	for (size_t i = 0; i < counts->block_count; i++) {
		const struct bt_block *block = &counts->blocks[i];
		uint64_t returned;

		if (block->start.binary != binary || block->end.binary != binary || !block->insns)
			continue;
		if (block->start.link_address != start)
			left = map_get(returns, start = block->start.link_address, 0);
		returned = MIN(left, block->count);
		left -= returned;
		add_run(exporter->out, 'f', block, returned);
		add_run(exporter->out, 'F', block, block->count - returned);
		output_pace(&exporter->job->output);
	}
}

static void tell_meaning(const struct job *job, const char *binary)
{
	host_tell(job->host, "this is the profile of %s%s.", binary,
		  job->request->binary ? "" : "; --binary chooses another");
	if (why_no_runs(job))
		host_tell(job->host, "it has branches but no fall-through counts: %s.",
			  why_no_runs(job));
	if (!job->summary->has_prediction)
		host_tell(job->host, "mispredictions are unknown, and written as 0.");
}

bool write_bolt(struct exporter *exporter)
{
	struct bt_profile *profile =
		!has_call_stacks(exporter->job->summary) || export_needs_runs(exporter)
			? export_profile(exporter)
			: NULL;
	const struct bt_counts *counts = profile ? bt_profile_counts(profile) : NULL;
	const char *binary = counts && (counts->retired || export_fail_empty(exporter))
				     ? choose_binary(exporter, counts)
				     : NULL;
	struct arcs arcs = { 0 };
	struct map returns = { 0 };
	const bool ok = binary &&
			check_allocation(exporter,
					 arcs_read(&arcs, &exporter->sites, counts) &&
						 write_branches(exporter, &arcs, binary, &returns));

	if (ok)
		write_runs(exporter, counts, binary, &returns);
	if (ok && export_flush(exporter))
		tell_meaning(exporter->job, binary);
	map_free(&returns);
	arcs_free(&arcs);
	bt_profile_free(profile);
	return ok;
}
