/*
 * Ties the log to the branch history. The trace stamps each pause with the clock that names the
 * log's stints, so the times of items say which stint they belong to. Within a stint, both sides
 * count instructions: from its end back to a gap, and from its start up to a gap.
 *
 * These functions may visit more of the log, which moves the state. That can also move the stints
 * in memory, so a stint is named by its slot and its index there.
 */
#ifndef DECODER_VALUES_TIE_H
#define DECODER_VALUES_TIE_H

#include "decoder/values/values.h"

struct log_place {
	uint32_t slot;
	size_t stint;
	uint64_t tick;
};

static inline struct stint *stint_of(const struct bt_values *values, struct log_place place)
{
	return &values->slots.items[place.slot].stints.items[place.stint];
}

enum bt_seek tie_find_place(struct bt_values *values, struct bt_position position,
			    struct log_place *place);

/* Returns the thread that a stint belongs to, or BT_ANY_THREAD. */
uint32_t tie_thread(struct bt_values *values, struct log_place place);

/*
 * Gives the position of the instruction at a place. At the end of a stint, that is the position
 * past its last instruction if there is one, and otherwise the position of that instruction.
 */
bool tie_find_position(struct bt_values *values, struct log_place place,
		       struct bt_position *position);

/* Finds the newest stint of a slot that ends at or before a tick, and its nearest place. */
bool tie_place_at_tick(struct bt_values *values, uint32_t slot, uint64_t tick,
		       struct log_place *place);

void tie_free(struct stint_tie *tie);

#endif
