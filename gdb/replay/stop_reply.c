#include "gdb/replay/stop_reply.h"

#include "gdb/replay/syscalls.h"
#include "plugin/view/place_text.h"

#include <inttypes.h>

enum {
	SIGNAL_LOST = 29 /* in GDB's numbering */
};

void text_add_thread_id(struct text *text, const struct replay_thread *thread)
{
	if (thread->process_id)
		text_printf(text, "p%" PRIx32 ".", thread->process_id);
	text_printf(text, "%" PRIx32, thread->id);
}

void text_add_writer(struct text *text, const struct bt_write *write)
{
	switch (write->writer) {
	case BT_WRITER_SYSCALL:
		text_add_syscall(text, write->number);
		break;
	case BT_WRITER_SIGNAL:
		text_printf(text, "the delivery of signal %" PRIu32, write->number);
		break;
	case BT_WRITER_DEBUGGER:
		text_add(text, "the debugger");
		break;
	case BT_WRITER_KERNEL:
		text_add(text, "the kernel");
		break;
	case BT_WRITER_INSTRUCTION:
		break;
	}
}

/* GDB shows where the stopped thread is, which says enough if its own instruction wrote. */
static void explain_write(struct text *text, const struct replay *replay, const struct stop *stop)
{
	const struct bt_write *write = &stop->write;
	const bool is_own = write->position.thread == stop->where.position.thread;
	const struct bt_thread *writer =
		write->position.thread == BT_ANY_THREAD
			? NULL
			: bt_index_thread(replay->index, write->position.thread);

	if (write->writer == BT_WRITER_INSTRUCTION && is_own)
		return;
	text_add(text, "the write was made by ");
	text_add_writer(text, write);
	if (write->writer == BT_WRITER_INSTRUCTION) {
		const struct bt_location location =
			bt_space_locate(replay->process.space, write->address);

		text_add_place(text, &location, write->address);
	}
	if (!is_own && writer)
		text_printf(text, " in Thread %" PRId32, writer->tid);
	text_add(text, ".");
}

static void explain_unplaced_write(struct text *text, const struct replay *replay,
				   const struct bt_write *write)
{
	const struct bt_location location = bt_space_locate(replay->process.space, write->address);

	text_add(text, "the watched place was written by ");
	text_add_place(text, &location, write->address);
	text_add(
		text,
		", in a gap or in a loop or recursion whose rounds leave no trace. No frames or values can be shown there, so the replay has not moved. btrace-writes lists the write; repeat the command to pass such writes.");
}

const char *stop_reply_uncounted_loop(const struct replay *replay, struct bt_position position)
{
	const struct bt_item run = bt_index_point(replay->index, position).run;

	return bt_item_has(&run, BT_UNCOUNTED_LOOP)
		       ? "this place is in a loop or recursion whose rounds leave no trace, so variables have no values and the stack shows only one round."
		       : NULL;
}

static void explain_lack_of_values(struct text *text, const struct replay *replay,
				   const struct stop *stop)
{
	const char *loop = stop_reply_uncounted_loop(replay, stop->where.position);

	text_add(text,
		 loop ? loop : "this place is outside the log of values, so variables have none.");
}

static void explain_log_edge(struct text *text, const struct replay *replay)
{
	text_add(text,
		 "the log of values begins here; repeat the command to go on without values.");
	if (bt_values_summary(replay->values)->has_dropped)
		text_add(text, " " ENLARGE_LOG);
}

static void add_gap(struct text *text, const struct bt_item *cause)
{
	if (cause->type == BT_ITEM_SAMPLE || (cause->type == BT_ITEM_RUN && !cause->reason))
		text_add(text, "the edge of a sample");
	else
		text_printf(text, "a gap (%s)",
			    cause->reason ? bt_reason_text(cause->reason) : "tracing was off");
}

void stop_reply_explain(struct text *text, const struct replay *replay, const struct stop *stop,
			enum bt_direction direction)
{
	switch (stop->reason) {
	case STOP_END:
		text_printf(text, "this is the %s of the history.",
			    direction == BT_FORWARD ? "end" : "beginning");
		if (direction == BT_BACKWARD && replay->buffer_setting)
			text_printf(
				text,
				" The buffer has dropped older history; %s sets its size for the next run.",
				replay->buffer_setting);
		break;
	case STOP_CROSSED_FORK:
		text_printf(text, "crossed the fork; this is the %s, process %" PRId32 ".",
			    direction == BT_FORWARD ? "child" : "parent",
			    bt_index_thread(replay->index, stop->where.position.thread)->pid);
		break;
	case STOP_EXEC:
		text_add(
			text,
			"the process called exec here; to reach the other program, use btrace-goto.");
		break;
	case STOP_GAP:
		text_add(text, "stopped at ");
		add_gap(text, &stop->cause);
		text_add(text, "; repeat the command to cross it.");
		break;
	case STOP_CROSSED_GAP:
		text_add(text, "crossed ");
		add_gap(text, &stop->cause);
		text_add(text, ".");
		break;
	case STOP_RETURNED:
		text_add(text, "the call has returned; history holds no return values.");
		break;
	case STOP_UNNAMED_CALLER:
		text_add(text, "this is the call, in a function that has no symbol.");
		break;
	case STOP_FRAME_EXITED:
		text_add(text,
			 direction == BT_FORWARD
				 ? "the frame ended here, and not at a known return address."
				 : "the history of this frame begins here, and not at a call.");
		break;
	case STOP_WATCHPOINT:
		explain_write(text, replay, stop);
		break;
	case STOP_LOG_EDGE:
		explain_log_edge(text, replay);
		break;
	case STOP_LEFT_LOG:
		explain_lack_of_values(text, replay, stop);
		break;
	case STOP_UNPLACED_WRITE:
		explain_unplaced_write(text, replay, &stop->write);
		break;
	case STOP_ENTERED_LOG:
		text_add(text, "variables have values from here on.");
		break;
	case STOP_UNKNOWN_SYSCALL:
		text_add(text, "stopped at " UNKNOWN_SYSCALL ".");
		break;
	default:
		break;
	}
}

void stop_reply_add(struct text *reply, const struct stop *stop, enum bt_direction direction)
{
	switch (stop->reason) {
	case STOP_STEPPED:
		text_add(reply, "T05");
		break;
	case STOP_BREAKPOINT:
		text_add(reply, "T05swbreak:;");
		break;
	case STOP_WATCHPOINT:
		text_printf(reply, "T05watch:%" PRIx64 ";", stop->watched);
		break;
	case STOP_SYSCALL_ENTRY:
	case STOP_SYSCALL_RETURN:
		text_printf(reply, "T05syscall_%s:%" PRIx32 ";",
			    stop->reason == STOP_SYSCALL_ENTRY ? "entry" : "return", stop->syscall);
		break;
	case STOP_END:
	case STOP_EXEC:
	case STOP_GAP:
	case STOP_LOG_EDGE:
		text_printf(reply, "T05replaylog:%s;", direction == BT_FORWARD ? "end" : "begin");
		break;
	case STOP_AT_LIVE_PROCESS:
		text_printf(reply, "T%02x", SIGNAL_LOST);
		break;
	case STOP_INTERRUPTED:
		text_add(reply, "T02");
		break;
	default:
		/* Signal 0 makes GDB abandon its command and report a plain stop. */
		text_add(reply, "T00");
	}
	text_add(reply, "thread:");
	text_add_thread_id(reply, stop->thread);
	text_add(reply, ";");
}
