/*
 * Trims the histories of all CPUs to one span of time. Threads move between CPUs, so trimming
 * each CPU by itself would leave gaps. `snapshots` has one element for each of the events' CPUs.
 */
#ifndef CAPTURE_PMU_LATEST_H
#define CAPTURE_PMU_LATEST_H

#include "capture/pmu/aux_snapshot.h"
#include "capture/pmu/events.h"

/* Drops the PT that is not needed to decode from `time` on. */
void latest_trim_start(const struct pmu_events *events, struct aux_snapshot *snapshots,
		       uint64_t time);

/* Keeps about the latest `total_bytes` of PT. */
bool latest_bound_traces(const struct pmu_events *events, struct aux_snapshot *snapshots,
			 uint64_t total_bytes, struct bt_error *error);

/* Drops the PT after a breakpoint hit. Fails if the trace of that moment is gone. */
bool latest_end_at_hit(const struct pmu_events *events, struct aux_snapshot *snapshots,
		       struct breakpoint_hit *hit, struct bt_error *error);

/* Returns the time after which the samples up to `until` take at most `total_bytes`. */
uint64_t latest_samples_since(const struct pmu_events *events, uint64_t total_bytes,
			      uint64_t until);

#endif
