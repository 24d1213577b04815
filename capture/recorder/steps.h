/*
 * Makes a single step stop at the next instruction. Valgrind's gdbserver prepares the target of a
 * direct jump only when it translates the jump. A step from a block that was translated earlier
 * would therefore run on through code that has no checks.
 */
#ifndef CAPTURE_RECORDER_STEPS_H
#define CAPTURE_RECORDER_STEPS_H

#include "capture/recorder/valgrind.h"

/* Notes whether GDB has asked for a step. Call it whenever the program resumes. */
void steps_resume(void);

/* Instruments a block at which GDB may stop. */
IRSB *steps_instrument(IRSB *block);

#endif
