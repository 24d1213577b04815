/* Reads the text of source lines from the files that debug information names. */
#ifndef PLUGIN_VIEW_SOURCE_TEXT_H
#define PLUGIN_VIEW_SOURCE_TEXT_H

#include "plugin/text/text.h"

#include <btplug/code.h>
#include <support/map.h>
#include <support/vec.h>

/* Appends the path of a line's file. line->file must not be NULL. */
void text_add_source_path(struct text *path, const struct bt_line *line);

/*
 * Appends the same path without "." and "..", so that a file has the same name whichever folder it
 * was compiled from.
 */
void text_add_source_name(struct text *name, const struct bt_line *line);

/* A cache of the files read so far. Zero-initialize to get an empty one. */
struct source_files {
	VEC(struct source_file) files;
	struct map by_name;
	bool failed; /* an allocation failed, so a line may be missing; the caller must report it */
};

/*
 * Returns the text of a line, without its line end and with tabs expanded. Returns NULL if the file
 * or the line does not exist, or if `failed` was set.
 */
const char *source_text(struct source_files *sources, const struct bt_line *line);
void source_files_free(struct source_files *sources);

#endif
