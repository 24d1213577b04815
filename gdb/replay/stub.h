/*
 * Serves a replay to GDB as a remote target that can run backwards. It uses no
 * XML, which some builds of GDB lack.
 */
#ifndef GDB_REPLAY_STUB_H
#define GDB_REPLAY_STUB_H

#include "gdb/replay/replay.h"
#include "gdb/replay/rsp.h"

struct stub {
	struct rsp_connection rsp;
	struct replay replay;
	struct replay next; /* takes its place when GDB next connects */
	uint32_t resumed;   /* the thread that GDB has named for stepping and continuing, or 0 */
	size_t listed;      /* threads */
	bool has_stopped;   /* for the user to clear */
	/* The history ends where a live process stands. Getting there is reported as SIGLOST. */
	bool ends_at_live_process;
	bool has_vgdb_connection; /* or was, and that is still connected */
};

static inline bool stub_is_connected(const struct stub *stub)
{
	return stub->rsp.client >= 0;
}

/* Answers what has arrived at the wire's descriptor. */
void stub_serve(struct stub *stub);

/* Hangs up, and forgets the replays. */
void stub_reset(struct stub *stub);

#endif
