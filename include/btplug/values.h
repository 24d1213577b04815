/*
 * Registers and memory at any position of a process's history.
 *
 * The software recorder can keep an undo log: the old bytes of each store and the old value of each
 * register that is written. Undoing that log from the end state gives the exact state at every
 * instruction that the log still reaches. The end state is a stopped process, which is only read,
 * or an image that is stored in a recording.
 *
 * A struct bt_values covers one process since its last exec or its fork. It stands at one moment,
 * initially the end. The recorder runs one thread at a time, so a moment fixes the state of every
 * thread. A value is either right or reported as unknown.
 *
 * Values are for one caller at a time. They use their index, and must not outlive it.
 */
#ifndef BTPLUG_VALUES_H
#define BTPLUG_VALUES_H

#include <btplug/index.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_values;

/* The address space of a recorded process at the end, which includes the recorder's log. */
struct bt_value_source {
	uint64_t root; /* the address of the log's root: see docs/formats.md */
	/* Returns false unless it has read all the bytes. */
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
	void (*close)(void *context); /* may be NULL */
	void *context;
};

/* Takes over the source, and closes it on failure too. The index must be of the same history. */
struct bt_values *bt_values_new(struct bt_index *index, const struct bt_value_source *source,
				struct bt_error *error);

/* Returns whether a recording stores values for a process, or with BT_NO_ID for any process. */
bool bt_values_are_stored(const struct bt_recording *recording, int32_t pid);

/* Opens the values that the index's recording stores for a process. Refuses damaged ones. */
struct bt_values *bt_values_load(struct bt_index *index, int32_t pid, struct bt_error *error);

/* Accepts NULL. */
void bt_values_free(struct bt_values *values);

/*
 * Returns false once the source has changed: the process has run on or ended, or the debugger has
 * written to its memory. Such values must be freed.
 */
bool bt_values_are_current(struct bt_values *values);

/*
 * Returns why the values have become unusable, which is damage or an allocation failure, or NULL.
 * After such a failure nothing moves, and everything is unknown.
 */
const char *bt_values_failure(const struct bt_values *values);

struct bt_values_summary {
	int32_t pid;
	uint64_t capacity; /* of the log, in bytes */
	uint64_t log_bytes;
	bool has_dropped; /* the log was full, so a larger log would reach further back */
	/* Why all memory is unknown, as a sentence, or NULL. */
	const char *memory_problem;
};

const struct bt_values_summary *bt_values_summary(const struct bt_values *values);

/*
 * Moving. The first visit to a part of the log costs a few nanoseconds for each instruction
 * between it and the end. After that a move costs little at any distance, and least to a
 * neighbouring instruction in either direction.
 */

enum bt_seek {
	BT_SEEK_DONE,
	BT_SEEK_TOO_OLD, /* the log does not reach back to the position */
	/* The position is in another process, after the end, or between two gaps. */
	BT_SEEK_UNAVAILABLE,
};

/*
 * Moves to the moment at which the position's thread was about to execute its instruction. Stays
 * where it is unless the result is BT_SEEK_DONE.
 */
enum bt_seek bt_values_seek(struct bt_values *values, struct bt_position position);

/*
 * Moves to the oldest position that the log reaches in a thread, or with BT_ANY_THREAD in any
 * thread. Returns false if there is none. This visits the whole log.
 */
#define BT_ANY_THREAD UINT32_MAX
bool bt_values_seek_oldest(struct bt_values *values, uint32_t thread, struct bt_position *position);

/* Returns how many instructions the log holds, in all threads. This visits the whole log. */
uint64_t bt_values_instructions(struct bt_values *values);

/* Moments are numbers that rise with time. They have no unit. */
#define BT_MOMENT_END UINT64_MAX
uint64_t bt_values_moment(const struct bt_values *values);

/* Returns to a moment that bt_values_moment gave, or to BT_MOMENT_END. */
void bt_values_restore(struct bt_values *values, uint64_t moment);

/* The state at the current moment. `thread` is a bt_thread.index. */

/*
 * Gives the position of the instruction that a thread executes next, or its last position if it
 * executes no more. A thread that is inside a system call is thus after the call. Returns false if
 * the thread does not exist at this moment, or if the history does not show where it is.
 */
bool bt_values_position(struct bt_values *values, uint32_t thread, struct bt_position *position);

/* In the order of the instruction encoding. */
enum bt_register {
	BT_RAX,
	BT_RCX,
	BT_RDX,
	BT_RBX,
	BT_RSP,
	BT_RBP,
	BT_RSI,
	BT_RDI,
	BT_R8,
	BT_R9,
	BT_R10,
	BT_R11,
	BT_R12,
	BT_R13,
	BT_R14,
	BT_R15,
	BT_REGISTER_COUNT
};

/* The flags and the segment selectors are not recorded. */
struct bt_registers {
	uint64_t general[BT_REGISTER_COUNT];
	uint64_t rip;
	uint64_t fs_base;
	uint64_t gs_base;
	uint8_t ymm[16][32]; /* the first 16 bytes of each are the xmm register */
	uint32_t mxcsr;
	uint16_t fctrl;
	uint16_t fstat;
	uint16_t ftag;
	uint8_t st[8][10]; /* st0 first, in the 80-bit format */
};

/* Returns false if the thread does not exist at this moment. */
bool bt_values_registers(struct bt_values *values, uint32_t thread, struct bt_registers *registers);

/*
 * Reads memory, and returns how many of the leading bytes are known. An unknown byte reads as 0.
 * `known` may be NULL; it gets a flag for each byte. Memory is unknown where it was not mapped, is
 * shared with another process or a file, or was written by the kernel at an unknown time.
 */
size_t bt_values_read(struct bt_values *values, uint64_t address, size_t size, uint8_t *bytes,
		      bool *known);

/*
 * Gives the number of the system call that the instruction at a position makes. Returns false if
 * it makes none, or if the log does not reach it. The current moment stays.
 */
bool bt_values_syscall(struct bt_values *values, struct bt_position position, uint32_t *number);

/* Searching for writes. */

struct bt_memory_range {
	uint64_t address;
	uint64_t size;
};

struct bt_write_search {
	enum bt_direction direction;
	const struct bt_memory_range *ranges;
	size_t range_count;
	bool changes_only; /* pass over writes that leave the range as it was */
	bool has_limit;
	uint64_t limit; /* a moment at which the search ends */
	/* May be NULL. Returning false ends the search. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

enum bt_writer_kind {
	BT_WRITER_INSTRUCTION,
	BT_WRITER_SYSCALL,  /* also one that maps, unmaps or discards the memory */
	BT_WRITER_SIGNAL,   /* the delivery of a signal, which pushes a frame */
	BT_WRITER_DEBUGGER, /* an assignment, or a function that the debugger called */
	BT_WRITER_KERNEL,   /* outside a system call, as when it clears the id of an ended thread */
};

struct bt_bytes {
	const uint8_t *bytes;
	const bool *known;
};

struct bt_write {
	enum bt_writer_kind writer;
	uint32_t number;  /* of the system call or the signal */
	uint64_t address; /* of the instruction, if one wrote */
	/*
	 * The writing thread's last position before the write: the instruction or the system call
	 * itself, or where the signal or the debugger stopped the thread. If `has_position` is
	 * false, the write lies in a gap of the history and only `position.thread` is set, to
	 * BT_ANY_THREAD if the history lacks that thread.
	 */
	struct bt_position position;
	bool has_position;
	size_t range; /* the first of the search's ranges that was written */
	/* The whole of that range. The bytes are valid until the next search. */
	struct bt_bytes before;
	struct bt_bytes after;
};

enum bt_write_found {
	BT_WRITE_FOUND,
	BT_WRITE_NONE, /* the search has reached its limit, the end, or the oldest moment */
	BT_WRITE_INTERRUPTED,
};

/*
 * Finds the nearest write from the current moment on, and moves past it: to just before it going
 * backward, and to just after it going forward. Repeating the call thus lists every write. The
 * iterations of a string instruction count as one write. If no write is found, the values stand
 * where the search ended. Parts of the log that do not write the ranges are passed over whole.
 */
enum bt_write_found bt_values_find_write(struct bt_values *values,
					 const struct bt_write_search *search,
					 struct bt_write *write);

#ifdef __cplusplus
}
#endif

#endif
