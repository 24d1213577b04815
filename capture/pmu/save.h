/* Writes a tracer's records and trace as a perf.data file. */
#ifndef CAPTURE_PMU_SAVE_H
#define CAPTURE_PMU_SAVE_H

#include "capture/pmu/aux_snapshot.h"
#include "capture/pmu/events.h"

struct pmu_save {
	const struct pmu_events *events;
	const struct record_log *sideband;
	const struct aux_snapshot *snapshots; /* one for each CPU; NULL for samples */
	size_t sample_bytes; /* how much to take from the end of each CPU's samples */
	uint64_t since;      /* earlier samples are left out */
	uint64_t until;      /* later records are left out */
	pid_t pid;
};

bool pmu_save(const struct pmu_save *save, int fd, struct bt_error *error);

#endif
