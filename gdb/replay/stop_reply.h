/* How the stub reports a stop to GDB, and explains it to the user. */
#ifndef GDB_REPLAY_STOP_REPLY_H
#define GDB_REPLAY_STOP_REPLY_H

#include "gdb/replay/replay.h"

#define ENLARGE_LOG                                                                                \
	"For a longer log, give btrace-buffer --values SIZE before btrace-run, or --value-log SIZE to btplug record."
#define GET_VALUES "To record values, use btrace-run --values or btplug record --values."

void text_add_thread_id(struct text *text, const struct replay_thread *thread);

/* Appends the stop reply packet. */
void stop_reply_add(struct text *reply, const struct stop *stop, enum bt_direction direction);

/* Appends a sentence on why the replay stopped, or nothing if GDB's own report says enough. */
void stop_reply_explain(struct text *text, const struct replay *replay, const struct stop *stop,
			enum bt_direction direction);

/* Appends what made a write, such as "the system call read", unless an instruction made it. */
void text_add_writer(struct text *text, const struct bt_write *write);

/* If a position is in a loop of direct branches, says why it has no values. Otherwise NULL. */
const char *stop_reply_uncounted_loop(const struct replay *replay, struct bt_position position);

#endif
