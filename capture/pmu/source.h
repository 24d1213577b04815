/* The branch tracing that sysfs shows, and its events. As in perf, SYSFS_PATH overrides /sys. */
#ifndef CAPTURE_PMU_SOURCE_H
#define CAPTURE_PMU_SOURCE_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

#include <btplug/error.h>

#include "capture/common/proc.h"

/* Best first. */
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
	PMU_MOST_PARANOID = 2, /* the setting that still lets a user trace their own user mode */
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

/* What ends every record of these events, but for a sample. */
struct pmu_sample_id {
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint64_t cpu;
	uint64_t id;
};

/* What a sample starts with. */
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

/* The first CPU of a list that is above `after`, or -1. */
int pmu_next_cpu(const char *list, int after);

/* The value of kernel.perf_event_NAME, or `fallback`. */
long pmu_setting(const char *name, long fallback);

#endif
