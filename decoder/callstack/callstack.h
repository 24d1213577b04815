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

/* Drops all frames, as a gap does. */
void callstack_forget(struct bt_callstack *stack);

/* Returns how many items have been applied. */
uint64_t callstack_item_count(const struct bt_callstack *stack);

#endif
