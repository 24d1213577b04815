/* The lists of --dso and --symbols, which choose the rows to show but change no count. */
#ifndef PLUGIN_VIEW_NAME_FILTER_H
#define PLUGIN_VIEW_NAME_FILTER_H

#include "plugin/view/job.h"

/* Parses an option's value into a name_list. A comma inside brackets is part of a name. */
bool take_names(const struct option_use *use);

static inline bool filters_rows(const struct request *request)
{
	return request->dsos.count || request->symbols.count;
}

/* Fills in job->aliased, from aliases and ifuncs. A doubtful name takes a pass over the history. */
bool resolve_aliases(struct job *job, struct bt_error *error);

/*
 * These return true if the option was not given, or if it lists the name. A name may be NULL if it
 * is unknown. A symbol may end in an offset.
 */
bool dso_passes(const struct job *job, const char *path);
bool symbol_passes(const struct job *job, const char *symbol);

#endif
