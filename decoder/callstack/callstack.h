/* The functions of a call stack that the core needs beyond the public interface. */
#ifndef DECODER_CALLSTACK_CALLSTACK_H
#define DECODER_CALLSTACK_CALLSTACK_H

#include <btplug/callstack.h>

static inline bool transfer_is_call(enum bt_transfer transfer)
{
	return transfer >= BT_TRANSFER_CALL && transfer <= BT_TRANSFER_SIGNAL;
}

/*
 * Applies every item of a batch. Returns the least depth that any of them changed the stack to, or
 * INT64_MAX if none changed it. The caller must check bt_callstack_failed.
 */
int64_t callstack_apply_batch(struct bt_callstack *stack, const struct bt_batch *batch);

/* Brings the stack to its state inside the run that will be applied next. */
void callstack_enter_run(struct bt_callstack *stack, const struct bt_item *run);

struct goroutine_source;

/*
 * Lets a stack take a goroutine's frames from a source, which may be NULL. The stack must then
 * be given all the items of its thread.
 */
void callstack_use_goroutines(struct bt_callstack *stack, struct goroutine_source *source,
			      const struct bt_thread *thread);

/* A switch to another coroutine or goroutine. Each suspension has an id of its own. */
struct stack_switch {
	uint64_t suspended; /* of the stack that was left; 0 if it is not going to be recognized */
	uint64_t
		resumed; /* the suspension that ends; 0 if there is none, or several can be meant */
	size_t dropped;  /* the frames of the resumed stack that the switch returned from */
};

/* Returns the switch that the last item made, or NULL. */
const struct stack_switch *callstack_last_switch(const struct bt_callstack *stack);

/* Identifies a frame of a suspended stack by its index from the innermost. Never returns 0. */
static inline uint64_t suspended_frame_id(uint64_t suspension, size_t index)
{
	return (suspension << 21) + index + 1;
}

/* Drops all frames, as a gap does. */
void callstack_forget(struct bt_callstack *stack);

/* Returns how many items have been applied. */
uint64_t callstack_item_count(const struct bt_callstack *stack);

#endif
