#include "gdb/inspect.h"

#include "gdb/navigate.h"
#include "plugin/views/history.h"
#include "plugin/views/places.h"
#include "plugin/views/views.h"

#include <support/util.h>

#include <inttypes.h>

bool is_history(const struct view *view)
{
	return view->run == view_history;
}

/* A view is given nothing but its job, so the call goes along with the request. */
struct history_call {
	struct request request;
	const struct call *call;
};

static enum status list_to_position(struct job *job)
{
	const struct call *call = ((const struct history_call *)job->request)->call;
	struct session *session = call->session;
	struct text *words = &session->listed.words;
	AUTO_FREE struct text now = { 0 };
	struct history_scope scope = { .index = session->index };
	enum status status;

	if (!session_is_replaying(session) || !history_takes_scope(job)) {
		session->listed.tid =
			job->request->tids.count == 1 ? job->request->tids.items[0] : BT_NO_ID;
		text_clear(words);
		text_add(&call->reply->sequel, "dont-repeat\n");
		return view_history(job);
	}
	scope.position = session->stub.replay.selected->spot.position;
	session->listed.tid = bt_index_thread(session->index, scope.position.thread)->tid;
	text_printf(&now, "%" PRIu32 "\n%s", scope.position.thread, call->input);
	if (job->request->format == FORMAT_TABLE && !strcmp(text_string(&now), text_string(words)))
		scope.skipped = session->listed.rows;
	text_clear(words);
	status = view_history_in(job, &scope);
	session->listed.rows = scope.skipped;
	if (job_goes_on(job) && job->request->limit != UINT64_MAX)
		text_add(words, text_string(&now));
	return status;
}

enum status run_history(const struct call *call, const struct view *view,
			const struct request *request)
{
	const struct history_call wrapped = { *request, call };
	struct view scoped = *view;

	scoped.run = list_to_position;
	return view_run(&scoped, call->host, &wrapped.request, call->session->recording);
}

static void add_place(struct text *text, const struct bt_space *space, uint64_t address)
{
	const struct bt_location location = bt_space_locate(space, address);

	text_add_place(text, &location, address);
}

/* Names stay text, whatever they hold. */
static bool write_line(const struct call *call, struct text *line)
{
	AUTO_FREE struct text printable = { 0 };

	text_add_printable(&printable, text_string(line));
	text_add(&printable, "\n");
	text_clear(line);
	return call->host->write(call->host->context, printable.bytes.items, printable.bytes.count);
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
	const struct session *session = call->session;
	const struct bt_position at = session->stub.replay.selected->spot.position;
	const struct bt_summary *summary = bt_recording_summary(session->recording);
	const struct bt_space *space = bt_index_point(session->index, at).space;
	AUTO_FREE struct text line = { 0 };
	struct bt_item branch;

	if (!bt_index_last_branch(session->index, at, &branch))
		return;
	text_add(&line, "Last branch: ");
	add_place(&line, space, branch.from);
	text_add(&line, " -> ");
	add_place(&line, space, branch.to);
	if (bt_kind_name(branch.kind))
		text_printf(&line, ", %s", bt_kind_name(branch.kind));
	add_costs(&line, &branch);
	if (summary->synthetic)
		text_add(&line, " (synthetic)");
	if (summary->source == BT_SOURCE_LBR)
		text_printf(&line, ", in sample %" PRIu64,
			    bt_index_key(session->index, at.thread, at.item, BT_KEY_ORDER));
	write_line(call, &line);
}

static enum status run_last_branch(struct call *call)
{
	const bool on = call_take_flag(call, "on"), off = call_take_flag(call, "off");

	if (call->words.count || on == off)
		return call_misused(call, "say on or off");
	call->session->hides_last_branch = off;
	return STATUS_OK;
}

/* A return address may be the first of another line, or of another function. */
static void add_frame(struct text *text, const struct bt_space *space, size_t number, uint64_t pc,
		      bool is_exact)
{
	const uint64_t inside = pc - !is_exact;
	const struct bt_line line = bt_space_line(space, inside);
	const struct bt_location location = bt_space_locate(space, inside);

	text_printf(text, "#%-2zu 0x%016" PRIx64 " in ", number, pc);
	if (location.symbol)
		text_add(text, location.symbol);
	else if (location.binary)
		text_add_place(text, &location, inside);
	else
		text_add(text, "??");
	text_add(text, line.file ? " at " : "");
	text_add_line(text, &line);
}

/* Of a deeper stack, the middle is left out. */
enum {
	INNER_FRAMES = 200,
	OUTER_FRAMES = 50,
};

/* A return to a smashed address matches no caller, so the chain is the one from before it. */
static bool tell_bad_return(const struct call *call, struct bt_position *at)
{
	const struct bt_point point = bt_index_point(call->session->index, *at);
	AUTO_FREE struct text line = { 0 };
	struct bt_item branch;

	if (!is_astray(point) || bt_space_locate(point.space, point.address).binary ||
	    !bt_index_last_branch(call->session->index, *at, &branch) || branch.kind != BT_KIND_RET)
		return true;
	bt_index_step(call->session->index, at, BT_BACKWARD, NULL);
	text_printf(&line, "Returned to 0x%" PRIx64 ", which is in no code, from:", point.address);
	return write_line(call, &line);
}

/* Moves a caller out to the last few frames, and returns how many it has passed. */
static size_t skip_middle(const struct frames *frames, struct caller *caller)
{
	size_t skipped = 0;

	for (; caller->callee + 1 + OUTER_FRAMES < bt_callstack_size(frames->stack); skipped++)
		*caller = frames_caller(frames, caller->callee + 1);
	return skipped;
}

/* The stub may use the index while a line is written, so the stack is asked for anew each time. */
static enum status list_frames(const struct call *call, struct bt_position at, bool all)
{
	AUTO_FREE struct text line = { 0 };
	struct caller caller = { .how = BT_TRANSFER_START };
	struct frames frames;

	for (size_t number = 0, skipped; caller.how != BT_TRANSFER_NONE; number += 1 + skipped) {
		if (!frames_at(call->session->index, at, &frames))
			return STATUS_UNUSABLE;
		if (caller.how == BT_TRANSFER_SIGNAL)
			caller.pc = bt_callstack_frame(frames.stack, caller.callee)->return_address;
		add_frame(&line, frames.point.space, number,
			  number ? caller.pc : frames.point.address,
			  !number || caller.how == BT_TRANSFER_SIGNAL);
		text_add(&line, caller.how == BT_TRANSFER_TAIL_CALL ? " (tail call)"
				: caller.how == BT_TRANSFER_SIGNAL  ? " (interrupted by a signal)"
								    : "");
		caller = frames_caller(&frames, number ? caller.callee + 1 : 0);
		skipped = !all && number + 1 == INNER_FRAMES ? skip_middle(&frames, &caller) : 0;
		if (!write_line(call, &line))
			return STATUS_OK;
		if (skipped) {
			text_printf(&line, "(%zu left out; --all lists every frame)", skipped);
			write_line(call, &line);
		}
	}
	text_add(&line, "Any callers beyond are unknown: they are from before the history.");
	write_line(call, &line);
	return STATUS_OK;
}

static enum status run_backtrace(struct call *call)
{
	const bool all = call_take_flag(call, "--all");
	struct bt_position at;
	const enum status status = chosen_position(call, &at);

	return status == STATUS_OK && tell_bad_return(call, &at) ? list_frames(call, at, all)
								 : status;
}

const struct command backtrace_command = {
	"btrace-backtrace", run_backtrace,
	"Show the chain of calls as the history has it, without reading the stack.\n"
	"Usage: btrace-backtrace [--all] [--pid PID | --tid TID]\n\n"
	"It is that of the current place in a replay, and else that of the end of the history, which\n"
	"after a crash is the faulting instruction. A core file stays as it is. Functions that made\n"
	"tail calls are listed too. Of a deep chain only both ends are shown, unless --all is given.\n",
	.needs_recording = true
};

const struct command last_branch_command = {
	"btrace-last-branch", run_last_branch,
	.help = "Say whether each stop in a replay shows the branch that led to it.\n"
		"Usage: btrace-last-branch on | off\n\nIt is on at first.\n"
};
