#include "cli/help.h"

#include "cli/completion.h"
#include "cli/help_topic.h"
#include "cli/man_page.h"
#include "cli/terminal/pager.h"
#include "plugin/view/suggest.h"

static void add_commands(struct text *help, bool views)
{
	struct help_topic topic;

	for (size_t i = 0; help_topic_at(i, &topic); i++)
		if (views == (topic.view != NULL))
			text_printf(help, "  %-10s %s\n", topic.name, topic.summary);
}

void describe_commands(struct text *help)
{
	text_add(help, BTPLUG_SUMMARY ".\n"
				      "Usage: btplug COMMAND [OPTIONS]\n"
				      "       btplug --no-pager COMMAND [OPTIONS]\n"
				      "       btplug --version\n\nCommands:\n");
	add_commands(help, false);
	text_add(help, "\nViews of a recording, which perf and GDB have too:\n");
	add_commands(help, true);
	text_add(help, "\nbtplug help COMMAND gives a command's options and an example.\n\n"
		       "Example: btplug record -- ./prog && btplug history -n 20\n");
}

int refuse_command(const char *name)
{
	struct suggestion suggestion = { .typed = name };
	struct help_topic topic;
	struct console console;

	for (size_t i = 0; help_topic_at(i, &topic); i++)
		suggestion_offer(&suggestion, topic.name);
	suggestion_offer(&suggestion, "--version");
	suggestion_offer(&suggestion, "--no-pager");
	console_init(&console, SHELL_PREFIX);
	host_tell(&console.host, "there is no command '%s'%s; see btplug --help", name,
		  suggestion_hint(&suggestion));
	return STATUS_USAGE;
}

struct help_settings {
	bool man;
	bool bash_completion;
};

static const struct option_spec options[] = {
	{ "--man", NULL, NULL, "print the source of the man page",
	  OPTION_FLAG(struct help_settings, man) },
	{ "--bash-completion", NULL, NULL, "print the script that completes commands in bash",
	  OPTION_FLAG(struct help_settings, bash_completion) },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct help_settings settings = { 0 };
	struct option_parser parser = { .tables = { { options, .settings = &settings } } };
	AUTO_FREE struct text text = { 0 };
	struct bt_error error;
	const char *word;

	if (argc > 2)
		return subcommand_refuse(&help_subcommand, "'%s' is one word too many", argv[2]);
	if (!options_parse(&parser, argv + 1, (size_t)argc - 1, &error))
		return subcommand_fail_parse(&help_subcommand, &error);
	word = argv[1 + parser.first_operand];
	if (parser.wants_help)
		subcommand_describe(&help_subcommand, &text);
	else if (settings.man)
		add_man_page(&text);
	else if (settings.bash_completion)
		add_bash_completion(&text);
	else if (!word)
		describe_commands(&text);
	else if (view_named(word))
		view_describe(view_named(word), SHELL_PREFIX, OPTIONS_INPUT, &text);
	else if (subcommand_named(word))
		subcommand_describe(subcommand_named(word), &text);
	else
		return refuse_command(word);
	return (int)page_text(&text);
}

const struct subcommand help_subcommand = {
	.name = "help",
	.usage = "[COMMAND]",
	.summary = "List the commands, or explain one.",
	.details = "btplug COMMAND --help explains a command too.\n",
	.example = "history",
	.options = { { .options = options } },
	.run = run,
};
