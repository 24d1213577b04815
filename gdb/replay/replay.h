/*
 * One process in a replay: the position of each thread, and stepping and continuing from there.
 * This part knows what GDB's commands need, but nothing about the remote protocol.
 */
#ifndef GDB_REPLAY_REPLAY_H
#define GDB_REPLAY_REPLAY_H

#include "gdb/replay/frames.h"
#include "gdb/replay/process.h"

#include <btplug/values.h>
#include <support/map.h>

#define MAX_WATCHED_BYTES (UINT64_C(1) << 26)

struct replay_position {
	struct bt_position position;
	/*
	 * GDB expects to leave one frame at a time. If a branch leaves several frames, the replay
	 * stops once in each. The position is then that of the branch, with this many frames
	 * removed.
	 */
	size_t unwound;
};

struct replay_thread {
	uint32_t id;         /* the id that GDB sees: the tid, if that is known and unique */
	uint32_t process_id; /* the pid that GDB sees, or 0 if the protocol has no pids */
	struct replay_position where;
	int at_gap;         /* the direction in which a gap has just stopped this thread, or 0 */
	bool has_registers; /* there are values, and the thread is alive at their moment */
	/* It came here while another thread ran, so a breakpoint at this place is still ahead. */
	bool is_unreported;
};

static inline void replay_move_thread(struct replay_thread *thread, struct bt_position position)
{
	thread->where = (struct replay_position){ position, 0 };
	thread->at_gap = 0;
	thread->is_unreported = false;
}

/* The user's command, in either direction. */
enum motion {
	MOTION_NONE, /* no hook has announced it */
	MOTION_CONTINUE,
	MOTION_STEPI, /* makes no extra stops for removed frames */
	MOTION_NEXTI,
	MOTION_STEP,
	MOTION_NEXT,
	MOTION_UNTIL, /* or advance */
	MOTION_FINISH,
};

/*
 * What the hooks have found out about the user's current command, because the remote protocol only
 * says "step" or "continue". It is cleared when GDB stops.
 */
struct pending_command {
	enum motion motion;
	bool checks_each_step;       /* GDB has a software watchpoint */
	bool has_begun_line;         /* `loop` is of this command */
	bool has_removed_breakpoint; /* since the last resume */
	/* The thread of a finish or reverse-finish, or NULL, and the frame that it leaves. */
	struct replay_thread *finishing;
	uint64_t finishing_sp;
	uint64_t stepped_from; /* the PC before the last resume, if that was a step; else 0 */
	uint64_t internal_breakpoint; /* a breakpoint that GDB has set for itself, or 0 */
	/* Whether the next resume goes straight to `destination`. */
	bool jumps;
	/*
	 * Before the jump, GDB is stepping another thread off a breakpoint. That thread shows a
	 * fake PC, or GDB would report the breakpoint again.
	 */
	bool in_transit;
	struct bt_position destination;
};

struct loop_step {
	uint64_t pc;
	uint64_t frame; /* its serial number */
	uint64_t run_start;
	uint64_t run_end;
	struct bt_position position;
};

/* What GDB has stepped through in the current command. See loop_skip.h. */
struct stepped_loop {
	uint64_t start_pc;
	VEC(struct loop_step) steps; /* since the last whole trip */
	struct map passed_runs;      /* by start and end */
	uint64_t reach;              /* the most items that the last skip could pass */
};

void stepped_loop_free(struct stepped_loop *loop);

/* A fork that the replay has crossed backwards. See forks.h. */
struct crossed_fork {
	struct bt_position call; /* in the parent */
	struct bt_position child_start;
	bool uses_values; /* in the child */
};

/* Zero-initialize to get an empty one. */
struct replay {
	struct bt_index *index;
	uint32_t thread_bound;
	const char *buffer_setting; /* what enlarges a buffer that has dropped history, or NULL */
	VEC(struct crossed_fork) forks;
	struct process process;
	VEC(struct replay_thread) threads;
	struct replay_thread *selected;
	VEC(uint64_t) breakpoints;
	VEC(struct bt_memory_range) watchpoints;
	bool has_watched; /* GDB has inserted a watchpoint at some time */
	bool catches_syscalls;
	VEC(uint32_t) caught_syscalls; /* empty for all */
	struct pending_command pending;
	struct stepped_loop loop;
	bool out_of_memory; /* a resume stopped early for that reason; the caller clears this */

	/* These belong to moments.h. */
	struct bt_values *values; /* or NULL */
	bool has_values;          /* the log reaches the position */
	uint64_t moment;          /* of the position, if `has_values` */
	bool at_log_edge;         /* the edge has just stopped the replay */
	/* Memory has changed without GDB's watchpoints seeing it; the caller clears this. */
	bool has_stale_watchpoints;
	/* The direction in which STOP_UNPLACED_WRITE has just stopped the replay, or 0. */
	int8_t at_unplaced_write;
	bool has_lost_values;       /* since the replay began */
	struct text values_failure; /* why, or empty if their process has changed */
};

/*
 * Starts to replay the process at a position, whose address space must have a program.
 * `thread_bound` is above every bt_thread.index. The replay owns `values`, which may be NULL, even
 * if it fails; moments_follow takes them to the position. Returns false on allocation failure.
 */
bool replay_begin(struct replay *replay, struct bt_index *index, struct bt_values *values,
		  uint32_t thread_bound, struct bt_position position);
void replay_free(struct replay *replay);

/* Moves a thread to the front of the list, in whose order GDB numbers the threads. */
void replay_list_first(struct replay *replay, int32_t tid);

/* Returns the position's thread, or NULL if the position is in another process or program. */
struct replay_thread *replay_thread_at(const struct replay *replay, struct bt_position position);

/* Gets the frames that GDB would see in a thread at a position. Returns false on allocation
 * failure. */
bool replay_frames(const struct replay *replay, const struct replay_thread *thread,
		   struct bt_position position, struct frames *frames);

/* Moves the position's thread there and selects it. Moves the other threads to the same time. */
void replay_jump(struct replay *replay, struct bt_position position);

/*
 * Returns where `thread` was while another thread was at `other`: at its next instruction, or at
 * its last one if it had ended. Returns `other` if the thread has no instructions.
 */
struct bt_position replay_concurrent_position(struct bt_index *index, uint32_t thread,
					      struct bt_position other);

/* Returns a negative number if `a` came before `b`, 0 if they are equal, else a positive one. */
int compare_positions(struct bt_index *index, struct bt_position a, struct bt_position b);

/* Finds the place of the nearest mark beyond a position: a branch, or the near side of a gap. */
enum bt_found replay_find_mark(struct bt_index *index, const struct bt_search *search,
			       struct bt_position from, struct bt_position *place);

enum stop_reason {
	STOP_STEPPED,
	STOP_BREAKPOINT,
	STOP_END,
	STOP_EXEC,
	STOP_GAP,
	STOP_CROSSED_GAP,    /* the thread has just crossed a gap */
	STOP_FRAME_EXITED,   /* a longjmp or an exception bypassed the frame that GDB waits for */
	STOP_RETURNED,       /* the frame that GDB waits for has returned */
	STOP_UNNAMED_CALLER, /* a reverse-finish has reached a call that has no symbol */
	STOP_CROSSED_FORK,
	STOP_JUMPED,
	STOP_INTERRUPTED,
	STOP_AT_LIVE_PROCESS,
	STOP_WATCHPOINT,
	STOP_SYSCALL_ENTRY,
	STOP_SYSCALL_RETURN,
	STOP_UNKNOWN_SYSCALL,
	STOP_LOG_EDGE, /* going backward, at the oldest place that has values */
	STOP_LEFT_LOG,
	STOP_ENTERED_LOG,
	STOP_UNPLACED_WRITE, /* the next watched write is in the log, but not in the history */
};

struct stop {
	enum stop_reason reason;
	struct replay_thread *thread;
	struct replay_position where;
	struct bt_item cause; /* for a gap, the item that caused it */
	uint32_t syscall;
	uint64_t watched; /* the address of the watchpoint that `write` has hit */
	struct bt_write write;
};

static inline struct stop stop_at(enum stop_reason reason, struct replay_thread *thread,
				  struct bt_position position)
{
	return (struct stop){ .reason = reason, .thread = thread, .where.position = position };
}

static inline struct stop stop_interrupted(struct replay_thread *thread)
{
	return (struct stop){ .reason = STOP_INTERRUPTED,
			      .thread = thread,
			      .where = thread->where };
}

struct resume_request {
	enum bt_direction direction;
	struct replay_thread *thread;
	bool alone; /* the other threads make no stops, and move only to keep up with the values */
	bool steps;
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

bool replay_has_breakpoint(const struct replay *replay, uint64_t address);

/* Returns false on allocation failure. */
bool replay_add_breakpoint(struct replay *replay, uint64_t address);

struct stop replay_resume(struct replay *replay, const struct resume_request *request);

#endif
