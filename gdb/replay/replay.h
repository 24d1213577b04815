/*
 * One process in a replay: the position of each thread, and stepping and continuing from there.
 * This part knows what GDB's commands need, but nothing about the remote protocol.
 */
#ifndef GDB_REPLAY_REPLAY_H
#define GDB_REPLAY_REPLAY_H

#include "gdb/replay/frames.h"
#include "gdb/replay/process.h"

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
	uint32_t id; /* the id that GDB sees: the tid, if that is known and unique */
	struct replay_position where;
	int at_gap; /* the direction in which a gap has just stopped this thread, or 0 */
};

/*
 * What the hooks have found out about the user's current command, because the remote protocol only
 * says "step" or "continue". It is cleared when GDB stops.
 */
struct pending_command {
	bool by_instruction; /* stepi or reverse-stepi: make no extra stops for removed frames */
	/* The thread of a finish or reverse-finish, or NULL, and the frame that it leaves. */
	struct replay_thread *finishing;
	uint64_t finishing_sp;
	uint64_t stepped_from; /* the PC before the last resume, if that was a step; else 0 */
	uint64_t internal_breakpoint; /* a breakpoint that GDB has set for itself, or 0 */
	/* Whether the next resume goes straight to `destination`. */
	bool jumps;
	bool in_transit; /* GDB is stepping another thread first; report a fake PC */
	struct bt_position destination;
};

/* Zero-initialize to get an empty one. */
struct replay {
	struct bt_index *index;
	struct process process;
	VEC(struct replay_thread) threads;
	struct replay_thread *selected;
	VEC(uint64_t) breakpoints;
	struct pending_command pending;
	bool out_of_memory; /* a resume stopped early for that reason; the caller clears this */
};

/*
 * Starts to replay the process at a position, whose address space must have a program. Returns
 * false on allocation failure.
 */
bool replay_begin(struct replay *replay, struct bt_index *index, uint32_t thread_bound,
		  struct bt_position position);
void replay_free(struct replay *replay);

/* Returns the position's thread, or NULL if the position is in another process or program. */
struct replay_thread *replay_thread_at(const struct replay *replay, struct bt_position position);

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

enum stop_reason {
	STOP_STEPPED,
	STOP_BREAKPOINT,
	STOP_END,
	STOP_EXEC,
	STOP_GAP,
	STOP_CROSSED_GAP,  /* the thread has just crossed a gap */
	STOP_FRAME_EXITED, /* the frame that GDB waits for was left or entered in an unusual way */
	STOP_RETURNED,     /* the frame that GDB waits for has returned */
	STOP_JUMPED,
	STOP_INTERRUPTED,
};

struct stop {
	enum stop_reason reason;
	struct replay_thread *thread;
	struct replay_position where;
	struct bt_item cause; /* for a gap, the item that caused it */
};

struct resume_request {
	enum bt_direction direction;
	struct replay_thread *thread;
	bool alone; /* the other threads do not move */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* Returns false on allocation failure. */
bool replay_add_breakpoint(struct replay *replay, uint64_t address);

struct stop replay_step(struct replay *replay, const struct resume_request *request);
struct stop replay_continue(struct replay *replay, const struct resume_request *request);

#endif
