/* Instruments translated code, so that it logs its control flow in the format of events.h. */
#ifndef CAPTURE_RECORDER_INSTRUMENT_H
#define CAPTURE_RECORDER_INSTRUMENT_H

#include <stddef.h>
#include <stdint.h>

#include "capture/recorder/valgrind.h"

enum {
	INSNS_PER_BLOCK = 60, /* at most */
	MAX_INSN_SIZE = 15,
};

void instrument_init(void);

IRSB *instrument(IRSB *block, const VexGuestExtents *code);

/* Returns whether a statement divides integers, which can fault. */
bool instrument_is_division(const IRStmt *statement);

/*
 * Empties the log, points *events at its contents and returns their number of words. The log
 * has room for one time slice, so call this each time that the program's code stops running.
 */
size_t instrument_take_events(const uint64_t **events);

#endif
