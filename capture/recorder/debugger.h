/*
 * Running under GDB, by way of Valgrind's gdbserver. The trace is complete at
 * every stop, and so are the registers: Valgrind keeps them exact only between
 * blocks, so an instruction that GDB may stop at gets a block of its own.
 */
#ifndef CAPTURE_RECORDER_DEBUGGER_H
#define CAPTURE_RECORDER_DEBUGGER_H

#include "capture/recorder/valgrind.h"

/* Does nothing unless the spool, which must be open, is a debugger's. */
void debugger_init(void);

/* Adds to a translated block what watchpoints need of it, if anything. */
IRSB *debugger_instrument(IRSB *block);

#endif
