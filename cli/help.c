#include "cli/help.h"

#include "cli/completion.h"
#include "cli/help_topic.h"
#include "cli/man_page.h"
#include "cli/terminal/pager.h"
#include "plugin/view/suggest.h"

static void add_commands(struct text *help, bool views)
{
	struct help_topic topic = { 0 };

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
	struct help_topic topic = { 0 };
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

static int run(int argc, char **argv)
{
	const char *word = argv[1];
	AUTO_FREE struct text text = { 0 };

	if (argc > 2)
		return subcommand_refuse(&help_subcommand, "'%s' is one word too many", argv[2]);
	if (!word)
		describe_commands(&text);
	else if (is_help_option(word))
		subcommand_describe(&help_subcommand, &text);
	else if (!strcmp(word, "--man"))
		add_man_page(&text);
	else if (!strcmp(word, "--bash-completion"))
		add_bash_completion(&text);
	else if (view_named(word))
		view_describe(view_named(word), SHELL_PREFIX, OPTIONS_INPUT, &text);
	else if (subcommand_named(word))
		subcommand_describe(subcommand_named(word), &text);
	else
		return refuse_command(word);
	return (int)page_text(&text);
}

static void describe_options(struct text *help)
{
	text_add(help,
		 "  --man                 print the source of the man page\n"
		 "  --bash-completion     print the script that completes commands in bash\n");
}

const struct subcommand help_subcommand = {
	.name = "help",
	.usage = "[COMMAND]",
	.summary = "List the commands, or explain one.",
	.details = "btplug COMMAND --help explains a command too.\n",
	.example = "history",
	.describe_options = describe_options,
	.run = run,
};
