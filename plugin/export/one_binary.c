#include "plugin/export/one_binary.h"

#include "plugin/rankings/profile_view.h"
#include "plugin/view/notices.h"
#include "plugin/view/suggest.h"

#include <inttypes.h>

enum {
	BUSIER_FACTOR = 10
};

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
		if (!bt_module_at(first, &candidate.module))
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

/* A program can be a mere launcher of a library, as python3 often is. */
static void tell_of_busier(const struct job *job, const struct bt_counts *counts,
			   const char *chosen)
{
	struct candidate own = { 0 }, busiest = { 0 };

	for (size_t i = 0; i < counts->branch_count;) {
		const struct candidate next = next_candidate(counts, &i);

		if (next.binary == chosen)
			own = next;
		if (next.binary && next.branches > busiest.branches)
			busiest = next;
	}
	if (busiest.branches / BUSIER_FACTOR > own.branches)
		host_tell(job->host,
			  "that program took only %" PRIu64 " of the %" PRIu64
			  " branches; %s took %" PRIu64 ".",
			  own.branches, counts->retired, base_name(busiest.binary),
			  busiest.branches);
}

static bool write_profile(struct exporter *exporter, const struct bt_counts *counts,
			  one_binary_writer *write)
{
	struct one_binary chosen = { .counts = counts };
	const struct job *job = exporter->job;
	bool ok;

	if (!counts->retired)
		return export_fail_empty(exporter);
	chosen.binary = choose_binary(exporter, counts);
	ok = chosen.binary &&
	     check_allocation(exporter, arcs_read(&chosen.arcs, &exporter->sites, counts)) &&
	     write(exporter, &chosen);
	if (ok && export_flush(exporter)) {
		host_tell(job->host, "this is the profile of %s%s.", chosen.binary,
			  job->request->binary ? "" : "; --binary chooses another");
		if (!job->request->binary)
			tell_of_busier(job, counts, chosen.binary);
	}
	arcs_free(&chosen.arcs);
	return ok;
}

bool export_one_binary(struct exporter *exporter, one_binary_writer *write)
{
	struct bt_profile *profile = export_profile(exporter);
	const bool ok = profile && write_profile(exporter, bt_profile_counts(profile), write);

	bt_profile_free(profile);
	return ok;
}
