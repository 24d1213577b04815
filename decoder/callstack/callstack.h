/* What random access needs of a call stack, beyond the public interface. */
#ifndef DECODER_CALLSTACK_CALLSTACK_H
#define DECODER_CALLSTACK_CALLSTACK_H

#include <btplug/callstack.h>

/* Returns the least depth that any of the items has changed it to. */
int64_t callstack_apply_batch(struct bt_callstack *stack, const struct bt_batch *batch);

/* Makes the stack what it is inside the run that will be applied next. */
void callstack_enter_run(struct bt_callstack *stack, const struct bt_item *run);

#endif
