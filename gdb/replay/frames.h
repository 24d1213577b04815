/*
 * The core's call stack as GDB is to see it. A function that made a tail call
 * keeps a frame, with an address inside its jump. The stubs that lead into a
 * library keep none, as in a live program. Frames go by their index in the stack.
 */
#ifndef GDB_REPLAY_FRAMES_H
#define GDB_REPLAY_FRAMES_H

#include "gdb/replay/fake_addresses.h"

#include <btplug/index.h>

/* Valid until the index is next used. */
struct frames {
	const struct bt_callstack *stack;
	struct bt_point point;
};

/* False if memory is short. */
bool frames_at(struct bt_index *index, struct bt_position position, struct frames *frames);

/* Whether history ends here, after a branch to an address that is in no known function. */
bool is_wild_branch(struct bt_point point);

struct caller {
	size_t callee; /* the frame that it entered: the one asked about, or a stub */
	/* BT_TRANSFER_NONE if the caller is unknown; else its index is callee + 1. */
	enum bt_transfer how;
	uint64_t pc;
};

struct caller frames_caller(const struct frames *frames, size_t index);

/* Whether a frame other than the innermost is shown, as the caller of the one inside it. */
bool frames_shows(const struct frames *frames, size_t index);

/* False if no frame has that stack pointer. */
bool frames_find(const struct frames *frames, uint64_t sp, size_t *index);

struct registers {
	uint64_t pc;
	uint64_t sp;
};

/* With `unwound` frames taken off: see replay.h. */
struct registers frames_registers(const struct frames *frames, size_t unwound);

/* Serves a frame's link or a signal's context, and returns how many bytes; else 0. */
size_t frames_read(const struct frames *frames, uint64_t address, void *bytes, size_t size);

#endif
