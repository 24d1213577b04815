#include "cli/help_topic.h"

#include "cli/subcommand.h"

#include <support/util.h>

/* "  -o, --output FILE   help": one space leads to the value, and more to the help. */
static struct topic_option read_option(char *line)
{
	struct topic_option option = { 0 };
	bool has_more = true;

	line += strspn(line, " ");
	for (size_t i = 0; line && has_more && i < MAX_OPTION_NAMES; i++) {
		char *name = strsep(&line, " ");

		has_more = strchr(name, ',');
		name[strcspn(name, ",")] = '\0';
		option.names[i] = name;
	}
	if (line && *line != ' ')
		option.value = strsep(&line, " ");
	option.help = line ? line + strspn(line, " ") : "";
	return option;
}

static void read_options(struct help_topic *topic)
{
	char *rest;

	text_string(&topic->lines);
	rest = topic->lines.failed ? NULL : topic->lines.bytes.items;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (starts_with(line, "  -") && !vec_push(&topic->options, read_option(line)))
			topic->lines.failed = true;
}

static void read_subcommand(const struct subcommand *subcommand, struct help_topic *topic)
{
	*topic = (struct help_topic){ subcommand->name, subcommand->summary, subcommand->details,
				      .example = subcommand->example };
	text_add(&topic->usage, subcommand->usage);
	if (subcommand->describe_options)
		subcommand->describe_options(&topic->lines);
}

static void read_view(const struct view *view, struct help_topic *topic)
{
	*topic = (struct help_topic){ view->name, view->summary, view->details, view->example,
				      .view = view };
	if (view->argument)
		text_printf(&topic->usage, "%s ", view->argument);
	text_add(&topic->usage, "[OPTIONS]");
	options_describe(view->options | OPTIONS_INPUT, &topic->lines);
}

bool help_topic_at(size_t index, struct help_topic *topic)
{
	size_t view_count = 0;

	text_free(&topic->usage);
	text_free(&topic->lines);
	vec_free(&topic->options);
	while (view_at(view_count))
		view_count++;
	if (index < view_count)
		read_view(view_at(index), topic);
	else if (subcommand_at(index - view_count))
		read_subcommand(subcommand_at(index - view_count), topic);
	else
		return false;
	read_options(topic);
	return true;
}
