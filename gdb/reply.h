/*
 * GDB as a host. What a view writes becomes echo commands, which page and reach
 * MI. They go out in pieces, and long work goes out as empty pieces, so that
 * GDB gets to see a Ctrl-C; a command that is given up ends at its next piece.
 */
#ifndef GDB_REPLY_H
#define GDB_REPLY_H

#include "gdb/mailbox.h"
#include "plugin/host.h"

struct reply {
	struct host host;
	struct mailbox *mailbox;
	struct text script;
	uint64_t due;      /* milliseconds */
	enum message next; /* MESSAGE_MORE until GDB wants something else */
};

void reply_begin(struct reply *reply, struct mailbox *mailbox);

/* Sends the last piece, and returns GDB's next message. */
enum message reply_end(struct reply *reply, enum status status);

#endif
