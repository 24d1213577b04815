#include "cli/help_topic.h"

#include "cli/subcommand.h"

#include <stdio.h>

static void read_subcommand(const struct subcommand *subcommand, struct help_topic *topic)
{
	*topic = (struct help_topic){ subcommand->name, subcommand->summary, subcommand->details,
				      .example = subcommand->example };
	memcpy(topic->options, subcommand->options, sizeof(topic->options));
	snprintf(topic->usage, sizeof(topic->usage), "%s", subcommand->usage);
}

static void read_view(const struct view *view, struct help_topic *topic)
{
	*topic = (struct help_topic){ view->name, view->summary, view->details, view->example,
				      .view = view };
	topic->options[0] =
		(struct option_table){ view_options, .groups = view->options | OPTIONS_INPUT };
	snprintf(topic->usage, sizeof(topic->usage), "%s%s[OPTIONS]",
		 view->argument ? view->argument : "", view->argument ? " " : "");
}

bool help_topic_at(size_t index, struct help_topic *topic)
{
	size_t view_count = 0;

	while (view_at(view_count))
		view_count++;
	if (index < view_count)
		read_view(view_at(index), topic);
	else if (subcommand_at(index - view_count))
		read_subcommand(subcommand_at(index - view_count), topic);
	else
		return false;
	return true;
}

const struct option_spec *help_topic_option(const struct help_topic *topic, size_t index)
{
	for (size_t i = 0; i < MAX_OPTION_TABLES; i++)
		for (const struct option_spec *option = NULL;
		     (option = option_table_next(&topic->options[i], option));)
			if (!index--)
				return option;
	return NULL;
}
