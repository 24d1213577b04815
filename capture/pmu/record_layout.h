/* The layout of the kernel's records, for the events that source.h describes. */
#ifndef CAPTURE_PMU_RECORD_LAYOUT_H
#define CAPTURE_PMU_RECORD_LAYOUT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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

/* An MMAP2 record. */
struct pmu_mapping_record {
	struct perf_event_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	union {
		struct {
			uint32_t major;
			uint32_t minor;
			uint64_t inode;
			uint64_t generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size;
			uint8_t reserved[3];
			uint8_t build_id[20];
		};
	};
	uint32_t protection;
	uint32_t flags;
	char name[];
};

/* The start of a FORK or EXIT record. MMAP2 and COMM records begin with `pid` too. */
struct pmu_task_record {
	struct perf_event_header header;
	pid_t pid;
	pid_t parent_pid;
	pid_t tid;
};

static inline uint64_t pmu_record_time(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return ((const struct pmu_sample_start *)(record + 1))->time;
	return ((const struct pmu_sample_id *)((const char *)record + record->size) - 1)->time;
}

/* Returns true if the record says that records, samples or trace have been lost. */
static inline bool pmu_reports_loss(const struct perf_event_header *record)
{
	const struct {
		struct perf_event_header header;
		uint64_t offset, size, flags;
	} *aux = (const void *)record;

	return record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ||
	       (record->type == PERF_RECORD_AUX && aux->flags & PERF_AUX_FLAG_TRUNCATED);
}

#endif
