/* The forms of btrace-goto that go to one call of a function, or to one run of a loop. */
#ifndef GDB_COMMANDS_GOTO_CALL_H
#define GDB_COMMANDS_GOTO_CALL_H

#include "gdb/session/call.h"

/* Goes to the return of a call, which is numbered as in btrace-calls. */
enum status go_to_call(const struct call *call, const char *name, uint64_t number);

/* Goes to the entry of the loop at a location, at the time when the loop made the most trips. */
enum status go_to_longest_loop(const struct call *call, const char *location);

#endif
