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
	text_free(path);
	*path = whole;
}

struct bt_walk call_walk(const struct call *call)
{
	return (struct bt_walk){ .progress = call->host->progress, .context = call->host->context };
}

bool call_take_flag(struct call *call, const char *name)
{
	word_list *words = &call->words;

	for (size_t i = 0; i < words->count; i++) {
		if (strcmp(words->items[i], name) != 0)
			continue;
		free(words->items[i]);
		memmove(words->items + i, words->items + i + 1,
			(--words->count - i) * sizeof(char *));
		return true;
	}
	return false;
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
