#include "cli/top/rankings.h"

#include "plugin/calls/function_totals.h"
#include "plugin/view/truncation.h"

#include <btplug/functions.h>
#include <support/map.h>
#include <support/util.h>

struct prediction {
	uint64_t judged;
	uint64_t mispredicted;
};

struct top_rankings {
	/* Must come first, because the views' cell functions cast ranking.data to this type. */
	struct profile_view profiled;
	struct request request; /* a shallow copy */
	struct job job;
	struct bt_functions *functions;
	const struct bt_function_cost *costs;
	size_t function_count;
	struct prediction *predictions; /* for each function, the total of its branches */
	struct function_totals totals;
	struct ranking tabs[TAB_COUNT];
};

static struct value prediction_value(struct prediction prediction, enum field field)
{
	return field == FIELD_MISPRED ? percent_value(prediction.mispredicted, prediction.judged)
				      : count_if(prediction.judged, prediction.mispredicted);
}

static struct value function_row_cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct top_rankings *rankings = ranking->data;

	if (field == FIELD_MISPRED || field == FIELD_MISPREDICTS)
		return prediction_value(rankings->predictions[row], field);
	if (field == FIELD_TOTAL_PERCENT)
		return function_total_percent(&rankings->totals, ranking->job,
					      &rankings->costs[row].function);
	return function_shape.cell(ranking, row, field);
}

static struct value branch_cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct top_rankings *rankings = ranking->data;
	const struct bt_branch *own = &rankings->profiled.counts->branches[row];

	if (field == FIELD_MISPREDICTS)
		return prediction_value((struct prediction){ own->judged, own->mispredicted },
					field);
	/* Without the code, the cycles are known but the instructions are not. */
	if (field == FIELD_IPC && !own->cost.insns)
		return NO_VALUE;
	/*
	 * Leave out an indirect target's percentage, which the filter would match as part of the
	 * name.
	 */
	if (field == FIELD_TO_SYM)
		return symbol_value(&ranking->scratch, &own->to, true);
	return branch_shape.cell(ranking, row, field);
}

static const uint8_t function_columns[] = { FIELD_PERCENT, FIELD_COUNT,       FIELD_INSNS,
					    FIELD_CYCLES,  FIELD_IPC,         FIELD_NS,
					    FIELD_MISPRED, FIELD_MISPREDICTS, FIELD_TOTAL_PERCENT,
					    FIELD_DSO,     FIELD_SYM,         FIELD_NONE };
static const uint8_t branch_columns[] = { FIELD_PERCENT,     FIELD_COUNT,   FIELD_CYCLES_MEAN,
					  FIELD_IPC,         FIELD_NS_MEAN, FIELD_MISPRED,
					  FIELD_MISPREDICTS, FIELD_KIND,    FIELD_COMM,
					  FIELD_FROM_SYM,    FIELD_TO_SYM,  FIELD_NONE };

static const struct ranking_shape shapes[TAB_COUNT] = {
	{ function_columns, function_columns, .table_rows = UINT64_MAX, .cell = function_row_cell },
	{ branch_columns, branch_columns, .table_rows = UINT64_MAX, .cell = branch_cell },
};

/* All of a binary's code that is in no known function is one row. */
static uint64_t function_key(const struct bt_function *function)
{
	return function->size ? function->entry.link_address : UINT64_MAX;
}

static bool add_up_predictions(struct top_rankings *rankings)
{
	struct map rows = { 0 };
	bool ok = (rankings->predictions =
			   calloc(rankings->function_count + 1, sizeof(struct prediction)));

	for (size_t i = 0; ok && i < rankings->function_count; i++)
		ok = map_put(&rows, (uintptr_t)rankings->costs[i].function.entry.binary,
			     function_key(&rankings->costs[i].function), i + 1);
	for (size_t i = 0; ok && i < rankings->profiled.counts->branch_count; i++) {
		const struct bt_branch *branch = &rankings->profiled.counts->branches[i];
		struct bt_function function = { 0 };
		uint64_t number;

		if (!branch->judged)
			continue;
		bt_function_at(branch->from.space, branch->from.address, &function);
		number = map_get(&rows, (uintptr_t)branch->from.binary, function_key(&function));
		if (number) {
			rankings->predictions[number - 1].judged += branch->judged;
			rankings->predictions[number - 1].mispredicted += branch->mispredicted;
		}
	}
	map_free(&rows);
	return ok;
}

static bool count(struct top_rankings *rankings, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(&rankings->job);

	rankings->profiled.profile = bt_profile_new(rankings->job.recording, &walk, error);
	if (!rankings->profiled.profile)
		return false;
	rankings->profiled.counts = bt_profile_counts(rankings->profiled.profile);
	rankings->functions = bt_functions_new(rankings->profiled.profile, false, error);
	if (!rankings->functions)
		return false;
	rankings->costs = bt_functions_list(rankings->functions, &rankings->function_count);
	rankings->profiled.rows = rankings->costs;
	return function_totals_count(&rankings->totals, &rankings->job, error) &&
	       (add_up_predictions(rankings) || bt_fail_no_memory(error));
}

static void begin_ranking(struct top_rankings *rankings, enum tab tab, struct ranking *ranking)
{
	ranking_begin(ranking, &rankings->job, &shapes[tab]);
	ranking->data = rankings;
	ranking->row_count = tab == TAB_FUNCTIONS ? rankings->function_count
						  : rankings->profiled.counts->branch_count;
	if (!rankings->job.summary->many_threads)
		ranking_omit(ranking, FIELD_COMM);
	if (!rankings->totals.by_entry.count)
		ranking_omit(ranking, FIELD_TOTAL_PERCENT);
}

/* A ranking reports its notes when it ends, so this function makes a ranking only to end it. */
static void tell_notes(struct top_rankings *rankings)
{
	struct ranking *ranking = &rankings->profiled.ranking;

	begin_ranking(rankings, TAB_FUNCTIONS, ranking);
	ranking_choose_rows(ranking);
	for (size_t row = 0; row < rankings->function_count; row++)
		ranking_cell(ranking, row, FIELD_CYCLES);
	if (why_no_runs(&rankings->job))
		host_tell(rankings->job.host, "only calls and branches are counted: %s.",
			  why_no_runs(&rankings->job));
	else if (!rankings->profiled.counts->block_count && rankings->profiled.counts->branch_count)
		host_tell(rankings->job.host,
			  "only branches are counted: no run could be followed in the code.");
	else if (!rankings->profiled.counts->block_count)
		tell_of_runs(&rankings->profiled, NULL);
	ranking_end(ranking, true);
}

struct top_rankings *top_rankings_new(const struct host *host, const struct request *request,
				      const struct bt_recording *recording)
{
	struct top_rankings *rankings = calloc(1, sizeof(*rankings));
	struct bt_error error;

	if (!rankings) {
		host_tell(host, "out of memory");
		return NULL;
	}
	rankings->request = *request;
	if (job_init(&rankings->job, host, &rankings->request, recording) == STATUS_OK &&
	    !rankings->job.stopped) {
		rankings->job.adds_up_cycles = true;
		if (count(rankings, &error) && !truncation_is_pending()) {
			for (enum tab tab = 0; tab < TAB_COUNT; tab++)
				begin_ranking(rankings, tab, &rankings->tabs[tab]);
			tell_notes(rankings);
			return rankings;
		}
		if (!truncation_is_pending())
			status_after_failure(&rankings->job, &error);
	}
	truncation_check(host, recording, STATUS_UNUSABLE);
	top_rankings_free(rankings);
	return NULL;
}

void top_rankings_free(struct top_rankings *rankings)
{
	if (!rankings)
		return;
	for (enum tab tab = 0; tab < TAB_COUNT; tab++)
		if (rankings->tabs[tab].job)
			ranking_end(&rankings->tabs[tab], false);
	function_totals_free(&rankings->totals);
	free(rankings->predictions);
	bt_functions_free(rankings->functions);
	bt_profile_free(rankings->profiled.profile);
	job_finish(&rankings->job, STATUS_OK);
	free(rankings);
}

bool top_rankings_failed(const struct top_rankings *rankings)
{
	bool failed = rankings->job.output.text.failed;

	for (enum tab tab = 0; tab < TAB_COUNT; tab++)
		failed |=
			rankings->tabs[tab].scratch.failed || rankings->tabs[tab].short_name.failed;
	return failed;
}

struct ranking *top_rankings_get(struct top_rankings *rankings, enum tab tab)
{
	return &rankings->tabs[tab];
}

static bool matches(struct ranking *ranking, size_t row, const char *filter)
{
	for (size_t i = 0; i < ranking->chosen.count; i++) {
		const struct value cell = ranking_plain_cell(ranking, row, ranking->chosen.ids[i]);

		if (cell.type == VALUE_TEXT && strcasestr(cell.text, filter))
			return true;
	}
	return false;
}

void top_rankings_arrange(struct top_rankings *rankings, enum tab tab, struct sort_key order,
			  const char *filter)
{
	struct ranking *ranking = &rankings->tabs[tab];
	/* Without runs there are no percentages, so the default order is by count. */
	const struct sort_key usual = { why_no_runs(&rankings->job) ? FIELD_COUNT : FIELD_PERCENT,
					false };
	size_t kept = 0;

	ranking->keys[0] =
		memchr(ranking->chosen.ids, order.field, ranking->chosen.count) ? order : usual;
	ranking->keys[1] = usual;
	ranking->key_count = 2;
	ranking->shown.count = 0;
	ranking_choose_rows(ranking);
	vec_each(row, &ranking->shown)
		if (!*filter || matches(ranking, *row, filter))
			ranking->shown.items[kept++] = *row;
	ranking->shown.count = kept;
}

static uint64_t identity_of(const char *name, uint64_t number)
{
	return hash_pair(name ? hash_text(name) : 0, number);
}

uint64_t top_rankings_row_id(const struct top_rankings *rankings, enum tab tab, size_t row)
{
	const struct bt_branch *branch;

	if (tab == TAB_FUNCTIONS)
		return identity_of(rankings->costs[row].function.entry.binary,
				   function_key(&rankings->costs[row].function));
	branch = &rankings->profiled.counts->branches[row];
	return identity_of(branch->comm,
			   hash_pair(identity_of(branch->from.binary, branch->from.link_address),
				     identity_of(branch->to.binary, branch->to.link_address)));
}

struct bt_place top_rankings_place(const struct top_rankings *rankings, enum tab tab, size_t row)
{
	return tab == TAB_FUNCTIONS ? rankings->costs[row].function.entry
				    : rankings->profiled.counts->branches[row].from;
}
