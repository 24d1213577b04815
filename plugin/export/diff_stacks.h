/* What the exports of a differential flame graph share: the merged call tree of two recordings. */
#ifndef PLUGIN_EXPORT_DIFF_STACKS_H
#define PLUGIN_EXPORT_DIFF_STACKS_H

#include "plugin/diff/changes.h"
#include "plugin/export/export.h"

struct diff_stacks {
	struct exporter *exporter;
	struct comparison comparison;
	struct basis basis;
	struct bt_diff_stacks *merged;
	struct text scratch;
};

/* Compares the job's recording with that of --diff, and then calls the writer. */
bool export_diff(struct exporter *exporter, bool (*write)(struct diff_stacks *stacks));

/* Returns the measure of one side's cost, in the units of the new side. */
static inline uint64_t diff_weight(const struct diff_stacks *stacks,
				   const struct bt_stack_cost costs[BT_SIDE_COUNT],
				   enum bt_side side)
{
	struct bt_diff_cost cost = { .insns = costs[side].insns, .cycles = costs[side].cycles };

	if (side == BT_OLD)
		cost = comparable_cost(&stacks->basis, cost);
	return measure_of(&cost, stacks->basis.measure);
}

static inline const char *diff_unit(const struct diff_stacks *stacks)
{
	return stacks->basis.measure == MEASURE_CYCLES ? "cycles" : "instructions";
}

#endif
