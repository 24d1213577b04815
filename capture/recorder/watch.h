/* Emulates hardware watchpoints, without which GDB would single-step the whole program. */
#ifndef CAPTURE_RECORDER_WATCH_H
#define CAPTURE_RECORDER_WATCH_H

#include <stdbool.h>

#include "capture/recorder/valgrind.h"

void watch_init(void);

/* Returns whether GDB has set any watchpoint. */
bool watch_is_needed(void);

/* Makes a block of one instruction report its loads and stores. */
IRSB *watch_instrument(IRSB *block);

#endif
