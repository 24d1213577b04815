/* The records that say what a process has mapped and what its threads are called. */
#ifndef CAPTURE_PMU_SYNTHESIZE_H
#define CAPTURE_PMU_SYNTHESIZE_H

#include <sys/types.h>

#include "capture/pmu/record_log.h"
#include "capture/pmu/source.h"

typedef VEC(pid_t) pmu_threads;

/* Appends the threads that a process has now, if it is still there. Sets errno if it fails. */
bool pmu_list_threads(pid_t pid, pmu_threads *threads);

/* Adds the process as /proc shows it now, dated `time`. False, and no mapping, if it has gone. */
bool synthesize_process(struct record_log *log, pid_t pid, uint64_t time);

/* Adds an MMAP2 of the kernel's, with the file's build id. */
void synthesize_build_id(struct record_log *log, const struct perf_event_header *record,
			 const struct pmu_sample_id *sample_id);

#endif
