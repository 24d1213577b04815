#include "gdb/commands/break.h"

#include "gdb/commands/hit.h"
#include "gdb/commands/hooks.h"
#include "gdb/session/annotations.h"
#include "gdb/session/info_breakpoints.h"
#include "gdb/session/query.h"
#include "plugin/view/option_values.h"

#include <support/util.h>

#include <inttypes.h>

/*
 * The commands for --continue. They do nothing in a replay, where the direction could be wrong.
 * They are plain GDB commands, because one of the module's would not return until the next stop.
 */
#define CONTINUE "if $_inferior - $_btplug_inferior\ncontinue\nend\n"

static bool is_line(const char *line, const char *command)
{
	return starts_with(line, command) && strchr(" \n", line[strlen(command)]);
}

static const char *next_line(const char *line)
{
	return strchr(line, '\n') + 1;
}

/* Writes the user's commands with the annotation, if any. GDB needs "silent" to come first. */
static void write_commands(struct text *script, struct breakpoint *breakpoint,
			   const struct annotation *annotation)
{
	const char *line = text_string(&breakpoint->commands);

	text_printf(script, "commands %" PRIu32 "\n", breakpoint->number);
	if (is_line(line, "silent")) {
		text_add(script, "silent\n");
		line = next_line(line);
	}
	if (annotation && annotation->branches == DEFAULT_PATH_BRANCHES)
		text_printf(script, "%s\n", hit_command.name);
	else if (annotation)
		text_printf(script, "%s -n %" PRIu32 "\n", hit_command.name, annotation->branches);
	while (*line) {
		const char *next =
			starts_with(line, CONTINUE) ? line + strlen(CONTINUE) : next_line(line);

		if (!is_line(line, hit_command.name) && !starts_with(line, CONTINUE))
			text_add_bytes(script, line, (size_t)(next - line));
		line = next;
	}
	text_add(script, annotation && annotation->continues ? CONTINUE "end\n" : "end\n");
}

/* Sets a breakpoint's annotation, or removes it if `annotation` is NULL. */
static bool apply(const struct call *call, struct breakpoint *breakpoint,
		  const struct annotation *annotation)
{
	for (size_t i = call->annotations->list.count; i--;)
		if (call->annotations->list.items[i].number == breakpoint->number)
			call->annotations->list.items[i] =
				call->annotations->list.items[--call->annotations->list.count];
	write_commands(&call->reply->followup_script, breakpoint, annotation);
	if (!annotation || vec_push(&call->annotations->list,
				    (struct annotation){ breakpoint->number, annotation->branches,
							 annotation->continues }))
		return true;
	host_tell(call->host, "out of memory");
	return false;
}

static enum status check_numbers(const struct call *call, const breakpoint_list *list, size_t first)
{
	for (size_t i = first; i < call->words.count; i++) {
		const struct breakpoint *breakpoint;
		uint64_t number;

		if (!parse_number(call->words.items[i], 1, UINT32_MAX, &number))
			return call_usage_error(call,
						"--on and --off take the numbers of breakpoints");
		breakpoint = breakpoints_find(list, number);
		if (!breakpoint || !breakpoint->is_code) {
			host_tell(call->host, "there is no breakpoint %" PRIu64 "%s", number,
				  breakpoint ? " at a place in the code" : "");
			return STATUS_UNUSABLE;
		}
	}
	return STATUS_OK;
}

static bool is_named(const struct call *call, size_t first, uint32_t number)
{
	uint64_t named;

	for (size_t i = first; i < call->words.count; i++)
		if (parse_number(call->words.items[i], number, number, &named))
			return true;
	return first == call->words.count;
}

static enum status apply_to_existing(const struct call *call, size_t first,
				     const struct annotation *annotation)
{
	breakpoint_list list = { 0 };
	enum status status = breakpoints_query(call, &list) ? check_numbers(call, &list, first)
							    : STATUS_UNUSABLE;
	bool any = false;

	vec_each(breakpoint, &list) {
		if (status != STATUS_OK || !breakpoint->is_code ||
		    !is_named(call, first, breakpoint->number))
			continue;
		any = true;
		status = apply(call, breakpoint, annotation) ? STATUS_OK : STATUS_UNUSABLE;
	}
	if (status == STATUS_OK && !any)
		host_tell(call->host, "there are no breakpoints.");
	breakpoints_free(&list);
	return status;
}

/* Returns the number of the newest breakpoint, or 0 if none has been set. */
static uint32_t query_last_number(const struct call *call)
{
	return query_value(call, "$_isvoid($bpnum)") ? 0 : (uint32_t)query_value(call, "$bpnum");
}

struct break_settings {
	struct annotation annotation;
	bool on;
	bool off;
};

static const struct option_spec options[] = {
	{ "--continue", NULL, NULL, "continue after each hit",
	  OPTION_FLAG(struct break_settings, annotation.continues) },
	{ "--on", NULL, NULL, "annotate existing breakpoints",
	  OPTION_FLAG(struct break_settings, on) },
	{ "--off", NULL, NULL, "remove annotations", OPTION_FLAG(struct break_settings, off) },
	PATH_LENGTH_OPTION(struct break_settings, annotation.branches),
	{ 0 },
};

static enum status run_break(struct call *call)
{
	struct break_settings settings = { .annotation.branches = DEFAULT_PATH_BRANCHES };
	size_t first;

	/* The rest is for GDB's break command, which has options such as -function. */
	if (!call_parse_options(call, options, &settings,
				OPTIONS_COME_FIRST | OPTIONS_PASS_SINGLE_DASH))
		return STATUS_USAGE;
	if (settings.on && settings.off)
		return call_usage_error(call, "give either --on or --off, not both");
	first = call->words.count - call->operand_count;
	hooks_request(call);
	if (settings.on || settings.off)
		return apply_to_existing(call, first, settings.on ? &settings.annotation : NULL);
	settings.annotation.number = query_last_number(call);
	call->annotations->next = settings.annotation;
	call_pass_on(call, "break", first);
	return STATUS_OK;
}

/*
 * Annotates the breakpoint that GDB has just set. There is none if the user declined a pending
 * one.
 */
static enum status annotate_new(struct call *call)
{
	const struct annotation *annotation = &call->annotations->next;
	const uint32_t number = query_last_number(call);

	return number <= annotation->number ||
			       apply(call, &(struct breakpoint){ .number = number }, annotation)
		       ? STATUS_OK
		       : STATUS_UNUSABLE;
}

/* GDB's "commands" replaces a breakpoint's whole list, so the annotation has to be added again. */
static enum status after_commands(struct call *call)
{
	breakpoint_list list = { 0 };

	if (call->annotations->list.count && breakpoints_query(call, &list)) {
		vec_each(annotation, &call->annotations->list) {
			struct breakpoint *breakpoint = breakpoints_find(&list, annotation->number);

			if (breakpoint &&
			    !strstr(text_string(&breakpoint->commands), hit_command.name))
				write_commands(&call->reply->followup_script, breakpoint,
					       annotation);
		}
	}
	breakpoints_free(&list);
	return STATUS_OK;
}

const struct command break_command = {
	"btrace-break", run_break,
	"Set a breakpoint that says at each hit how the program got there.\n"
	"Usage: btrace-break [--continue] [-n N] [LOCATION] [if CONDITION]\n"
	"       btrace-break [--continue] [-n N] --on [NUMBER...]\n"
	"       btrace-break --off [NUMBER...]\n\n"
	"A hit prints the last N branches (3), the instructions and cycles since the last hit, and\n"
	"whether this way in is the usual one. With a profile from btrace-load it prints the place's\n"
	"figures there, also in an ordinary run. With --continue the program then goes on.\n"
	"--on and --off change breakpoints that exist, by default all. Their commands are kept.\n\n"
	"Example: btrace-break --continue parse if length > 100\n",
	.then = PASSED_ON "_btplug-annotate\n"
};

const struct command annotate_new_command = { .name = "_btplug-annotate", .run = annotate_new };
const struct command commands_hook = { .name = "_btplug-commands", .run = after_commands };
