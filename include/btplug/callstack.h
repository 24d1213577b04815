/*
 * One thread's call stack, rebuilt from its items in order. It holds the frames that the history
 * has shown, and does not guess at their callers. A history has no stack pointer, so the frame that
 * a non-local jump (longjmp, an exception, a coroutine switch) returns to is found from the jump's
 * target. A flight recording of the software recorder also stores the frames that were open where
 * its history begins, and the stack starts with those.
 */
#ifndef BTPLUG_CALLSTACK_H
#define BTPLUG_CALLSTACK_H

#include <btplug/history.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bt_callstack;

/* What an item did to the stack. */
enum bt_transfer {
	BT_TRANSFER_NONE,
	BT_TRANSFER_START, /* a new stack, with nothing known of its callers */
	BT_TRANSFER_CALL,
	BT_TRANSFER_TAIL_CALL, /* its frame lies on the caller's, and returns with it */
	BT_TRANSFER_SIGNAL,
	BT_TRANSFER_RETURN,
	BT_TRANSFER_OUTER_RETURN, /* to a caller from before the history */
	BT_TRANSFER_UNWIND,       /* a longjmp or an exception */
	BT_TRANSFER_SWITCH,       /* to a stack that was left earlier */
};

struct bt_frame {
	enum bt_transfer entered_by;
	uint64_t entry;          /* where history entered it: the function's start, if called */
	uint64_t call_site;      /* 0 in the outermost frame */
	uint64_t return_address; /* also 0 there, and where the call's code is missing */
	/*
	 * Identifies an activation, and increases towards the innermost frame. It is twice the
	 * number of items before the one that made the frame, plus 1 if that item's branch made it.
	 * The stored frames at the start of a flight recording all have serial 1.
	 */
	uint64_t serial;
};

/* Returns NULL on allocation failure. */
struct bt_callstack *bt_callstack_new(void);

/*
 * Like bt_callstack_new, but uses the 64 kB cache of `model`, so a stack costs only its frames.
 * `model` must outlive the new stack, and only one thread at a time may use stacks that share.
 */
struct bt_callstack *bt_callstack_new_sharing(struct bt_callstack *model);
void bt_callstack_free(struct bt_callstack *stack);

/*
 * Updates the stack for the thread's next item, and returns what the item did. Check
 * bt_callstack_failed before using the result; once after a batch of items is enough.
 */
enum bt_transfer bt_callstack_apply(struct bt_callstack *stack, const struct bt_space *space,
				    const struct bt_item *item);

/*
 * Whether an allocation has failed in any call of bt_callstack_apply. The stack is then still safe
 * to use, but it has lost frames, so the caller must report an error instead of showing it.
 */
bool bt_callstack_failed(const struct bt_callstack *stack);

/* Frame 0 is the innermost. Returns NULL past the outermost frame that is known. */
const struct bt_frame *bt_callstack_frame(const struct bt_callstack *stack, size_t index);

size_t bt_callstack_size(const struct bt_callstack *stack);

/* Depths can be compared within one epoch, in which the first frame seen has depth 0. */
struct bt_depth {
	int64_t depth;
	uint64_t epoch; /* from 1, up by one with each new stack */
};

struct bt_depth bt_callstack_depth(const struct bt_callstack *stack);

#ifdef __cplusplus
}
#endif

#endif
