/*
 * Support for running under GDB, through Valgrind's gdbserver. At every stop the trace is
 * complete and the registers are exact. Valgrind keeps registers exact only between blocks, so
 * an instruction at which GDB may stop is translated as a block of its own.
 */
#ifndef CAPTURE_RECORDER_DEBUGGER_H
#define CAPTURE_RECORDER_DEBUGGER_H

#include "capture/recorder/valgrind.h"

/* Does nothing unless a debugger started the recorder. The spool must be open. */
void debugger_init(void);

/* Adds the checks for watchpoints to a translated block, if the block needs them. */
IRSB *debugger_instrument(IRSB *block);

#endif
