/* Reports the program's executable mappings to the spool, as the kernel does to perf. */
#ifndef CAPTURE_RECORDER_MAPPINGS_H
#define CAPTURE_RECORDER_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>

void mappings_init(void);
bool mappings_is_in_file(uint64_t address);

/* Reports a range as anonymous memory, so that a decoder does not take its code from a file. */
void mappings_hide(uint64_t start, uint64_t size);

/*
 * Returns whether `address` is in heap memory that the program has not made executable.
 * Valgrind's heap is executable and the kernel's is not, so a call into it has to be made to
 * fault.
 */
bool mappings_is_data(uint64_t address);

#endif
