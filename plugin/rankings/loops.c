/* The loops view: how often each loop was entered, and how many trips it then made. */
#include "plugin/rankings/profile_view.h"
#include "plugin/rankings/views.h"

#include <btplug/loops.h>
#include <support/util.h>

#include <inttypes.h>

static struct value trips_list(struct text *text, const struct bt_loop *loop)
{
	for (size_t i = 0; i < loop->trips_count; i++)
		text_printf(text, "%" PRIu64 ":%" PRIu64 "\n", loop->trips[i].trips,
			    loop->trips[i].count);
	return text_value(text_string(text));
}

/*
 * Returns "7" if every entry made 7 trips. Otherwise returns the range and the most frequent trip
 * count, as in "1-50 (62% are 7)".
 */
static struct value trips_summary(struct text *text, const struct bt_loop *loop)
{
	const struct bt_trips *usual = loop->trips;

	for (size_t i = 1; i < loop->trips_count; i++)
		usual = loop->trips[i].count > usual->count ? &loop->trips[i] : usual;
	text_add_decimal(text, loop->trips->trips);
	/* Other trip counts exist, so the share must not round up to 100%. */
	if (loop->trips_count > 1)
		text_printf(text, "-%" PRIu64 " (%" PRIu64 "%% are %" PRIu64 ")",
			    loop->trips[loop->trips_count - 1].trips,
			    MIN(rounded_percent(usual->count, loop->complete), 99), usual->trips);
	return text_value(text_string(text));
}

static struct value trips_value(struct ranking *ranking, const struct bt_loop *loop,
				enum field field)
{
	text_clear(&ranking->scratch);
	if (!loop->trips_count)
		return NO_VALUE;
	switch (field) {
	case FIELD_TRIPS_MEAN:
		return ratio_value(loop->mean_trips, 1, 1);
	case FIELD_TRIPS_MEDIAN:
		return median_value(loop->median_trips);
	case FIELD_TRIPS_MIN:
		return count_value(loop->trips->trips);
	case FIELD_TRIPS_MAX:
		return count_value(loop->trips[loop->trips_count - 1].trips);
	default:
		return (ranking->has_own_layout ? trips_summary : trips_list)(&ranking->scratch,
									      loop);
	}
}

/* A loop whose head was split off is named by its function, without an offset. */
static const struct bt_place *named_place(const struct bt_loop *loop)
{
	const struct bt_function *function = &loop->function;

	return loop->head.link_address - function->entry.link_address < function->size
		       ? &loop->head
		       : &function->entry;
}

static struct value cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct profile_view *view = ranking->data;
	const struct bt_loop *loop = (const struct bt_loop *)view->rows + row;

	switch (field) {
	case FIELD_PERCENT:
		return weight_value(view->counts, &loop->cost, loop->insns);
	case FIELD_DSO:
		return place_value(&ranking->scratch, &loop->head, field, ranking->for_people);
	case FIELD_SYM:
		return place_value(&ranking->scratch, named_place(loop), field,
				   ranking->for_people);
	case FIELD_SOURCE:
		return place_value(&ranking->scratch, &loop->test, field, ranking->for_people);
	case FIELD_START:
		return address_value(loop->head.link_address);
	case FIELD_DEPTH:
		return count_value(loop->depth);
	case FIELD_COUNT:
		return count_value(loop->entries);
	case FIELD_ITERATIONS:
		return count_value(loop->iterations);
	case FIELD_INSNS:
		return count_value(loop->insns);
	case FIELD_CYCLES_PER_ITERATION: /* scaled to the timed instructions */
		return cycles_value(&loop->cost,
				    ratio_value((double)loop->cost.cycles * (double)loop->insns,
						(double)loop->cost.insns * (double)loop->iterations,
						1));
	case FIELD_TRIPS_MEAN ... FIELD_TRIPS:
		return trips_value(ranking, loop, field);
	default:
		return cost_value(&loop->cost, field);
	}
}

static const struct ranking_shape shape = {
	.table_columns = (const uint8_t[]){ FIELD_PERCENT, FIELD_COUNT, FIELD_ITERATIONS,
					    FIELD_TRIPS, FIELD_CYCLES_PER_ITERATION, FIELD_IPC,
					    FIELD_SYM, FIELD_SOURCE, FIELD_NONE },
	.fields =
		(const uint8_t[]){ FIELD_DSO,        FIELD_SYM,          FIELD_COUNT,
				   FIELD_INSNS,      FIELD_CYCLES,       FIELD_IPC,
				   FIELD_PERCENT,    FIELD_START,        FIELD_SOURCE,
				   FIELD_DEPTH,      FIELD_ITERATIONS,   FIELD_CYCLES_PER_ITERATION,
				   FIELD_TRIPS_MEAN, FIELD_TRIPS_MEDIAN, FIELD_TRIPS_MIN,
				   FIELD_TRIPS_MAX,  FIELD_TRIPS,        FIELD_ESTIMATED,
				   FIELD_SATURATED,  FIELD_NS,           FIELD_NONE },
	.table_rows = 20,
	.untimed_order = FIELD_ITERATIONS,
	.cell = cell,
	.omissions = ONLY_FOR_LOOPS,
};

static bool show(struct profile_view *view, struct bt_error *error)
{
	struct ranking *ranking = &view->ranking;
	struct job *job = ranking->job;
	const struct bt_walk walk = job_walk_options(job);
	const struct bt_loops *loops = results_loops(view->results, &walk, error);

	if (!loops)
		return false;
	view->rows = bt_loops_list(loops, &ranking->row_count);
	ranking_print(ranking);
	tell_of_runs(view, "no loop ran in a known function");
	if (ranking->row_count && job->summary->source == BT_SOURCE_LBR && job_goes_on(job))
		host_tell(
			job->host,
			"trips are known only for loops that fit in one sample, so low trip counts are favoured.");
	return true;
}

enum status view_loops(struct job *job)
{
	return show_profile(job, &shape, show, NULL);
}
