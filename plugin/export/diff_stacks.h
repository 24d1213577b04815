/* What the exports of a differential flame graph share: the merged call tree of two recordings. */
#ifndef PLUGIN_EXPORT_DIFF_STACKS_H
#define PLUGIN_EXPORT_DIFF_STACKS_H

#include "plugin/diff/changes.h"
#include "plugin/export/export.h"

struct diff_stacks {
	struct exporter *exporter;
	struct comparison comparison;
	struct basis basis;
	struct bt_diff_nodes nodes;
	struct text scratch;
};

/* Compares the job's recording with that of --diff, and then calls the writer. */
bool export_diff(struct exporter *exporter, bool (*write)(struct diff_stacks *stacks));

/* Returns the measure of one side's cost, in the units of the new side. */
static inline uint64_t diff_weight(const struct diff_stacks *stacks,
				   const struct bt_diff_cost costs[BT_SIDE_COUNT],
				   enum bt_side side)
{
	const struct bt_diff_cost cost =
		side == BT_OLD ? comparable_cost(&stacks->basis, costs[side]) : costs[side];

	return measure_of(&cost, stacks->basis.measure);
}

static inline const char *diff_unit(const struct diff_stacks *stacks)
{
	return stacks->basis.measure == MEASURE_CYCLES ? "cycles" : "instructions";
}

#endif
