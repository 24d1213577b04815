#include "gdb/session/query.h"

#include <support/util.h>

void query_output(const struct call *call, const char *command, struct text *answer)
{
	const struct channel *channel = call->reply->channel;

	channel_script_output(channel, command, &call->reply->script);
	text_clear(answer);
	if (reply_flush(call->reply))
		channel_read_output(channel, answer);
	if (!reply_check_text(call->reply, answer))
		text_clear(answer);
}

bool query_contains(const struct call *call, const char *command, const char *words)
{
	AUTO_FREE struct text shown = { 0 };

	query_output(call, command, &shown);
	return strstr(text_string(&shown), words) != NULL;
}

uint64_t query_value(const struct call *call, const char *expression)
{
	const struct channel *channel = call->reply->channel;

	channel_script_value(channel, expression, &call->reply->script);
	return reply_flush(call->reply) ? channel_read_value(channel) : 0;
}

void query_begin_attempt(const struct call *call, struct text *script, bool shows_error)
{
	AUTO_FREE struct text frame = { 0 };
	const char *level;

	query_output(call, "with print frame-arguments none -- frame", &frame);
	level = strchr(text_string(&frame), '#');
	text_printf(script, "frame apply level %lu -q %s -- with may-call-functions off -- ",
		    level ? strtoul(level + 1, NULL, 10) : 0, shows_error ? "-c" : "-s");
}

/* GDB shows the value in quotes, without escaping anything. */
void query_setting(const struct call *call, const char *name, struct text *value)
{
	AUTO_FREE struct text command = { 0 };
	AUTO_FREE struct text shown = { 0 };
	const char *start, *end;

	text_printf(&command, "show %s", name);
	reply_check_text(call->reply, &command);
	query_output(call, text_string(&command), &shown);
	start = strchr(text_string(&shown), '"');
	end = strrchr(text_string(&shown), '"');
	if (start && end > start)
		text_add_bytes(value, start + 1, (size_t)(end - start - 1));
	reply_check_text(call->reply, value);
}

/*
 * GDB describes a thread as "Thread 0x7f1c (LWP 12)", "process 12", "Thread 12" or "Thread 10.12".
 */
int32_t query_tid_in(const char *description)
{
	static const char *const marks[] = { "(LWP ", "Thread ", "process " };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(description, marks[i]);
		char *end;
		long id;

		if (!mark)
			continue;
		id = strtol(mark + strlen(marks[i]), &end, 10);
		return (int32_t)(*end == '.' ? strtol(end + 1, NULL, 10) : id);
	}
	return BT_NO_ID;
}

int32_t query_thread(const struct call *call)
{
	AUTO_FREE struct text shown = { 0 };

	if (!query_value(call, "$_thread * ($_inferior - $_btplug_inferior)"))
		return BT_NO_ID;
	query_output(call, "thread", &shown);
	return query_tid_in(text_string(&shown));
}
