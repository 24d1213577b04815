#include "gdb/commands/history.h"

#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "gdb/session/print.h"
#include "gdb/session/replay_state.h"
#include "plugin/history/history.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	FIRST_TAIL = 1 << 10,
	TAIL_GROWTH = 16,
	LAST_TAIL = 1 << 20,
	MAX_TAIL_ROWS = 100000,
};

bool is_history(const struct view *view)
{
	return view->run == view_history;
}

/* A view's function receives only its job, so the call is stored after the request. */
struct history_call {
	struct request request;
	const struct call *call;
};

static enum status list_to_position(struct job *job)
{
	const struct call *call = ((const struct history_call *)job->request)->call;
	struct text *words = &call->listing->words;
	AUTO_FREE struct text now = { 0 };
	struct history_scope scope = { .index = call->histories->index };
	enum status status;

	if (!replay_is_active(call->replay) || !history_takes_scope(job)) {
		call->listing->tid =
			job->request->tids.count == 1 ? job->request->tids.items[0] : BT_NO_ID;
		text_clear(words);
		text_add(&call->reply->followup_script, "dont-repeat\n");
		return view_history(job);
	}
	scope.position = replay_selected_position(call->replay);
	call->listing->tid = bt_index_thread(call->histories->index, scope.position.thread)->tid;
	text_printf(&now, "%" PRIu32 "\n%s", scope.position.thread, call->input);
	if (job->request->format == FORMAT_TABLE && !strcmp(text_string(&now), text_string(words)))
		scope.skipped = call->listing->rows;
	text_clear(words);
	status = view_history_in(job, &scope);
	call->listing->rows = scope.skipped;
	if (job_goes_on(job) && job->request->limit != UINT64_MAX)
		text_add(words, text_string(&now));
	reply_check_text(call->reply, &now);
	return status;
}

static bool is_one_thread(const struct bt_recording *tail, const id_list *tids,
			  struct bt_totals *totals)
{
	const struct bt_walk walk = {
		.selection = { .tids = tids->items, .tid_count = tids->count }, .jobs = 1
	};
	struct bt_error error;

	return bt_history_count(tail, &walk, totals, &error) == BT_WALK_WHOLE &&
	       totals->threads == 1;
}

/*
 * Returns whether a tail is enough for the requested rows. That needs a single thread: tails do
 * not show how threads took turns, and in a per-CPU stream one thread may have displaced another.
 */
static bool holds_rows(const struct bt_recording *tail, const struct request *request)
{
	struct bt_totals totals;

	return (bt_recording_summary(tail)->software ||
		(is_one_thread(tail, &(id_list){ 0 }, &totals) && !totals.gaps)) &&
	       is_one_thread(tail, &request->tids, &totals) &&
	       totals.branches > (request->has_limit ? request->limit : DEBUGGER_ROWS) + 1;
}

static bool wants_only_the_end(const struct request *request)
{
	return (request->mode == HISTORY_BRANCHES || request->mode == HISTORY_INSNS) &&
	       request->format < FORMAT_BRSTACK && request->limit < MAX_TAIL_ROWS &&
	       !request->pids.count && !request->cpus.count && !request->comms.count &&
	       !request->times.count && !request->core;
}

/*
 * Returns the recording to list, or NULL after reporting the error. For the last rows of a live
 * history it tries growing tails, so that the cost does not depend on the history's length.
 */
static const struct bt_recording *recording_for(const struct call *call,
						const struct request *request)
{
	for (uint64_t bytes = FIRST_TAIL;
	     call->histories->shows_live && !replay_is_active(call->replay) &&
	     wants_only_the_end(request) && bytes <= LAST_TAIL;
	     bytes *= TAIL_GROWTH) {
		bool whole;
		const struct bt_recording *tail = histories_tail(call, bytes, &whole);

		if (!tail || whole || holds_rows(tail, request))
			return tail;
	}
	return histories_prepare(call) ? call->histories->shown : NULL;
}

static bool select_live_thread(const struct call *call, struct request *request)
{
	const int32_t tid = call->histories->shows_live && !replay_is_active(call->replay) &&
					    !request->tids.count && !request->pids.count
				    ? histories_live_thread(call)
				    : BT_NO_ID;

	if (tid == BT_NO_ID || vec_push(&request->tids, tid))
		return true;
	host_tell(call->host, "out of memory");
	return false;
}

enum status run_history(const struct call *call, const struct view *view, struct request *request)
{
	const struct bt_recording *recording =
		select_live_thread(call, request) ? recording_for(call, request) : NULL;
	const struct history_call wrapped = { *request, call };
	struct view scoped = *view;

	if (!recording)
		return STATUS_UNUSABLE;
	scoped.run = list_to_position;
	return view_run(&scoped, call->host, &wrapped.request, recording);
}

static void add_costs(struct text *line, const struct bt_item *branch)
{
	if (bt_item_has(branch, BT_HAS_CYCLES))
		text_printf(line, ", %s%" PRIu64 " cycle%s",
			    bt_item_has(branch, BT_CYCLES_SATURATED) ? "at least " : "",
			    branch->cycles, branch->cycles == 1 ? "" : "s");
	if (branch->cycle_insns && branch->cycle_insns != branch->insns)
		text_printf(line, " over %" PRIu32 " instructions", branch->cycle_insns);
	if (branch->flags & (BT_PREDICTED | BT_MISPREDICTED))
		text_add(line,
			 bt_item_has(branch, BT_MISPREDICTED) ? ", mispredicted" : ", predicted");
	if (branch->speculation)
		text_printf(line, ", %s", bt_speculation_name(branch->speculation));
}

void show_last_branch(const struct call *call)
{
	const struct bt_position at = replay_selected_position(call->replay);
	const struct bt_summary *summary = bt_recording_summary(call->histories->shown);
	const struct bt_space *space = bt_index_point(call->histories->index, at).space;
	AUTO_FREE struct text line = { 0 };
	struct bt_item branch;

	if (!bt_index_last_branch(call->histories->index, at, &branch))
		return;
	text_add(&line, "Last branch: ");
	text_add_branch(&line, space, branch.from, branch.to, branch.kind);
	add_costs(&line, &branch);
	if (summary->synthetic)
		text_add(&line, " (synthetic)");
	if (summary->source == BT_SOURCE_LBR)
		text_printf(&line, ", in sample %" PRIu64,
			    bt_index_key(call->histories->index, at.thread, at.item, BT_KEY_ORDER));
	print_line(call, &line);
}

static enum status run_last_branch(struct call *call)
{
	const char *word = call->words.count == 1 ? call->words.items[0] : "";
	const bool off = !strcmp(word, "off");

	if (!off && strcmp(word, "on") != 0)
		return call_usage_error(call, "say on or off");
	call->replay->hides_last_branch = off;
	return STATUS_OK;
}

const struct command last_branch_command = {
	"btrace-last-branch", run_last_branch,
	.help = "Say whether each stop in a replay shows the branch that led to it.\n"
		"Usage: btrace-last-branch on | off\n\nIt is on at first.\n"
};
