/*
 * The entry point of the btplug command, which runs the view or subcommand that the first word
 * names.
 */
#include "cli/help.h"
#include "cli/terminal/pager.h"
#include "plugin/commands.h"
#include "plugin/view/malloc_tuning.h"
#include "plugin/view/truncation.h"

#include <btplug/version.h>

#include <stdio.h>

static enum status run_view(const struct view *view, char **words, size_t count)
{
	struct request request = { 0 };
	struct pager pager;
	enum status status;

	truncation_guard_begin(NULL);
	pager_init(&pager);
	if (view_prepare(view, &pager.host, OPTIONS_INPUT, words, count, &request, &status))
		status = view_run_requested(view, &pager.host, &request);
	request_free(&request);
	return pager_finish(&pager, status);
}

static enum status print_version(void)
{
	AUTO_FREE struct text text = { 0 };

	text_add(&text, "btplug " BTPLUG_VERSION "\n");
	pager_disable();
	return page_text(&text);
}

static enum status ask_for_command(void)
{
	AUTO_FREE struct text text = { 0 };

	describe_commands(&text);
	fputs(text.failed ? TELL_PREFIX "out of memory\n" : text_string(&text), stderr);
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	const struct subcommand *subcommand;
	const struct view *view;

	set_malloc_thresholds();
	if (argc > 1 && !strcmp(argv[1], "--no-pager")) {
		pager_disable();
		argc--;
		argv++;
	}
	if (argc < 2)
		return (int)ask_for_command();
	if (!strcmp(argv[1], "--version"))
		return (int)print_version();
	subcommand = is_help_option(argv[1]) ? &help_subcommand : subcommand_named(argv[1]);
	if (subcommand)
		return subcommand->run(argc - 1, argv + 1);
	view = view_named(argv[1]);
	return view ? (int)run_view(view, argv + 2, (size_t)argc - 2) : refuse_command(argv[1]);
}
