/*
 * A tracer's perf events. Each thread that exists at the start gets an event on each CPU. Later
 * threads inherit those events, and all events of one CPU write to the same rings.
 */
#ifndef CAPTURE_PMU_EVENTS_H
#define CAPTURE_PMU_EVENTS_H

#include <sys/types.h>

#include "capture/pmu/record_log.h"
#include "capture/pmu/ring.h"
#include "capture/pmu/source.h"

struct pmu_cpu {
	int number;
	size_t event; /* an index into the source's events */
	int ring_fd;  /* the event that owns the ring; -1 until it is mapped */
	struct ring ring;
	struct record_log log; /* LBR samples, or the context switches that assign PT to threads */
};

typedef VEC(int) pmu_descriptors;

struct pmu_events {
	struct pmu_source source;
	struct ring_shape shape;
	bool follows_children; /* child processes inherit the events too */
	bool wakes_at_once;    /* the poller wakes for each record */
	VEC(struct pmu_cpu) cpus;
	pmu_descriptors fds;       /* the source's events */
	pmu_descriptors added_fds; /* dummy and breakpoint events that share their rings */
	size_t hung_up;            /* how many of `fds` have no thread left */
	int poller;
};

enum pmu_outcome {
	PMU_ATTACHED,
	PMU_THREAD_GONE,
	PMU_RINGS_TOO_LARGE,
	PMU_REFUSED,
};

/*
 * Fill in the members before `cpus` and zero the rest first. Call pmu_events_close even on failure.
 */
bool pmu_events_init(struct pmu_events *events, struct bt_error *error);
void pmu_events_close(struct pmu_events *events);

/*
 * Gives the PMU and the locked memory back to the kernel, and keeps a copy of the rings. Disable
 * the events and drain the rings first.
 */
void pmu_events_detach(struct pmu_events *events);

/* Starts to trace a thread. Sets the error for PMU_REFUSED and PMU_RINGS_TOO_LARGE. */
enum pmu_outcome pmu_events_attach(struct pmu_events *events, pid_t tid, struct bt_error *error);

/* Opens and enables another event for a thread, on each CPU. Some thread must be attached. */
enum pmu_outcome pmu_events_add(struct pmu_events *events, const struct perf_event_attr *attr,
				pid_t tid, struct bt_error *error);

/* Closes the added events that no thread has any more. This can consume a wake-up. */
void pmu_events_prune(struct pmu_events *events);

/* Enables or disables the source's events. Disabling flushes the trace into the rings. */
void pmu_events_enable(const struct pmu_events *events, bool on);

/* Consumes pending wake-ups of the poller, and counts the events that have hung up. */
void pmu_events_acknowledge(struct pmu_events *events);

#endif
