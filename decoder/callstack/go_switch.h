/* What Go's switches between goroutines and its scheduler do to a call stack. */
#ifndef DECODER_CALLSTACK_GO_SWITCH_H
#define DECODER_CALLSTACK_GO_SWITCH_H

#include "decoder/callstack/stack_state.h"

/*
 * Leaves the stack for the one that goes on at an address. That has the frames that the stack's
 * goroutine source knows of, or else unknown callers.
 */
enum bt_transfer switch_goroutine(struct bt_callstack *stack, uint64_t address);

#endif
