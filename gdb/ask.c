#include "gdb/ask.h"

#include <support/util.h>

static const char program_heading[] = "Local exec file:\n\t`";

void ask_output(const struct call *call, const char *command, struct text *answer)
{
	const struct mailbox *mailbox = call->session->mailbox;

	mailbox_script_output(mailbox, command, &call->reply->script);
	text_clear(answer);
	if (reply_flush(call->reply))
		mailbox_read_output(mailbox, answer);
}

uint64_t ask_value(const struct call *call, const char *expression)
{
	const struct mailbox *mailbox = call->session->mailbox;

	mailbox_script_value(mailbox, expression, &call->reply->script);
	return reply_flush(call->reply) ? mailbox_read_value(mailbox) : 0;
}

/* GDB shows it in quotes, and escapes nothing. */
void ask_setting(const struct call *call, const char *name, struct text *value)
{
	AUTO_FREE struct text command = { 0 };
	AUTO_FREE struct text shown = { 0 };
	const char *start, *end;

	text_printf(&command, "show %s", name);
	ask_output(call, text_string(&command), &shown);
	start = strchr(text_string(&shown), '"');
	end = strrchr(text_string(&shown), '"');
	if (start && end > start)
		text_add_bytes(value, start + 1, (size_t)(end - start - 1));
}

/* GDB says "Thread 0x7f1c (LWP 12)", "process 12", "Thread 12" or "Thread 10.12". */
int32_t ask_thread(const struct call *call)
{
	static const char *const marks[] = { "(LWP ", "(process ", "(Thread " };
	AUTO_FREE struct text shown = { 0 };

	if (!ask_value(call, "$_thread * ($_inferior - $_btplug_inferior)"))
		return BT_NO_ID;
	ask_output(call, "thread", &shown);
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *mark = strstr(text_string(&shown), marks[i]);
		char *end;
		long id;

		if (!mark)
			continue;
		id = strtol(mark + strlen(marks[i]), &end, 10);
		return (int32_t)(*end == '.' ? strtol(end + 1, NULL, 10) : id);
	}
	return BT_NO_ID;
}

static void add_path(struct text *path, const char *start, const char *end)
{
	static const char remote[] = "target:";

	start += starts_with(start, remote) ? strlen(remote) : 0;
	text_add_bytes(path, start, (size_t)(end - start));
}

void target_add_program(struct text *path, const char *target)
{
	const char *start = strstr(target, program_heading),
		   *end = start ? strstr(start, "', ") : NULL;

	if (end)
		add_path(path, start + strlen(program_heading), end);
}

/* "\tSTART - END is NAME", and for a library " in PATH". */
static bool read_section(const char *target, const char *line, struct section *section)
{
	const char *end = strchrnul(line, '\n'), *name, *past_name;
	char *rest;

	section->start = strtoull(line, &rest, 16);
	if (!starts_with(line, "\t0x") || !starts_with(rest, " - "))
		return false;
	section->end = strtoull(rest + strlen(" - "), &rest, 16);
	if (!starts_with(rest, " is "))
		return false;
	name = rest + strlen(" is ");
	past_name = name + strcspn(name, " \n");
	text_clear(&section->name);
	text_clear(&section->path);
	text_add_bytes(&section->name, name, (size_t)(past_name - name));
	if (starts_with(past_name, " in "))
		add_path(&section->path, past_name + strlen(" in "), end);
	else
		target_add_program(&section->path, target);
	return true;
}

bool target_next_section(const char *target, const char **cursor, struct section *section)
{
	if (!*cursor)
		*cursor = strstr(target, program_heading);
	while (*cursor && (*cursor = strchr(*cursor, '\n')))
		if (read_section(target, ++*cursor, section))
			return true;
	return false;
}

bool target_offer_files(struct bt_recording *recording, const char *target)
{
	struct section section = { 0 };
	bool taken = false;

	for (const char *cursor = NULL; target_next_section(target, &cursor, &section);)
		if (!strcmp(text_string(&section.name), ".text"))
			taken |= bt_recording_offer(recording, text_string(&section.path));
	text_free(&section.name);
	text_free(&section.path);
	return taken;
}
