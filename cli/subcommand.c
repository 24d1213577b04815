#include "cli/subcommand.h"

#include "cli/doctor.h"
#include "cli/gdb.h"
#include "cli/help.h"
#include "cli/record.h"
#include "cli/terminal/pager.h"
#include "cli/top.h"

#include <support/util.h>

#include <stdarg.h>
#include <stdio.h>

static const struct tool gdb_tool = {
	.name = "gdb",
	.usage = "[ARGS...]",
	.summary = "Start GDB with the btrace-* commands.",
	.details =
		"All of ARGS are GDB's, --help too. In GDB, apropos btrace- lists the commands.\n"
		"BTPLUG_GDB names another GDB than the one on the PATH.\n",
	.example = "./prog -ex 'btrace-load perf.data'",
	.run = gdb_command,
};

static const struct tool *const tools[] = { &record_tool, &top_tool, &gdb_tool, &doctor_tool,
					    &help_tool };

const struct tool *tool_at(size_t index)
{
	return index < ARRAY_SIZE(tools) ? tools[index] : NULL;
}

const struct tool *tool_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (!strcmp(tools[i]->name, name))
			return tools[i];
	return NULL;
}

static void add_call(struct text *text, const char *label, const struct tool *tool,
		     const char *words)
{
	text_printf(text, "%s: btplug %s%s%s\n", label, tool->name, *words ? " " : "", words);
}

void tool_describe(const struct tool *tool, struct text *help)
{
	text_printf(help, "%s\n", tool->summary);
	add_call(help, "usage", tool, tool->usage);
	text_printf(help, "\n%s\n", tool->details);
	if (tool->describe_options) {
		text_add(help, "Options:\n");
		tool->describe_options(help);
		text_add(help, "\n");
	}
	add_call(help, "Example", tool, tool->example);
}

int tool_print_help(const struct tool *tool)
{
	AUTO_FREE struct text help = { 0 };

	tool_describe(tool, &help);
	return (int)page_text(&help);
}

int tool_refuse(const struct tool *tool, const char *format, ...)
{
	AUTO_FREE struct text usage = { 0 };
	struct console console;
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	console_init(&console, SHELL_PREFIX);
	host_tell(&console.host, "%s", message);
	add_call(&usage, "usage", tool, tool->usage);
	fputs(text_string(&usage), stderr);
	return STATUS_USAGE;
}

bool is_help_option(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}
