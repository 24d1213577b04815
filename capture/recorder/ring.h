/* Bounds the trace of a program under a debugger, by giving up its oldest chunks. */
#ifndef CAPTURE_RECORDER_RING_H
#define CAPTURE_RECORDER_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * A chunk of the file `fd` is complete. Makes holes of the oldest such, until no
 * more than `capacity` bytes of them are left, and returns whether it made any.
 */
bool ring_add(int fd, uint64_t offset, size_t size, uint64_t capacity);

#endif
