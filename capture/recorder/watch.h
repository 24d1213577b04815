/* GDB's hardware watchpoints. Without them it would step through every instruction. */
#ifndef CAPTURE_RECORDER_WATCH_H
#define CAPTURE_RECORDER_WATCH_H

#include <stdbool.h>

#include "capture/recorder/valgrind.h"

void watch_init(void);

/* Whether GDB has any set. */
bool watch_is_needed(void);

/* Makes a block of one instruction report its loads and stores. */
IRSB *watch_instrument(IRSB *block);

#endif
