#include "gdb/commands/replay_mode.h"

#include "gdb/commands/watchpoints.h"
#include "gdb/replay/fake_frames.h"
#include "gdb/replay/moments.h"
#include "gdb/session/histories.h"
#include "gdb/session/info_breakpoints.h"
#include "gdb/session/info_target.h"
#include "gdb/session/machine_interface.h"
#include "gdb/session/query.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"
#include "gdb/session/values.h"

#include <btplug/counterpart.h>
#include <btplug/processes.h>
#include <support/util.h>

#include <errno.h>
#include <inttypes.h>

/* GDB refuses to remove an inferior while it reports a stop there, so these lines run later. */
#define REMOVE_SPARE                                                                               \
	"if $_btplug_spare\nremove-inferiors $_btplug_spare\nset $_btplug_spare = 0x0\nend\n"

/* The settings that a replay changes while it lasts. */
static const struct {
	const char *name;
	const char *value;
	bool is_global;    /* applies even while another inferior is selected */
	bool hides_values; /* applies only where there are no values */
} settings[] = {
	{ "sysroot", "", true, false }, /* the stub gives local paths */
	{ "print frame-arguments", "presence", false, true },
	{ "print finish", "off", false, true }, /* GDB would print 0 for an unavailable value */
	{ "may-call-functions", "off", false, false },
	{ "schedule-multiple", "off", false, false }, /* the stub cannot run beside a process */
};

static void save_setting(struct text *script, const char *name, size_t number)
{
	text_printf(script,
		    "with language c -- set $_btplug_setting_%zu = $_gdb_setting_str(\"%s\")\n",
		    number, name);
}

static void restore_setting(struct text *script, const char *name, size_t number)
{
	text_printf(script, "eval \"set %s %%s\", $_btplug_setting_%zu\n", name, number);
}

void replay_select_inferior(struct text *followup)
{
	text_add(followup, "if $_inferior - $_btplug_inferior\n"
			   "pipe inferior $_btplug_inferior | cat >/dev/null\n"
			   "end\n");
}

void replay_switch_settings(const struct call *call)
{
	struct text *followup = &call->reply->followup_script;

	call->replay->prints_values = call->replay->stub.replay.has_values;
	for (size_t i = 0; call->replay->entered && i < ARRAY_SIZE(settings); i++) {
		if (settings[i].is_global)
			continue;
		if (settings[i].hides_values && call->replay->prints_values) {
			restore_setting(followup, settings[i].name, i);
			continue;
		}
		text_add(followup, "if $_inferior - $_btplug_inferior\n");
		restore_setting(followup, settings[i].name, i);
		text_printf(followup, "else\nset %s %s\nend\n", settings[i].name,
			    settings[i].value);
	}
}

static void lock_scheduler(const struct call *call)
{
	text_add(&call->reply->followup_script, "set scheduler-locking step\n");
	call->replay->unlocked = false;
}

void replay_restore_locking(const struct call *call)
{
	struct text *followup = &call->reply->followup_script;

	if (!replay_is_active(call->replay))
		return;
	text_add(followup, "if $_inferior == $_btplug_inferior\nset exec-direction forward\n");
	restore_setting(followup, "scheduler-locking", ARRAY_SIZE(settings));
	text_add(followup, "end\n");
	call->replay->unlocked = true;
}

/*
 * Sets the catchpoint that returns to the live process at the end of the history. GDB undoes a
 * change of inferior that hook-stop makes, but not one that a catchpoint's commands make, so the
 * stub reports the end as SIGLOST. The catchpoint's condition sets a variable that disables
 * hook-stop, because sourcing a script there would run the catchpoint's commands too early. Under
 * MI a silent stop would have no frame.
 */
static void catch_end(struct text *followup)
{
	text_add(followup, "set $_btplug_bpnum = $bpnum\n"
			   "pipe catch signal SIGLOST | cat >/dev/null\n"
			   "set $_btplug_catchpoint = $bpnum\n"
			   "set $bpnum = $_btplug_bpnum\n");
	text_add(followup, QUIETLY_IN_C("condition $_btplug_catchpoint $_btplug_is_home = 0x1"));
	text_printf(followup, "commands $_btplug_catchpoint\n%sbtrace-live\nend\n",
		    uses_machine_interface() ? "" : "silent\n");
}

static void stop_catching(struct text *followup)
{
	text_add(followup, "if $_btplug_catchpoint\n"
			   "set $_btplug_doomed = $_btplug_catchpoint\n"
			   "set $_btplug_catchpoint = 0x0\n"
			   "pipe delete $_btplug_doomed | cat >/dev/null\n"
			   "end\n");
}

/* Sets the catchpoint again if the user has deleted or disabled it. */
static enum status catch_again(struct call *call)
{
	if (!strstr(call->input, "keep y")) {
		stop_catching(&call->reply->followup_script);
		catch_end(&call->reply->followup_script);
	}
	return STATUS_OK;
}

const struct command catch_hook = { "_btplug-catch", catch_again,
				    .input = "info breakpoints $_btplug_catchpoint" };

void replay_exit(const struct call *call)
{
	struct text *followup = &call->reply->followup_script;

	if (!call->replay->entered)
		return;
	call->replay->entered = false;
	/*
	 * Without this empty step, GDB would use memory that detach frees. It avoids that only if
	 * a breakpoint's commands have resumed the program.
	 */
	text_add(followup, "set $_btplug_has_returned = $_btplug_is_home\n"
			   "if $_btplug_is_home\npipe stepi 0 | cat >/dev/null\nend\n");
	stop_catching(followup);
	watchpoints_drop_copies(call);
	/*
	 * GDB would select an arbitrary thread. Select the earlier one, unless the process has run
	 * since and that thread may have exited.
	 */
	text_printf(followup,
		    "set $_btplug_back = $_btplug_home\n"
		    "if $_inferior - $_btplug_inferior\n"
		    "set $_btplug_back = $_inferior\n"
		    "set $_btplug_thread = $_thread\n"
		    "%s"
		    "end\n",
		    call->replay->stub.ends_at_live_process && !histories_is_outdated(call)
			    ? ""
			    : "else\nset $_btplug_thread = 0x0\n");
	replay_select_inferior(followup);
	replay_restore_locking(call);
	/* Use detach, because disconnect would drop the threads of every inferior. */
	if (replay_is_active(call->replay))
		text_add(followup, "pipe detach | cat >/dev/null\n");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		restore_setting(followup, settings[i].name, i);
	text_printf(followup,
		    "if $_btplug_home\n"
		    "set $_btplug_spare = $_btplug_inferior\n"
		    "set $_btplug_inferior = 0x0\n"
		    "if $_btplug_thread\n"
		    "pipe inferior $_btplug_back | cat >/dev/null\n"
		    "printf \"[Switching to inferior %%d]\\n\", $_inferior\n"
		    "thread $_btplug_thread\n"
		    "else\n"
		    "inferior $_btplug_back\n"
		    "end\n"
		    "if $_btplug_is_home == 0x0\n" REMOVE_SPARE "end\n"
		    "set $_btplug_is_home = 0x0\n"
		    "set $_btplug_left = 0x1\n"
		    "else\n"
		    "set $_btplug_inferior = 0x0\n"
		    "remove-symbol-file -a 0x%" PRIx64 "\n"
		    "if $_btplug_back\n"
		    "inferior $_btplug_back\n"
		    "end\n"
		    "end\n",
		    FAKE_CODE_ADDRESS);
	text_add(followup, text_string(&call->replay->displays));
	text_clear(&call->replay->displays);
	/* The last stop that a front end has seen is in a thread that is gone now. */
	if (uses_machine_interface())
		text_add(followup, "if $_btplug_has_returned\n_btplug-restop\nend\n");
}

void replay_renew_values(const struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;

	if (!replay_is_active(call->replay))
		return;
	moments_check_values(replay);
	if (!replay->has_lost_values)
		return;
	replay->has_lost_values = false;
	if (replay->values_failure.bytes.count)
		host_tell(call->host, "the replay goes on without values: %s",
			  text_string(&replay->values_failure));
	else if (histories_is_outdated(call))
		host_tell(
			call->host,
			"the process has run on, so this replay has lost its values; btrace-leave and a new replay bring them back.");
	else
		moments_set_values(replay, values_open(call, replay->selected->where.position));
	text_add(&call->reply->followup_script,
		 "pipe maintenance flush register-cache | cat >/dev/null\n");
	replay_switch_settings(call);
}

void replay_refresh(const struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;
	const struct bt_space *space =
		bt_index_point(replay->index, replay->selected->where.position).space;

	if (call->replay->unlocked)
		lock_scheduler(call);
	if (call->replay->prints_values != replay->has_values)
		replay_switch_settings(call);
	if (space != replay->process.space && process_owns(&replay->process, space)) {
		text_add(&call->reply->followup_script, "pipe sharedlibrary | cat >/dev/null\n");
		call->reply->followup_script.failed |=
			!process_describe(&replay->process, space, replay->values);
	}
}

static bool can_replay(const struct call *call, struct bt_position position)
{
	const struct bt_point point = bt_index_point(call->histories->index, position);
	struct bt_module program;
	struct bt_place place;

	if (!find_program(point.space, &program))
		host_tell(
			call->host,
			"a replay needs the program's own file, which was not found for %s; btrace-info "
			"lists what is missing. Put it in a folder and pass --symfs FOLDER to btrace-load.",
			point.comm ? point.comm : "this thread");
	else if (call->histories->shows_live &&
		 !bt_counterpart(call->histories->shown, program.path, ".text", 0, &place))
		host_tell(call->host,
			  "%s has been rebuilt since it ran, and a replay needs the old file",
			  program.path);
	else if (!program.is_x86_64)
		host_tell(call->host, "%s is not an x86-64 program, and only those can be replayed",
			  program.path);
	else
		return true;
	return false;
}

/*
 * Gives the replay an inferior of its own if the current one has a process, a core file or another
 * program of the user's. The new inferior's number is only available from the output of
 * add-inferior. If the inferior has no program, GDB asks the stub for one.
 */
static void choose_inferior(const struct call *call)
{
	struct text *followup = &call->reply->followup_script;
	const char *wanted = text_string(&call->replay->stub.next.process.path);
	const int scratch = call->reply->channel->request;
	AUTO_FREE struct text held = { 0 };
	bool differs, is_ours;

	target_add_program(&held, call->input);
	reply_check_text(call->reply, &held);
	differs = held.bytes.count && !bt_same_build(text_string(&held), wanted);
	is_ours = !held.bytes.count ||
		  bt_same_build(text_string(&held), text_string(&call->replay->stub_program));
	text_printf(followup,
		    "set $_btplug_home = 0x0\n"
		    "set $_btplug_thread = $_thread\n"
		    "if %s\n"
		    "set $_btplug_home = $_inferior\n"
		    "pipe add-inferior -no-connection | sed -n 's/.*Added inferior \\([0-9]*\\).*/"
		    "pipe inferior \\1 | cat >\\/dev\\/null/p' >/proc/$PPID/fd/%d\n"
		    "source /proc/self/fd/%d\n"
		    "%s"
		    "end\n"
		    "set $_btplug_inferior = $_inferior\n",
		    differs && !is_ours ? "0x1" : "$_thread", scratch, scratch,
		    differs && is_ours ? "else\nfile\n" : "");
	if (is_ours) {
		text_clear(&call->replay->stub_program);
		text_add(&call->replay->stub_program, wanted);
	}
}

/*
 * Writes commands that enable the breakpoints again. GDB disables a breakpoint at an expression
 * for which the new inferior has no symbols yet.
 */
static void keep_enabled(const struct call *call, struct text *script)
{
	breakpoint_list list = { 0 };

	script->failed |= !breakpoints_query(call, &list);
	vec_each(breakpoint, &list)
		if (breakpoint->is_code && breakpoint->is_enabled)
			text_printf(script, "enable %" PRIu32 "\n", breakpoint->number);
	breakpoints_free(&list);
}

/*
 * Saves the displays, which GDB deletes whenever it loads or drops a program. "info display" lists
 * each in the form "1:   y  /x total".
 */
static void keep_displays(const struct call *call)
{
	static const char mark[] = ":   y  ";
	struct text *script = &call->replay->displays;
	AUTO_FREE struct text shown = { 0 };

	query_output(call, "info display", &shown);
	text_clear(script);
	for (const char *line = text_string(&shown); (line = strstr(line, mark));) {
		const char *remark;
		size_t length;

		line += strlen(mark);
		length = strcspn(line, "\n");
		remark = memmem(line, length, " (cannot be", strlen(" (cannot be"));
		if (!remark)
			text_printf(script, "if $_thread\nframe apply 1 -q -s display %.*s\nend\n",
				    (int)length, line);
	}
	reply_check_text(call->reply, script);
}

/*
 * After a stop by a signal, GDB also reports a new connection's first stop as that signal. A live
 * history often ends in a signal, so for a live history the report is hidden and "frame" shows the
 * place.
 */
static void connect_to_stub(const struct call *call, struct text *followup)
{
	text_printf(followup, "pipe add-symbol-file /proc/self/fd/%d | cat >/dev/null\n",
		    call->replay->fake_frames_fd);
	if (call->histories->shows_live)
		text_printf(followup,
			    "pipe target remote /proc/self/fd/%d | cat >/dev/null\nframe\n",
			    call->replay->stub.rsp.name);
	else
		text_printf(followup, "target remote /proc/self/fd/%d\n",
			    call->replay->stub.rsp.name);
}

static enum status remove_spare(struct call *call)
{
	keep_displays(call);
	text_add(&call->reply->followup_script, REMOVE_SPARE);
	text_add(&call->reply->followup_script, text_string(&call->replay->displays));
	return STATUS_OK;
}

const struct command remove_spare_hook = { .name = "_btplug-tidy", .run = remove_spare };

/*
 * Lists the threads as "info threads" does the live ones, so that GDB numbers them in that order.
 */
static void keep_thread_order(const struct call *call)
{
	AUTO_FREE struct text shown = { 0 };

	query_output(call, "with print frame-arguments none -- info threads", &shown);
	for (char *line; (line = strrchr(text_string(&shown), '\n'));) {
		replay_list_first(&call->replay->stub.next, query_tid_in(line));
		shown.bytes.count = (size_t)(line - shown.bytes.items);
	}
}

/* Returns what sets the size of the buffer, if that has dropped history, and otherwise NULL. */
static const char *wrapped_buffer_setting(const struct call *call)
{
	const struct bt_process *process;

	if (call->histories->shows_live)
		return live_has_dropped(&call->recorder->live) ? "btrace-buffer" : NULL;
	for (size_t i = 0; (process = bt_recording_process(call->histories->shown, i)); i++)
		if (process->facts.flags & BT_PROCESS_START_DROPPED)
			return "btplug record --buffer";
	return NULL;
}

static enum status run_connect(struct call *call)
{
	struct text *followup = &call->reply->followup_script;
	AUTO_FREE struct text enabling = { 0 };
	bool is_live;

	if (!call->replay->stub.next.selected || call->replay->entered)
		return STATUS_USAGE;
	keep_enabled(call, &enabling);
	keep_displays(call);
	reply_check_text(call->reply, &enabling);
	is_live = histories_live_thread(call) != BT_NO_ID;
	if (is_live && call->histories->shows_live && call->replay->stub.next.threads.count > 1)
		keep_thread_order(call);
	if (reply_is_cancelled(call->reply))
		return STATUS_UNUSABLE;
	call->replay->stub.ends_at_live_process = call->histories->shows_live && is_live;
	call->replay->stub.next.buffer_setting = wrapped_buffer_setting(call);
	call->replay->entered = true;
	text_add(followup, REMOVE_SPARE);
	choose_inferior(call);
	call->replay->stub.is_beside_proxy = proxy_has_process(call->recorder->proxy, 0);
	save_setting(followup, "scheduler-locking", ARRAY_SIZE(settings));
	call->replay->prints_values = call->replay->stub.next.has_values;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		save_setting(followup, settings[i].name, i);
		if (!settings[i].hides_values || !call->replay->prints_values)
			text_printf(followup, "set %s %s\n", settings[i].name, settings[i].value);
	}
	connect_to_stub(call, followup);
	text_add(followup, text_string(&enabling));
	lock_scheduler(call);
	if (call->replay->stub.ends_at_live_process)
		catch_end(followup);
	text_printf(followup, "%s\n", watchpoints_hook.name);
	return STATUS_OK;
}

const struct command connect_command = { "_btplug-connect", run_connect, .input = "info target" };

static enum status enter(const struct call *call, struct bt_position position)
{
	struct stub *stub = &call->replay->stub;
	struct bt_values *values;

	if (!can_replay(call, position))
		return STATUS_UNUSABLE;
	values = values_open(call, position);
	errno = ENOMEM;
	if (!replay_begin(&stub->next, call->histories->index, values,
			  bt_recording_summary(call->histories->shown)->thread_count, position) ||
	    !rsp_listen(&stub->rsp) ||
	    (call->replay->fake_frames_fd < 0 &&
	     (call->replay->fake_frames_fd = fake_frames_open()) < 0)) {
		host_tell(call->host, "cannot set up the replay: %s", strerror(errno));
		return STATUS_UNUSABLE;
	}
	moments_follow(&stub->next);
	replay_exit(call);
	text_printf(&call->reply->followup_script, "%s\n", connect_command.name);
	return STATUS_OK;
}

/*
 * GDB shows a position only after the target has stopped there, so the stub is told the
 * destination and GDB resumes it. A step cannot end in another thread, so that case needs
 * "continue".
 */
enum status replay_goto(const struct call *call, struct bt_position position)
{
	struct replay *replay = &call->replay->stub.replay;
	const struct replay_thread *thread =
		replay_is_active(call->replay) ? replay_thread_at(replay, position) : NULL;

	if (reply_is_cancelled(call->reply))
		return STATUS_UNUSABLE;
	if (!thread)
		return enter(call, position);
	replay->pending = (struct pending_command){ .jumps = true, .destination = position };
	replay_select_inferior(&call->reply->followup_script);
	text_add(&call->reply->followup_script,
		 thread == replay->selected ? "stepi\n"
					    : "with scheduler-locking off -- continue\n");
	return STATUS_OK;
}
