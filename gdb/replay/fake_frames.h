/*
 * Frames for two callers that have no code: the unknown caller from before the history, which is
 * the outermost frame, and the kernel when it calls a signal handler. GDB takes a frame's name
 * from a symbol and its type from the unwinding rules, so a small ELF file provides both.
 */
#ifndef GDB_REPLAY_FAKE_FRAMES_H
#define GDB_REPLAY_FAKE_FRAMES_H

/* Returns the descriptor of an unnamed file that holds the ELF image, or -1 with errno set. */
int fake_frames_open(void);

#endif
