/*
 * Owns all the state that lasts from one command to the next. Only the module's entry point and
 * the dispatcher include this header; commands reach the parts through a struct call.
 */
#ifndef GDB_SESSION_SESSION_H
#define GDB_SESSION_SESSION_H

#include "gdb/session/annotations.h"
#include "gdb/session/histories.h"
#include "gdb/session/last_listing.h"
#include "gdb/session/recording_state.h"
#include "gdb/session/replay_state.h"

struct session {
	struct histories histories;
	struct recording_state recorder;
	struct replay_state replay;
	struct annotations annotations;
	struct last_listing listing;
	struct map shown_notes;
	bool has_hooks;
	bool uses_mi;
	uint64_t next_stale_check; /* when to look for overwritten files again, in milliseconds */
};

/* Also makes the channel serve the stub and drain the hardware's buffers whenever it waits. */
void session_init(struct session *session, struct channel *channel);
void session_free(struct session *session);

/* Returns a call without a name or arguments, whose output goes to `reply`. */
struct call session_call(struct session *session, struct reply *reply);

#endif
