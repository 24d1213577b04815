/*
 * Queries that a running command sends to GDB. If GDB has cancelled the command, the answer is
 * empty or 0, so check reply_is_cancelled before acting on an answer.
 */
#ifndef GDB_SESSION_QUERY_H
#define GDB_SESSION_QUERY_H

#include "gdb/session/call.h"

/* Gets the output of a GDB command, which must not fail or contain "|". This costs a fork. */
void query_output(const struct call *call, const char *command, struct text *answer);

/* Returns whether the output of such a command contains `words`. */
bool query_contains(const struct call *call, const char *command, const char *words);

/* Returns the value of an integer or pointer expression, which must be valid in every language. */
uint64_t query_value(const struct call *call, const char *expression);

/*
 * Begins a script line that evaluates the user's expression in the selected frame. The script goes
 * on if that line fails, and no function of the program is called.
 */
void query_begin_attempt(const struct call *call, struct text *script, bool shows_error);

/* Gets the value of a string setting, such as "args". */
void query_setting(const struct call *call, const char *name, struct text *value);

/* Returns the tid in GDB's description of a thread, or BT_NO_ID. */
int32_t query_tid_in(const char *description);

/* Returns the tid of the selected thread, or BT_NO_ID if there is none or it is in a replay. */
int32_t query_thread(const struct call *call);

#endif
