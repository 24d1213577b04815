/* Parses lists of column names, as --fields and --sort take them. */
#ifndef PLUGIN_VIEW_FIELDS_H
#define PLUGIN_VIEW_FIELDS_H

#include "plugin/text/table.h"

/*
 * Parses "a,b,c" into `chosen`, or adds to it and removes from it as "+a,-b" says. If a name is not
 * among `allowed`, returns false and writes a message that lists the allowed names to `problem`.
 */
bool fields_parse(const struct column *columns, const struct column_choice *allowed,
		  const char *names, struct column_choice *chosen, struct text *problem);

#endif
