/* What random access needs of a call stack, beyond the public interface. */
#ifndef DECODER_HISTORY_CALLSTACK_H
#define DECODER_HISTORY_CALLSTACK_H

#include <btplug/callstack.h>

struct stack_state;

/* The frames that a saved state would hold, those of parked stacks included. */
size_t callstack_weight(const struct bt_callstack *stack);

/* NULL, and false, if memory is short. */
struct stack_state *callstack_save(const struct bt_callstack *stack);
bool callstack_restore(struct bt_callstack *stack, const struct stack_state *state);
void stack_state_free(struct stack_state *state);

/* Returns the least depth that any of the items has changed it to. */
int64_t callstack_apply_batch(struct bt_callstack *stack, const struct bt_batch *batch);

/* Makes the stack what it is inside the run that will be applied next. */
void callstack_enter_run(struct bt_callstack *stack, const struct bt_item *run);

#endif
