/* The line that values.c prints at a probe, and that tools/check_values.c prints from a recording.
 */
#ifndef TESTS_PROGRAMS_VALUES_REPORT_H
#define TESTS_PROGRAMS_VALUES_REPORT_H

#include <stdint.h>
#include <stdio.h>

enum {
	REPORT_SIZE = 256
};

/* The assembly in values.c fills this in. */
struct probed {
	uint64_t general[16]; /* the probe's arguments are rdi, rsi and rdx: see format_report */
	uint8_t ymm[16][32];
	uint64_t fs_base;
	uint32_t mxcsr;
	uint16_t fctrl;
	uint8_t st[2][10];
};

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return hash;
}

/* `memory` is the rsi bytes at rdi, or NULL if they are unknown. rdx is the probe's line. */
static inline void format_report(char line[REPORT_SIZE], const struct probed *probed,
				 const void *memory)
{
	char hash[24] = "unknown";

	if (memory)
		snprintf(hash, sizeof(hash), "%lx", hash_bytes(memory, probed->general[6]));
	snprintf(line, REPORT_SIZE,
		 "line %lu general %lx ymm %lx st %lx fs %lx mode %x,%x memory %s\n",
		 probed->general[2], hash_bytes(probed->general, sizeof(probed->general)),
		 hash_bytes(probed->ymm, sizeof(probed->ymm)),
		 hash_bytes(probed->st, sizeof(probed->st)), probed->fs_base, probed->mxcsr,
		 probed->fctrl, hash);
}

#endif
