/*
 * Each command as its documents see it, be it a view or a tool. Options are
 * read back from the command's own help, so that no second list can go stale.
 */
#ifndef CLI_HELP_TOPIC_H
#define CLI_HELP_TOPIC_H

#include "plugin/commands.h"

enum {
	MAX_OPTION_NAMES = 3
};

struct topic_option {
	const char *names[MAX_OPTION_NAMES + 1]; /* ends with NULL */
	const char *value;                       /* NULL if it takes none */
	const char *help;
};

struct help_topic {
	const char *name;
	const char *summary;
	const char *details;
	const char *example;
	const struct view *view; /* NULL for a tool */
	struct text usage;       /* what follows the name */
	VEC(struct topic_option) options;
	struct text lines; /* that the options point into */
};

/* Replaces a topic, which began as all zeroes. Past the last it is false, and frees the topic. */
bool help_topic_at(size_t index, struct help_topic *topic);

#endif
