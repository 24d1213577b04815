/*
 * A recording is a perf.data, perf's text of one, or a raw Intel PT trace, with
 * the code that ran.
 * Opening one reads its sideband and decodes no trace. Everything that the
 * core hands out (strings, threads, address spaces) lives until it is closed.
 */
#ifndef BTPLUG_RECORDING_H
#define BTPLUG_RECORDING_H

#include <btplug/error.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_recording;

/* An Intel processor, for its errata. Family 0 is unknown. */
struct bt_cpu_model {
	uint16_t family;
	uint8_t model;
	uint8_t stepping;
};

/* Code that the recording does not map by itself. It is seen by every process. */
struct bt_code_file {
	const char *path;
	bool is_elf;      /* else bare bytes, which need an address */
	bool has_address; /* else an ELF file lies where it was linked */
	uint64_t address; /* of the first byte, or of an ELF file's lowest segment */
};

/* Zero is the default of every member. */
struct bt_open_options {
	bool raw_pt;             /* the file is bare PT packets */
	const char *symfs;       /* a folder that holds the recorded binaries */
	struct bt_cpu_model cpu; /* overrides the recorded one */
	const struct bt_code_file *code;
	size_t code_count;
	const char *vmlinux;  /* the recorded kernel, for its code */
	const char *kallsyms; /* a copy of /proc/kallsyms, for its names */
	/*
	 * Shares this recording's binaries and its symfs, so that what either has read of them
	 * serves both. No walk of it may be under way. They can be closed in any order.
	 */
	const struct bt_recording *sibling;
	const char *name; /* what to call it, if not by its path */
};

/* The path "-" is standard input. A file without branch data opens too. */
struct bt_recording *bt_recording_open(const char *path, const struct bt_open_options *options,
				       struct bt_error *error);
void bt_recording_close(struct bt_recording *recording);

/*
 * Opens several files as one recording, to be added up. A walk goes through each in turn, with
 * their threads numbered through, and ignores its window. Binaries with one build id are one in
 * every place (place.h), wherever they lay. Traces do not merge with samples, a file without
 * branch data is left out with a warning, and nothing merged can be indexed or dumped.
 * One path is just opened; with more, `sibling` and `name` are not used.
 */
struct bt_recording *bt_recording_merge(const char *const *paths, size_t count,
					const struct bt_open_options *options,
					struct bt_error *error);

/* What was merged, with its own warnings; any other recording is its only member. NULL past the
 * last. */
const struct bt_recording *bt_recording_member(const struct bt_recording *recording, size_t index);

/*
 * Files are mapped, not copied. Whoever keeps a recording open while its user
 * does other things asks this before each use: it gives the path of a file
 * that has been overwritten in place since it was read, or NULL.
 */
const char *bt_recording_stale_file(const struct bt_recording *recording);

/*
 * Binaries, symbols and source lines are loaded on first use, by functions that take no struct
 * bt_error, such as bt_space_locate. If an allocation fails there, the function answers as if the
 * code, name or line were unknown, and the recording remembers the failure. Call this before
 * trusting such answers: from the first failure on, it fails with BT_ERROR_NO_MEMORY. Merged
 * recordings, their members and siblings share one such state. To recover, open the recording
 * again, without a sibling. Any thread may call this.
 */
bool bt_recording_check(const struct bt_recording *recording, struct bt_error *error);

enum bt_source {
	BT_SOURCE_NONE,    /* no branch data */
	BT_SOURCE_PT,      /* Intel Processor Trace */
	BT_SOURCE_LBR,     /* samples with branch stacks */
	BT_SOURCE_SAMPLES, /* single branches that perf decoded: see feed.h */
};

enum bt_container {
	BT_CONTAINER_FILE,
	BT_CONTAINER_PIPE,
	BT_CONTAINER_RAW,
	BT_CONTAINER_FEED,
	BT_CONTAINER_DIRECTORY,
	BT_CONTAINER_TEXT, /* from perf script -F brstack */
};

/* Which branches a stack holds. Only BT_STACK_ALL gives runs. */
enum bt_stack_mode {
	BT_STACK_ALL,
	BT_STACK_FILTERED,
	BT_STACK_CALL_STACK,
};

struct bt_event {
	const char *name;
	uint64_t samples;
	bool used; /* history comes from this event */
};

enum {
	BT_MAX_CORE_KINDS = 4
};

struct bt_summary {
	const char *path;
	enum bt_source source;
	enum bt_container container;
	const char *arch;        /* NULL if unknown */
	const char *cpu_name;    /* NULL if unknown */
	struct bt_cpu_model cpu; /* whose errata apply */
	bool software;           /* times give order only, not the program's speed */
	bool synthetic;          /* cycles, prediction and speculation were made up */

	bool has_time;
	bool has_cycles;
	bool has_prediction;
	bool has_speculation;
	bool has_transactions;
	bool lacks_branches; /* PT that was recorded with branch=0 */

	/* "cpu_core" and so on, the one with the most history first. None unless there are several.
	 */
	const char *cores[BT_MAX_CORE_KINDS];
	size_t core_count;

	const struct bt_event *events;
	size_t event_count;
	uint64_t samples;      /* of all events */
	uint64_t lost_samples; /* as the kernel reported */
	uint32_t thread_count; /* the bound of bt_thread.index */
	bool many_threads;     /* history may be of more than one */

	bool per_cpu;
	bool snapshot;
	uint32_t stream_count;
	uint64_t trace_bytes;

	enum bt_stack_mode stack_mode;

	/* Damage and data that could not be used, a sentence each. */
	const char *const *warnings;
	size_t warning_count;

	size_t member_count; /* 0 unless it is merged */
};

const struct bt_summary *bt_recording_summary(const struct bt_recording *recording);

enum bt_binary_state {
	BT_BINARY_UNUSED, /* nothing has asked for it yet */
	BT_BINARY_FOUND,
	BT_BINARY_MISSING,
};

struct bt_binary_status {
	enum bt_binary_state state;
	const char *recorded_path;
	const char *path;          /* where it was found */
	const char *problem;       /* why it is missing */
	bool is_file;              /* of one that is missing: a copy under symfs would do */
	const char *debug_problem; /* why no debug file could be fetched for it, or NULL */
};

/*
 * Uses the ELF file at `path` for each binary with its build id that cannot be found.
 * If that is any, the result is true, and what was made from the recording is out of date.
 */
bool bt_recording_offer(struct bt_recording *recording, const char *path);

/* Binaries are looked for when first needed, so ask after a walk. False past the last. */
bool bt_recording_binary(const struct bt_recording *recording, size_t index,
			 struct bt_binary_status *status);

#ifdef __cplusplus
}
#endif

#endif
