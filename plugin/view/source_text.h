/* The text of source lines, from the files that debug information names. */
#ifndef PLUGIN_VIEW_SOURCE_TEXT_H
#define PLUGIN_VIEW_SOURCE_TEXT_H

#include "plugin/text/text.h"

#include <btplug/code.h>
#include <support/map.h>
#include <support/vec.h>

/* Where the file of a line is, which must have one. */
void text_add_source_path(struct text *path, const struct bt_line *line);

/* The same without "." and "..", so that a file has one name from whatever folder it was built. */
void text_add_source_name(struct text *name, const struct bt_line *line);

/* All zeroes has read no file. */
struct source_files {
	VEC(struct source_file) files;
	struct map by_name;
	bool failed; /* an allocation failed, so a line may be missing; the caller must report it */
};

/* Without its line end, and with spaces for tabs. NULL if the file or the line is not there. */
const char *source_text(struct source_files *sources, const struct bt_line *line);
void source_files_free(struct source_files *sources);

#endif
