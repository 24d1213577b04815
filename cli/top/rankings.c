#include "cli/top/rankings.h"

#include "plugin/rankings/profile_view.h"

#include <btplug/functions.h>
#include <support/map.h>
#include <support/util.h>

struct prediction {
	uint64_t judged;
	uint64_t mispredicted;
};

struct board {
	struct profile_view
		profiled;       /* first, so that the views' own cells can take a board for it */
	struct request request; /* a shallow copy */
	struct job job;
	struct bt_functions *functions;
	const struct bt_function_cost *costs;
	size_t function_count;
	struct prediction *predictions; /* of the branches in each function */
	struct ranking rankings[TAB_COUNT];
};

static struct value prediction_value(struct prediction prediction, enum field field)
{
	return field == FIELD_MISPRED ? percent_value(prediction.mispredicted, prediction.judged)
				      : count_if(prediction.judged, prediction.mispredicted);
}

static struct value function_cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct board *board = ranking->data;

	if (field == FIELD_MISPRED || field == FIELD_MISPREDICTS)
		return prediction_value(board->predictions[row], field);
	return function_shape.cell(ranking, row, field);
}

static struct value branch_cell(struct ranking *ranking, size_t row, enum field field)
{
	const struct board *board = ranking->data;
	const struct bt_branch *own = &board->profiled.counts->branches[row];

	if (field == FIELD_MISPREDICTS)
		return prediction_value((struct prediction){ own->judged, own->mispredicted },
					field);
	/* Cycles are known even where the code, and so the instructions, are not. */
	if (field == FIELD_IPC && !own->cost.insns)
		return NO_VALUE;
	/* Without the share of an indirect target, which a filter would take for its name. */
	if (field == FIELD_TO_SYM)
		return symbol_value(&ranking->scratch, &own->to, true);
	return branch_shape.cell(ranking, row, field);
}

static const uint8_t function_columns[] = { FIELD_PERCENT, FIELD_COUNT,       FIELD_INSNS,
					    FIELD_CYCLES,  FIELD_IPC,         FIELD_NS,
					    FIELD_MISPRED, FIELD_MISPREDICTS, FIELD_DSO,
					    FIELD_SYM,     FIELD_NONE };
static const uint8_t branch_columns[] = { FIELD_PERCENT,     FIELD_COUNT,   FIELD_CYCLES_MEAN,
					  FIELD_IPC,         FIELD_NS_MEAN, FIELD_MISPRED,
					  FIELD_MISPREDICTS, FIELD_KIND,    FIELD_COMM,
					  FIELD_FROM_SYM,    FIELD_TO_SYM,  FIELD_NONE };

static const struct ranking_shape shapes[TAB_COUNT] = {
	{ function_columns, function_columns, .table_rows = UINT64_MAX, .cell = function_cell },
	{ branch_columns, branch_columns, .table_rows = UINT64_MAX, .cell = branch_cell },
};

/* All of a binary's code that is in no known function is one row. */
static uint64_t function_key(const struct bt_function *function)
{
	return function->size ? function->entry.link_address : UINT64_MAX;
}

static bool add_up_predictions(struct board *board)
{
	struct map rows = { 0 };
	bool ok =
		(board->predictions = calloc(board->function_count + 1, sizeof(struct prediction)));

	for (size_t i = 0; ok && i < board->function_count; i++)
		ok = map_put(&rows, (uintptr_t)board->costs[i].function.entry.binary,
			     function_key(&board->costs[i].function), i + 1);
	for (size_t i = 0; ok && i < board->profiled.counts->branch_count; i++) {
		const struct bt_branch *branch = &board->profiled.counts->branches[i];
		struct bt_function function = { 0 };
		uint64_t number;

		if (!branch->judged)
			continue;
		bt_function_at(branch->from.space, branch->from.address, &function);
		number = map_get(&rows, (uintptr_t)branch->from.binary, function_key(&function));
		if (number) {
			board->predictions[number - 1].judged += branch->judged;
			board->predictions[number - 1].mispredicted += branch->mispredicted;
		}
	}
	map_free(&rows);
	return ok;
}

static bool count(struct board *board, struct bt_error *error)
{
	const struct bt_walk walk = job_walk_options(&board->job);

	board->profiled.profile = bt_profile_new(board->job.recording, &walk, error);
	if (!board->profiled.profile)
		return false;
	board->profiled.counts = bt_profile_counts(board->profiled.profile);
	board->functions = bt_functions_new(board->profiled.profile, false, error);
	if (!board->functions)
		return false;
	board->costs = bt_functions_list(board->functions, &board->function_count);
	board->profiled.rows = board->costs;
	return add_up_predictions(board) || bt_fail_no_memory(error);
}

static void begin_ranking(struct board *board, enum tab tab, struct ranking *ranking)
{
	ranking_begin(ranking, &board->job, &shapes[tab]);
	ranking->data = board;
	ranking->row_count =
		tab == TAB_FUNCTIONS ? board->function_count : board->profiled.counts->branch_count;
	if (!board->job.summary->many_threads)
		ranking_omit(ranking, FIELD_COMM);
}

/* A ranking tells of itself as it ends, so this one is made only for that. */
static void tell_notes(struct board *board)
{
	struct ranking *ranking = &board->profiled.ranking;

	begin_ranking(board, TAB_FUNCTIONS, ranking);
	ranking_choose_rows(ranking);
	for (size_t row = 0; row < board->function_count; row++)
		ranking_cell(ranking, row, FIELD_CYCLES);
	if (why_no_runs(&board->job))
		host_tell(board->job.host, "only calls and branches are counted: %s.",
			  why_no_runs(&board->job));
	else if (!board->profiled.counts->block_count && board->profiled.counts->branch_count)
		host_tell(board->job.host,
			  "only branches are counted: no run could be followed in the code.");
	else if (!board->profiled.counts->block_count)
		tell_of_runs(&board->profiled, NULL);
	ranking_end(ranking, true);
}

struct board *board_new(const struct host *host, const struct request *request,
			const struct bt_recording *recording)
{
	struct board *board = calloc(1, sizeof(*board));
	struct bt_error error;

	if (!board) {
		host_tell(host, "out of memory");
		return NULL;
	}
	board->request = *request;
	if (job_init(&board->job, host, &board->request, recording)) {
		board->job.adds_up_cycles = true;
		if (count(board, &error)) {
			for (enum tab tab = 0; tab < TAB_COUNT; tab++)
				begin_ranking(board, tab, &board->rankings[tab]);
			tell_notes(board);
			return board;
		}
		status_after_failure(&board->job, &error);
	}
	board_free(board);
	return NULL;
}

void board_free(struct board *board)
{
	if (!board)
		return;
	for (enum tab tab = 0; tab < TAB_COUNT; tab++)
		if (board->rankings[tab].job)
			ranking_end(&board->rankings[tab], false);
	free(board->predictions);
	bt_functions_free(board->functions);
	bt_profile_free(board->profiled.profile);
	job_finish(&board->job, STATUS_OK);
	free(board);
}

struct ranking *board_ranking(struct board *board, enum tab tab)
{
	return &board->rankings[tab];
}

static bool matches(struct ranking *ranking, size_t row, const char *filter)
{
	for (size_t i = 0; i < ranking->chosen.count; i++) {
		const struct value cell = ranking_cell(ranking, row, ranking->chosen.ids[i]);

		if (cell.type == VALUE_TEXT && strcasestr(cell.text, filter))
			return true;
	}
	return false;
}

void board_arrange(struct board *board, enum tab tab, struct sort_key order, const char *filter)
{
	struct ranking *ranking = &board->rankings[tab];
	/* Without runs there are only calls to go by. */
	const struct sort_key usual = { why_no_runs(&board->job) ? FIELD_COUNT : FIELD_PERCENT,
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

uint64_t board_identity(const struct board *board, enum tab tab, size_t row)
{
	const struct bt_branch *branch;

	if (tab == TAB_FUNCTIONS)
		return identity_of(board->costs[row].function.entry.binary,
				   function_key(&board->costs[row].function));
	branch = &board->profiled.counts->branches[row];
	return identity_of(branch->comm,
			   hash_pair(identity_of(branch->from.binary, branch->from.link_address),
				     identity_of(branch->to.binary, branch->to.link_address)));
}

struct bt_place board_place(const struct board *board, enum tab tab, size_t row)
{
	return tab == TAB_FUNCTIONS ? board->costs[row].function.entry
				    : board->profiled.counts->branches[row].from;
}
