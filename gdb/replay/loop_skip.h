/*
 * GDB steps through a source line one instruction at a time, at a round trip each. The protocol's
 * range stepping works only forwards and within one line-table entry, so the replay shortens loops
 * by itself: once GDB has stepped through a trip of a loop without stopping, it would not stop in
 * any other trip through the same code, and those trips are skipped.
 */
#ifndef GDB_REPLAY_LOOP_SKIP_H
#define GDB_REPLAY_LOOP_SKIP_H

#include "gdb/replay/replay.h"

/*
 * Call this before each step. It may move the thread by whole trips, to the same instruction in
 * the same frame. No breakpoint, watched write, caught system call or gap is passed.
 */
void skip_loop_trips(struct replay *replay, const struct resume_request *request);

#endif
