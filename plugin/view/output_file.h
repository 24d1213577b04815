/*
 * A file that results go to. An earlier file of its name stays whole until the
 * new one is, and a process that is killed meanwhile leaves nothing behind.
 * A device or a pipe is simply written.
 */
#ifndef PLUGIN_VIEW_OUTPUT_FILE_H
#define PLUGIN_VIEW_OUTPUT_FILE_H

#include <btplug/recording.h>

struct destination;

/*
 * Refuses any perf.data or ELF file, and whatever else the recording is read from.
 * A debugger does not wait for a pipe's reader.
 */
struct destination *destination_open(const char *path, const struct bt_recording *recording,
				     bool in_debugger, struct bt_error *error);
bool destination_write(struct destination *destination, const char *bytes, size_t size,
		       struct bt_error *error);

/* Gives the file its name. */
bool destination_keep(struct destination *destination, struct bt_error *error);

/* Drops what was written, unless it was kept. NULL is ignored. */
void destination_close(struct destination *destination);

#endif
