/*
 * A thread's history is a sequence of items: runs, pauses, gaps and markers. A walk passes them to
 * a visitor in batches, oldest first, with the threads merged by time. Its memory does not grow
 * with the length of the trace, and its results do not depend on the number of decoding threads.
 */
#ifndef BTPLUG_HISTORY_H
#define BTPLUG_HISTORY_H

#include <btplug/code.h>
#include <btplug/recording.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BT_NO_TIME UINT64_MAX
#define BT_NO_ID (-1)

enum bt_item_type {
	/* Straight-line code from `start` up to a taken branch, or to where tracing went off. */
	BT_ITEM_RUN,
	/* Tracing came on at `to`. The run before it, if any, has no `to`. */
	BT_ITEM_PAUSE,
	/* History is missing, for `reason`; `from` may say where. Nothing joins across it. */
	BT_ITEM_GAP,
	/* A branch stack begins. Nothing joins across it either. */
	BT_ITEM_SAMPLE,
	/* Execution passed through `from`. The quick modes give only these and gaps. */
	BT_ITEM_ADDRESS,
	/* The run that follows executed PTWRITE, at `from` if the trace says, with `payload`. */
	BT_ITEM_PTWRITE,
};

enum bt_item_flag {
	BT_HAS_START = 1 << 0, /* `start` and `insns` are valid */
	BT_HAS_FROM = 1 << 1,
	BT_HAS_TO = 1 << 2,
	BT_HAS_CYCLES = 1 << 3,
	BT_CYCLES_SATURATED = 1 << 4, /* `cycles` is a lower bound */
	BT_PREDICTED = 1 << 5,
	BT_MISPREDICTED = 1 << 6,
	BT_IN_TRANSACTION = 1 << 7,
	BT_ABORTED = 1 << 8,
	BT_32BIT = 1 << 9,
	/*
	 * The run was interrupted in a loop of direct branches. Those produce no trace, so the
	 * loop's iterations are missing.
	 */
	BT_UNCOUNTED_LOOP = 1 << 10,
	/* The last item of a thread that a signal killed. See bt_recording_killed_process. */
	BT_FATAL_SIGNAL = 1 << 11,
	/*
	 * With bt_selection.under: a pause that stands for the caller of a selected call, or the
	 * run that ends such a call.
	 */
	BT_SELECTION_EDGE = 1 << 12,
};

/* As in perf_event. A wrong-path branch is no part of the retired flow. */
enum bt_speculation {
	BT_SPEC_UNKNOWN,
	BT_SPEC_WRONG_PATH,
	BT_NON_SPEC_CORRECT_PATH,
	BT_SPEC_CORRECT_PATH,
};

enum bt_reason {
	BT_REASON_NONE,

	/* Why there is a gap. */
	BT_GAP_OVERFLOW,
	BT_GAP_LOST_DATA,
	BT_GAP_NO_CODE,
	BT_GAP_MISMATCH,
	BT_GAP_BAD_PACKET,
	BT_GAP_TOO_LONG,
	BT_GAP_UNEXPLAINED,

	/* Why the run that leads to a branch stack entry was rejected. */
	BT_REJECT_REPEATED,
	BT_REJECT_BACKWARDS,
	BT_REJECT_IMPOSSIBLE,

	/* Why that run could not be checked. */
	BT_UNCHECKED_NO_CODE,
	BT_UNCHECKED_KERNEL,

	BT_REASON_COUNT
};

/* Returns a few words for a reason, such as "trace overflow". */
const char *bt_reason_text(enum bt_reason reason);

/* A member is 0 unless its BT_HAS_ flag is set. */
struct bt_item {
	uint64_t from; /* the closing branch */
	union {
		uint64_t start;
		uint64_t payload;
	};
	uint64_t to;
	uint64_t time; /* nanoseconds on perf's clock, or BT_NO_TIME */
	/*
	 * With LBR, the cycles since the previous branch. With PT, the cycles between two CYC
	 * packets, of which the second fell inside this run. In a pause, the cycles while tracing
	 * was off.
	 */
	uint64_t cycles;
	uint32_t insns;
	uint32_t cycle_insns; /* executed during `cycles`; 0 if unknown */
	uint32_t cycle_tail;  /* executed in this run after `cycles` ended */
	uint16_t flags;       /* enum bt_item_flag */
	uint8_t type;         /* enum bt_item_type */
	uint8_t kind;         /* enum bt_kind */
	uint8_t size;         /* of the closing instruction; the run's code ends at from + size */
	uint8_t speculation;  /* enum bt_speculation */
	uint8_t reason;       /* enum bt_reason */
	uint32_t duration;    /* nanoseconds, only after a settler: see settle.h */
};

static inline bool bt_item_has(const struct bt_item *item, unsigned flags)
{
	return (item->flags & flags) == flags;
}

/* Returns false for a branch stack entry that was on a wrong path, or that repeats another. */
static inline bool bt_item_is_retired(const struct bt_item *item)
{
	return item->speculation != BT_SPEC_WRONG_PATH && item->reason != BT_REJECT_REPEATED;
}

/* Whether a run of a branch stack cannot have followed the entry before it. */
static inline bool bt_item_breaks_flow(const struct bt_item *run)
{
	return run->reason == BT_REJECT_BACKWARDS || run->reason == BT_REJECT_IMPOSSIBLE;
}

/* A branch stack entry as the hardware gave it, in perf_event's layout. */
struct bt_stack_entry {
	uint64_t from;
	uint64_t to;
	uint64_t mispredicted : 1;
	uint64_t predicted : 1;
	uint64_t in_transaction : 1;
	uint64_t aborted : 1;
	uint64_t cycles : 16;
	uint64_t type : 4;
	uint64_t speculation : 2;
	uint64_t new_type : 4;
	uint64_t privilege : 3;
	uint64_t not_taken : 1;
	uint64_t reserved : 30;
};

/* perf's name for the entry's type, such as "IND_CALL"; empty if unknown. */
const char *bt_stack_entry_type(const struct bt_stack_entry *entry);

/* perf's name, such as "SPEC_WRONG_PATH"; NULL if unknown. */
const char *bt_speculation_name(enum bt_speculation speculation);

struct bt_sample {
	uint64_t number; /* from 1, by time, among the samples with a stack */
	bool has_ip;
	uint64_t ip;
	uint64_t period;                      /* 0 if unknown */
	const struct bt_stack_entry *entries; /* newest first, padding included */
	size_t entry_count;
};

struct bt_thread {
	int32_t pid; /* or BT_NO_ID */
	int32_t tid;
	uint32_t index; /* small and unique, even where a tid is used again */
};

/* Consecutive items of one thread. They are valid until the visitor returns. */
struct bt_batch {
	const struct bt_thread *thread;
	const char *comm; /* NULL if unknown */
	int32_t cpu;      /* or BT_NO_ID */
	const struct bt_space *space;
	const struct bt_item *items;
	size_t count;
	const struct bt_sample *sample; /* with LBR: a batch is one sample */
	bool provisional;               /* see bt_walk.window */
	const char *core; /* on a hybrid processor, one of bt_summary.cores; else NULL */
};

struct bt_time_range {
	uint64_t first;
	uint64_t last;
};

struct bt_copy;
struct bt_function;

/* An empty list selects everything. */
struct bt_selection {
	const int32_t *pids;
	size_t pid_count;
	const int32_t *tids;
	size_t tid_count;
	const int32_t *cpus;
	size_t cpu_count;
	const char *const *comms;
	size_t comm_count;
	const struct bt_time_range *times;
	size_t time_count;
	const char *core; /* one of bt_summary.cores, or NULL */
	/*
	 * Cycles of different kinds of core cannot be added up. If this is set, only the cycles of
	 * `core` are kept, or those of the first kind if `core` is NULL.
	 */
	bool times_one_core;
	/*
	 * If not NULL, selects only what ran inside this function and its callees. Each call begins
	 * with a pause of BT_KIND_START and the call's branch without its run, and its last run has
	 * no `to`. The walk ignores `window`, and needs more detail than the quick modes have.
	 */
	const struct bt_function *under;
	uint64_t call; /* if not 0, only this call of `under`: see bt_call_listener.only */
	/*
	 * If there are any, these are all copies of `under`, from bt_copies_list, and `call` is
	 * a number as in copy_calls.h. An inlined copy has no call instruction, so each stretch of
	 * its instructions begins with a pause of BT_KIND_START, and a run that goes on outside the
	 * copy is cut with BT_KIND_END. The cycles and the time are then already shared out among
	 * the runs, as by a settler.
	 */
	const struct bt_copy *copies;
	size_t copy_count;
};

enum bt_detail {
	BT_DETAIL_FULL,
	BT_DETAIL_PACKETS, /* PT: only addresses in FUP and TIP packets; needs no code */
	BT_DETAIL_PSB,     /* PT: only addresses in PSB+ */
	/*
	 * Only what a call stack depends on. The walk may leave out runs that end in a direct jump,
	 * conditional or not, within their function, and the pause of a system call that simply
	 * returns. Its cycles are therefore meaningless.
	 */
	BT_DETAIL_CALLS,
};

/* Zero is the default of every member. Callbacks run on the caller's thread. */
struct bt_walk {
	enum bt_detail detail;
	struct bt_selection selection;
	unsigned jobs;    /* decoding threads; 0 is one for each core */
	bool libipt_only; /* bypass the fast path: the same items, slowly */
	bool ptwrites;    /* also visit items of type BT_ITEM_PTWRITE */
	/*
	 * If not 0, the walk begins about this many PSB segments or samples before the end. Batches
	 * that depend on what was skipped are marked provisional. The batches after the last
	 * provisional one are exactly those that end a whole walk.
	 */
	uint64_t window;

	/* Either callback ends the walk, without an error, by returning false. */
	bool (*visit)(void *context, const struct bt_batch *batch);
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;

	/*
	 * With BT_DETAIL_CALLS, returns true for the start address of a run that must not be left
	 * out. Unlike the other callbacks, it may be called on any thread, and its answer may be
	 * cached.
	 */
	bool (*keeps_run)(void *context, const struct bt_space *space, uint64_t start);
	void *keeps_context;
};

enum bt_walk_end {
	BT_WALK_FAILED,
	BT_WALK_STOPPED, /* by a callback */
	BT_WALK_WINDOW,  /* there is history before the window */
	BT_WALK_WHOLE,
};

enum bt_walk_end bt_history_walk(const struct bt_recording *recording, const struct bt_walk *walk,
				 struct bt_error *error);

struct bt_totals {
	uint64_t threads;
	uint64_t instructions; /* with LBR, in the runs that passed their check */
	uint64_t branches;     /* retired, with both ends known, not a repeated entry */
	uint64_t cycles;       /* while tracing was on */
	uint64_t paused_cycles;
	uint64_t pauses;
	uint64_t signals;
	uint64_t gaps;
	uint64_t reasons[BT_REASON_COUNT];
	uint64_t uncounted_loops;
	uint64_t ptwrites;

	uint64_t samples; /* with a branch stack */
	uint64_t entries; /* padding included */
	uint64_t padding;
	uint64_t not_taken; /* entries that lie inside a run, and are no item */
	uint64_t runs;      /* that passed their check */
	uint64_t rejected_runs;
	uint64_t mispredicted;
	uint64_t wrong_path;

	/* These cover every stream that was decoded, however little of it was selected. */
	uint64_t segments;
	uint64_t fast_segments;
	uint64_t psb_addresses; /* what BT_DETAIL_PSB would give */
	uint64_t skipped_bytes; /* trace that no PSB precedes */
	uint64_t max_segment_instructions;
	uint64_t segment_instructions;
};

/* Adds up a history, much faster than a visitor could. Ignores `visit`, `detail` and `window`. */
enum bt_walk_end bt_history_count(const struct bt_recording *recording, const struct bt_walk *walk,
				  struct bt_totals *totals, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
