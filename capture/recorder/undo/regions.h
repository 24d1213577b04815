/* Logs the memory that a system call maps, unmaps or discards, and knows which memory is shared. */
#ifndef CAPTURE_RECORDER_UNDO_REGIONS_H
#define CAPTURE_RECORDER_UNDO_REGIONS_H

#include "capture/recorder/undo/log.h"

void regions_init(void);
void regions_before_syscall(UInt number, const UWord *arguments);

/* Only for a call that has succeeded. */
void regions_after_syscall(UInt number, const UWord *arguments, UWord result);

/* Returns the program's readable memory. The array is valid until the next call. */
struct value_array regions_describe(void);

#endif
