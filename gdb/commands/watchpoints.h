/*
 * Watchpoints and conditions in a replay. A watchpoint belongs to one inferior, and the replay of a
 * live process runs in another, so the process's watchpoints are copied there.
 */
#ifndef GDB_COMMANDS_WATCHPOINTS_H
#define GDB_COMMANDS_WATCHPOINTS_H

#include "gdb/session/call.h"

/* Runs after GDB's "watch" in a live process, and remembers the place that is watched. */
extern const struct command watch_hook;

/* Runs watchpoints_prepare, for a script that has just entered a replay. */
extern const struct command watchpoints_hook;

/*
 * Brings the copies up to date, and warns of each watchpoint or condition that cannot work. The
 * replay's inferior must be selected.
 */
void watchpoints_prepare(const struct call *call);

/* Makes GDB read the watched values again, if memory has changed without its knowledge. */
void watchpoints_refresh(const struct call *call);

/* Deletes the copies, when the replay ends. */
void watchpoints_drop_copies(const struct call *call);

#endif
