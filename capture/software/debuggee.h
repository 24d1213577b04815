/*
 * A program that runs under the software recorder, for the calling process to debug through the
 * link of link_format.h. The program has a session of its own, so that a Ctrl-C reaches only the
 * debugger. The kernel kills every recorder of its process tree when the calling process ends,
 * even by a crash.
 */
#ifndef CAPTURE_SOFTWARE_DEBUGGEE_H
#define CAPTURE_SOFTWARE_DEBUGGEE_H

#include <sys/types.h>

#include "capture/software/launch.h"

struct debuggee_options {
	const char *program;
	const char *arguments; /* for $SHELL to split, expand and redirect */
	const char *wrapper;   /* shell words that go before the recorder's command; may be empty */
	bool skips_shell;      /* only white space is special in `arguments` */
	char *const *environment;
	const char *folder;   /* NULL for the caller's */
	const char *terminal; /* likewise */
	uint64_t buffer_bytes;
	uint64_t value_bytes; /* the size of the undo log, or 0 to keep no values */
	bool lacks_xml;       /* the debugger was built without XML support */
};

struct debuggee {
	struct spool spool;
	pid_t pid; /* of the first process */
	bool has_ended;
	int link;     /* to the first process; a caller that takes it over sets this to -1 */
	int lifeline; /* the write end */
};

/* Call debuggee_free even if this fails. */
bool debuggee_start(struct debuggee *debuggee, const struct debuggee_options *options,
		    struct bt_error *error);

/* Returns whether the recorder has reached its first stop, where it waits for the debugger. */
bool debuggee_is_ready(const struct debuggee *debuggee);

/* Returns whether the first process has ended. Its descendants may still run. */
bool debuggee_has_ended(struct debuggee *debuggee);

/* Kills the first process, and any other that still runs under the recorder. */
void debuggee_free(struct debuggee *debuggee);

#endif
