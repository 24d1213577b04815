/* Reads the text of source lines from the files that debug information names. */
#ifndef PLUGIN_VIEW_SOURCE_TEXT_H
#define PLUGIN_VIEW_SOURCE_TEXT_H

#include "plugin/view/options.h"

#include <btplug/code.h>
#include <support/map.h>
#include <support/vec.h>

/* Appends the path of a line's file. line->file must not be NULL. */
void text_add_source_path(struct text *path, const struct bt_line *line);

/*
 * These append the same path without "." and "..", so that a file has the same name whichever
 * folder it was compiled from. The second makes sure that the name still leads to the file.
 */
void text_add_plain_source_path(struct text *plain, const struct bt_line *line);
void text_add_source_name(struct text *name, const struct bt_line *line);

/* A cache of the files read so far. Begin with source_files_for. */
struct source_files {
	const name_list *folders; /* those of --source-path */
	VEC(struct source_file) files;
	struct map by_name;
	bool failed; /* an allocation failed, so a line may be missing; the caller must report it */
};

static inline struct source_files source_files_for(const struct request *request)
{
	return (struct source_files){ .folders = &request->source_paths };
}

/*
 * Appends the path from which a line's file is read. Under each folder of --source-path, the
 * recorded path is tried, and then ever shorter ends of it. The recorded path itself comes last.
 */
void source_files_locate(const struct source_files *sources, const struct bt_line *line,
			 struct text *path);

/*
 * Returns the text of a line, without its line end and with tabs expanded. Returns NULL if the file
 * or the line does not exist, or if `failed` was set.
 */
const char *source_text(struct source_files *sources, const struct bt_line *line);
void source_files_free(struct source_files *sources);

#endif
