/* Finds the software recorder, builds its command line, and relays its messages. */
#ifndef CAPTURE_SOFTWARE_LAUNCH_H
#define CAPTURE_SOFTWARE_LAUNCH_H

#include "capture/software/spool_reader.h"

enum {
	MAX_RECORDER_WORDS = 20,
	MAX_RECORDER_OPTION = 64,
};

/* The recorder's command line. The struct points into itself, so it cannot be copied. */
struct recorder_launch {
	const char *words[MAX_RECORDER_WORDS]; /* ends with NULL; the caller adds the command */
	char path[PATH_MAX];
	char options[4][MAX_RECORDER_OPTION];
};

/*
 * The recorder is looked for beside the program or module that holds this code. If `is_debugged`,
 * it stops before the first instruction, and needs the options of link_format.h too.
 */
bool recorder_launch_init(struct recorder_launch *call, const struct spool *spool, bool is_debugged,
			  struct bt_error *error);

/* Passes `tell` the lines of the spool's log that a user should see, or with `all` every line. */
void recorder_relay_log(const struct spool *spool, bool all,
			void (*tell)(void *context, const char *line), void *context);

#endif
