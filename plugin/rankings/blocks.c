/* The blocks view. A row covers all runs with the same start and end. */
#include "plugin/rankings/profile_view.h"
#include "plugin/rankings/views.h"

static struct value cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct bt_counts *counts = ((const struct profile_view *)ranking->data)->counts;
	const struct bt_block *block = &counts->blocks[row];

	switch (field) {
	case FIELD_PERCENT:
		return weight_value(counts, &block->cost, block->count * block->insns);
	case FIELD_DSO:
	case FIELD_SYM:
	case FIELD_SOURCE:
		return place_value(&ranking->scratch, &block->start, field, ranking->for_people);
	case FIELD_START:
		return address_value(block->start.link_address);
	case FIELD_END:
		return address_value(block->end.link_address);
	case FIELD_COUNT:
		return count_value(block->count);
	case FIELD_INSNS:
		return count_value(block->insns);
	case FIELD_ABORTED:
		return count_value(block->aborted);
	case FIELD_CYCLES_MEDIAN:
		return cycles_value(&(struct bt_cost){ block->cost.timed,
						       .estimated = block->cost.estimated,
						       .saturated = block->cost.saturated * 2 >=
								    block->cost.timed },
				    median_value(block->median_cycles));
	default:
		return cost_value(&block->cost, field);
	}
}

static const struct ranking_shape shape = {
	.table_columns = (const uint8_t[]){ FIELD_PERCENT, FIELD_COUNT, FIELD_ABORTED, FIELD_INSNS,
					    FIELD_CYCLES_MEAN, FIELD_NS_MEAN, FIELD_CYCLES_MEDIAN,
					    FIELD_CYCLES_MAX, FIELD_IPC, FIELD_START, FIELD_END,
					    FIELD_SYM, FIELD_NONE },
	.fields = (const uint8_t[]){ FIELD_DSO, FIELD_START, FIELD_END, FIELD_SYM, FIELD_COUNT,
				     FIELD_INSNS, FIELD_CYCLES_MEAN, FIELD_CYCLES_MEDIAN,
				     FIELD_CYCLES_MAX, FIELD_IPC, FIELD_PERCENT, FIELD_CYCLES,
				     FIELD_TIMED, FIELD_ESTIMATED, FIELD_SATURATED, FIELD_ABORTED,
				     FIELD_NS_MEAN, FIELD_NONE },
	.extra_fields = (const uint8_t[]){ FIELD_SOURCE, FIELD_NS, FIELD_NONE },
	.table_rows = 20,
	.untimed_order = FIELD_COUNT,
	.omissions = BT_WITHOUT_BRANCHES,
	.cell = cell,
};

static bool show(struct profile_view *view, struct bt_error *error)
{
	(void)error;
	if (!view->counts->aborted)
		ranking_omit(&view->ranking, FIELD_ABORTED);
	view->ranking.row_count = view->counts->block_count;
	ranking_print(&view->ranking);
	tell_of_runs(view, NULL);
	return true;
}

enum status view_blocks(struct job *job)
{
	return show_profile(job, &shape, show, NULL);
}
