/* How the software recorder is found and called, and what it has to say afterwards. */
#ifndef CAPTURE_SOFTWARE_LAUNCH_H
#define CAPTURE_SOFTWARE_LAUNCH_H

#include "capture/software/spool_reader.h"

enum {
	MAX_RECORDER_WORDS = 16,
	MAX_RECORDER_OPTION = 64,
};

/* It points into itself, and so cannot be copied. */
struct recorder_launch {
	const char *words[MAX_RECORDER_WORDS]; /* end with NULL; the command is to follow */
	char path[PATH_MAX];
	char options[4][MAX_RECORDER_OPTION];
};

/*
 * The recorder lies beside the file that holds this code. With a `vgdb_prefix` it
 * waits there for a debugger, and without one it follows child processes.
 */
bool recorder_launch_init(struct recorder_launch *call, const struct spool *spool,
			  const char *vgdb_prefix, struct bt_error *error);

/* Hands out the lines of a spool's log that a user should see; with `all`, every one. */
void recorder_relay_log(const struct spool *spool, bool all,
			void (*tell)(void *context, const char *line), void *context);

#endif
