/*
 * Follows the values of one block symbolically. Most addresses, and many old values of registers,
 * are a sum of registers and a constant. The reader can work those out, so the log leaves them out.
 */
#ifndef CAPTURE_RECORDER_UNDO_SUMS_H
#define CAPTURE_RECORDER_UNDO_SUMS_H

#include "capture/recorder/undo/log.h"

enum {
	SUM_REGISTERS = WORD_ZERO /* the words before it can be terms */
};

/* base + index * scale + constant. A term is an IRTemp plus 1, or 0 if it is absent. */
struct sum {
	uint32_t base;
	uint32_t index;
	int64_t scale;
	uint64_t constant;
	uint8_t width; /* the bytes above this many are known to be zero */
};

struct sums {
	struct sum *temporaries;
	/* What each register holds now. The atom is NULL if that is not known. */
	struct held {
		IRExpr *atom;
		struct sum sum;
	} registers[SUM_REGISTERS];
};

void sums_init(struct sums *sums, const IRSB *block);

/* Takes note of an assignment to a temporary of the block. */
void sums_assign(struct sums *sums, IRTemp temporary, const IRExpr *value);

/* `atom` is a constant or a temporary of the block, or NULL for an unknown value. */
void sums_set_register(struct sums *sums, size_t word, IRExpr *atom);

struct sum sums_of(const struct sums *sums, const IRExpr *atom);

/* Puts a sum into an operation in terms of the registers, or returns false if it cannot be. */
bool sums_express(const struct sums *sums, struct sum sum, struct value_op *op);

#endif
