/*
 * One process in replay: where each of its threads stands, and how they move.
 * It knows what GDB's commands need, and nothing of the protocol.
 */
#ifndef GDB_REPLAY_REPLAY_H
#define GDB_REPLAY_REPLAY_H

#include "gdb/replay/frames.h"
#include "gdb/replay/process.h"

struct replay_position {
	struct bt_position position;
	/*
	 * GDB steps out of one frame at a time. Where a branch leaves several, it gets a
	 * stop in each: the position is the branch's, with this many frames taken off.
	 */
	size_t unwound;
};

struct replay_thread {
	uint32_t id; /* for GDB: the tid, where that is known and unique */
	struct replay_position where;
	int at_gap; /* the direction in which a gap has just stopped it, or 0 */
};

/* What the user's command is, where the protocol does not say. It lasts until GDB stops. */
struct pending_command {
	bool by_instruction; /* so there are no stops but the real ones */
	struct replay_thread *finishing;
	uint64_t finishing_sp;
	uint64_t stepped_from;        /* the address, if the last motion was a step; else 0 */
	uint64_t internal_breakpoint; /* GDB's and not the user's, for the next motion; or 0 */
	bool jumps;
	bool in_transit; /* on the way there, threads are nowhere */
	struct bt_position destination;
};

/* All zeroes is an empty one. */
struct replay {
	struct bt_index *index;
	struct process process;
	VEC(struct replay_thread) threads;
	struct replay_thread *selected;
	VEC(uint64_t) breakpoints;
	struct pending_command pending;
};

/* Takes the process of a position, whose space must have a program. False if memory is short. */
bool replay_begin(struct replay *replay, struct bt_index *index, uint32_t thread_bound,
		  struct bt_position position);
void replay_free(struct replay *replay);

/* The thread, if the position is in this replay's process and program; else NULL. */
struct replay_thread *replay_thread_at(const struct replay *replay, struct bt_position position);

/* Selects the position's thread and puts it there, and the others where they were at that time. */
void replay_jump(struct replay *replay, struct bt_position position);

/* Where a thread was when another was at a position: at its next instruction, else its last. */
struct bt_position replay_concurrent_position(struct bt_index *index, uint32_t thread,
					      struct bt_position other);

/* Negative if `a` came first. */
int compare_positions(struct bt_index *index, struct bt_position a, struct bt_position b);

enum stop_reason {
	STOP_STEPPED,
	STOP_BREAKPOINT,
	STOP_END,
	STOP_EXEC,
	STOP_GAP,
	STOP_CROSSED_GAP,  /* a gap */
	STOP_FRAME_EXITED, /* a frame that GDB was waiting for, by another way than it expects */
	STOP_RETURNED,     /* from the frame that GDB was waiting for */
	STOP_JUMPED,
	STOP_INTERRUPTED,
};

struct stop {
	enum stop_reason reason;
	struct replay_thread *thread;
	struct replay_position where;
	struct bt_item cause; /* of a gap */
};

struct resume_request {
	enum bt_direction direction;
	struct replay_thread *thread;
	bool alone; /* the other threads stay */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* False if memory is short. */
bool replay_add_breakpoint(struct replay *replay, uint64_t address);

struct stop replay_step(struct replay *replay, const struct resume_request *request);
struct stop replay_continue(struct replay *replay, const struct resume_request *request);

#endif
