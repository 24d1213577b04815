#include "gdb/commands/hot.h"

#include "gdb/commands/navigate.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/option_values.h"

#include <btplug/paths.h>
#include <support/util.h>

#include <inttypes.h>

/* A path can end inside a run, at a branch that was not taken. */
static bool place_at(struct bt_index *index, const struct bt_occurrence *occurrence,
		     struct bt_position *position)
{
	if (!bt_index_place_at_branch(index, occurrence->thread->index, occurrence->ordinal,
				      position))
		return false;
	for (struct bt_position earlier = *position; earlier.step != UINT32_MAX; earlier.step--) {
		if (bt_index_point(index, earlier).address == occurrence->address) {
			*position = earlier;
			break;
		}
	}
	return true;
}

/* In a replay, only occurrences that ended before the current position count. */
static void set_limits(const struct call *call, struct occurrences *occurrences)
{
	for (uint32_t i = 0; i < occurrences->threads.count; i++) {
		uint64_t *limit = &occurrences->threads.items[i].limit;
		struct bt_position at, own;

		*limit = UINT64_MAX;
		if (!replay_is_active(call->replay) || !bt_index_thread(call->histories->index, i))
			continue;
		at = replay_selected_position(call->replay);
		own = replay_concurrent_position(call->histories->index, i, at);
		if (own.thread == i)
			*limit =
				own.item + (bt_index_point(call->histories->index, own).past_run ||
					    compare_positions(call->histories->index, own, at) < 0);
	}
}

/* Chooses among the best occurrences of the threads, which only the index can put in order. */
static const struct bt_occurrence *pick(struct bt_index *index,
					const struct occurrences *occurrences, bool slowest,
					struct bt_position *position)
{
	const struct bt_occurrence *best = NULL;

	vec_each(thread, &occurrences->threads) {
		const struct candidate *candidate = slowest ? &thread->slowest : &thread->latest;
		const struct bt_occurrence *each = &candidate->occurrence;
		struct bt_position place;

		if (!candidate->is_set || !place_at(index, each, &place))
			continue;
		if (!best || (slowest ? occurrence_cost(occurrences, each) >
						occurrence_cost(occurrences, best)
				      : compare_positions(index, place, *position) > 0)) {
			best = each;
			*position = place;
		}
	}
	return best;
}

static void announce(const struct call *call, const struct bt_path_ranking *ranking, size_t rank,
		     const struct bt_occurrence *occurrence, bool slowest)
{
	AUTO_FREE struct text line = { 0 };

	text_printf(&line, "End of path %zu of ", rank);
	text_add_printable(&line, call->operands[0]);
	text_printf(&line, ", which ran %" PRIu64 " of %" PRIu64 " times",
		    ranking->paths[rank - 1].count, ranking->complete);
	if (occurrence->has_cycles)
		text_printf(&line, "; this time in %" PRIu64 " cycles%s", occurrence->cycles,
			    bt_recording_summary(call->histories->shown)->synthetic ? " (synthetic)"
										    : "");
	else if (slowest)
		text_printf(&line, "; this time in %" PRIu64 " instructions, callees included",
			    occurrence->total_insns);
	text_add(&line, ".\n");
	reply_check_text(call->reply, &line);
	call->host->write(call->host->context, line.bytes.items, line.bytes.count);
}

static enum status go_to_occurrence(const struct call *call, const struct bt_path_ranking *ranking,
				    size_t rank, bool slowest)
{
	struct occurrences *occurrences = &call->histories->occurrences;
	const struct bt_walk walk = call_walk(call);
	const struct bt_occurrence *chosen;
	struct bt_position position;
	struct bt_error error = { "interrupted" };

	set_limits(call, occurrences);
	if (!occurrences_find(occurrences, &call->histories->results, rank - 1, !slowest, &walk,
			      &error)) {
		host_tell(call->host, "%s", error.message);
		return STATUS_UNUSABLE;
	}
	chosen = pick(call->histories->index, occurrences, slowest, &position);
	if (!chosen) {
		host_tell(
			call->host, "%s",
			slowest ? "no occurrence of that path can be entered"
				: "that path does not occur before this place; run btrace-goto end and try again");
		return STATUS_UNUSABLE;
	}
	announce(call, ranking, rank, chosen, slowest);
	return replay_goto(call, position);
}

static enum status go_to_path(const struct call *call, const struct bt_paths *paths, size_t rank,
			      bool slowest)
{
	const uint32_t threads = bt_recording_summary(call->histories->shown)->thread_count;
	const struct bt_path_ranking *ranking = bt_paths_ranking(paths);
	enum status status = STATUS_UNUSABLE;

	if (!occurrences_prepare(&call->histories->occurrences, threads))
		host_tell(call->host, "out of memory");
	else if (!ranking->path_count && ranking->left_out)
		host_tell(call->host,
			  "%s has too many paths to keep, and none ran at least %" PRIu64 " times",
			  call->operands[0], ranking->least_count);
	else if (rank > ranking->path_count && ranking->left_out)
		host_tell(
			call->host,
			"there is no path %zu: %s has too many paths to keep, and only %zu ran at least %" PRIu64
			" times",
			rank, call->operands[0], ranking->path_count, ranking->least_count);
	else if (!ranking->path_count)
		host_tell(call->host, "the history holds no complete path through %s",
			  call->operands[0]);
	else if (rank > ranking->path_count)
		host_tell(call->host, "there is no path %zu: btrace-paths lists only %zu for %s",
			  rank, ranking->path_count, call->operands[0]);
	else
		status = go_to_occurrence(call, ranking, rank, slowest);
	return status;
}

struct hot_settings {
	bool slowest;
};

static const struct option_spec options[] = {
	{ "--slowest", NULL, NULL, "go to the slowest occurrence",
	  OPTION_FLAG(struct hot_settings, slowest) },
	{ 0 },
};

static enum status run_hot(struct call *call)
{
	struct hot_settings settings = { 0 };
	const struct bt_recording *recording = call->histories->shown;
	const struct bt_walk walk = call_walk(call);
	struct results *results = &call->histories->results;
	struct bt_error error;
	uint64_t rank = 1;

	if (!call_parse_options(call, options, &settings, OPTIONS_PASS_SINGLE_DASH))
		return STATUS_USAGE;
	if (!call->operand_count || call->operand_count > 2 ||
	    (call->operand_count == 2 && !parse_number(call->operands[1], 1, UINT32_MAX, &rank)))
		return call_usage_error(
			call, "give a function, and optionally a path's rank, which starts at 1");
	if (!histories_index(call))
		return STATUS_UNUSABLE;
	if (results_profile(results, recording, &walk, BT_WITHOUT_DURATIONS, &error) &&
	    results_copies(results, call->host, call->operands[0], &error) &&
	    results_paths(results, &walk, &error))
		return go_to_path(call, results->paths, rank, settings.slowest);
	host_tell(call->host, "%s", error.message);
	return STATUS_UNUSABLE;
}

const struct command hot_command = {
	"btrace-hot", run_hot,
	"Go to the end of an occurrence of a function's hottest path, to step it backwards.\n"
	"Usage: btrace-hot FUNC [RANK] [--slowest]\n\n"
	"RANK is a path's in btrace-paths; the default is 1. It goes to the latest occurrence before\n"
	"the current place, so Enter goes to the one before that. --slowest goes to the one that\n"
	"took the most cycles, wherever it is. Without cycles, the slowest is the one with the most\n"
	"instructions, callees included.\n\nExample: btrace-hot classify 2\n",
	.repeats = true, .needs_recording = true
};
