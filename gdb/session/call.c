#include "gdb/session/call.h"

#include "gdb/session/query.h"

#include <support/util.h>

#include <inttypes.h>

void expand_home(struct text *path)
{
	const char *home = getenv("HOME");
	struct text whole = { 0 };

	if (!home || !starts_with(text_string(path), "~/"))
		return;
	text_printf(&whole, "%s%s", home, text_string(path) + 1);
	whole.failed |= path->failed;
	text_free(path);
	*path = whole;
}

struct bt_walk call_walk(const struct call *call)
{
	return (struct bt_walk){ .progress = call->host->progress, .context = call->host->context };
}

bool call_parse_options(struct call *call, const struct option_spec *options, void *settings,
			unsigned style)
{
	struct option_parser parser = { .tables = { { options, settings, 0 } }, .style = style };
	struct bt_error error;

	if (!options_parse(&parser, call->words.items, call->words.count, &error)) {
		call_usage_error(call, error.message);
		return false;
	}
	call->operand_count = call->words.count - parser.first_operand;
	call->operands = call->operand_count ? call->words.items + parser.first_operand : NULL;
	return true;
}

enum status call_usage_error(const struct call *call, const char *problem)
{
	host_tell(call->host, "%s; see help %s", problem, call->name);
	return STATUS_USAGE;
}

void call_pass_on(const struct call *call, const char *command, size_t first)
{
	/*
	 * Use GDB's count of the arguments, because one that contains \n has arrived as two lines.
	 */
	const uint64_t count = query_value(call, "$_btplug_word");
	struct text *followup = &call->reply->followup_script;

	text_printf(followup, "pipe with language c -- set $_btplug_passed = \"%s", command);
	for (uint64_t i = first; i < count; i++)
		text_printf(followup, " $\" \"arg%" PRIu64, i);
	text_add(followup, "\" | cat >/dev/null\nset $_btplug_goes_on = 0x1\n");
}
