/*
 * GDB names a frame by its symbol and types it by its unwinding rules. So two
 * callers that have no code get both from a small ELF file: the unknown one
 * from before the history, which is outermost, and the kernel's call of a
 * signal handler.
 */
#ifndef GDB_REPLAY_FAKE_FRAMES_H
#define GDB_REPLAY_FAKE_FRAMES_H

/* An unnamed file that holds it, or -1. */
int fake_frames_open(void);

#endif
