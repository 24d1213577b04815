/* Makes MMAP2 and COMM records from /proc for a process that is already running, as perf does. */
#ifndef CAPTURE_PMU_SYNTHESIZE_H
#define CAPTURE_PMU_SYNTHESIZE_H

#include <sys/types.h>

#include "capture/pmu/record_log.h"
#include "capture/pmu/source.h"

typedef VEC(pid_t) pmu_threads;

/* Appends the ids of the threads of a process; none if it has exited. Sets errno on failure. */
bool pmu_list_threads(pid_t pid, pmu_threads *threads);

/* Adds records, dated `time`, for the thread names and mappings. Returns false if it has exited. */
bool synthesize_process(struct record_log *log, pid_t pid, uint64_t time);

/* Adds an MMAP2 record from the kernel, with the file's build id in place of its inode. */
void synthesize_build_id(struct record_log *log, const struct perf_event_header *record,
			 const struct pmu_sample_id *sample_id);

#endif
