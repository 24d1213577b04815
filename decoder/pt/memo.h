/*
 * What up to six TNT bits do from a node, worked out once: the runs that they
 * close, the return addresses that they leave, and where they end. A step stops
 * right after its last bit, because an interrupt may come next. With no bits,
 * it goes to the branch that a TIP belongs to.
 */
#ifndef DECODER_PT_MEMO_H
#define DECODER_PT_MEMO_H

#include "decoder/pt/graph.h"

#include <support/util.h>

enum {
	MAX_STEP_RUNS = 48,
	NO_FIRST_BIT = UINT8_MAX,
};

enum step_end {
	STEP_DONE,     /* at `node`, with no bits left */
	STEP_RETURN,   /* `node` is a compressed return, to a call from before the step */
	STEP_INDIRECT, /* `node` is a branch whose target is in a TIP */
	STEP_LONG,     /* at `node`, after as many direct branches as a step holds */
	STEP_BAD_CODE, /* the code fails in `node` */
	STEP_MISMATCH, /* the bits do not fit the code */
};

struct step {
	uint64_t key;
	struct node *node;
	uint32_t insns; /* of the runs */
	uint32_t list;  /* in memo.lists: the runs, then the return sites, then the first bit's node
			 */
	uint8_t runs;   /* a closing return or indirect branch included */
	uint8_t pushes;
	uint8_t rest; /* the bits that it did not use */
	uint8_t end;  /* enum step_end */
	uint8_t runs_before_first_bit;
};

struct memo {
	struct graph graph;
	struct step *steps; /* an open-addressed table */
	size_t mask;
	size_t count;
	VEC(struct node *) lists;
};

/* False if memory is short. Forgets everything once it has grown large, so no node may be held. */
bool memo_prepare(struct memo *memo);
void memo_free(struct memo *memo);

/* Valid until the next is made. NULL if memory is short. */
const struct step *memo_make_step(struct memo *memo, struct node *node, unsigned tnt);

static inline uint64_t step_key(const struct node *node, unsigned tnt)
{
	return (uintptr_t)node << 8 | tnt;
}

static inline struct step *memo_slot(const struct memo *memo, uint64_t key)
{
	for (size_t i = key * 0x9e3779b97f4a7c15U >> 40;; i++) {
		struct step *step = &memo->steps[i & memo->mask];

		if (likely(step->key == key) || !step->key)
			return step;
	}
}

static inline const struct step *memo_step(struct memo *memo, struct node *node, unsigned tnt)
{
	const uint64_t key = step_key(node, tnt);
	const struct step *step = memo_slot(memo, key);

	return likely(step->key == key) ? step : memo_make_step(memo, node, tnt);
}

#endif
