/*
 * The on-disk layout of perf.data. <linux/perf_event.h> has what the kernel defines: attributes,
 * record headers and record types below 64. This header has what the perf tool adds.
 *
 * Code without a C library can include this header.
 */
#ifndef BTPLUG_PERFDATA_H
#define BTPLUG_PERFDATA_H

#include <stdbool.h>
#include <stdint.h>

#define BT_PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */

struct bt_perf_section {
	uint64_t offset;
	uint64_t size;
};

enum {
	BT_PERF_FEATURE_BITS = 256
};

/*
 * The pipe form has only magic and size. In the file form, the data is followed
 * by one section descriptor for each bit of features, lowest first.
 */
struct bt_perf_file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size; /* of an entry of attrs: an attribute, then the section of its ids */
	struct bt_perf_section attrs;
	struct bt_perf_section data;
	struct bt_perf_section event_types; /* obsolete */
	uint64_t features[BT_PERF_FEATURE_BITS / 64];
};

static inline bool bt_perf_has_feature(const struct bt_perf_file_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

/* A string in a feature is a 32-bit size and that many bytes, padded with NULs. */
enum bt_perf_feature {
	BT_PERF_FEATURE_TRACING_DATA = 1,
	BT_PERF_FEATURE_BUILD_ID = 2,
	BT_PERF_FEATURE_HOSTNAME = 3,
	BT_PERF_FEATURE_OSRELEASE = 4,
	BT_PERF_FEATURE_VERSION = 5,
	BT_PERF_FEATURE_ARCH = 6,
	BT_PERF_FEATURE_NRCPUS = 7,
	BT_PERF_FEATURE_CPUDESC = 8,
	BT_PERF_FEATURE_CPUID = 9,
	BT_PERF_FEATURE_TOTAL_MEM = 10,
	BT_PERF_FEATURE_CMDLINE = 11,
	BT_PERF_FEATURE_EVENT_DESC = 12,
	BT_PERF_FEATURE_CPU_TOPOLOGY = 13,
	BT_PERF_FEATURE_NUMA_TOPOLOGY = 14,
	BT_PERF_FEATURE_BRANCH_STACK = 15,
	BT_PERF_FEATURE_PMU_MAPPINGS = 16,
	BT_PERF_FEATURE_GROUP_DESC = 17,
	BT_PERF_FEATURE_AUXTRACE = 18,
	BT_PERF_FEATURE_STAT = 19,
	BT_PERF_FEATURE_CACHE = 20,
	BT_PERF_FEATURE_SAMPLE_TIME = 21,
	BT_PERF_FEATURE_MEM_TOPOLOGY = 22,
	BT_PERF_FEATURE_CLOCKID = 23,
	BT_PERF_FEATURE_DIR_FORMAT = 24,
	BT_PERF_FEATURE_BPF_PROG_INFO = 25,
	BT_PERF_FEATURE_BPF_BTF = 26,
	BT_PERF_FEATURE_COMPRESSED = 27,
	BT_PERF_FEATURE_CPU_PMU_CAPS = 28,
	BT_PERF_FEATURE_CLOCK_DATA = 29,
	BT_PERF_FEATURE_HYBRID_TOPOLOGY = 30,
	BT_PERF_FEATURE_PMU_CAPS = 31,

	/*
	 * btplug's own, which the file header does not list: see struct bt_perf_private_features.
	 */
	BT_PERF_FIRST_PRIVATE_FEATURE = 248,
	BT_PERF_FEATURE_STACKS = 250,
	BT_PERF_FEATURE_PROCESSES = 255,
	BT_PERF_FEATURE_VALUES = 254, /* see values.h */
};

#define BT_PERF_PRIVATE_MAGIC UINT64_C(0x312b67756c707462) /* "btplug+1" */

/*
 * perf inject crashes on a feature bit that it does not know. So a file with btplug's own features
 * has this marker after perf's section descriptors, and their descriptors after the marker.
 */
struct bt_perf_private_features {
	uint64_t magic;
	uint64_t bits; /* in the positions that they would have in the header's last word */
};

/* The CPUDESC of a software recording, whose times give only the order of events. */
#define BT_PERF_SOFTWARE_CPUDESC "btplug software recorder"

/* Appears in the CPUDESC of a recording whose cycles, prediction and speculation are synthetic. */
#define BT_PERF_SYNTHETIC_CPUDESC "synthetic timings"

/*
 * Marks synthetic timings in config2 of the first event, which survives if the file is cut short.
 */
#define BT_PERF_SYNTHETIC_CONFIG2 UINT64_C(0x70755f6564616d) /* "made_up" */

enum bt_perf_record_type {
	BT_PERF_RECORD_HEADER_ATTR = 64,
	BT_PERF_RECORD_HEADER_EVENT_TYPE = 65,
	BT_PERF_RECORD_HEADER_TRACING_DATA = 66,
	BT_PERF_RECORD_HEADER_BUILD_ID = 67,
	BT_PERF_RECORD_FINISHED_ROUND = 68,
	BT_PERF_RECORD_ID_INDEX = 69,
	BT_PERF_RECORD_AUXTRACE_INFO = 70,
	BT_PERF_RECORD_AUXTRACE = 71,
	BT_PERF_RECORD_AUXTRACE_ERROR = 72,
	BT_PERF_RECORD_THREAD_MAP = 73,
	BT_PERF_RECORD_CPU_MAP = 74,
	BT_PERF_RECORD_STAT_CONFIG = 75,
	BT_PERF_RECORD_STAT = 76,
	BT_PERF_RECORD_STAT_ROUND = 77,
	BT_PERF_RECORD_EVENT_UPDATE = 78,
	BT_PERF_RECORD_TIME_CONV = 79,
	BT_PERF_RECORD_HEADER_FEATURE = 80,
	BT_PERF_RECORD_COMPRESSED = 81,
	BT_PERF_RECORD_FINISHED_INIT = 82,
	BT_PERF_RECORD_COMPRESSED2 = 83,
};

/* The structs below are bodies: each follows a struct perf_event_header. */

enum {
	BT_PERF_BUILD_ID_MAX = 20,
	/* In misc: `size` is valid; else the id has the maximum size. */
	BT_PERF_MISC_BUILD_ID_SIZE = 1 << 15,
};

/* An entry of the build id feature. The file's name follows, padded with NULs. */
struct bt_perf_build_id {
	int32_t pid; /* -1 for the host */
	uint8_t id[BT_PERF_BUILD_ID_MAX];
	uint8_t size;
	uint8_t reserved[3];
};

/* The payload follows, and is not counted in the size in the record's header. */
struct bt_perf_auxtrace {
	uint64_t size;      /* of the payload */
	uint64_t offset;    /* of the payload in its stream */
	uint64_t reference; /* a nearby TSC value, to supply the top byte that packets lack */
	uint32_t idx;       /* the stream */
	uint32_t tid;       /* all ones in a per-CPU stream */
	uint32_t cpu;       /* all ones in a per-thread stream */
	uint32_t reserved;
};

enum {
	BT_PERF_AUXTRACE_INTEL_PT = 1
};

/* An array of 64-bit values follows. Older versions of perf write fewer values. */
struct bt_perf_auxtrace_info {
	uint32_t type;
	uint32_t reserved;
};

/* Indexes into that array for Intel PT. A _BIT value is a mask for the event's config. */
enum bt_perf_pt_info {
	BT_PERF_PT_PMU_TYPE,
	BT_PERF_PT_TIME_SHIFT,
	BT_PERF_PT_TIME_MULT,
	BT_PERF_PT_TIME_ZERO,
	BT_PERF_PT_CAP_USER_TIME_ZERO,
	BT_PERF_PT_TSC_BIT,
	BT_PERF_PT_NORETCOMP_BIT,
	BT_PERF_PT_HAVE_SCHED_SWITCH,
	BT_PERF_PT_SNAPSHOT_MODE,
	BT_PERF_PT_PER_CPU_MMAPS,
	BT_PERF_PT_MTC_BIT,
	BT_PERF_PT_MTC_FREQ_BITS,
	BT_PERF_PT_TSC_CTC_N,
	BT_PERF_PT_TSC_CTC_D,
	BT_PERF_PT_CYC_BIT,
	BT_PERF_PT_MAX_NONTURBO_RATIO,
	BT_PERF_PT_FILTER_STR_LEN,
	BT_PERF_PT_INFO_COUNT,
};

enum bt_process_end {
	BT_PROCESS_END_UNKNOWN,
	BT_PROCESS_RUNNING, /* when the recording was written */
	BT_PROCESS_EXITED,
	BT_PROCESS_SIGNALED,
	BT_PROCESS_RECORDER_FAILED, /* the software recorder failed, which ended the process */
	BT_PROCESS_STOPPED, /* in a debugger, by a crash signal that has not been delivered yet */
};

enum bt_process_flag {
	BT_PROCESS_CUT_SHORT = 1 << 0,  /* its history stops before its end */
	BT_PROCESS_UNRECORDED = 1 << 1, /* it ran on without the recorder, so it is cut short too */
	BT_PROCESS_START_DROPPED = 1 << 2, /* a full buffer has dropped its oldest history */
};

/*
 * An entry of BT_PERF_FEATURE_PROCESSES. Two strings in perf's form follow: the command line, and
 * a detail of the end, which may be empty.
 */
struct bt_perf_process {
	uint64_t end_time; /* of the last TSC packet of the thread that took a fatal signal */
	int32_t pid;
	int32_t parent; /* 0 for the first process */
	int32_t tid;    /* the thread that took a fatal signal, or 0 */
	int32_t code;   /* the exit status or the signal */
	uint32_t end;   /* enum bt_process_end */
	uint32_t flags; /* enum bt_process_flag */
};

/*
 * An entry of BT_PERF_FEATURE_STACKS: the calls that were open where a thread's trace begins.
 * `count` of struct bt_perf_call follow, the outermost first.
 */
struct bt_perf_stack {
	uint64_t time; /* at which tracing comes on there; no other thread has that time */
	uint64_t count;
};

/* The two addresses are equal for a signal, which interrupted the instruction there. */
struct bt_perf_call {
	uint64_t call_site;
	uint64_t return_address;
};

#endif
