/* Moves the state through the log. Each function returns false if the values have failed. */
#ifndef DECODER_VALUES_MOMENTS_H
#define DECODER_VALUES_MOMENTS_H

#include "decoder/values/values.h"

/* Moves to the end of a chunk, which may be one past the oldest. */
bool moments_go_to_chunk(struct bt_values *values, uint32_t chunk);

/* Moves to some step of a chunk, so that values->steps are that chunk's. */
bool moments_open_chunk(struct bt_values *values, uint32_t chunk);

/* In the open chunk, moves to the moment at which `step` steps are undone. */
void moments_go_to_step(struct bt_values *values, size_t step);

/* Visits one more chunk, and moves to its start. Returns false too if there is none. */
bool moments_visit_more(struct bt_values *values);

#endif
