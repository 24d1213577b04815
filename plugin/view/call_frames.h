/*
 * The rebuilt call stack as a debugger shows it. A function that made a tail call keeps its
 * frame, while PLT stubs and the dynamic linker's resolver have none. A frame's index is that in
 * the bt_callstack; 0 is the innermost.
 */
#ifndef PLUGIN_VIEW_CALL_FRAMES_H
#define PLUGIN_VIEW_CALL_FRAMES_H

#include <btplug/index.h>

/* The call stack at one position. It is valid until the bt_index is next used. */
struct frames {
	const struct bt_callstack *stack;
	struct bt_point point;
	bool is_real; /* treat every tail caller as a stub, since the real stack has none */
};

/* Returns false on allocation failure. */
bool frames_at(struct bt_index *index, struct bt_position position, struct frames *frames);

/* Returns whether the history ends here, after a branch to an address in no known function. */
bool is_wild_branch(struct bt_point point);

struct caller {
	size_t callee; /* the frame that it called: the given frame, or a stub before it */
	/* BT_TRANSFER_NONE if the caller is unknown. Otherwise the caller's index is callee + 1. */
	enum bt_transfer how;
	/* The return address, one inside a tail call, or the interrupted instruction. */
	uint64_t pc;
};

struct caller frames_find_caller(const struct frames *frames, size_t index);

/* Returns whether a frame, other than frame 0, is a PLT stub or the resolver. */
bool frames_is_stub(const struct frames *frames, size_t index);

#endif
