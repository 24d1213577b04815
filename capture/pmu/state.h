/* A tracer, as tracer.c keeps it and start.c sets it up. */
#ifndef CAPTURE_PMU_STATE_H
#define CAPTURE_PMU_STATE_H

#include "capture/pmu/events.h"
#include "capture/pmu/tracer.h"

enum {
	TRACER_MIN_BUFFER = 16 << 10, /* holds several PSBs, or samples */
};

struct tracer {
	struct tracer_options options; /* with the buffer size in force */
	pid_t only_thread;             /* 0 for all */
	struct pmu_events events;
	struct record_log sideband; /* mappings, names and new threads */
	size_t synthesized_bytes;   /* its size when it was last made from /proc alone */
	uint64_t latest;            /* the time of the newest record */
	uint64_t records;
	bool has_lost;
	bool is_stopped;
};

#endif
