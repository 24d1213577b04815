/*
 * The part of perf's dlfilter interface that btplug uses, all of which exists since Linux 5.14. It
 * is declared here because only some distributions install perf's header. Each structure begins
 * with its own size, and later versions only add members at the end.
 */
#ifndef PERFHOOK_DLFILTER_ABI_H
#define PERFHOOK_DLFILTER_ABI_H

#include <btplug/history.h>

#include <linux/perf_event.h>

enum dl_flag {
	DL_BRANCH = 1 << 0,
	DL_CALL = 1 << 1,
	DL_RETURN = 1 << 2,
	DL_CONDITIONAL = 1 << 3,
	DL_SYSCALL = 1 << 4,
	DL_ASYNC = 1 << 5,
	DL_INTERRUPT = 1 << 6,
	DL_TX_ABORT = 1 << 7,
	DL_TRACE_BEGIN = 1 << 8,
	DL_TRACE_END = 1 << 9,
	DL_IN_TX = 1 << 10,
};

struct dl_sample {
	uint32_t size;
	uint16_t unused_latencies[2];
	uint64_t ip;
	int32_t pid;
	int32_t tid;
	uint64_t time;
	uint64_t target;
	uint64_t unused_ids[2];
	uint64_t period;
	uint64_t unused_counts[4];
	int32_t cpu;
	uint32_t flags; /* enum dl_flag */
	uint64_t unused_memory[5];
	uint32_t unused_modes;
	uint32_t unused_raw_size;
	const void *unused_raw;
	uint64_t entry_count;
	const struct bt_stack_entry *entries;
};

/*
 * Later versions of perf have a longer structure, which the filter must clean up. When they are
 * given this size, they do the cleanup themselves.
 */
struct dl_location {
	uint32_t size;
	uint32_t unused_symbol_offset;
	const char *unused_symbol;
	uint64_t file_offset;
	uint64_t unused_symbol_range[2];
	const char *binary; /* NULL where nothing is mapped */
	uint8_t unused_binding;
	uint8_t unused_is_64bit;
	uint8_t unused_in_kernel;
	uint32_t build_id_size;
	const uint8_t *build_id;
	uint8_t unused_filtered;
	const char *comm; /* only from locate_ip */
};

/* perf fills in these functions. During start and stop, only `arguments` may be called. */
struct dl_functions {
	const struct dl_location *(*locate_ip)(void *perf);
	void *unused_locate_target;
	char **(*arguments)(void *perf, int *count);
	int32_t (*locate)(void *perf, uint64_t address, struct dl_location *location);
	void *unused_code_and_lines[2];
	const struct perf_event_attr *(*attr)(void *perf);
	void *unused_rest[121];
};

extern struct dl_functions perf_dlfilter_fns;

int start(void **data, void *perf);
int stop(void *data, void *perf);
int filter_event(void *data, const struct dl_sample *sample, void *perf);
const char *filter_description(const char **long_description);

#endif
