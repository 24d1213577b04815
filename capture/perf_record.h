/* Records a whole run with the processor's own branch tracing, by attaching perf record to it. */
#ifndef CAPTURE_PERF_RECORD_H
#define CAPTURE_PERF_RECORD_H

#include "capture/common/capture.h"
#include "capture/pmu/source.h"

struct perf_record {
	enum pmu_kind kind;
	uint64_t ring_bytes;         /* for each CPU */
	struct bt_error passed_over; /* why a better source failed; empty if none did */
	struct process process;
	int control;  /* the socket of perf's --control */
	int messages; /* a file with what perf has printed */
};

/*
 * Attaches perf to a process, with the best source that perf accepts and the largest buffer that
 * can be locked, and returns once perf is recording to the output's draft. After success, call
 * one of the two functions below. As in perf, SYSFS_PATH overrides /sys.
 */
bool perf_record_start(struct perf_record *perf, struct capture *capture, pid_t pid,
		       struct bt_error *error);

/* Has perf complete the draft, and tells the user if some trace was lost. */
bool perf_record_finish(struct perf_record *perf, struct capture *capture, struct bt_error *error);

void perf_record_cancel(struct perf_record *perf);

#endif
