/* Numbers the calls of all copies of a function. See <btplug/copy_calls.h>. */
#ifndef DECODER_HISTORY_COPY_CALLS_H
#define DECODER_HISTORY_COPY_CALLS_H

#include "decoder/callstack/copy_call_filter.h"

/*
 * Finds the thread of the call that a walk's selection names, and its number there. If there is no
 * such call, `id->number` is 0, and `count` is how many calls there are.
 */
bool copy_call_find_id(const struct bt_recording *recording, const struct bt_walk *walk,
		       struct copy_call_id *id, uint64_t *count, struct bt_error *error);

#endif
