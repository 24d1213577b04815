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
#include "capture/pmu/record_layout.h"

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
	enum pmu_kind kind; /* PMU_KINDS for a dummy event */
	const char *name;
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

bool pmu_is_present(enum pmu_kind kind);
const char *pmu_name(enum pmu_kind kind);

static inline bool pmu_is_pt(enum pmu_kind kind)
{
	return kind <= PMU_PT;
}

/* `overwrites` says that the AUX ring will. The events ask for sideband too. */
bool pmu_describe(enum pmu_kind kind, bool overwrites, struct pmu_source *source,
		  struct bt_error *error);

/* Describes an event that records only sideband. Errors call it `name`. */
bool pmu_describe_dummy(const char *name, struct pmu_source *source, struct bt_error *error);

struct perf_event_attr pmu_without_sideband(struct perf_event_attr attr);

/* Returns the first CPU above `after` in a list such as "0-7,16", or -1. */
int pmu_next_cpu(const char *list, int after);

/* Returns the value of the sysctl kernel.perf_event_NAME, or `fallback` if it cannot be read. */
long pmu_setting(const char *name, long fallback);

/* Returns true if this process has a capability, such as CAP_IPC_LOCK. */
bool pmu_has_capability(unsigned number);

/* Returns how many bytes of rings this user may lock for each CPU; UINT64_MAX for no limit. */
uint64_t pmu_lockable_per_cpu(void);

/*
 * Returns the size of ring at which the rings of all CPUs take an eighth of the machine's memory.
 */
uint64_t pmu_memory_per_cpu(void);

#endif
