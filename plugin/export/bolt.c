/*
 * Writes BOLT's pre-aggregated profile: "B FROM TO COUNT MISPREDICTED" for a branch, and "F START
 * END COUNT" for a run. BOLT assumes that every address is in the binary that it optimises, even
 * after another build id, so a file covers only one binary.
 */
#include "plugin/export/one_binary.h"
#include "plugin/export/writers.h"
#include "plugin/rankings/profile_view.h"

#include <inttypes.h>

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

		/* BOLT does not disassemble the PLT, and would call a run there mismatching. */
		if (!is_run_in(block, binary) || bt_is_in_plt(&block->start))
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

static bool write_records(struct exporter *exporter, const struct one_binary *chosen)
{
	struct map returns = { 0 };
	const bool ok = write_branches(exporter, &chosen->arcs, chosen->binary, &returns);

	if (ok)
		write_runs(exporter, chosen->counts, chosen->binary, &returns);
	map_free(&returns);
	return check_allocation(exporter, ok);
}

bool write_bolt(struct exporter *exporter)
{
	const struct job *job = exporter->job;

	if ((has_call_stacks(job->summary) && !export_needs_runs(exporter)) ||
	    !export_one_binary(exporter, write_records))
		return false;
	if (job_goes_on(job) && why_no_runs(job))
		host_tell(job->host, "it has branches but no fall-through counts: %s.",
			  why_no_runs(job));
	if (job_goes_on(job) && !job->summary->has_prediction)
		host_tell(job->host, "mispredictions are unknown, and written as 0.");
	return true;
}
