/*
 * A help topic describes one command, whether it is a view or a subcommand, so that the list of
 * commands, the man page and the completion script can treat both kinds alike.
 */
#ifndef CLI_HELP_TOPIC_H
#define CLI_HELP_TOPIC_H

#include "plugin/commands.h"

struct help_topic {
	const char *name;
	const char *summary;
	const char *details;
	const char *example;
	const struct view *view; /* NULL for a subcommand */
	struct option_table options[MAX_OPTION_TABLES];
	char usage[128]; /* what follows the name */
};

/* Fills in the topic of a command. The views come first. Returns false past the last command. */
bool help_topic_at(size_t index, struct help_topic *topic);

/* Returns an option of the command, in the order of its help, or NULL past the last option. */
const struct option_spec *help_topic_option(const struct help_topic *topic, size_t index);

#endif
