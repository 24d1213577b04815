/*
 * GDB as a host. What a view writes becomes echo commands, which page and reach
 * MI. They go out in pieces, and long work goes out as empty pieces, so that
 * GDB gets to see a Ctrl-C; a command that is given up ends at its next piece.
 */
#ifndef GDB_BRIDGE_REPLY_H
#define GDB_BRIDGE_REPLY_H

#include "gdb/bridge/channel.h"
#include "plugin/text/host.h"

struct reply {
	struct host host;
	struct console console; /* only for its progress */
	struct channel *channel;
	struct text script;
	struct text
		followup_script; /* GDB commands to run after a success; no name may go into them */
	uint64_t due;            /* milliseconds */
	enum message next;       /* MESSAGE_MORE until GDB wants something else */
};

void reply_begin(struct reply *reply, struct channel *channel);

/* Whether GDB has given the command up, so that it must change nothing more. */
static inline bool reply_is_cancelled(const struct reply *reply)
{
	return reply->next != MESSAGE_MORE;
}

/* Has GDB run the script so far. False if it has given the command up. */
bool reply_flush(struct reply *reply);

/* Sends the last piece, and returns GDB's next message. */
enum message reply_end(struct reply *reply, enum status status);

#endif
