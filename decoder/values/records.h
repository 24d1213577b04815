/*
 * Undoes the records that translated code has written. Visiting a whole log must take no longer
 * than recording it did, so each kind of record gets a plan that leaves out all that a visit does
 * not need: the marks of instructions, and values of registers that are replaced again unread.
 */
#ifndef DECODER_VALUES_RECORDS_H
#define DECODER_VALUES_RECORDS_H

#include "decoder/base/arena.h"
#include "decoder/values/overlay.h"

enum {
	WORD_TICK = WORD_COUNT /* in a thread's page of registers */
};

/* Zero-initialize it. */
struct record_plans {
	struct record_plan **by_last_op;
	struct arena arena;
};

void record_plans_free(struct record_plans *plans);

/*
 * Undoes one operation that is not the mark of an instruction. `data` is its data in the record.
 * Returns false if that is damaged.
 */
bool records_undo_op(struct overlay *overlay, struct overlay_page *registers,
		     const struct value_op *op, const uint8_t *data);

/*
 * Undoes the records that end at `at`, back to `start` or to an event, and returns where they
 * begin. All lines of the registers must have been touched. Returns NULL if a record is damaged, or
 * if `lacks_memory` is set in the overlay.
 */
const uint8_t *records_undo(struct record_plans *plans, struct overlay *overlay,
			    struct overlay_page *registers, const uint8_t *start,
			    const uint8_t *at);

#endif
