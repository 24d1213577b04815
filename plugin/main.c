#include "plugin/commands.h"
#include "plugin/gdb_command.h"
#include "plugin/record_command.h"

#include <btplug/version.h>
#include <support/util.h>

#include <stdio.h>

/* The commands that are not views, and so exist only in the shell. */
static const struct {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
} tools[] = {
	{ "record", "Run a program and record its branch history.", record_command },
	{ "gdb", "Start GDB with the btrace-* commands.", gdb_command },
};

static void describe(struct text *help)
{
	const struct view *view;

	text_add(help, "Branch history from Intel PT and LBR, in the shell, perf and GDB.\n"
		       "Usage: btplug COMMAND [OPTIONS]\n\nCommands:\n");
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		text_printf(help, "  %-10s %s\n", tools[i].name, tools[i].summary);
	for (size_t i = 0; (view = view_at(i)); i++)
		text_printf(help, "  %-10s %s\n", view->name, view->summary);
	text_add(help, "\nbtplug COMMAND --help gives a command's options.\n\n"
		       "Example: btplug record -- ./prog && btplug history -n 20\n");
}

static enum status run_view(const struct view *view, const struct host *host, char **words,
			    size_t count)
{
	struct request request = { 0 };
	enum status status;

	if (view_prepare(view, host, OPTIONS_INPUT, words, count, &request, &status))
		status = view_run_requested(view, host, &request);
	request_free(&request);
	return status;
}

static enum status answer(const struct host *host, int argc, char **argv)
{
	const struct view *view = argc > 1 ? view_named(argv[1]) : NULL;
	AUTO_FREE struct text text = { 0 };

	if (view)
		return run_view(view, host, argv + 2, (size_t)argc - 2);
	if (argc < 2) {
		describe(&text);
		fputs(text_string(&text), stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "--version")) {
		text_add(&text, "btplug " BTPLUG_VERSION "\n");
	} else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") ||
		   !strcmp(argv[1], "help")) {
		view = argc > 2 ? view_named(argv[2]) : NULL;
		if (view)
			view_describe(view, host->prefix, OPTIONS_INPUT, &text);
		else
			describe(&text);
	} else {
		host_tell(host, "there is no command '%s'; see btplug --help", argv[1]);
		return STATUS_USAGE;
	}
	host->write(host->context, text.bytes.items, text.bytes.count);
	return STATUS_OK;
}

int main(int argc, char **argv)
{
	struct console console;

	for (size_t i = 0; argc > 1 && i < COUNT_OF(tools); i++)
		if (!strcmp(argv[1], tools[i].name))
			return tools[i].run(argc - 1, argv + 1);
	console_init(&console, "btplug ");
	return (int)console_finish(&console, answer(&console.host, argc, argv));
}
