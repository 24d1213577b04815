#include "plugin/view/process_text.h"

#include <string.h>

void text_add_process_end(struct text *text, const struct bt_process *process)
{
	const int code = process->facts.code;

	if (process->facts.end == BT_PROCESS_EXITED)
		text_printf(text, "exited with status %d", code);
	else if (process->facts.end == BT_PROCESS_SIGNALED && sigabbrev_np(code))
		text_printf(text, "killed by SIG%s (%s)", sigabbrev_np(code), sigdescr_np(code));
	else if (process->facts.end == BT_PROCESS_SIGNALED)
		text_printf(text, "killed by signal %d", code);
	else if (process->facts.end == BT_PROCESS_STOPPED && sigabbrev_np(code))
		text_printf(text, "stopped by SIG%s (%s) in thread %d", sigabbrev_np(code),
			    sigdescr_np(code), process->facts.tid);
	else if (process->facts.end == BT_PROCESS_RECORDER_FAILED)
		text_add(text, "ended by a failure of the recorder");
	else if (process->facts.end == BT_PROCESS_RUNNING)
		text_add(text, "still running");
	else
		text_add(text, "end unknown");
}

void text_add_process(struct text *text, const struct bt_process *process)
{
	const uint32_t flags = process->facts.flags;

	text_printf(text, "%d `", process->facts.pid);
	text_add_printable(text, process->command);
	text_add(text, "`: ");
	text_add_process_end(text, process);
	text_add(text, flags & BT_PROCESS_UNRECORDED ? "; not recorded" : "");
	text_add(text, process->detail[0] ? ": " : "");
	text_add_printable(text, process->detail);
	if ((flags & (BT_PROCESS_CUT_SHORT | BT_PROCESS_UNRECORDED)) == BT_PROCESS_CUT_SHORT)
		text_add(text, "; its history is cut short");
	if (flags & BT_PROCESS_START_DROPPED)
		text_add(text, "; the buffer dropped the start of its history");
}
