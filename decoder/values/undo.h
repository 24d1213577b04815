/* Undoes the records of one chunk. Each function returns false if the values have failed. */
#ifndef DECODER_VALUES_UNDO_H
#define DECODER_VALUES_UNDO_H

#include "decoder/values/values.h"

/* Sets the threads to their end state. */
bool undo_init(struct bt_values *values);

/* Undoes the first chunk that has not been visited. The state must be at that chunk's end. */
bool undo_visit(struct bt_values *values);

/* Undoes the visited chunk at whose end the state is, and lists its steps. */
bool undo_in_steps(struct bt_values *values);

#endif
