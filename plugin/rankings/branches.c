/* The branches view. A row covers all taken branches with the same source and target. */
#include "plugin/rankings/profile_view.h"
#include "plugin/rankings/views.h"

#include <inttypes.h>

static bool is_indirect(enum bt_kind kind)
{
	return kind == BT_KIND_IND_JUMP || kind == BT_KIND_IND_CALL;
}

/*
 * In a table, the share of an indirect branch's target follows the target's name. There is no room
 * for a column that few rows would fill.
 */
static struct value target_value(struct ranking *ranking, const struct bt_branch *branch)
{
	const struct value name = symbol_value(&ranking->scratch, &branch->to, ranking->for_people);

	if (!ranking->for_people || !is_indirect(branch->kind) || !branch->count)
		return name;
	text_printf(&ranking->scratch, " (%" PRIu64 "%%)",
		    rounded_percent(branch->count, branch->source_count));
	return text_value(text_string(&ranking->scratch));
}

static struct value spec_value(struct ranking *ranking, const uint64_t *counts)
{
	text_clear(&ranking->scratch);
	text_printf(&ranking->scratch, "%" PRIu64 "/%" PRIu64 "/%" PRIu64,
		    counts[BT_SPEC_WRONG_PATH], counts[BT_NON_SPEC_CORRECT_PATH],
		    counts[BT_SPEC_CORRECT_PATH]);
	return text_value(text_string(&ranking->scratch));
}

static struct value cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct bt_counts *counts = ((const struct profile_view *)ranking->data)->counts;
	const struct bt_branch *branch = &counts->branches[row];

	switch (field) {
	case FIELD_PERCENT:
		return percent_value(branch->count, counts->retired);
	case FIELD_COMM:
		return text_value(branch->comm);
	case FIELD_DSO:
	case FIELD_SOURCE:
		return place_value(&ranking->scratch, &branch->from, field, ranking->for_people);
	case FIELD_TO_DSO:
		return place_value(&ranking->scratch, &branch->to, field, ranking->for_people);
	case FIELD_FROM:
		return address_value(branch->from.link_address);
	case FIELD_TO:
		return address_value(branch->to.link_address);
	case FIELD_FROM_SYM:
		return symbol_value(&ranking->scratch, &branch->from, ranking->for_people);
	case FIELD_TO_SYM:
		return target_value(ranking, branch);
	case FIELD_KIND:
		return text_value(bt_kind_name(branch->kind));
	case FIELD_COUNT:
		return count_value(branch->count);
	case FIELD_ABORTED:
		return count_value(branch->aborted);
	case FIELD_TARGET_PERCENT:
		return percent_value(branch->count, branch->source_count);
	case FIELD_MISPRED:
		return percent_value(branch->mispredicted, branch->judged);
	case FIELD_MISPREDICTS:
		return count_value(branch->mispredicted);
	case FIELD_WRONG_PATH:
		return count_value(branch->led_astray);
	case FIELD_SPEC:
		return spec_value(ranking, branch->speculation);
	case FIELD_SPEC_WRONG_PATH:
	case FIELD_NON_SPEC_CORRECT_PATH:
	case FIELD_SPEC_CORRECT_PATH:
		return count_value(
			branch->speculation[BT_SPEC_WRONG_PATH + field - FIELD_SPEC_WRONG_PATH]);
	default:
		return cost_value(&branch->cost, field);
	}
}

const struct ranking_shape branch_shape = {
	.table_columns = (const uint8_t[]){ FIELD_PERCENT, FIELD_COUNT, FIELD_ABORTED,
					    FIELD_MISPRED, FIELD_CYCLES_MEAN, FIELD_NS_MEAN,
					    FIELD_WRONG_PATH, FIELD_SPEC, FIELD_KIND, FIELD_COMM,
					    FIELD_FROM_SYM, FIELD_TO_SYM, FIELD_NONE },
	.fields = (const uint8_t[]){ FIELD_PERCENT,
				     FIELD_COMM,
				     FIELD_DSO,
				     FIELD_FROM,
				     FIELD_TO,
				     FIELD_FROM_SYM,
				     FIELD_TO_SYM,
				     FIELD_KIND,
				     FIELD_COUNT,
				     FIELD_MISPRED,
				     FIELD_CYCLES_MEAN,
				     FIELD_TO_DSO,
				     FIELD_TARGET_PERCENT,
				     FIELD_MISPREDICTS,
				     FIELD_WRONG_PATH,
				     FIELD_SPEC_WRONG_PATH,
				     FIELD_NON_SPEC_CORRECT_PATH,
				     FIELD_SPEC_CORRECT_PATH,
				     FIELD_ESTIMATED,
				     FIELD_SATURATED,
				     FIELD_ABORTED,
				     FIELD_NS_MEAN,
				     FIELD_NONE },
	.extra_fields = (const uint8_t[]){ FIELD_SOURCE, FIELD_CYCLES, FIELD_TIMED, FIELD_SPEC,
					   FIELD_NS, FIELD_NONE },
	.table_rows = 20,
	.cell = cell,
};

static bool has_one_comm(const struct bt_counts *counts)
{
	const char *first = NULL;

	for (size_t i = 0; i < counts->branch_count; i++) {
		const char *comm = counts->branches[i].comm;

		if (first && comm && strcmp(first, comm) != 0)
			return false;
		first = comm ? comm : first;
	}
	return true;
}

static bool show(struct profile_view *view, struct bt_error *error)
{
	struct ranking *ranking = &view->ranking;
	const struct job *job = ranking->job;

	(void)error;
	if (has_one_comm(view->counts))
		ranking_omit(ranking, FIELD_COMM);
	if (!view->counts->aborted)
		ranking_omit(ranking, FIELD_ABORTED);
	ranking->row_count = view->counts->branch_count;
	ranking_print(ranking);
	if (!job_goes_on(job))
		return true;
	if (!ranking->row_count) {
		host_tell(job->host, "no rows: %s.",
			  job_selects(job) ? "nothing in the recording matches the selection"
					   : "the history has no branch with both ends");
	} else if (ranking->has_own_layout && job->summary->has_speculation) {
		host_tell(
			job->host,
			"WrongPath counts the wrong-path entries that followed a branch; --sort wrong_path ranks.");
		host_tell(
			job->host,
			"Spec W/N/C counts the branch's entries: Wrong path, Non-speculative, Correctly speculated.");
	}
	return true;
}

enum status view_branches(struct job *job)
{
	return show_profile(job, &branch_shape, show, NULL);
}
