/* Builds the records that the kernel and perf would have written. */
#ifndef CAPTURE_COMMON_RECORDS_H
#define CAPTURE_COMMON_RECORDS_H

#include <limits.h>

#include <btplug/writer.h>

#include "capture/common/mapping.h"

/* Bits of a PT event's config, as under /sys/bus/event_source/devices/intel_pt/format. */
enum {
	PT_CONFIG_PT = 1 << 0,
	PT_CONFIG_CYC = 1 << 1,
	PT_CONFIG_MTC = 1 << 9,
	PT_CONFIG_TSC = 1 << 10,
	PT_CONFIG_NORETCOMP = 1 << 11,
	PT_CONFIG_BRANCH = 1 << 13,
	PT_CONFIG_MTC_SHIFT = 14,
	PT_CONFIG_MTC_PERIOD = 0xf << PT_CONFIG_MTC_SHIFT,
};

/* A record under construction, with room for one name and sixteen words. */
struct record {
	struct perf_event_header header;
	uint8_t body[128 + PATH_MAX];
};

struct record_mapping {
	struct mapped_range range;
	const char *name; /* empty for anonymous memory */
	/* A build id in the header identifies the file, even if it was replaced. */
	bool is_vouched_for;
};

void record_begin(struct record *record, uint32_t type, uint16_t misc);
void record_put_u64(struct record *record, uint64_t value);
void record_put_pair(struct record *record, uint32_t first, uint32_t second);
void record_put_name(struct record *record, const char *name);

/* Appends the fields of an MMAP2 that follow the pid and tid. `id` may be NULL. */
void record_put_mapping(struct record *record, const struct record_mapping *mapping,
			const struct file_build_id *id);

/* Returns the build id of the file at `path`, or an empty id if that file has another inode. */
struct file_build_id record_build_id_of_file(const char *path, uint64_t inode);

/* Returns the build id of the running kernel's 64-bit vDSO. */
struct file_build_id record_build_id_of_vdso(void);

/* Writes a record whose body follows `header` in memory. */
bool record_write(struct bt_writer *writer, const struct perf_event_header *header,
		  struct bt_error *error);

/*
 * Writes the AUXTRACE_INFO that marks a trace as Intel PT. The config masks in `values` are
 * ignored, and replaced with the PT_CONFIG_ bits.
 */
bool record_write_pt_info(struct bt_writer *writer, const uint64_t values[BT_PERF_PT_INFO_COUNT],
			  struct bt_error *error);

#endif
