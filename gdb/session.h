/* The btrace-* commands, and the recording that they share. */
#ifndef GDB_SESSION_H
#define GDB_SESSION_H

#include "gdb/mailbox.h"
#include "plugin/host.h"
#include "plugin/words.h"

/* All zeroes has nothing loaded. */
struct session {
	struct bt_recording *recording;
};

/* Adds the script that defines every command, with its help. */
void session_define_commands(const struct mailbox *mailbox, struct text *script);

/* `name` is the command less "btrace-". */
enum status session_run(struct session *session, const struct host *host, const char *name,
			word_list *words);
void session_free(struct session *session);

#endif
