/*
 * Finds the kinds of branch tracing that sysfs shows, and builds the perf_event_attr for each. As
 * in perf, SYSFS_PATH overrides /sys.
 */
#ifndef CAPTURE_PMU_SOURCE_H
#define CAPTURE_PMU_SOURCE_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#include <btplug/error.h>

#include "capture/common/proc.h"

/* In order of preference. */
enum pmu_kind {
	PMU_PT_CYCLES,
	PMU_PT,
	PMU_BRS,
	PMU_LBR,
	PMU_HYBRID_LBR,
	PMU_KINDS,
};

enum {
	PMU_MAX_CORE_KINDS = 3,
	PMU_MOST_PARANOID = 2, /* the highest level at which users may trace their own programs */
};

#define PMU_NONE "this machine has neither Intel PT nor LBR"

struct pmu_event {
	struct perf_event_attr attr;
	char name[32];
	char cpus[PROC_MAX_LINE]; /* a list such as "0-7,16" */
};

struct pmu_source {
	enum pmu_kind kind;
	size_t event_count; /* one, or one for each kind of core */
	struct pmu_event events[PMU_MAX_CORE_KINDS];
	size_t core_count; /* 0 unless the CPU is hybrid */
	struct pmu_core {
		const char *name;
		char cpus[PROC_MAX_LINE];
	} cores[PMU_MAX_CORE_KINDS];
	uint64_t nominal_ratio; /* for PT's clocks; 0 if unknown */
	uint64_t tsc_per_ctc[2];
};

/* The sample_id fields that end every record of these events, except samples. */
struct pmu_sample_id {
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t cpu;
	uint64_t id;
};

/* The first fields of a sample. */
struct pmu_sample_start {
	uint64_t id;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
};

bool pmu_is_present(enum pmu_kind kind);
const char *pmu_name(enum pmu_kind kind);

static inline bool pmu_is_pt(enum pmu_kind kind)
{
	return kind <= PMU_PT;
}

bool pmu_describe(enum pmu_kind kind, struct pmu_source *source, struct bt_error *error);

/* Returns the first CPU above `after` in a list such as "0-7,16", or -1. */
int pmu_next_cpu(const char *list, int after);

/* Returns the value of the sysctl kernel.perf_event_NAME, or `fallback` if it cannot be read. */
long pmu_setting(const char *name, long fallback);

#endif
