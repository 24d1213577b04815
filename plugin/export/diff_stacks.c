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
		return bt_diff_stacks(stacks->comparison.diff, exporter->job->request->inlined,
				      &stacks->nodes, &exporter->error);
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
	text_add_folded_name(stacks->exporter->out, diff_node_name(stacks, node));
	text_add(stacks->exporter->out, separator);
}

/* What becomes of a node under --depth. */
struct kept_node {
	uint32_t caller; /* the innermost caller that is kept */
	uint32_t depth;  /* of that caller */
	/* With those of later nodes whose lines would read the same. */
	uint64_t weights[BT_SIDE_COUNT];
};

static void write_line(struct diff_stacks *stacks, uint32_t number, const struct kept_node *kept,
		       uint32_t *frames)
{
	struct text *out = stacks->exporter->out;

	for (uint32_t i = kept->depth, at = kept->caller; i; at = stacks->nodes.items[at].parent)
		frames[--i] = at;
	for (uint32_t i = 0; i < kept->depth; i++)
		add_frame(stacks, frames[i], ";");
	add_frame(stacks, number, " ");
	text_add_decimal(out, kept->weights[BT_OLD]);
	text_add(out, " ");
	text_add_decimal(out, kept->weights[BT_NEW]);
	text_add(out, "\n");
	output_pace(&stacks->exporter->job->output);
}

/* Returns false on allocation failure. */
static bool keep_nodes(struct diff_stacks *stacks, struct kept_node *kept)
{
	const struct request *request = stacks->exporter->job->request;
	const uint32_t max_depth = request->depth ? request->depth : DEFAULT_DEPTH;
	struct map leaves = {
		0
	}; /* from a caller at the limit and a name to the first such node */
	bool ok = true;

	for (uint32_t i = 1; ok && i < stacks->nodes.count; i++) {
		const struct bt_diff_node *node = &stacks->nodes.items[i];
		const struct kept_node *parent = &kept[node->parent];
		const bool keeps_parent = node->parent && parent->depth < max_depth;
		uint64_t first = 0;

		kept[i].caller = keeps_parent ? node->parent : parent->caller;
		kept[i].depth = parent->depth + keeps_parent;
		if (kept[i].depth == max_depth) {
			const uint64_t name = hash_text(diff_node_name(stacks, i));

			first = map_get(&leaves, kept[i].caller, name);
			ok = first || map_put(&leaves, kept[i].caller, name, i);
		}
		for (enum bt_side side = 0; side < BT_SIDE_COUNT; side++)
			kept[first ? first : i].weights[side] +=
				diff_weight(stacks, node->own, side);
	}
	map_free(&leaves);
	return ok;
}

static bool write_lines(struct diff_stacks *stacks)
{
	struct kept_node *kept = calloc(stacks->nodes.count, sizeof(*kept));
	uint32_t *frames = calloc(stacks->nodes.count, sizeof(*frames));
	const bool ok = kept && frames && keep_nodes(stacks, kept);

	for (uint32_t i = 1; ok && i < stacks->nodes.count && job_goes_on(stacks->exporter->job);
	     i++)
		if (kept[i].weights[BT_OLD] || kept[i].weights[BT_NEW])
			write_line(stacks, i, &kept[i], frames);
	free(kept);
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
