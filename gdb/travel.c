#include "gdb/travel.h"

#include "gdb/replay/markers.h"

#include <support/util.h>

#include <errno.h>
#include <inttypes.h>

/* What a replay changes while it lasts. */
static const struct {
	const char *name;
	const char *value;
	bool is_global; /* it stays while another inferior is selected */
} settings[] = {
	{ "sysroot", "", true }, /* the stub names files by where they are */
	{ "print frame-arguments", "presence", false },
	{ "print finish", "off", false }, /* GDB takes an unavailable register for a zero here */
	{ "may-call-functions", "off", false },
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

void travel_select(struct text *sequel)
{
	text_add(sequel, "if $_inferior - $_btplug_inferior\n"
			 "pipe inferior $_btplug_inferior | cat >/dev/null\n"
			 "end\n");
}

void travel_follow(const struct call *call)
{
	struct text *sequel = &call->reply->sequel;

	for (size_t i = 0; call->session->entered && i < COUNT_OF(settings); i++) {
		if (settings[i].is_global)
			continue;
		text_add(sequel, "if $_inferior - $_btplug_inferior\n");
		restore_setting(sequel, settings[i].name, i);
		text_printf(sequel, "else\nset %s %s\nend\n", settings[i].name, settings[i].value);
	}
}

static void lock(const struct call *call)
{
	text_add(&call->reply->sequel, "set scheduler-locking step\n");
	call->session->unlocked = false;
}

void travel_unlock(const struct call *call)
{
	struct session *session = call->session;
	struct text *sequel = &call->reply->sequel;

	if (!session_is_replaying(session))
		return;
	text_add(sequel, "if $_inferior == $_btplug_inferior\nset exec-direction forward\n");
	restore_setting(sequel, "scheduler-locking", COUNT_OF(settings));
	text_add(sequel, "end\n");
	session->unlocked = true;
}

void travel_leave(const struct call *call)
{
	struct session *session = call->session;
	struct text *sequel = &call->reply->sequel;

	if (!session->entered)
		return;
	session->entered = false;
	text_add(sequel, "set $_btplug_back = $_btplug_home\n"
			 "if $_inferior - $_btplug_inferior\n"
			 "set $_btplug_back = $_inferior\n"
			 "end\n");
	travel_select(sequel);
	travel_unlock(call);
	/* disconnect would forget the threads of every inferior. */
	if (session_is_replaying(session))
		text_add(sequel, "pipe detach | cat >/dev/null\n");
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		restore_setting(sequel, settings[i].name, i);
	text_printf(sequel,
		    "if $_btplug_home\n"
		    "inferior $_btplug_back\n"
		    "remove-inferiors $_btplug_inferior\n"
		    "set $_btplug_inferior = 0x0\n"
		    "else\n"
		    "set $_btplug_inferior = 0x0\n"
		    "remove-symbol-file -a 0x%" PRIx64 "\n"
		    "if $_btplug_back\n"
		    "inferior $_btplug_back\n"
		    "end\n"
		    "end\n",
		    MARKERS_ADDRESS);
}

void travel_catch_up(const struct call *call)
{
	struct replay *replay = &call->session->stub.replay;
	const struct bt_space *space =
		bt_index_point(replay->index, replay->selected->spot.position).space;

	if (call->session->unlocked)
		lock(call);
	if (space != replay->process.space && process_owns(&replay->process, space) &&
	    process_describe(&replay->process, space))
		text_add(&call->reply->sequel, "pipe sharedlibrary | cat >/dev/null\n");
}

static bool can_replay(const struct call *call, struct bt_position position)
{
	const struct bt_point point = bt_index_point(call->session->index, position);
	struct bt_module program;

	if (!find_program(point.space, &program))
		host_tell(
			call->host,
			"a replay needs the program's own file, which was not found for %s; btrace-info "
			"lists what is missing. Put it in a folder and pass --symfs FOLDER to btrace-load.",
			point.comm ? point.comm : "this thread");
	else if (!program.is_x86_64)
		host_tell(call->host, "%s is no x86-64 program, and only those can be replayed",
			  program.path);
	else
		return true;
	return false;
}

/* The executable that "info target" names; empty if GDB has none. */
static void add_debuggers_program(struct text *path, const char *shown)
{
	static const char before[] = "Local exec file:\n\t`";
	const char *start = strstr(shown, before), *end = start ? strstr(start, "', ") : NULL;

	if (end)
		text_add_bytes(path, start + strlen(before),
			       (size_t)(end - start) - strlen(before));
}

/*
 * A process, a core or another program of the user's keeps its inferior, and the
 * replay gets one of its own. Only add-inferior's output says which that is. GDB
 * asks the stub for the program if it has none.
 */
static void choose_inferior(const struct call *call)
{
	struct session *session = call->session;
	struct text *sequel = &call->reply->sequel;
	const char *wanted = text_string(&session->stub.next.process.path);
	const int scratch = session->mailbox->request;
	AUTO_FREE struct text held = { 0 };
	bool differs, is_ours;

	add_debuggers_program(&held, call->input);
	differs = held.bytes.count && !bt_same_build(text_string(&held), wanted);
	is_ours = !held.bytes.count ||
		  bt_same_build(text_string(&held), text_string(&session->given_program));
	text_printf(sequel,
		    "set $_btplug_home = 0x0\n"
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
		text_clear(&session->given_program);
		text_add(&session->given_program, wanted);
	}
}

static enum status run_connect(struct call *call)
{
	struct session *session = call->session;
	struct text *sequel = &call->reply->sequel;

	if (!session->stub.next.selected || session->entered)
		return STATUS_USAGE;
	session->entered = true;
	choose_inferior(call);
	save_setting(sequel, "scheduler-locking", COUNT_OF(settings));
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		save_setting(sequel, settings[i].name, i);
		text_printf(sequel, "set %s %s\n", settings[i].name, settings[i].value);
	}
	text_printf(sequel,
		    "pipe add-symbol-file /proc/self/fd/%d | cat >/dev/null\n"
		    "target remote /proc/self/fd/%d\n",
		    session->markers, session->stub.wire.name);
	lock(call);
	return STATUS_OK;
}

const struct command connect_command = { "_btplug-connect", run_connect, .input = "info target" };

static enum status enter(const struct call *call, struct bt_position position)
{
	struct session *session = call->session;
	struct stub *stub = &session->stub;

	if (!can_replay(call, position))
		return STATUS_UNUSABLE;
	errno = ENOMEM;
	if (!replay_begin(&stub->next, session->index,
			  bt_recording_summary(session->recording)->thread_count, position) ||
	    !wire_listen(&stub->wire) ||
	    (session->markers < 0 && (session->markers = markers_open()) < 0)) {
		host_tell(call->host, "cannot set up the replay: %s", strerror(errno));
		return STATUS_UNUSABLE;
	}
	travel_leave(call);
	text_printf(&call->reply->sequel, "%s\n", connect_command.name);
	return STATUS_OK;
}

/* GDB has to run to a place, or it would not show that it is there. A step cannot change threads.
 */
enum status travel_to(const struct call *call, struct bt_position position)
{
	struct replay *replay = &call->session->stub.replay;
	const struct replay_thread *thread =
		session_is_replaying(call->session) ? replay_thread_at(replay, position) : NULL;

	if (reply_is_abandoned(call->reply))
		return STATUS_UNUSABLE;
	if (!thread)
		return enter(call, position);
	replay->intent = (struct intent){ .jumps = true, .destination = position };
	travel_select(&call->reply->sequel);
	text_add(&call->reply->sequel, thread == replay->selected
					       ? "stepi\n"
					       : "with scheduler-locking off -- continue\n");
	return STATUS_OK;
}
