/*
 * Finds the code and names of JIT compilers. A compiler that writes a jitdump also maps that file,
 * so the recording names it. A compiler that saves only names writes them to /tmp/perf-PID.map.
 */
#ifndef DECODER_SIDEBAND_JIT_H
#define DECODER_SIDEBAND_JIT_H

#include "decoder/base/warnings.h"
#include "decoder/perfdata/record.h"
#include "decoder/perfdata/tsc.h"
#include "decoder/sideband/timeline.h"

/* How to convert a jitdump's times to the recording's. */
struct jit_clock {
	bool is_monotonic;                /* the recording uses CLOCK_MONOTONIC */
	const struct tsc_conversion *tsc; /* NULL if TSC values cannot be converted */
};

struct jit_mapping {
	uint64_t sideband_time;
	struct bt_thread who;
	struct mapping mapping;
};

typedef VEC(struct jit_mapping) jit_mappings;

bool is_jitdump(const struct perf_mmap *mmap);

/*
 * Appends a mapping for each piece of code in the jitdump that was mapped at `sideband_time`.
 * Returns false, with the reason in `problem`, if the dump cannot be read.
 */
bool jit_read_dump(jit_mappings *mappings, struct binary_store *binaries,
		   const struct perf_mmap *mmap, uint64_t sideband_time,
		   const struct jit_clock *clock, struct warnings *warnings,
		   struct bt_error *problem);

/* Returns a binary with the names in a process's perf map, or NULL if it has no such map. */
struct binary *jit_names_of(struct binary_store *binaries, int32_t pid);

#endif
