/* The names of columns, as --fields and --sort take them. */
#ifndef PLUGIN_VIEW_FIELDS_H
#define PLUGIN_VIEW_FIELDS_H

#include "plugin/text/table.h"

/* Parses "a,b,c". Says in `problem` which name is not among `allowed`, and which are. */
bool fields_parse(const struct column *columns, const struct column_choice *allowed,
		  const char *names, struct column_choice *chosen, struct text *problem);

#endif
