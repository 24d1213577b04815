/*
 * Writes the file that -o names. An existing file is replaced only once the new file is complete,
 * and a process that is killed before then leaves nothing behind. A device or a pipe is written
 * directly.
 */
#ifndef PLUGIN_VIEW_OUTPUT_FILE_H
#define PLUGIN_VIEW_OUTPUT_FILE_H

#include <btplug/recording.h>

struct output_file;

/*
 * Returns NULL on failure. Refuses to replace a perf.data, an ELF file, or any other file that the
 * recording is read from. In a debugger, a pipe without a reader is an error, because waiting would
 * hang the debugger.
 */
struct output_file *output_file_open(const char *path, const struct bt_recording *recording,
				     bool in_debugger, struct bt_error *error);
bool output_file_write(struct output_file *file, const char *bytes, size_t size,
		       struct bt_error *error);

/* Puts the finished file in place under its name. Returns false on failure. */
bool output_file_keep(struct output_file *file, struct bt_error *error);

/* Frees the file, and discards what was written unless it was kept. NULL is ignored. */
void output_file_close(struct output_file *file);

#endif
