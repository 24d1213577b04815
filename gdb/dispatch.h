/* The table of GDB commands. Writes their definitions, and runs the one that a request names. */
#ifndef GDB_DISPATCH_H
#define GDB_DISPATCH_H

#include "gdb/session/session.h"

/* Appends the script that defines every command, with its help. */
void dispatch_define_commands(const struct channel *channel, struct text *script);

/* Reads the request from the reply's channel and runs its command. */
enum status dispatch_command(struct session *session, struct reply *reply);

#endif
