/* Converts TSC ticks to perf's nanoseconds, by the kernel's formula. */
#ifndef DECODER_PERFDATA_TSC_H
#define DECODER_PERFDATA_TSC_H

#include <stdint.h>

struct tsc_conversion {
	uint64_t zero;
	uint32_t multiplier;
	uint8_t shift;
};

static inline uint64_t tsc_to_time(const struct tsc_conversion *conversion, uint64_t tsc)
{
	return conversion->zero +
	       (uint64_t)((unsigned __int128)tsc * conversion->multiplier >> conversion->shift);
}

#endif
