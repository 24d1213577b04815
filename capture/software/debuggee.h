/*
 * A program that runs under the software recorder, for the calling process to debug
 * through vgdb. It has a session of its own, so that a Ctrl-C reaches only the
 * debugger. It dies with the thread that started it, and its files go with that
 * thread's process, however they end.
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
	bool lacks_xml; /* the debugger does */
};

struct debuggee {
	struct spool spool;
	pid_t pid;
	bool has_ended;
	char vgdb_prefix[MAX_RECORDER_OPTION / 2 + 8]; /* needs no quoting */

	int folder;        /* of vgdb's files */
	pid_t cleanup_pid; /* removes that folder once `leash` gives a line or is closed */
	int cleanup_pipe[2];
};

/* Free it even if this fails. */
bool debuggee_start(struct debuggee *debuggee, const struct debuggee_options *options,
		    struct bt_error *error);

/* Whether it waits for vgdb, or has done so. */
bool debuggee_is_ready(const struct debuggee *debuggee);
bool debuggee_has_ended(struct debuggee *debuggee);

/* Kills it if need be. Its spool stays. */
void debuggee_end(struct debuggee *debuggee);
void debuggee_free(struct debuggee *debuggee);

#endif
