/* A helper for descriptors that are closed before the struct that holds them is freed. */
#ifndef CAPTURE_COMMON_DESCRIPTOR_H
#define CAPTURE_COMMON_DESCRIPTOR_H

#include <support/util.h>

/* Closes the descriptor unless it is -1, and sets it to -1. */
static inline void reset_descriptor(int *fd)
{
	close_descriptor(fd);
	*fd = -1;
}

#endif
