/* The tracer's private state, which start.c sets up, tracer.c maintains and write.c writes out. */
#ifndef CAPTURE_PMU_STATE_H
#define CAPTURE_PMU_STATE_H

#include "capture/pmu/events.h"
#include "capture/pmu/tracer.h"

enum {
	TRACER_MIN_BUFFER = 16 << 10, /* enough for several PSB periods or samples */
};

struct tracer {
	struct tracer_options options; /* buffer_bytes is the size that was granted */
	pid_t only_thread;             /* 0 to trace all threads */
	struct pmu_events events;
	struct record_log sideband; /* MMAP2, COMM and FORK records */
	size_t synthesized_bytes;   /* the sideband's size when it was last rebuilt from /proc */
	uint64_t latest;            /* the time of the newest record */
	uint64_t records;
	struct bt_error passed_over; /* why a better source failed; empty if none did */
	bool has_lost;
	bool is_stopped;
	bool had_ended; /* when the tracer was stopped */
};

#endif
