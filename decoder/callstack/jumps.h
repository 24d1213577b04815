/*
 * Works out what a jump, or a return that matches no call, does to a call stack: tail calls,
 * longjmp, exceptions, retpolines and stack switches.
 */
#ifndef DECODER_CALLSTACK_JUMPS_H
#define DECODER_CALLSTACK_JUMPS_H

#include "decoder/callstack/stack_state.h"

enum bt_transfer apply_jump(struct bt_callstack *stack, const struct bt_space *space,
			    const struct bt_item *item, bool direct);

/* `called` is the index of the frame that the return should have left. */
enum bt_transfer apply_stray_return(struct bt_callstack *stack, const struct bt_space *space,
				    const struct bt_item *item, size_t called);

#endif
