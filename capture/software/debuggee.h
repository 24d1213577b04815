/*
 * A program that runs under the software recorder, for the calling process to debug through
 * vgdb. The program has a session of its own, so that a Ctrl-C reaches only the debugger. It is
 * killed when the thread that started it ends, and its temporary files are removed when that
 * thread's process ends, even by a crash.
 */
#ifndef CAPTURE_SOFTWARE_DEBUGGEE_H
#define CAPTURE_SOFTWARE_DEBUGGEE_H

#include <sys/types.h>

#include "capture/software/launch.h"

struct debuggee_options {
	const char *program;
	const char *arguments; /* for $SHELL to split, expand and redirect */
	char *const *environment;
	const char *folder;   /* NULL for the caller's */
	const char *terminal; /* likewise */
	uint64_t buffer_bytes;
	uint64_t value_bytes; /* the size of the undo log, or 0 to keep no values */
	bool lacks_xml;       /* the debugger was built without XML support */
};

struct debuggee {
	struct spool spool;
	pid_t pid;
	bool has_ended;
	char vgdb_prefix[MAX_RECORDER_OPTION / 2 + 8]; /* needs no quoting */

	int folder;        /* the folder of vgdb's FIFOs */
	pid_t cleanup_pid; /* removes the folder when `cleanup_pipe` gives a line or closes */
	int cleanup_pipe[2];
};

/* Call debuggee_free even if this fails. */
bool debuggee_start(struct debuggee *debuggee, const struct debuggee_options *options,
		    struct bt_error *error);

/* Returns whether the recorder has reached its first stop, where it waits for vgdb. */
bool debuggee_is_ready(const struct debuggee *debuggee);
bool debuggee_has_ended(struct debuggee *debuggee);

/* Kills the program if it is still running. Its spool stays readable. */
void debuggee_end(struct debuggee *debuggee);
void debuggee_free(struct debuggee *debuggee);

#endif
