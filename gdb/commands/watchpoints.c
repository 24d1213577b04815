#include "gdb/commands/watchpoints.h"

#include "gdb/replay/stop_reply.h"
#include "gdb/session/histories.h"
#include "gdb/session/info_breakpoints.h"
#include "gdb/session/query.h"
#include "gdb/session/replay_state.h"

#include <support/util.h>

#include <ctype.h>
#include <inttypes.h>

#define BY_LOCATION "-location "

/* The convenience variable that points to what a watchpoint watched when it was set. */
#define WATCHED "$_btplug_watched_%" PRIu32

static const char *expression_of(struct breakpoint *watchpoint)
{
	const char *what = text_string(&watchpoint->what);

	return starts_with(what, BY_LOCATION) ? what + strlen(BY_LOCATION) : what;
}

/* GDB shows neither the address of "watch -l" nor the frame of a local variable. */
static enum status remember_place(struct call *call)
{
	const uint64_t number = query_value(call, "$bpnum");
	breakpoint_list list = { 0 };
	struct breakpoint *watchpoint =
		breakpoints_query(call, &list) ? breakpoints_find(&list, number) : NULL;

	if (watchpoint && watchpoint->is_watchpoint) {
		query_begin_attempt(call, &call->reply->script, false);
		text_printf(&call->reply->script, "set " WATCHED " = &(%s)\n", watchpoint->number,
			    expression_of(watchpoint));
	}
	breakpoints_free(&list);
	return STATUS_OK;
}

const struct command watch_hook = { .name = "_btplug-watched", .run = remember_place };

/* Finds the innermost frame in which a watchpoint's expression names the place that it did. */
static bool find_scope(const struct call *call, struct breakpoint *watchpoint, uint64_t *level)
{
	AUTO_FREE struct text command = { 0 };
	AUTO_FREE struct text shown = { 0 };
	const char *match;

	if (strchr(expression_of(watchpoint), '|'))
		return false;
	text_printf(&command, "frame apply 256 -s printf \"@%%d\\n\", &(%s) == " WATCHED,
		    expression_of(watchpoint), watchpoint->number);
	if (!reply_check_text(call->reply, &command))
		return false;
	query_output(call, text_string(&command), &shown);
	match = strstr(text_string(&shown), "\n@1\n");
	while (match && match > text_string(&shown) && !starts_with(match, "\n#"))
		match--;
	if (match)
		*level = strtoull(match + strspn(match, "\n#"), NULL, 10);
	return match != NULL;
}

static bool has_remembered_place(const struct call *call, uint32_t number)
{
	AUTO_FREE struct text test = { 0 };

	text_printf(&test, "$_isvoid(" WATCHED ")", number);
	return reply_check_text(call->reply, &test) && !query_value(call, text_string(&test));
}

/* Returns the number of the copy, or 0 if GDB has refused it and said why. */
static uint32_t copy_watchpoint(const struct call *call, struct breakpoint *watchpoint)
{
	struct text *script = &call->reply->script;
	const bool is_by_location = starts_with(text_string(&watchpoint->what), BY_LOCATION);
	const bool has_place = has_remembered_place(call, watchpoint->number);
	uint64_t level = 0, number;
	const bool has_scope = has_place && find_scope(call, watchpoint, &level);

	text_printf(script,
		    "set $_btplug_bpnum = $bpnum\nset $bpnum = 0x0\nset $_btplug_copies = 0x1\n"
		    "frame apply level %" PRIu64 " -q -c watch ",
		    level);
	if (is_by_location && has_place && !has_scope)
		text_printf(script, BY_LOCATION "*" WATCHED, watchpoint->number);
	else
		text_add(script, text_string(&watchpoint->what));
	if (watchpoint->condition.bytes.count)
		text_printf(script, " if %s", text_string(&watchpoint->condition));
	text_add(script, "\nset $_btplug_copies = 0x0\n");
	number = query_value(call, "$bpnum");
	text_add(script, "set $bpnum = $_btplug_bpnum\n");
	if (number && watchpoint->commands.bytes.count)
		text_printf(&call->reply->followup_script, "commands %" PRIu64 "\n%send\n", number,
			    text_string(&watchpoint->commands));
	return (uint32_t)number;
}

static struct watchpoint_note *note_on(const struct call *call, uint32_t number)
{
	struct replay_state *state = call->replay;

	vec_each(note, &state->watchpoint_notes)
		if (note->number == number)
			return note;
	if (vec_push(&state->watchpoint_notes, (struct watchpoint_note){ .number = number }))
		return vec_last(&state->watchpoint_notes);
	call->reply->script.failed = true;
	return NULL;
}

static void delete_copy(const struct call *call, struct watchpoint_note *note)
{
	if (note->copy)
		text_printf(&call->reply->followup_script,
			    "pipe delete %" PRIu32 " | cat >/dev/null\n", note->copy);
	note->copy = 0;
	note->is_copied = false;
}

void watchpoints_drop_copies(const struct call *call)
{
	vec_each(note, &call->replay->watchpoint_notes)
		delete_copy(call, note);
	vec_free(&call->replay->watchpoint_notes);
}

/* Returns whether a condition names anything but convenience variables and functions. */
static bool reads_data(const char *condition)
{
	while (*condition) {
		size_t length = 1;

		if (isalpha((unsigned char)*condition) || *condition == '_')
			return true;
		if (*condition == '"')
			length +=
				strcspn(condition + 1, "\"") + (strchr(condition + 1, '"') != NULL);
		while ((*condition == '$' || isdigit((unsigned char)*condition)) &&
		       (isalnum((unsigned char)condition[length]) || condition[length] == '_'))
			length++;
		condition += length;
	}
	return false;
}

static const char *why_no_values(const struct replay *replay)
{
	const char *loop;

	if (!replay->values)
		return "this history has no values. " GET_VALUES;
	loop = stop_reply_uncounted_loop(replay, replay->selected->where.position);
	return loop ? loop : "this place is outside the log of values. " ENLARGE_LOG;
}

static void warn(const struct call *call, struct breakpoint *breakpoint,
		 struct watchpoint_note *note)
{
	const struct replay *replay = &call->replay->stub.replay;
	const char *lack = why_no_values(replay);

	if (note->has_warned)
		return;
	note->has_warned = true;
	if (breakpoint->watches_reads)
		host_tell(call->host,
			  "watchpoint %" PRIu32
			  " cannot work in a replay, since reads are not recorded; use watch.",
			  breakpoint->number);
	else if (!replay->has_values && breakpoint->is_watchpoint)
		host_tell(call->host, "watchpoint %" PRIu32 " cannot see any write: %s",
			  breakpoint->number, lack);
	else if (!replay->has_values &&
		 (breakpoint->matches_type || reads_data(text_string(&breakpoint->condition))))
		host_tell(call->host,
			  "breakpoint %" PRIu32 " may stop whether or not its condition held: %s",
			  breakpoint->number, lack);
	else
		note->has_warned = false;
}

static void copy_once(const struct call *call, struct breakpoint *watchpoint,
		      struct watchpoint_note *note)
{
	if (note->is_copied || watchpoint->watches_reads || !call->replay->stub.replay.has_values)
		return;
	note->is_copied = true;
	note->copy = copy_watchpoint(call, watchpoint);
	if (note->copy)
		host_tell(call->host,
			  "watchpoint %" PRIu32 " stands for watchpoint %" PRIu32
			  " in this replay.",
			  note->copy, watchpoint->number);
	else
		host_tell(call->host,
			  "watchpoint %" PRIu32 " does not hold in this replay; set it again here.",
			  watchpoint->number);
}

static void prepare_listed(const struct call *call, const breakpoint_list *list)
{
	struct pending_command *pending = &call->replay->stub.replay.pending;
	uint64_t own = 0, home = 0;

	pending->checks_each_step = false;
	vec_each(note, &call->replay->watchpoint_notes) {
		const struct breakpoint *original = breakpoints_find(list, note->number);

		if (!original || !original->is_enabled)
			delete_copy(call, note);
	}
	vec_each(breakpoint, list) {
		struct watchpoint_note *note;
		bool is_elsewhere;

		if (breakpoint->inferior && !own) {
			own = query_value(call, "$_btplug_inferior");
			home = call->histories->shows_live ? query_value(call, "$_btplug_home") : 0;
		}
		is_elsewhere = breakpoint->inferior && breakpoint->inferior != own;
		if (!breakpoint->is_enabled || (is_elsewhere && breakpoint->inferior != home) ||
		    !(note = note_on(call, breakpoint->number)))
			continue;
		warn(call, breakpoint, note);
		if (is_elsewhere)
			copy_once(call, breakpoint, note);
		pending->checks_each_step |= breakpoint->is_watchpoint && !breakpoint->is_hardware;
	}
}

void watchpoints_prepare(const struct call *call)
{
	breakpoint_list list = { 0 };

	if (breakpoints_query(call, &list) && replay_is_active(call->replay))
		prepare_listed(call, &list);
	breakpoints_free(&list);
}

static enum status run_prepare(struct call *call)
{
	watchpoints_prepare(call);
	return STATUS_OK;
}

const struct command watchpoints_hook = { .name = "_btplug-watchpoints", .run = run_prepare };

/* Enabling a watchpoint makes GDB read its value, even if it is enabled already. */
void watchpoints_refresh(const struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;
	const bool is_needed = replay->has_stale_watchpoints && replay->has_watched;
	breakpoint_list list = { 0 };

	replay->has_stale_watchpoints = false;
	if (is_needed && breakpoints_query(call, &list)) {
		const uint64_t own = query_value(call, "$_btplug_inferior");

		vec_each(watchpoint, &list)
			if (watchpoint->is_watchpoint && watchpoint->is_enabled &&
			    (!watchpoint->inferior || watchpoint->inferior == own))
				text_printf(&call->reply->followup_script, "enable %" PRIu32 "\n",
					    watchpoint->number);
	}
	breakpoints_free(&list);
}
