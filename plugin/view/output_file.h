/*
 * A file that results go to. An earlier file of its name stays whole until the
 * new one is, and a process that is killed meanwhile leaves nothing behind.
 * A device or a pipe is simply written.
 */
#ifndef PLUGIN_VIEW_OUTPUT_FILE_H
#define PLUGIN_VIEW_OUTPUT_FILE_H

#include <btplug/recording.h>

struct output_file;

/*
 * Refuses any perf.data or ELF file, and whatever else the recording is read from.
 * A debugger does not wait for a pipe's reader.
 */
struct output_file *output_file_open(const char *path, const struct bt_recording *recording,
				     bool in_debugger, struct bt_error *error);
bool output_file_write(struct output_file *file, const char *bytes, size_t size,
		       struct bt_error *error);

/* Gives the file its name. */
bool output_file_keep(struct output_file *file, struct bt_error *error);

/* Drops what was written, unless it was kept. NULL is ignored. */
void output_file_close(struct output_file *file);

#endif
