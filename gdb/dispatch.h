/* The table of commands: their definitions for GDB, and the way from a request to one of them. */
#ifndef GDB_DISPATCH_H
#define GDB_DISPATCH_H

#include "gdb/session/session.h"

/* Adds the script that defines every command, with its help. */
void dispatch_define_commands(const struct channel *channel, struct text *script);

/* Runs the command that waits in the mailbox. */
enum status dispatch_command(struct session *session, struct reply *reply);

#endif
