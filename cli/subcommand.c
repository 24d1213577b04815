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

static const struct subcommand gdb_subcommand = {
	.name = "gdb",
	.usage = "[ARGS...]",
	.summary = "Start GDB with the btrace-* commands.",
	.details =
		"All of ARGS are GDB's, --help too. In GDB, apropos btrace- lists the commands.\n"
		"BTPLUG_GDB names another GDB than the one on the PATH.\n",
	.example = "./prog -ex 'btrace-load perf.data'",
	.run = gdb_command,
};

static const struct subcommand *const subcommands[] = { &record_subcommand, &top_subcommand,
							&gdb_subcommand, &doctor_subcommand,
							&help_subcommand };

const struct subcommand *subcommand_at(size_t index)
{
	return index < ARRAY_SIZE(subcommands) ? subcommands[index] : NULL;
}

const struct subcommand *subcommand_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (!strcmp(subcommands[i]->name, name))
			return subcommands[i];
	return NULL;
}

static void add_call(struct text *text, const char *label, const struct subcommand *subcommand,
		     const char *words)
{
	text_printf(text, "%s: btplug %s%s%s\n", label, subcommand->name, *words ? " " : "", words);
}

void subcommand_describe(const struct subcommand *subcommand, struct text *help)
{
	text_printf(help, "%s\n", subcommand->summary);
	add_call(help, "usage", subcommand, subcommand->usage);
	text_printf(help, "\n%s\n", subcommand->details);
	if (subcommand->options[0].options) {
		text_add(help, "Options:\n");
		for (size_t i = 0; i < MAX_OPTION_TABLES; i++)
			option_table_describe(&subcommand->options[i], help);
		text_add(help, "\n");
	}
	add_call(help, "Example", subcommand, subcommand->example);
}

int subcommand_print_help(const struct subcommand *subcommand)
{
	AUTO_FREE struct text help = { 0 };

	subcommand_describe(subcommand, &help);
	return (int)page_text(&help);
}

int subcommand_refuse(const struct subcommand *subcommand, const char *format, ...)
{

	struct console console;
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	console_init(&console, SHELL_PREFIX);
	host_tell(&console.host, "%s", message);
	fprintf(stderr, "usage: btplug %s%s%s\n", subcommand->name, *subcommand->usage ? " " : "",
		subcommand->usage);
	return STATUS_USAGE;
}

int subcommand_fail_parse(const struct subcommand *subcommand, const struct bt_error *error)
{
	if (bt_error_code_of(error) != BT_ERROR_NO_MEMORY)
		return subcommand_refuse(subcommand, "%s", error->message);
	fprintf(stderr, TELL_PREFIX "%s\n", error->message);
	return STATUS_UNUSABLE;
}

bool is_help_option(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}
