#include "gdb/session/run_settings.h"

#include "gdb/session/info_target.h"
#include "gdb/session/query.h"

#include <support/util.h>

static bool starts_variable(const char *line)
{
	const size_t length = strcspn(line, "= \t\n");

	return length && line[length] == '=';
}

/*
 * Returns the length of the first variable in the output of "show environment". A value can
 * contain newlines. A variable from GDB's own environment is matched exactly; any other ends
 * before the next line that starts with NAME=.
 */
static size_t variable_length(const char *shown)
{
	size_t length = strcspn(shown, "\n");

	for (char *const *own = environ; *own; own++)
		if (starts_with(shown, *own) && shown[strlen(*own)] == '\n')
			return strlen(*own);
	while (shown[length] && shown[length + 1] && !starts_variable(shown + length + 1))
		length += 1 + strcspn(shown + length + 1, "\n");
	return length;
}

/* Splits the text in place. The list points into the text and ends with NULL. */
static bool split_environment(struct text *shown, word_list *variables)
{
	char *rest = *text_string(shown) ? shown->bytes.items : NULL;
	bool ok = true;

	for (size_t length; ok && rest && *rest; rest += length) {
		length = variable_length(rest);
		ok = vec_push(variables, rest);
		if (rest[length])
			rest[length++] = '\0';
	}
	return ok && vec_push(variables, NULL);
}

/*
 * "info target" resolves a symbolic link, but a program may depend on the name that it is run by.
 * It also omits the program of a followed child. "info inferiors" has the name in the last column
 * of the row with a star.
 */
void query_program(const struct call *call, const char *target, struct text *program)
{
	AUTO_FREE struct text shown = { 0 };
	AUTO_FREE struct text name = { 0 };
	const char *heading, *row;
	size_t column, end;

	target_add_program(program, target);
	query_output(call, "info inferiors", &shown);
	heading = strstr(text_string(&shown), "Executable");
	row = heading ? strstr(heading, "\n*") : NULL;
	if (!row)
		return;
	column = (size_t)(heading - shown.bytes.items);
	end = strcspn(++row, "\n");
	while (end > column && row[end - 1] == ' ')
		end--;
	text_add_bytes(&name, row + MIN(column, end), end - MIN(column, end));
	if (!program->bytes.count || is_same_file(text_string(&name), text_string(program))) {
		text_clear(program);
		text_add_text(program, &name);
	}
	program->failed |= name.failed;
}

static const char *unless_empty(struct text *text)
{
	return text->bytes.count ? text_string(text) : NULL;
}

bool run_settings_query(const struct call *call, const char *target, struct run_settings *settings,
			struct bt_error *error)
{
	const bool skips_shell = query_contains(call, "show startup-with-shell", " is off");
	const bool lacks_xml = query_contains(call, "show configuration", "--without-expat");

	query_program(call, target, &settings->program);
	query_setting(call, "args", &settings->arguments);
	query_setting(call, "cwd", &settings->folder);
	query_setting(call, "inferior-tty", &settings->terminal);
	/* GDB runs the wrapper through the shell, or not at all. */
	if (!skips_shell)
		query_setting(call, "exec-wrapper", &settings->wrapper);
	query_output(call, "show environment", &settings->environment);
	if (reply_is_cancelled(call->reply))
		return bt_fail_cancelled(error);
	expand_home(&settings->folder);
	if (settings->program.failed || settings->folder.failed ||
	    !split_environment(&settings->environment, &settings->variables))
		return bt_fail_no_memory(error);
	settings->options = (struct debuggee_options){
		.program = text_string(&settings->program),
		.arguments = text_string(&settings->arguments),
		.wrapper = text_string(&settings->wrapper),
		.skips_shell = skips_shell,
		.environment = settings->variables.items,
		.folder = unless_empty(&settings->folder),
		.terminal = unless_empty(&settings->terminal),
		.lacks_xml = lacks_xml,
	};
	return true;
}

void run_settings_free(struct run_settings *settings)
{
	text_free(&settings->program);
	text_free(&settings->arguments);
	text_free(&settings->wrapper);
	text_free(&settings->folder);
	text_free(&settings->terminal);
	text_free(&settings->environment);
	vec_free(&settings->variables);
}
