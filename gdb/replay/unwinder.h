/*
 * The JIT reader's unwinder. It unwinds the frames of a replay and declines all others. It runs on
 * GDB's thread, so it keeps no state and reads what it needs from the stub, as target memory.
 */
#ifndef GDB_REPLAY_UNWINDER_H
#define GDB_REPLAY_UNWINDER_H

#include "gdb/bridge/jit_abi.h"

enum jit_status unwind_frame(struct jit_reader *reader, struct jit_unwinding *frame);
struct jit_frame_id identify_frame(struct jit_reader *reader, struct jit_unwinding *frame);

#endif
