/*
 * Code that was made at run time. A JIT compiler that keeps a jitdump maps it,
 * so that the recording names it; one that only keeps names puts them in
 * /tmp/perf-PID.map.
 */
#ifndef DECODER_SIDEBAND_JIT_H
#define DECODER_SIDEBAND_JIT_H

#include "decoder/base/warnings.h"
#include "decoder/perfdata/record.h"
#include "decoder/perfdata/tsc.h"
#include "decoder/sideband/timeline.h"

/* How a jitdump's times compare with the recording's. */
struct jit_clock {
	bool is_monotonic;                /* the recording's */
	const struct tsc_conversion *tsc; /* or NULL */
};

struct jit_mapping {
	uint64_t sideband_time;
	struct bt_thread who;
	struct mapping mapping;
};

typedef VEC(struct jit_mapping) jit_mappings;

bool is_jitdump(const struct perf_mmap *mmap);

/*
 * Adds a mapping for each piece of code in the dump, which was mapped at `moment`.
 * False, with the reason, if there is none to read.
 */
bool jit_read_dump(jit_mappings *mappings, struct binary_store *binaries,
		   const struct perf_mmap *mmap, uint64_t sideband_time,
		   const struct jit_clock *clock, struct warnings *warnings,
		   struct bt_error *problem);

/* For anonymous memory: a binary with the process's JIT names. NULL if it has none. */
struct binary *jit_names_of(struct binary_store *binaries, int32_t pid);

#endif
