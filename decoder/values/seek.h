#ifndef DECODER_VALUES_SEEK_H
#define DECODER_VALUES_SEEK_H

#include "decoder/values/values.h"

/* Returns the slot that a bt_thread.index has at the current moment, or 0 if it has none. */
uint32_t seek_slot_of(struct bt_values *values, uint32_t thread);

#endif
