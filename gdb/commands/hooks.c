#include "gdb/commands/hooks.h"

#include "gdb/commands/history.h"
#include "gdb/commands/navigate.h"
#include "gdb/commands/replay_mode.h"
#include "gdb/session/histories.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/option_values.h"

#include <support/util.h>

#include <inttypes.h>
#include <stdio.h>

#define IN_REPLAY(lines) "if $_btplug_inferior\n" lines "end\n"
#define ENTER "_btplug-reverse\n"
#define BY_INSTRUCTION IN_REPLAY("_btplug-by-instruction\n")
#define BY_LINE IN_REPLAY("_btplug-by-line\n")
#define FINISH IN_REPLAY("eval \"_btplug-finish %lu\", $sp\n")
#define UNLOCK IN_REPLAY("_btplug-unlock\n")
#define DISCONNECTED IN_REPLAY("_btplug-disconnected\n")
#define LEAVE IN_REPLAY("btrace-leave\n")
#define TIDY "if $_btplug_spare\n_btplug-tidy\nend\n"
#define CATCH "if $_btplug_catchpoint\n_btplug-catch\nend\n"
/* Hooks run in the frame's language, and some languages lack == or !. */
#define UNLESS(condition, lines) "if " condition "\nelse\n" lines "end\n"
#define ENDED UNLESS("$_btplug_live - $_inferior", UNLESS("$_thread", "_btplug-ended\n"))

/*
 * Refuses "info program" after a replay. GDB 13 would crash looking for the thread of the last
 * stop, which has gone with the replay.
 */
#define NO_LAST_STOP                                                                               \
	"if $_btplug_left * ($_gdb_major < 0xe)\ninfo address btplug: the last stop was in a replay\nend\n"
#define STOPPED "if $_btplug_left\n" IN_C("set $_btplug_left = 0x0\n") "end\n"

static const struct {
	const char *name;
	const char *lines;
} hooks[] = {
	{ "hook-stop", IN_REPLAY("_btplug-stop\n") STOPPED ENDED },
	{ "info hook-program", NO_LAST_STOP },
	{ "hookpost-commands", "_btplug-commands\n" },
	{ "hookpost-delete", CATCH },
	{ "hookpost-disable", CATCH },
	{ "hook-reverse-step", ENTER BY_LINE },
	{ "hook-reverse-next", ENTER BY_LINE },
	{ "hook-reverse-stepi", ENTER BY_INSTRUCTION },
	{ "hook-reverse-nexti", ENTER },
	{ "hook-reverse-continue", ENTER },
	{ "hook-reverse-finish", ENTER FINISH },
	{ "hook-continue", TIDY },
	{ "hook-step", TIDY },
	{ "hook-next", TIDY },
	{ "hook-nexti", TIDY },
	{ "hook-stepi", TIDY BY_INSTRUCTION },
	{ "hook-finish", TIDY FINISH IN_REPLAY("_btplug-return\n") },
	{ "hookpost-inferior", IN_REPLAY("_btplug-switched\n") },
	{ "hook-detach", UNLOCK },
	{ "hook-disconnect", UNLOCK },
	{ "hook-kill", UNLOCK },
	{ "hookpost-detach", DISCONNECTED ENDED },
	{ "hookpost-disconnect", DISCONNECTED },
	{ "hookpost-kill", DISCONNECTED ENDED },
	{ "detach hook-inferiors", UNLOCK },
	{ "kill hook-inferiors", UNLOCK },
	{ "detach hookpost-inferiors", DISCONNECTED },
	{ "kill hookpost-inferiors", DISCONNECTED ENDED },
	{ "hook-run", LEAVE },
	{ "hook-start", LEAVE },
	{ "hook-starti", LEAVE },
	{ "hook-attach", LEAVE },
	{ "hook-core-file", LEAVE },
	{ "hookpost-define", "_btplug-hooks\n" },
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
		if (!strstr(text_string(&own), "_btplug"))
			text_printf(followup, "define %s\n%s%s%s%send\n", hooks[i].name,
				    is_stop ? "if $_btplug_is_home\nelse\n" : "", hooks[i].lines,
				    text_string(&own), is_stop ? "end\n" : "");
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
	replay_refresh(call);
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

static enum status before_instruction(struct call *call)
{
	call->replay->stub.replay.pending.by_instruction = true;
	return STATUS_OK;
}

/* GDB can step by line only inside a function, so first step back from a wild branch's target. */
static enum status before_line(struct call *call)
{
	const struct replay *replay = &call->replay->stub.replay;

	if (replay_is_active(call->replay) &&
	    is_wild_branch(bt_index_point(replay->index, replay->selected->where.position)))
		text_add(&call->reply->followup_script,
			 "if $_inferior == $_btplug_inferior\nreverse-stepi\nend\n");
	return STATUS_OK;
}

static enum status before_finish(struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;

	if (call->words.count &&
	    parse_number(call->words.items[0], 0, UINT64_MAX, &replay->pending.finishing_sp))
		replay->pending.finishing = replay->selected;
	return STATUS_OK;
}

/*
 * Marks the breakpoint at a finish's return address as GDB's own, unless the user has one there
 * too. The input is the output of "info breakpoints", which may be empty under MI.
 */
static enum status claim_return_address(struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;
	struct pending_command *pending = &replay->pending;
	char address[32];
	struct frames frames;
	size_t index;

	if (pending->finishing && strstr(call->input, "breakpoint") &&
	    frames_at(replay->index, pending->finishing->where.position, &frames) &&
	    frames_find(&frames, pending->finishing_sp, &index)) {
		const uint64_t pc = frames_caller(&frames, index).pc;

		snprintf(address, sizeof(address), "0x%016" PRIx64, pc);
		pending->internal_breakpoint = strstr(call->input, address) ? 0 : pc;
	}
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
const struct command instruction_hook = { .name = "_btplug-by-instruction",
					  .run = before_instruction };
const struct command line_hook = { .name = "_btplug-by-line", .run = before_line };
const struct command switch_hook = { .name = "_btplug-switched", .run = after_switch };
const struct command finish_hook = { .name = "_btplug-finish", .run = before_finish };
const struct command return_hook = { "_btplug-return", claim_return_address,
				     .input = "with print address on -- info breakpoints" };
const struct command unlock_hook = { .name = "_btplug-unlock", .run = before_disconnection };
const struct command disconnection_hook = { .name = "_btplug-disconnected",
					    .run = after_disconnection };
