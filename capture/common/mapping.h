/* Describes a mapping of code. The software recorder includes this, so it needs no C library. */
#ifndef CAPTURE_COMMON_MAPPING_H
#define CAPTURE_COMMON_MAPPING_H

#include <stdint.h>

struct mapped_range {
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	uint64_t device;
	uint64_t inode;
	uint32_t protection;
};

struct file_build_id {
	uint8_t size;      /* 0 if there is none */
	uint8_t bytes[20]; /* as much as perf.data holds */
};

#endif
