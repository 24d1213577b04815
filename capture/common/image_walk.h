/*
 * Reads the memory of a recorded process in pieces, for an image of it or for its undo log. The
 * recorder does so from the inside and btplug from the outside, so this code needs no C library.
 */
#ifndef CAPTURE_COMMON_IMAGE_WALK_H
#define CAPTURE_COMMON_IMAGE_WALK_H

#include <stdbool.h>
#include <stddef.h>

#include <support/value_log.h>

struct image_walk {
	/* Each reads all `size` bytes of the process's memory or pagemap file, or returns false. */
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
	bool (*read_pagemap)(void *context, uint64_t offset, void *bytes, size_t size);
	/* `bytes` is NULL for zeros. Returning false ends the walk. */
	bool (*put)(void *context, uint64_t address, const void *bytes, uint64_t size);
	void *context;
	uint8_t buffer[VALUE_MAX_EXTENT];
};

/*
 * Puts the pages of a region in ascending order. It leaves out those that cannot be read, and the
 * untouched pages of a large file. Returns false if `put` did.
 */
bool image_walk_region(struct image_walk *walk, struct value_region region);

/* Puts the log, and all private memory but code. Returns false if the log cannot be read too. */
bool image_walk_process(struct image_walk *walk, uint64_t root_address);

#endif
