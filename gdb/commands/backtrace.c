#include "gdb/commands/backtrace.h"

#include "gdb/commands/navigate.h"
#include "gdb/session/histories.h"
#include "gdb/session/print.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/place_text.h"

#include <support/util.h>

#include <inttypes.h>
#include <signal.h>

/*
 * Looks up a return address minus one, since the address itself may begin another line or
 * function.
 */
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

/* A deeper stack is shown without its middle. */
enum {
	INNER_FRAMES = 200,
	OUTER_FRAMES = 50,
};

enum {
	MAX_STRAY_INSNS = 1000, /* how far before a crash to look for a bad return */
	MAX_CALL_SIZE = 8,
};

static bool is_indirect(enum bt_kind kind)
{
	return kind == BT_KIND_RET || kind == BT_KIND_IND_CALL || kind == BT_KIND_IND_JUMP;
}

/*
 * Describes an indirect branch to an address without code, and moves `at` back to the branch. In a
 * loaded recording the target of a call or jump stays frame 0, because scripts may rely on that.
 */
static bool find_wild_branch(const struct call *call, struct bt_position *at, struct text *line)
{
	struct bt_index *index = call->histories->index;
	const struct bt_point point = bt_index_point(index, *at);
	struct bt_item branch;

	if (!is_wild_branch(point) || bt_space_locate(point.space, point.address).binary ||
	    !bt_index_last_branch(index, *at, &branch) || branch.to != point.address ||
	    !is_indirect(branch.kind))
		return false;
	text_printf(line, "%s 0x%" PRIx64 ", which is in no code, from",
		    branch.kind == BT_KIND_RET        ? "Returned to"
		    : branch.kind == BT_KIND_IND_CALL ? "Called"
						      : "Jumped to",
		    point.address);
	if (call->histories->shows_live || branch.kind == BT_KIND_RET) {
		bt_index_step(index, at, BT_BACKWARD, NULL);
	} else {
		text_add(line, " ");
		text_add_address(line, point.space, branch.from);
	}
	text_add(line, ":");
	return true;
}

static bool follows_call(const struct bt_space *space, uint64_t address)
{
	struct bt_insn insn;

	for (unsigned size = 2; size <= MAX_CALL_SIZE; size++)
		if (bt_space_insn(space, address - size, false, &insn) && insn.size == size &&
		    (insn.kind == BT_KIND_CALL || insn.kind == BT_KIND_IND_CALL))
			return true;
	return false;
}

/*
 * If the return at a position did not go to its caller, returns the caller's address; otherwise 0.
 * Two such returns are harmless and ignored: a context switch, which lands after some other call,
 * and a retpoline, which returns from a call inside itself.
 */
static uint64_t missed_caller(struct bt_index *index, struct bt_position at)
{
	const struct bt_point point = bt_index_point(index, at);
	const struct bt_frame *frame;
	struct frames frames;
	size_t depth = 0;

	if (!point.closes_run || point.run.kind != BT_KIND_RET ||
	    !bt_item_has(&point.run, BT_HAS_TO) || !frames_at(index, at, &frames))
		return 0;
	while ((frame = bt_callstack_frame(frames.stack, depth)) &&
	       frame->entered_by == BT_TRANSFER_TAIL_CALL)
		depth++;
	if (!frame || frame->entered_by != BT_TRANSFER_CALL ||
	    frame->return_address == point.run.to || follows_call(point.space, point.run.to) ||
	    point.address - frame->return_address < 2 * (uint64_t)MAX_CALL_SIZE)
		return 0;
	return frame->return_address;
}

static bool find_stray_return(struct bt_index *index, struct bt_position *at, struct text *line)
{
	struct bt_position earlier = *at;

	for (unsigned i = 0; i < MAX_STRAY_INSNS &&
			     bt_index_step(index, &earlier, BT_BACKWARD, NULL) == BT_STEP_JOINED;
	     i++) {
		const uint64_t missed = missed_caller(index, earlier);
		const struct bt_point point = bt_index_point(index, earlier);

		if (!missed)
			continue;
		text_add(line, "Returned to ");
		text_add_address(line, point.space, point.run.to);
		text_add(line, ", and not to its caller at ");
		text_add_address(line, point.space, missed);
		text_printf(line, ", %u instruction%s before the end, from:", i, i == 1 ? "" : "s");
		*at = earlier;
		return true;
	}
	return false;
}

static bool has_crashed(const struct call *call)
{
	const struct debuggee *debuggee = call->recorder->live.debuggee;
	const uint64_t signal = debuggee ? (uint64_t)debuggee->spool.header->stop_signal
					 : query_value(call, "$_siginfo.si_signo");

	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGABRT ||
	       signal == SIGFPE;
}

/* A branch to a non-canonical address faults at the branch itself, so the trace has no target. */
static void find_refused_branch(struct bt_point point, struct text *line)
{
	struct bt_insn insn;

	if (bt_space_insn(point.space, point.address, false, &insn) && is_indirect(insn.kind))
		text_printf(line, "A %s faulted, on its target or on reading that, in:",
			    insn.kind == BT_KIND_RET        ? "return"
			    : insn.kind == BT_KIND_IND_CALL ? "call"
							    : "jump");
}

/* If a bad branch ended the history, describes it and moves `at` back to that branch. */
static void find_fault(const struct call *call, struct bt_position *at, struct text *line)
{
	struct bt_index *index = call->histories->index;
	const struct bt_point point = bt_index_point(index, *at);
	const bool is_live = call->histories->shows_live &&
			     histories_live_thread(call) == bt_index_thread(index, at->thread)->tid;
	struct bt_position next = *at;
	const bool ends_abruptly =
		point.past_run && bt_index_step(index, &next, BT_FORWARD, NULL) == BT_STEP_NONE;
	const bool may_be_crash = ends_abruptly && (!is_live || has_crashed(call));

	if (find_wild_branch(call, at, line) || !may_be_crash || find_stray_return(index, at, line))
		return;
	if (is_live)
		find_refused_branch(point, line);
}

/* Advances `caller` to the outermost OUTER_FRAMES frames, and returns how many it skipped. */
static size_t skip_middle(const struct frames *frames, struct caller *caller)
{
	size_t skipped = 0;

	for (; caller->callee + 1 + OUTER_FRAMES < bt_callstack_size(frames->stack); skipped++)
		*caller = frames_caller(frames, caller->callee + 1);
	return skipped;
}

/*
 * The stub may use the index while a line is printed, so the stack is fetched again for each line.
 */
static enum status list_frames(const struct call *call, struct bt_position at, bool all)
{
	AUTO_FREE struct text line = { 0 };
	struct caller caller = { .how = BT_TRANSFER_START };
	struct frames frames;

	for (size_t number = 0, skipped; caller.how != BT_TRANSFER_NONE; number += 1 + skipped) {
		if (!frames_at(call->histories->index, at, &frames))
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
		if (!print_line(call, &line))
			return STATUS_OK;
		if (skipped) {
			text_printf(&line, "(%zu left out; --all lists every frame)", skipped);
			print_line(call, &line);
		}
	}
	text_add(&line, "Any callers beyond are unknown: they are from before the history.");
	print_line(call, &line);
	return STATUS_OK;
}

/* Warns if the call stack may differ from the thread's real one. */
static void tell_caveats(const struct call *call, struct bt_position at, bool has_fault)
{
	struct bt_index *index = call->histories->index;
	const struct bt_item run = bt_index_point(index, at).run;

	if (bt_item_has(&run, BT_UNCOUNTED_LOOP))
		host_tell(
			call->host,
			"the history ends in a loop or recursion of direct branches, and PT does not say how often it ran.");
	else if (!has_fault && !replay_is_active(call->replay) && run.kind == BT_KIND_END &&
		 at.item + 1 < bt_index_items(index, at.thread))
		host_tell(
			call->host,
			"the history ends in a gap, so this is the call stack from before the gap; btrace-info says why.");
}

struct backtrace_settings {
	struct thread_choice thread;
	bool all;
};

static const struct option_spec options[] = {
	{ "--all", NULL, NULL, "list every frame", OPTION_FLAG(struct backtrace_settings, all) },
	PID_OPTION(struct backtrace_settings),
	TID_OPTION(struct backtrace_settings),
	{ 0 },
};

static enum status run_backtrace(struct call *call)
{
	struct backtrace_settings settings = { .thread = { BT_NO_ID, BT_NO_ID } };
	AUTO_FREE struct text line = { 0 };
	struct bt_position at;
	enum status status;

	if (!call_parse_options(call, options, &settings, 0))
		return STATUS_USAGE;
	status = chosen_position(call, settings.thread, &at);
	if (status != STATUS_OK)
		return status;
	find_fault(call, &at, &line);
	reply_check_text(call->reply, &line);
	tell_caveats(call, at, line.bytes.count);
	return !line.bytes.count || print_line(call, &line) ? list_frames(call, at, settings.all)
							    : STATUS_OK;
}

const struct command backtrace_command = {
	"btrace-backtrace", run_backtrace,
	"Show the chain of calls as the history has it, without reading the stack.\n"
	"Usage: btrace-backtrace [--all] [--pid PID | --tid TID]\n\n"
	"The chain is taken at the position in a replay, at the live thread's stop, or else at the end of\n"
	"the history. If a return, call or jump went to a bad address, it names that branch and gives the chain\n"
	"from before it. Functions that made tail calls are listed too. Of a deep chain only both\n"
	"ends are shown, unless --all is given.\n",
	.needs_recording = true
};
