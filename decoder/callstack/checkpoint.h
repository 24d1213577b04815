/* A checkpoint is a saved copy of a call stack, from which applying items can continue. */
#ifndef DECODER_CALLSTACK_CHECKPOINT_H
#define DECODER_CALLSTACK_CHECKPOINT_H

#include <btplug/callstack.h>

struct stack_state;

/* Returns how many frames a checkpoint would hold, including those of parked stacks. */
size_t callstack_frame_total(const struct bt_callstack *stack);

/* Writes a checkpoint to checkpoint_size bytes at `room`, which are aligned to 8 bytes. */
size_t checkpoint_size(const struct bt_callstack *stack);
const struct stack_state *callstack_save(const struct bt_callstack *stack, void *room);

/* Returns false on allocation failure, and sets bt_callstack_failed accordingly. */
bool callstack_restore(struct bt_callstack *stack, const struct stack_state *state);

#endif
