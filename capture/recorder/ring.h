/* Bounds the size of the trace under a debugger, by dropping its oldest chunks. */
#ifndef CAPTURE_RECORDER_RING_H
#define CAPTURE_RECORDER_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Adds a completed chunk of the file `fd`. Punches holes over the oldest chunks until at most
 * `capacity` bytes remain, and returns whether it dropped any.
 */
bool ring_add(int fd, uint64_t offset, size_t size, uint64_t capacity);

#endif
