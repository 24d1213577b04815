#include "gdb/commands/hooks.h"

#include "gdb/commands/history.h"
#include "gdb/commands/motion.h"
#include "gdb/commands/navigate.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/commands/watchpoints.h"
#include "gdb/session/histories.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"

#include <support/util.h>

#define IN_REPLAY(lines) "if $_btplug_inferior\n" lines "end\n"
#define ENTER "_btplug-reverse\n"
#define BY_LINE IN_REPLAY("_btplug-by-line\n")
#define FINISH IN_REPLAY("eval \"_btplug-finish %lu\", $sp\n")
#define UNLOCK IN_REPLAY("_btplug-unlock\n")
#define DISCONNECTED IN_REPLAY("_btplug-disconnected\n")
#define LEAVE IN_REPLAY("btrace-leave\n")
#define TIDY "if $_btplug_spare\n_btplug-tidy\nend\n"
#define CATCH "if $_btplug_catchpoint\n_btplug-catch\nend\n"
/* Hooks run in the frame's language, and some languages lack == or !. */
#define UNLESS(condition, lines) "if " condition "\nelse\n" lines "end\n"
#define WATCHED                                                                                    \
	UNLESS("$_btplug_copies",                                                                  \
	       "if $_thread * ($_inferior - $_btplug_inferior)\n_btplug-watched\nend\n")
#define ENDED "if $_btplug_live\n" UNLESS("$_thread", "_btplug-ended\n") "end\n"
#define TURNED "if $_btplug_live * ($_inferior - $_btplug_inferior)\n_btplug-turned\nend\n"
/* GDB's own record commands would only say that nothing is being recorded. */
#define ADVISE(advice) UNLESS("$_inferior - $_btplug_inferior", "echo btplug: " advice "\\n\n")
#define INSTEAD(command) ADVISE("in a replay, use " command ".")
#define FAIL UNLESS("$_inferior - $_btplug_inferior", FAILING_COMMAND)

/*
 * Refuses "info program" after a replay. GDB 13 would crash looking for the thread of the last
 * stop, which has gone with the replay.
 */
#define NO_LAST_STOP                                                                               \
	"if $_btplug_left * ($_gdb_major < 0xe)\ninfo address btplug: the last stop was in a replay\nend\n"
/* Refuses to look for a frame by its function beside another inferior, where GDB 13 would crash. */
#define NO_FRAME_SEARCH                                                                            \
	IN_REPLAY(                                                                                 \
		"if $_btplug_home * ($_gdb_major < 0xe)\ninfo address btplug: GDB 13 cannot do this with two inferiors\nend\n")
#define STOPPED "if $_btplug_left\n" IN_C("set $_btplug_left = 0x0\n") "end\n"

static const struct {
	const char *name;
	const char *lines;
	enum motion motion;
} hooks[] = {
	{ "hook-stop", IN_REPLAY("_btplug-stop\n") STOPPED ENDED, MOTION_NONE },
	{ "info hook-program", NO_LAST_STOP, MOTION_NONE },
	{ "frame hook-function", NO_FRAME_SEARCH, MOTION_NONE },
	{ "info frame hook-function", NO_FRAME_SEARCH, MOTION_NONE },
	{ "select-frame hook-function", NO_FRAME_SEARCH, MOTION_NONE },
	{ "hookpost-commands", "_btplug-commands\n", MOTION_NONE },
	{ "hookpost-delete", CATCH, MOTION_NONE },
	{ "hookpost-disable", CATCH, MOTION_NONE },
	{ "hookpost-watch", WATCHED, MOTION_NONE },
	{ "hook-reverse-step", ENTER BY_LINE, MOTION_STEP },
	{ "hook-reverse-next", ENTER BY_LINE, MOTION_NEXT },
	{ "hook-reverse-stepi", ENTER, MOTION_STEPI },
	{ "hook-reverse-nexti", ENTER, MOTION_NEXTI },
	{ "hook-reverse-continue", ENTER, MOTION_CONTINUE },
	{ "hook-reverse-finish", ENTER FINISH, MOTION_FINISH },
	{ "hook-continue", TIDY, MOTION_CONTINUE },
	{ "hook-step", TIDY, MOTION_STEP },
	{ "hook-next", TIDY, MOTION_NEXT },
	{ "hook-until", TIDY, MOTION_UNTIL },
	{ "hook-advance", TIDY, MOTION_UNTIL },
	{ "hook-nexti", TIDY, MOTION_NEXTI },
	{ "hook-stepi", TIDY, MOTION_STEPI },
	{ "hook-finish", TIDY FINISH IN_REPLAY("_btplug-return\n"), MOTION_FINISH },
	{ "hookpost-inferior", IN_REPLAY("_btplug-switched\n"), MOTION_NONE },
	{ "hook-detach", UNLOCK, MOTION_NONE },
	{ "hook-disconnect", UNLOCK, MOTION_NONE },
	{ "hook-kill", UNLOCK, MOTION_NONE },
	{ "hookpost-detach", DISCONNECTED ENDED, MOTION_NONE },
	{ "hookpost-disconnect", DISCONNECTED, MOTION_NONE },
	{ "hookpost-kill", DISCONNECTED ENDED, MOTION_NONE },
	{ "detach hook-inferiors", UNLOCK, MOTION_NONE },
	{ "kill hook-inferiors", UNLOCK, MOTION_NONE },
	{ "detach hookpost-inferiors", DISCONNECTED, MOTION_NONE },
	{ "kill hookpost-inferiors", DISCONNECTED ENDED, MOTION_NONE },
	{ "hook-run", LEAVE, MOTION_NONE },
	{ "hook-start", LEAVE, MOTION_NONE },
	{ "hook-starti", LEAVE, MOTION_NONE },
	{ "hook-attach", LEAVE, MOTION_NONE },
	{ "hook-core-file", LEAVE, MOTION_NONE },
	{ "set hookpost-exec-direction", TURNED, MOTION_NONE },
	{ "record hook-goto", INSTEAD("btrace-goto") FAIL, MOTION_NONE },
	{ "record goto hook-begin", INSTEAD("btrace-goto begin") FAIL, MOTION_NONE },
	{ "record goto hook-end", INSTEAD("btrace-goto end") FAIL, MOTION_NONE },
	{ "record hook-instruction-history", INSTEAD("btrace-history --insns") FAIL, MOTION_NONE },
	{ "record hook-function-call-history", INSTEAD("btrace-history --calls") FAIL,
	  MOTION_NONE },
	{ "record hook-save", INSTEAD("btrace-save") FAIL, MOTION_NONE },
	{ "record hook-stop", INSTEAD("btrace-leave") FAIL, MOTION_NONE },
	{ "record hook-delete",
	  ADVISE("a replay's history cannot be changed; to leave it, use btrace-leave.") FAIL,
	  MOTION_NONE },
	{ "info hook-record", ADVISE("this is a replay, which btrace-info describes."),
	  MOTION_NONE },
	{ "hookpost-define", "_btplug-hooks\n", MOTION_NONE },
};

void hooks_request(const struct call *call)
{
	if (!*call->has_hooks)
		text_printf(&call->reply->followup_script, "%s\n", hooks_command.name);
}

/*
 * Appends the body of a user-defined command. "show user" prints a heading, the body and an empty
 * line.
 */
static void add_users_lines(struct text *script, const char *shown, const char *name)
{
	AUTO_FREE struct text heading = { 0 };
	const char *lines, *end;

	text_printf(&heading, "User command \"%s\":\n", name);
	script->failed |= heading.failed;
	lines = strstr(shown, text_string(&heading));
	if (!lines || (lines != shown && lines[-1] != '\n'))
		return;
	lines += heading.bytes.count;
	end = strstr(lines - 1, "\n\n");
	text_add_bytes(script, lines, end ? (size_t)(end + 1 - lines) : strlen(lines));
}

/* Defines each hook that lacks the module's lines, as it does after the user has redefined it. */
static enum status define_hooks(struct call *call)
{
	struct text *followup = &call->reply->followup_script;

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		const bool is_stop = !strcmp(hooks[i].name, "hook-stop");
		AUTO_FREE struct text own = { 0 };

		add_users_lines(&own, call->input, hooks[i].name);
		if (!reply_check_text(call->reply, &own))
			return STATUS_UNUSABLE;
		if (strstr(text_string(&own), "_btplug"))
			continue;
		text_printf(followup, "define %s\n%s%s", hooks[i].name,
			    is_stop ? "if $_btplug_is_home\nelse\n" : "", hooks[i].lines);
		if (hooks[i].motion != MOTION_NONE)
			motion_add_hook_lines(followup, hooks[i].motion);
		text_printf(followup, "%s%send\n", text_string(&own), is_stop ? "end\n" : "");
	}
	*call->has_hooks = true;
	return STATUS_OK;
}

static enum status after_disconnection(struct call *call)
{
	if (!replay_is_active(call->replay))
		replay_exit(call);
	return STATUS_OK;
}

static enum status after_switch(struct call *call)
{
	replay_renew_values(call);
	replay_switch_settings(call);
	return STATUS_OK;
}

/* Ignores the stops of other inferiors, which do not set has_stopped. */
static enum status after_stop(struct call *call)
{
	struct stub *stub = &call->replay->stub;

	if (!replay_is_active(call->replay) || !stub->has_stopped)
		return STATUS_OK;
	stub->has_stopped = stub->rsp.interrupted = false;
	stub->replay.pending = (struct pending_command){ 0 };
	/* The replay has crossed a fork, and needs the values of the other process. */
	if (stub->replay.has_lost_values)
		replay_renew_values(call);
	replay_refresh(call);
	watchpoints_refresh(call);
	if (!call->replay->hides_last_branch)
		show_last_branch(call);
	return STATUS_OK;
}

/* A command that failed never stopped, so its pending state is cleared here. */
static enum status before_reversing(struct call *call)
{
	call->replay->stub.replay.pending = (struct pending_command){ 0 };
	if (replay_is_active(call->replay))
		text_printf(&call->reply->followup_script,
			    "if $_inferior - $_btplug_inferior\n%s\nend\n", entry_hook.name);
	else if (call->histories->shows_live || call->histories->loaded.recording)
		text_printf(&call->reply->followup_script, "%s\n", entry_hook.name);
	return STATUS_OK;
}

/* Enters the replay, unless GDB's own "record" is active and should get the reverse command. */
static enum status enter_unless_recording(struct call *call)
{
	if (starts_with(call->input, "Active record target"))
		return STATUS_OK;
	if (replay_is_active(call->replay) && histories_is_outdated(call))
		text_printf(&call->reply->followup_script, "%s\n%s\n", leave_command.name,
			    replay_command.name);
	else if (replay_is_active(call->replay))
		replay_select_inferior(&call->reply->followup_script);
	else
		text_printf(&call->reply->followup_script, "%s\n", replay_command.name);
	return STATUS_OK;
}

/* The proxy lets GDB choose the reverse direction, but only a replay can run that way. */
static enum status after_turn(struct call *call)
{
	if (strstr(call->input, "Reverse") && call->recorder->live.debuggee &&
	    histories_live_thread(call) != BT_NO_ID)
		text_printf(&call->reply->followup_script,
			    "set exec-direction forward\n%s\nset exec-direction reverse\n",
			    reverse_hook.name);
	return STATUS_OK;
}

/* Makes the selected live thread stop again where it is, without running. */
static enum status stop_again(struct call *call)
{
	if (!call->recorder->live.debuggee || histories_live_thread(call) == BT_NO_ID)
		return STATUS_OK;
	proxy_repeat_stop(call->recorder->proxy);
	text_add(&call->reply->followup_script, "signal 0\n");
	return STATUS_OK;
}

static enum status before_disconnection(struct call *call)
{
	if (call->replay->entered)
		replay_restore_locking(call);
	return STATUS_OK;
}

const struct command hooks_command = { "_btplug-hooks", define_hooks, .input = "show user" };
const struct command stop_hook = { .name = "_btplug-stop", .run = after_stop };
const struct command reverse_hook = { .name = "_btplug-reverse", .run = before_reversing };
const struct command entry_hook = { "_btplug-enter", enter_unless_recording,
				    .input = "info record" };
const struct command switch_hook = { .name = "_btplug-switched", .run = after_switch };
const struct command turn_hook = { "_btplug-turned", after_turn, .input = "show exec-direction" };
const struct command restop_hook = { .name = "_btplug-restop", .run = stop_again };
const struct command unlock_hook = { .name = "_btplug-unlock", .run = before_disconnection };
const struct command disconnection_hook = { .name = "_btplug-disconnected",
					    .run = after_disconnection };
