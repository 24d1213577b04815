/*
 * Shortens the names of functions and source files for people to read. A function's name loses its
 * template arguments, then its outer scopes, and last its middle, until it fits. Leading spaces and
 * a trailing "+0x1f" or ":12" always stay.
 */
#ifndef PLUGIN_TEXT_SHORT_NAME_H
#define PLUGIN_TEXT_SHORT_NAME_H

#include "plugin/text/text.h"

#include <support/map.h>

enum {
	BRIEF_NAME_WIDTH = 36 /* for a name that shares a line with much else */
};

/* Appends a function's name in at most `width` columns. */
void text_add_short_name(struct text *text, const char *name, size_t width);

/* Likewise, but leaves a name too wide rather than cut it, for a display that clips its end. */
void text_add_uncut_name(struct text *text, const char *name, size_t width);

static inline void text_add_brief_name(struct text *text, const char *name)
{
	text_add_short_name(text, name, BRIEF_NAME_WIDTH);
}

/* Returns a path's base name, with its folder if the base name says little, as mod.rs does. */
const char *short_file_name(const char *path);

/*
 * The names that are shown together, as in one column. Two of them that would be shortened to the
 * same text keep the first word in which they differ, as in "vector<int..>::insert". A file keeps
 * as many folders as it needs. Zero-initialize to get an empty set.
 */
struct short_names {
	bool of_files; /* the caller sets this if the names are "PATH:LINE" */
	bool failed;   /* an allocation failed */
	VEC(struct short_name) all;
	struct map by_hash;
};

void short_names_add(struct short_names *names, const char *name);

/* Shortens all names that were added to at most `width` columns. It can be called again. */
void short_names_fit(struct short_names *names, size_t width);

/* Appends a name as it was fitted. A name that is not in the set is fitted to `width` by itself. */
void short_names_print(const struct short_names *names, const char *name, size_t width,
		       struct text *text);

/* Empties the set, which keeps `of_files` and `failed`. */
void short_names_free(struct short_names *names);

#endif
