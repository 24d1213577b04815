/*
 * The open events: one for each CPU and each thread that there was at the
 * start. Later threads inherit them, and all of one CPU share its rings.
 */
#ifndef CAPTURE_PMU_EVENTS_H
#define CAPTURE_PMU_EVENTS_H

#include <sys/types.h>

#include "capture/pmu/record_log.h"
#include "capture/pmu/ring.h"
#include "capture/pmu/source.h"

struct pmu_cpu {
	int number;
	size_t event; /* among the source's */
	int ring_fd;  /* the event that owns the ring; -1 until it is mapped */
	struct ring ring;
	struct record_log log; /* samples, or the switches that say whose PT is whose */
};

struct pmu_events {
	struct pmu_source source;
	struct ring_shape shape;
	VEC(struct pmu_cpu) cpus;
	VEC(int) fds;
	size_t hung_up; /* how many of those have no thread left */
	int poller;
};

enum pmu_outcome {
	PMU_ATTACHED,
	PMU_THREAD_GONE,
	PMU_RINGS_TOO_LARGE,
	PMU_REFUSED,
};

/* Needs the source and the shape filled in, and the rest zero. Close it even if it fails. */
bool pmu_events_init(struct pmu_events *events, struct bt_error *error);
void pmu_events_close(struct pmu_events *events);

/* Starts to trace a thread. Sets the error if it is refused, or the rings are too large. */
enum pmu_outcome pmu_events_attach(struct pmu_events *events, pid_t tid, struct bt_error *error);

/* Once this has turned them off, the rings hold all that was traced. */
void pmu_events_enable(const struct pmu_events *events, bool on);

/* Counts those that have hung up, and makes the poller wait for something new. */
void pmu_events_acknowledge(struct pmu_events *events);

#endif
