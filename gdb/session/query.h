/*
 * Questions to GDB, in the middle of a command. An answer is empty, or 0, if GDB has
 * given the command up; so check reply_is_abandoned before acting on one.
 */
#ifndef GDB_SESSION_QUERY_H
#define GDB_SESSION_QUERY_H

#include "gdb/session/call.h"

/* What a GDB command prints. It must not fail, and have no | in it. This costs a fork. */
void query_output(const struct call *call, const char *command, struct text *answer);

/* An integer or a pointer, in an expression that every language reads alike. */
uint64_t query_value(const struct call *call, const char *expression);

/* The value of a string setting, such as "args". */
void query_setting(const struct call *call, const char *name, struct text *value);

/* The kernel's id of the selected thread; BT_NO_ID if there is none, or it is a replay's. */
int32_t query_thread(const struct call *call);

#endif
