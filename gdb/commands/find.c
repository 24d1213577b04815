#include "gdb/commands/find.h"

#include "gdb/commands/navigate.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/replay/syscalls.h"
#include "gdb/session/histories.h"
#include "gdb/session/print.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/process_text.h"

#include <support/util.h>

/*
 * Gives the end of a thread that a signal killed, if that lies in the direction of the search.
 * Outside a replay the search starts after the end of the history.
 */
static bool find_fatal_signal(const struct call *call, const struct bt_search *search,
			      uint32_t thread, struct bt_position at, struct bt_position *place)
{
	struct bt_index *index = call->histories->index;

	if (search->marks != BT_MARK_SIGNAL ||
	    !bt_recording_killed_process(call->histories->shown,
					 bt_index_thread(index, thread)->tid) ||
	    !bt_index_place(index, thread, UINT64_MAX, BT_BACKWARD, place))
		return false;
	return replay_is_active(call->replay)
		       ? compare_positions(index, *place, at) * search->direction > 0
		       : search->direction == BT_BACKWARD;
}

static bool find_in_thread(const struct call *call, const struct bt_search *search, uint32_t thread,
			   struct bt_position at, struct bt_position *place)
{
	struct bt_index *index = call->histories->index;
	struct bt_position from;

	if (search->direction == BT_BACKWARD && find_fatal_signal(call, search, thread, at, place))
		return true;
	if (bt_index_thread(index, thread)->pid == bt_index_thread(index, at.thread)->pid) {
		from = replay_concurrent_position(index, thread, at);
		if (from.thread == thread &&
		    replay_find_mark(index, search, from, place) == BT_FOUND_MARK)
			return true;
	}
	return find_fatal_signal(call, search, thread, at, place);
}

/* Call this after replay_goto, which has opened the values if it had to begin a replay. */
static void tell_which_syscall(const struct call *call, struct bt_position place)
{
	const struct stub *stub = &call->replay->stub;
	struct bt_values *values = stub->next.selected ? stub->next.values : stub->replay.values;
	AUTO_FREE struct text name = { 0 };
	uint32_t number;

	if (values && bt_values_syscall(values, place, &number))
		text_add_syscall(&name, number);
	else
		text_add(&name, UNKNOWN_SYSCALL);
	if (reply_check_text(call->reply, &name))
		host_tell(call->host, "this is %s.", text_string(&name));
}

static enum status go_to_event(const struct call *call, const struct bt_search *search,
			       struct bt_position place)
{
	struct bt_index *index = call->histories->index;
	const struct bt_process *killed = bt_recording_killed_process(
		call->histories->shown, bt_index_thread(index, place.thread)->tid);
	AUTO_FREE struct text line = { 0 };
	struct bt_position next = place;
	enum status status;

	if (search->marks == BT_MARK_SIGNAL && killed &&
	    bt_index_step(index, &next, BT_FORWARD, NULL) == BT_STEP_NONE) {
		text_add(&line, "Process ");
		text_add_process(&line, killed);
		print_line(call, &line);
	}
	status = replay_goto(call, place);
	if (status == STATUS_OK && search->marks == BT_MARK_SYSCALL)
		tell_which_syscall(call, place);
	return status;
}

/* A shell's handlers for SIGCHLD come after the crash of its child, which matters more. */
static bool find_last_crash(const struct call *call, struct bt_position *crash)
{
	struct bt_index *index = call->histories->index;
	bool any = false;

	for (uint32_t i = 0; i < bt_recording_summary(call->histories->shown)->thread_count; i++) {
		const struct bt_thread *thread = bt_index_thread(index, i);
		const struct bt_process *killed =
			thread ? bt_recording_killed_process(call->histories->shown, thread->tid)
			       : NULL;
		struct bt_position end;

		if (!killed || !bt_signal_is_crash(killed->facts.code) ||
		    !bt_index_place(index, i, UINT64_MAX, BT_BACKWARD, &end))
			continue;
		if (!any || compare_positions(index, end, *crash) > 0)
			*crash = end;
		any = true;
	}
	return any;
}

static enum status find_nearest(const struct call *call, const struct bt_search *search,
				const char *what)
{
	struct bt_index *index;
	struct bt_position at, place, best;
	bool any = false;

	if (!current_position(call, &at))
		return STATUS_UNUSABLE;
	index = call->histories->index;
	if (search->marks == BT_MARK_SIGNAL && search->direction == BT_BACKWARD &&
	    !replay_is_active(call->replay) && find_last_crash(call, &best))
		return go_to_event(call, search, best);
	for (uint32_t i = 0; i < bt_recording_summary(call->histories->shown)->thread_count; i++) {
		if (!bt_index_thread(index, i) || !find_in_thread(call, search, i, at, &place))
			continue;
		if (!any || compare_positions(index, place, best) * search->direction < 0)
			best = place;
		any = true;
	}
	if (any)
		return go_to_event(call, search, best);
	host_tell(call->host, "there is no %s %s this place", what,
		  search->direction == BT_FORWARD ? "after" : "before");
	return STATUS_UNUSABLE;
}

struct find_settings {
	bool forward;
};

static const struct option_spec options[] = {
	{ "--forward", NULL, NULL, "search forward", OPTION_FLAG(struct find_settings, forward) },
	{ 0 },
};

static enum status run_find(struct call *call)
{
	const struct bt_summary *summary = bt_recording_summary(call->histories->shown);
	const struct {
		const char *word;
		const char *what;
		enum bt_mark mark;
		bool is_recorded;
	} kinds[] = {
		{ "mispredict", "mispredicted branch", BT_MARK_MISPREDICT,
		  summary->has_prediction },
		{ "wrong-path", "wrong-path branch", BT_MARK_WRONG_PATH, summary->has_speculation },
		{ "gap", "gap", BT_MARK_GAP, true },
		{ "signal", "signal", BT_MARK_SIGNAL, summary->source == BT_SOURCE_PT },
		{ "syscall", "system call", BT_MARK_SYSCALL, true },
	};
	struct find_settings settings = { 0 };
	struct bt_search search = { .progress = call->host->progress,
				    .context = call->host->context };

	if (!call_parse_options(call, options, &settings, 0))
		return STATUS_USAGE;
	search.direction = settings.forward ? BT_FORWARD : BT_BACKWARD;
	for (size_t i = 0; call->operand_count == 1 && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(call->operands[0], kinds[i].word) != 0)
			continue;
		search.marks = kinds[i].mark;
		if (kinds[i].is_recorded)
			return find_nearest(call, &search, kinds[i].what);
		host_tell(call->host, "this recording lacks the data that identifies a %s",
			  kinds[i].what);
		return STATUS_UNUSABLE;
	}
	return call_usage_error(call, "say mispredict, wrong-path, gap, signal or syscall");
}

const struct command find_command = {
	"btrace-find", run_find,
	"Go back to the nearest event of a kind, in any thread of the process.\n"
	"Usage: btrace-find mispredict | wrong-path | gap | signal | syscall [--forward]\n\n"
	"It stops at a mispredicted branch, at the last instruction before a wrong-path one, at\n"
	"the near edge of a gap, at the start of a signal handler, or at a system call, which it names\n"
	"if the history has values. A signal that killed a process is found in any process of the\n"
	"recording, and outside a replay a crash comes first. Enter finds the next.\n",
	.repeats = true, .needs_recording = true
};
