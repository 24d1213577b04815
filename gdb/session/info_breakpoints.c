#include "gdb/session/info_breakpoints.h"

#include "gdb/session/query.h"

#include <support/util.h>

#include <ctype.h>

#define COMMAND_INDENT "        "
#define CONDITION_LEAD "\tstop only if "

/* Returns the text after the Enb column: after "keep y", or after "y" in a location's own row. */
static const char *past_enabled(const char *line, bool *is_enabled)
{
	bool passed = false;

	while (*line && !passed) {
		passed = strchr("ynN", *line) && strcspn(line, " *-") == 1;
		*is_enabled = *line == 'y';
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	return line;
}

static bool add_location(struct breakpoint *breakpoint, uint32_t number, const char *text)
{
	char *what;
	struct breakpoint_location location = {
		number, strtoull(text, &what, 16), 0, { { 0 }, false }
	};
	const char *inferior = strstr(what, " inf ");

	if (!starts_with(text, "0x"))
		return true;
	if (inferior)
		location.inferior = strtoull(inferior + strlen(" inf "), NULL, 10);
	if (!vec_push(&breakpoint->locations, location))
		return false;
	what += strspn(what, " ");
	what += starts_with(what, "in ") ? strlen("in ") : 0;
	text_add_bytes(&vec_last(&breakpoint->locations)->what, what,
		       inferior && inferior > what ? (size_t)(inferior - what) : strlen(what));
	return true;
}

/* A watchpoint's row ends with its expression, and with " inf 1" if there are several inferiors. */
static void read_watchpoint(struct breakpoint *watchpoint, const char *type, const char *what)
{
	const char *number = strrchr(what, ' ');
	const size_t mark = strlen(" inf");
	size_t length = strlen(what);

	watchpoint->is_watchpoint = true;
	watchpoint->is_hardware = !starts_with(type, "watchpoint");
	watchpoint->watches_reads = starts_with(type, "read") || starts_with(type, "acc");
	if (number && (size_t)(number - what) > mark && starts_with(number - mark, " inf ")) {
		watchpoint->inferior = strtoull(number, NULL, 10);
		length = (size_t)(number - what) - mark;
	}
	text_add_bytes(&watchpoint->what, what, length);
}

static bool read_row(breakpoint_list *list, const char *line)
{
	char *rest;
	struct breakpoint breakpoint = { .number = (uint32_t)strtoul(line, &rest, 10) };
	const char *place = past_enabled(line, &breakpoint.is_enabled), *what = place;

	if (*rest == '.')
		return !list->count ||
		       add_location(vec_last(list), (uint32_t)strtoul(rest + 1, NULL, 10), place);
	rest += strspn(rest, " ");
	breakpoint.is_code = starts_with(rest, "breakpoint") || starts_with(rest, "hw breakpoint");
	if (!vec_push(list, breakpoint))
		return false;
	if (memmem(rest, (size_t)(place - rest), "watchpoint", strlen("watchpoint"))) {
		read_watchpoint(vec_last(list), rest, place);
		return true;
	}
	what += starts_with(what, "<PENDING>") ? strlen("<PENDING>") : 0;
	text_add(&vec_last(list)->what, what + strspn(what, " "));
	return add_location(vec_last(list), 0, place);
}

/*
 * Reads a line under a breakpoint's row. Commands are indented with spaces and remarks with a tab,
 * but the lines of a python or guile block are not indented.
 */
static void read_detail(struct breakpoint *breakpoint, const char *line, bool *is_foreign)
{
	const char *hit = *line == '\t' ? strstr(line, " already hit ") : NULL;
	const char *command = line + strspn(line, " ");

	if (starts_with(line, COMMAND_INDENT) || *is_foreign) {
		text_printf(&breakpoint->commands, "%s\n", *is_foreign ? line : command);
		*is_foreign = *is_foreign ? strcmp(command, "end") != 0
					  : !strcmp(command, "python") || !strcmp(command, "guile");
	} else if (starts_with(line, CONDITION_LEAD)) {
		text_add(&breakpoint->condition, line + strlen(CONDITION_LEAD));
	} else if (starts_with(line, "\tmatching: ")) {
		breakpoint->matches_type = true;
	} else if (hit) {
		breakpoint->hits = strtoull(hit + strlen(" already hit "), NULL, 10);
	}
}

static bool is_complete(const breakpoint_list *list)
{
	vec_each(breakpoint, list) {
		if (breakpoint->what.failed || breakpoint->condition.failed ||
		    breakpoint->commands.failed)
			return false;
		vec_each(location, &breakpoint->locations)
			if (location->what.failed)
				return false;
	}
	return true;
}

bool breakpoints_query(const struct call *call, breakpoint_list *list)
{
	AUTO_FREE struct text shown = { 0 };
	bool ok = true, is_foreign = false;
	char *rest;

	query_output(call, "with print address on -- info breakpoints", &shown);
	rest = *text_string(&shown) ? shown.bytes.items : NULL;
	for (const char *line; ok && (line = strsep(&rest, "\n"));) {
		if (isdigit((unsigned char)*line) && !is_foreign)
			ok = read_row(list, line);
		else if (list->count)
			read_detail(vec_last(list), line, &is_foreign);
	}
	ok = ok && is_complete(list);
	if (!ok)
		host_tell(call->host, "out of memory");
	return ok && !reply_is_cancelled(call->reply);
}

void breakpoints_free(breakpoint_list *list)
{
	vec_each(breakpoint, list) {
		vec_each(location, &breakpoint->locations)
			text_free(&location->what);
		vec_free(&breakpoint->locations);
		text_free(&breakpoint->what);
		text_free(&breakpoint->condition);
		text_free(&breakpoint->commands);
	}
	vec_free(list);
}

struct breakpoint *breakpoints_find(const breakpoint_list *list, uint64_t number)
{
	vec_each(breakpoint, list)
		if (breakpoint->number == number)
			return breakpoint;
	return NULL;
}
