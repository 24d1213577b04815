/*
 * Opens recordings and describes them. A recording is a perf.data, perf script's text of one, or a
 * raw Intel PT trace, together with the code that ran. Opening reads the sideband but decodes no
 * trace. The strings, threads and address spaces that the library returns stay valid until the
 * recording is closed.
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

/* An Intel processor model, which selects the errata to work around. Family 0 means unknown. */
struct bt_cpu_model {
	uint16_t family;
	uint8_t model;
	uint8_t stepping;
};

/* Code that the recording has no mapping for. It is added to every process. */
struct bt_code_file {
	const char *path;
	bool is_elf;      /* if false, the file is raw code and needs an address */
	bool has_address; /* if false, an ELF file lies where it was linked */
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
	 * Another open recording, whose binaries and symfs the new recording shares, so that each
	 * binary is read once. No walk of the sibling may be in progress. The two can be closed in
	 * any order.
	 */
	const struct bt_recording *sibling;
	const char *name; /* the name to use in messages, in place of the path */
};

/* Opens a recording, even one without branch data. The path "-" means standard input. */
struct bt_recording *bt_recording_open(const char *path, const struct bt_open_options *options,
				       struct bt_error *error);
void bt_recording_close(struct bt_recording *recording);

/*
 * Opens several files as one recording, so that their counts add up. A walk goes through the files
 * in turn, numbers their threads consecutively, and ignores its window. Binaries with the same
 * build id have the same places (place.h), wherever they were loaded.
 *
 * Traces cannot be merged with samples. A file without branch data is left out with a warning. A
 * merged recording cannot be indexed or dumped. A single path is simply opened; with more than one,
 * the options `sibling` and `name` are not used.
 */
struct bt_recording *bt_recording_merge(const char *const *paths, size_t count,
					const struct bt_open_options *options,
					struct bt_error *error);

/*
 * Returns one of the recordings that were merged, each of which has its own warnings, or NULL past
 * the last. A recording that is not merged is its own only member.
 */
const struct bt_recording *bt_recording_member(const struct bt_recording *recording, size_t index);

/*
 * Returns the path of a file that has been overwritten in place since it was read, or NULL. Files
 * are mapped, not copied, so a program that keeps a recording open while its user does other things
 * should call this before each use.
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

/* Which branches a branch stack holds. Only BT_STACK_ALL allows runs to be reconstructed. */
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

	/*
	 * The kinds of core in a hybrid CPU, such as "cpu_core", starting with the kind that has
	 * the most history. The list is empty unless there are several.
	 */
	const char *cores[BT_MAX_CORE_KINDS];
	size_t core_count;

	const struct bt_event *events;
	size_t event_count;
	uint64_t samples;      /* of all events */
	uint64_t lost_samples; /* as the kernel reported */
	uint32_t thread_count; /* every bt_thread.index is below this */
	bool many_threads;     /* the history may cover several threads */

	bool per_cpu;
	bool snapshot;
	uint32_t stream_count;
	uint64_t trace_bytes;

	enum bt_stack_mode stack_mode;

	/* One sentence for each kind of damage or unusable data. */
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
	bool is_file;              /* if it is missing, a copy under symfs would supply it */
	const char *debug_problem; /* why no debug file could be fetched for it, or NULL */
	/* Why debug information that it has could not be read, wholly or in part; or NULL. */
	const char *debug_fault;
	/* The name in its .gnu_debuglink, if lines were needed and that file was not found. */
	const char *missing_debug_file;
};

/*
 * Supplies a missing binary: uses the ELF file at `path` for each binary that has its build id and
 * cannot be found. Returns true if the file was used, and then any results computed from the
 * recording are out of date.
 */
bool bt_recording_offer(struct bt_recording *recording, const char *path);

/*
 * Gets the status of a binary, or returns false past the last. Binaries are searched for on first
 * use, so call this after a walk.
 */
bool bt_recording_binary(const struct bt_recording *recording, size_t index,
			 struct bt_binary_status *status);

#ifdef __cplusplus
}
#endif

#endif
