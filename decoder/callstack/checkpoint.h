/* Saved states of a call stack, from which it can go on again. */
#ifndef DECODER_CALLSTACK_CHECKPOINT_H
#define DECODER_CALLSTACK_CHECKPOINT_H

#include <btplug/callstack.h>

struct stack_state;

/* The frames that a saved state would hold, those of parked stacks included. */
size_t callstack_frame_total(const struct bt_callstack *stack);

/* NULL, and false, if memory is short. */
struct stack_state *callstack_save(const struct bt_callstack *stack);
bool callstack_restore(struct bt_callstack *stack, const struct stack_state *state);
void stack_state_free(struct stack_state *state);

#endif
