/*
 * Builds the merged call tree, and writes it as folded stacks with two weights. A line is
 * "outer;inner OLD NEW", from which flamegraph.pl draws a differential flame graph.
 */
#include "plugin/export/diff_stacks.h"

#include "plugin/export/writers.h"

enum {
	DEFAULT_DEPTH = 1000 /* the text grows with the square of a recursion's depth */
};

static bool compare(struct diff_stacks *stacks)
{
	struct exporter *exporter = stacks->exporter;

	if (comparison_open(&stacks->comparison, exporter->job) &&
	    comparison_profile(&stacks->comparison) &&
	    basis_read(&stacks->basis, &stacks->comparison))
		return bt_diff_stacks(stacks->comparison.diff, &stacks->nodes, &exporter->error);
	/* The cause has been reported already. */
	return bt_fail(&exporter->error, "the export was not finished");
}

bool export_diff(struct exporter *exporter, bool (*write)(struct diff_stacks *stacks))
{
	struct diff_stacks stacks = { .exporter = exporter };
	const bool ok = compare(&stacks) && write(&stacks);

	exporter->out->failed |= stacks.scratch.failed;
	if (ok)
		export_flush(exporter);
	text_free(&stacks.scratch);
	comparison_close(&stacks.comparison, ok ? STATUS_OK : STATUS_UNUSABLE);
	return ok;
}

static void add_frame(struct diff_stacks *stacks, uint32_t node, const char *separator)
{
	text_add_folded_name(stacks->exporter->out,
			     row_name(&stacks->scratch, &stacks->nodes.items[node].function));
	text_add(stacks->exporter->out, separator);
}

/* The innermost caller of a node that --depth keeps, and the depth of that caller. */
struct kept_caller {
	uint32_t node;
	uint32_t depth;
};

static void write_line(struct diff_stacks *stacks, uint32_t number, struct kept_caller caller,
		       uint32_t *frames)
{
	const struct bt_diff_node *nodes = stacks->nodes.items;
	const uint64_t old = diff_weight(stacks, nodes[number].function.costs, BT_OLD);
	const uint64_t new = diff_weight(stacks, nodes[number].function.costs, BT_NEW);
	struct text *out = stacks->exporter->out;

	if (!old && !new)
		return;
	for (uint32_t i = caller.depth, at = caller.node; i; at = nodes[at].parent)
		frames[--i] = at;
	for (uint32_t i = 0; i < caller.depth; i++)
		add_frame(stacks, frames[i], ";");
	add_frame(stacks, number, " ");
	text_add_decimal(out, old);
	text_add(out, " ");
	text_add_decimal(out, new);
	text_add(out, "\n");
	output_pace(&stacks->exporter->job->output);
}

static bool write_lines(struct diff_stacks *stacks)
{
	const struct job *job = stacks->exporter->job;
	const uint32_t max_depth = job->request->depth ? job->request->depth : DEFAULT_DEPTH;
	struct kept_caller *callers = calloc(stacks->nodes.count, sizeof(*callers));
	uint32_t *frames = calloc(stacks->nodes.count, sizeof(*frames));
	const bool ok = callers && frames;

	for (uint32_t i = 1; ok && i < stacks->nodes.count && job_goes_on(job); i++) {
		const uint32_t parent = stacks->nodes.items[i].parent;

		callers[i] = callers[parent];
		if (parent && callers[i].depth < max_depth)
			callers[i] = (struct kept_caller){ parent, callers[i].depth + 1 };
		write_line(stacks, i, callers[i], frames);
	}
	free(callers);
	free(frames);
	return check_allocation(stacks->exporter, ok);
}

static bool write_folded_lines(struct diff_stacks *stacks)
{
	struct exporter *exporter = stacks->exporter;
	const enum weight weight = exporter->job->request->weight;

	if (weight == WEIGHT_NS)
		return bt_fail(&exporter->error, "--diff weighs by insns or cycles, not by ns");
	if (weight == WEIGHT_CYCLES && !stacks->basis.has_cycles)
		return bt_fail(&exporter->error, "--weight cycles needs cycles in both recordings");
	stacks->basis.measure = weight == WEIGHT_CYCLES ? MEASURE_CYCLES : MEASURE_INSNS;
	if (!write_lines(stacks))
		return false;
	if (export_flush(exporter))
		host_tell(exporter->job->host, "the two weights are the old and the new %s%s.",
			  diff_unit(stacks),
			  stacks->basis.is_sampled ? " in the samples, scaled to the same total"
						   : "");
	return true;
}

bool write_folded_diff(struct exporter *exporter)
{
	return export_diff(exporter, write_folded_lines);
}
