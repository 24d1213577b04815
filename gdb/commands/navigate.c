#include "gdb/commands/navigate.h"

#include "gdb/commands/goto_call.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/option_values.h"

#include <support/util.h>

#include <inttypes.h>

static uint32_t thread_bound(const struct call *call)
{
	return bt_recording_summary(call->histories->shown)->thread_count;
}

/* A `pid` or `tid` of BT_NO_ID matches any thread. */
static bool is_wanted(const struct bt_thread *thread, int32_t pid, int32_t tid)
{
	return thread && (pid == BT_NO_ID || thread->pid == pid) &&
	       (tid == BT_NO_ID || thread->tid == tid);
}

static bool has_program(struct bt_index *index, struct bt_position position)
{
	struct bt_module program;

	return find_program(bt_index_point(index, position).space, &program);
}

/* Finds the latest end among the matching threads, preferring threads that can be replayed. */
static bool find_end(const struct call *call, int32_t pid, int32_t tid, struct bt_position *end)
{
	struct bt_index *index = histories_index(call);
	bool found = false, replays = false;

	for (uint32_t i = 0; index && i < thread_bound(call); i++) {
		struct bt_position last;
		bool has;

		if (!is_wanted(bt_index_thread(index, i), pid, tid) ||
		    !bt_index_place(index, i, UINT64_MAX, BT_BACKWARD, &last))
			continue;
		has = has_program(index, last);
		if (!found || (has != replays ? has : compare_positions(index, last, *end) > 0)) {
			*end = last;
			replays = has;
		}
		found = true;
	}
	if (index && !found && (pid != BT_NO_ID || tid != BT_NO_ID))
		host_tell(call->host, "the recording has no history of that %s",
			  tid == BT_NO_ID ? "process" : "thread");
	else if (index && !found)
		host_tell(
			call->host,
			"the history has no instruction whose code was found; btrace-info says why");
	return found;
}

bool current_position(const struct call *call, struct bt_position *position)
{
	if (!replay_is_active(call->replay))
		return find_end(call, BT_NO_ID,
				call->histories->shows_live ? histories_live_thread(call)
							    : BT_NO_ID,
				position);
	*position = replay_selected_position(call->replay);
	return true;
}

enum status chosen_position(const struct call *call, struct thread_choice thread,
			    struct bt_position *position)
{
	if (call->operand_count)
		return call_usage_error(
			call, "choose a thread with --tid TID, or a process with --pid PID");
	if (thread.pid != BT_NO_ID && thread.tid != BT_NO_ID)
		return call_usage_error(call, "give either --pid or --tid, not both");
	if (thread.pid == BT_NO_ID && thread.tid == BT_NO_ID)
		return current_position(call, position) ? STATUS_OK : STATUS_UNUSABLE;
	return find_end(call, thread.pid, thread.tid, position) ? STATUS_OK : STATUS_UNUSABLE;
}

static enum status go_to_end(const struct call *call)
{
	struct bt_position at;

	return current_position(call, &at) &&
			       find_end(call,
					bt_index_thread(call->histories->index, at.thread)->pid,
					BT_NO_ID, &at)
		       ? replay_goto(call, at)
		       : STATUS_UNUSABLE;
}

struct replay_settings {
	struct thread_choice thread;
};

static const struct option_spec options[] = {
	PID_OPTION(struct replay_settings),
	TID_OPTION(struct replay_settings),
	{ 0 },
};

static enum status run_replay(struct call *call)
{
	struct replay_settings settings = { { BT_NO_ID, BT_NO_ID } };
	struct bt_position end = { 0 };
	enum status status;

	if (!call->words.count && replay_is_active(call->replay))
		return go_to_end(call);
	if (!call_parse_options(call, options, &settings, 0))
		return STATUS_USAGE;
	status = chosen_position(call, settings.thread, &end);
	return status == STATUS_OK ? replay_goto(call, end) : status;
}

static enum status run_leave(struct call *call)
{
	if (call->words.count)
		return call_usage_error(call, "btrace-leave takes no arguments");
	if (!call->replay->entered)
		host_tell(call->host, "there is no replay to leave.");
	replay_exit(call);
	return STATUS_OK;
}

/* Skips any start in a program whose file is missing, such as the perf that launched the thread. */
static bool find_beginning(struct bt_index *index, uint32_t thread, struct bt_position *first)
{
	const struct bt_search search = { .direction = BT_FORWARD, .marks = BT_MARK_BREAK };
	bool found = bt_index_place(index, thread, 0, BT_FORWARD, first);

	while (found && !has_program(index, *first))
		found = bt_index_search(index, first, &search) &&
			bt_index_place(index, thread, first->item, BT_FORWARD, first);
	return found;
}

static enum status go_to_beginning(const struct call *call, struct bt_position at)
{
	struct bt_index *index = call->histories->index;
	const int32_t pid = bt_index_thread(index, at.thread)->pid;
	struct bt_position first;

	for (uint32_t i = 0; i < thread_bound(call); i++)
		if (is_wanted(bt_index_thread(index, i), pid, BT_NO_ID) &&
		    find_beginning(index, i, &first) && compare_positions(index, first, at) < 0)
			at = first;
	return replay_goto(call, at);
}

static enum status go_to_item(const struct call *call, uint32_t thread, uint64_t item)
{
	struct bt_position position;

	if (bt_index_place_at_branch(call->histories->index, thread, item, &position))
		return replay_goto(call, position);
	host_tell(call->host,
		  "no code was found for that thread; btrace-info says what is missing");
	return STATUS_UNUSABLE;
}

static uint64_t rows_of(struct bt_index *index, uint32_t thread)
{
	const uint64_t items = bt_index_items(index, thread);

	return items ? bt_index_key(index, thread, items - 1, BT_KEY_ROW) : 0;
}

/* Counts the rows of all threads in the order of a listing, up to the wanted row. */
struct row_finder {
	const struct host *host;
	uint64_t before; /* rows still to pass */
	uint64_t *rows;  /* rows passed so far, indexed by thread */
	uint32_t thread;
};

static bool count_rows(void *context, const struct bt_batch *batch)
{
	struct row_finder *finder = context;

	finder->thread = batch->thread->index;
	for (size_t i = 0; i < batch->count; i++) {
		if (batch->items[i].type != BT_ITEM_RUN && batch->items[i].type != BT_ITEM_PAUSE)
			continue;
		if (!finder->before--)
			return false;
		finder->rows[finder->thread]++;
	}
	return true;
}

static bool finder_goes_on(void *context, uint64_t done, uint64_t total)
{
	const struct host *host = ((const struct row_finder *)context)->host;

	return host->progress(host->context, done, total);
}

/*
 * On entry `before` counts the rows of all threads before the wanted row. On return `thread` is
 * that row's thread, and `before` counts only that thread's rows.
 */
static bool find_merged_row(const struct call *call, uint32_t *thread, uint64_t *before)
{
	struct row_finder finder = { call->host, *before,
				     calloc(thread_bound(call), sizeof(uint64_t)), 0 };
	const struct bt_walk walk = { .visit = count_rows,
				      .progress = finder_goes_on,
				      .context = &finder };
	struct bt_error error = { "out of memory" };
	const bool found = finder.rows && bt_history_walk(call->histories->shown, &walk, &error);

	if (found) {
		*thread = finder.thread;
		*before = finder.rows[finder.thread];
	} else {
		host_tell(call->host, "%s", error.message);
	}
	free(finder.rows);
	return found;
}

static enum status go_to_row(const struct call *call, uint32_t thread, uint64_t back)
{
	uint64_t total = 0, before;

	for (uint32_t i = 0; i < thread_bound(call); i++) {
		if (is_wanted(bt_index_thread(call->histories->index, i), BT_NO_ID,
			      call->listing->tid)) {
			total = rows_of(call->histories->index, i) +
				(call->listing->tid == BT_NO_ID ? total : 0);
			thread = i;
		}
	}
	if (back > total) {
		host_tell(call->host, "there is no row -%" PRIu64 ": the first is -%" PRIu64, back,
			  total);
		return STATUS_UNUSABLE;
	}
	before = total - back;
	if (total != rows_of(call->histories->index, thread) &&
	    !find_merged_row(call, &thread, &before))
		return STATUS_UNUSABLE;
	return go_to_item(call, thread,
			  bt_index_rank(call->histories->index, thread, BT_KEY_ROW, before));
}

static enum status go_to_listed(const struct call *call, const char *row, uint64_t number)
{
	const struct last_listing *listing = call->listing;

	if (listing->index_version != call->histories->index_version)
		host_tell(call->host, "the history has changed since %s; list the rows again",
			  listing->positions_command);
	else if (number > listing->positions.count)
		host_tell(call->host, "the last %s has no row %s", listing->positions_command, row);
	else if (listing->positions.items[number - 1].thread == BT_ANY_THREAD)
		host_tell(call->host, "that row %s", listing->why_no_position);
	else
		return replay_goto(call, listing->positions.items[number - 1]);
	return STATUS_UNUSABLE;
}

static enum status go_to_sample(const struct call *call, uint64_t number)
{
	struct bt_index *index = call->histories->index;
	const bool has_samples =
		bt_recording_summary(call->histories->shown)->source == BT_SOURCE_LBR;
	struct bt_position last;

	for (uint32_t i = 0; has_samples && i < thread_bound(call); i++) {
		const uint64_t end = bt_index_rank(index, i, BT_KEY_ORDER, number);

		if (!end || bt_index_key(index, i, end - 1, BT_KEY_ORDER) != number)
			continue;
		if (bt_index_place(index, i, end - 1, BT_BACKWARD, &last) &&
		    bt_index_key(index, i, last.item, BT_KEY_ORDER) == number)
			return replay_goto(call, last);
		host_tell(call->host, "sample %" PRIu64 " has no branch whose code was found",
			  number);
		return STATUS_UNUSABLE;
	}
	host_tell(call->host, "the recording has no sample %" PRIu64 " with a branch stack",
		  number);
	return STATUS_UNUSABLE;
}

static enum status go_to_time(const struct call *call, uint32_t thread, char *text)
{
	struct bt_index *index = call->histories->index;
	uint64_t time, earlier;

	if (!parse_billionths(text, &time))
		return call_usage_error(call,
					"a time is in seconds, as in btrace-history --fields time");
	if (!bt_recording_summary(call->histories->shown)->has_time) {
		host_tell(call->host, "the recording has no times");
		return STATUS_UNUSABLE;
	}
	earlier = bt_index_rank(index, thread, BT_KEY_TIME, time);
	if (earlier)
		return go_to_item(call, thread, earlier - 1);
	host_tell(call->host, "this thread's history begins later than that");
	return STATUS_UNUSABLE;
}

static enum status run_goto(struct call *call)
{
	const size_t count = call->words.count;
	char *const *words = call->words.items;
	struct bt_position at;
	uint64_t number;

	if (!current_position(call, &at))
		return STATUS_UNUSABLE;
	if (count == 1 && !strcmp(words[0], "begin"))
		return go_to_beginning(call, at);
	if (count == 1 && !strcmp(words[0], "end"))
		return go_to_end(call);
	if (count == 1 && parse_number(words[0] + (*words[0] == '-'), 1, UINT64_MAX, &number))
		return call->listing->positions_command ? go_to_listed(call, words[0], number)
							: go_to_row(call, at.thread, number);
	if (count == 2 && !strcmp(words[0], "sample") &&
	    parse_number(words[1], 1, UINT64_MAX, &number))
		return go_to_sample(call, number);
	if (count && !strcmp(words[0], "call"))
		return count == 3 && parse_number(words[2], 1, UINT64_MAX, &number)
			       ? go_to_call(call, words[1], number)
			       : call_usage_error(
					 call,
					 "say call FUNC N, with a number from btrace-calls FUNC; quote a name that has spaces");
	if (count == 2 && !strcmp(words[0], "loop"))
		return go_to_longest_loop(call, words[1]);
	if (count == 2 && !strcmp(words[0], "time"))
		return go_to_time(call, at.thread, words[1]);
	return call_usage_error(
		call,
		"say begin, end, a row's number, time SECONDS, sample N, call FUNC N or loop LOCATION");
}

const struct command replay_command = {
	"btrace-replay", run_replay,
	"Enter the history at its end, to step through it in either direction.\n"
	"Usage: btrace-replay [--pid PID | --tid TID]\n\n"
	"GDB's own commands then work on the history: reverse-step, reverse-next, reverse-finish,\n"
	"reverse-continue, their forward forms, breakpoints, bt and threads. A reverse-* command\n"
	"enters by itself. Variables and watchpoints work if values were recorded.\n"
	"The default is the process whose history ends last. btrace-leave ends the replay.\n",
	.needs_recording = true
};

const struct command leave_command = {
	"btrace-leave", run_leave,
	.help = "End the replay, and bring back the settings and the inferior from before it.\n"
		"Usage: btrace-leave\n\nThe recording stays loaded.\n"
};

const struct command goto_command = {
	"btrace-goto", run_goto,
	"Go to a place in the history.\n"
	"Usage: btrace-goto begin | end | ROW | time SECONDS | sample N | call FUNC N | loop LOCATION\n\n"
	"ROW is a row's number in the last btrace-history, btrace-writes or btrace-diff --flow, with or\n"
	"without its minus sign; the replay stops at that branch or write.\n"
	"A time is looked for in the selected thread.\n"
	"A sample of an LBR recording is entered at its end.\n\n"
	"call goes to the return of that call in btrace-calls FUNC, to step it backwards. If the last\n"
	"btrace-calls was of FUNC, its --tid, --time and the like apply.\n\n"
	"loop goes to the entry at which a loop made the most trips. LOCATION is a place in the loop,\n"
	"such as the one that btrace-loops shows, or a function for all of its loops.\n\nExample: btrace-goto -12\n",
	.needs_recording = true
};
