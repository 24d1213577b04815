/*
 * The remote stub, which serves a replay to GDB as a target that can run backwards. It needs no
 * XML, which some builds of GDB cannot parse.
 */
#ifndef GDB_REPLAY_STUB_H
#define GDB_REPLAY_STUB_H

#include "gdb/replay/registers.h"
#include "gdb/replay/replay.h"
#include "gdb/replay/rsp.h"
#include "gdb/replay/tls.h"

struct stub {
	struct rsp_connection rsp;
	struct replay replay;
	const struct bt_recording *recording; /* that both replays read; the caller sets this */
	bool is_stale;             /* one of its files has been overwritten; the caller sets this */
	struct replay next;        /* replaces `replay` when GDB next connects */
	uint32_t resumed;          /* the thread that GDB selected with Hc, or 0 */
	size_t listed;             /* how many threads qfThreadInfo and qsThreadInfo have listed */
	bool has_warned_of_memory; /* that a watchpoint covers, but that is unknown */
	enum register_set register_set;
	uint64_t tls_symbols[TLS_SYMBOL_COUNT];
	size_t asked_symbol; /* the one that GDB is looking up */
	bool has_stopped;    /* set at each stop; the caller clears this */
	/*
	 * The history ends where a live process is stopped. The stub reports that end as SIGLOST.
	 */
	bool ends_at_live_process;
	bool is_beside_proxy; /* GDB is also connected to processes under the software recorder */
};

static inline bool stub_is_connected(const struct stub *stub)
{
	return stub->rsp.client >= 0;
}

/* Accepts a connection, or answers the packets that have arrived. Never waits for input. */
void stub_serve(struct stub *stub);

/* Disconnects GDB and frees both replays. */
void stub_reset(struct stub *stub);

#endif
