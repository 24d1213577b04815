/*
 * Lets a replay go backwards from a forked child into its parent, and forwards into the same child
 * again. For GDB it stays one process, in which the thread that crosses the fork keeps its id.
 */
#ifndef GDB_REPLAY_FORKS_H
#define GDB_REPLAY_FORKS_H

#include "gdb/replay/replay.h"

/* Resumes as replay_resume does, and goes on across forks. It may replace the replay's threads. */
struct stop forks_resume(struct replay *replay, struct resume_request request);

#endif
