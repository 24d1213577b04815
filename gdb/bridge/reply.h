/*
 * The reply to one command, and the struct host through which views print in GDB. Output becomes
 * printf commands, which go through GDB's pager and reach MI. The rare line that printf cannot take
 * goes through echo, which makes a system call for each byte.
 *
 * The reply is sent in chunks. Long work sends empty chunks, because GDB only notices Ctrl-C
 * between two of them. A cancelled command ends when it next sends a chunk.
 */
#ifndef GDB_BRIDGE_REPLY_H
#define GDB_BRIDGE_REPLY_H

#include "gdb/bridge/channel.h"
#include "plugin/text/host.h"

struct reply {
	struct host host;
	struct console console; /* used only to show progress */
	struct channel *channel;
	/* GDB commands for the next chunk. */
	struct text script;
	bool joins_lines;  /* one printf may have several lines, which MI would make one record */
	size_t printf_end; /* the script's size after its last printf of output, or 0 */
	/*
	 * GDB commands to run if the command succeeds. They are not escaped, so they must not
	 * contain names from a recording.
	 */
	struct text followup_script;
	uint64_t due;      /* when the next chunk is due, in milliseconds */
	enum message next; /* MESSAGE_MORE until GDB cancels or ends the command */
};

void reply_begin(struct reply *reply, struct channel *channel);

/* Returns whether the command was cancelled or ran out of memory, and must change no more state. */
static inline bool reply_is_cancelled(const struct reply *reply)
{
	return reply->next != MESSAGE_MORE || reply->script.failed;
}

/* Makes the command fail with "out of memory" if `text` is incomplete. Returns false if so. */
static inline bool reply_check_text(struct reply *reply, const struct text *text)
{
	reply->script.failed |= text->failed;
	return !text->failed;
}

/* Makes GDB run the script so far. Returns false if GDB has cancelled the command. */
bool reply_flush(struct reply *reply);

/* Sends the last chunk, frees the reply, and returns GDB's next message. */
enum message reply_end(struct reply *reply, enum status status);

#endif
