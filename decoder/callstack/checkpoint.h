/* A checkpoint is a saved copy of a call stack, from which applying items can continue. */
#ifndef DECODER_CALLSTACK_CHECKPOINT_H
#define DECODER_CALLSTACK_CHECKPOINT_H

#include <btplug/callstack.h>

struct stack_state;

/* Returns how many frames a checkpoint would hold, including those of parked stacks. */
size_t callstack_frame_total(const struct bt_callstack *stack);

/* These return NULL or false on allocation failure. A restore resets bt_callstack_failed. */
struct stack_state *callstack_save(const struct bt_callstack *stack);
bool callstack_restore(struct bt_callstack *stack, const struct stack_state *state);
void stack_state_free(struct stack_state *state);

#endif
