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

static const char *unless_empty(struct text *text)
{
	return text->bytes.count ? text_string(text) : NULL;
}

bool run_settings_query(const struct call *call, const char *target, struct run_settings *settings,
			struct bt_error *error)
{
	const bool skips_shell = query_contains(call, "show startup-with-shell", " is off");
	const bool lacks_xml = query_contains(call, "show configuration", "--without-expat");

	target_add_program(&settings->program, target);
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
