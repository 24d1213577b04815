/*
 * The fast path in two halves: fast_branches.c is the hot loop, which follows
 * TNT and TIP packets into stretches of steps, and fast.c handles the events between them.
 */
#ifndef DECODER_PT_FAST_H
#define DECODER_PT_FAST_H

#include "decoder/pt/decode.h"

enum {
	RETURN_STACK_SIZE = 64 /* as in the processor */
};

enum outcome {
	OUTCOME_OK,
	OUTCOME_END,        /* of the packets, in the middle of something */
	OUTCOME_BAD_CODE,   /* in the current node */
	OUTCOME_NO_RETURN,  /* a compressed return whose call was not seen */
	OUTCOME_MISMATCH,   /* the packets do not fit the code */
	OUTCOME_BAD_PACKET, /* or one that only libipt understands */
	OUTCOME_OVERFLOW,
	OUTCOME_TOO_LONG,
	OUTCOME_NO_MEMORY,
};

struct fast {
	struct flow flow;
	struct memo *memo;
	struct fast_options options;
	struct node *node; /* where execution stands; NULL while tracing is off or lost */
	code_key code;
	bool next_is_32bit;
	bool defers_tips;      /* this segment has shown a TIP after the TNT bits that follow it */
	bool has_changed_code; /* so a return may lead to a node of other code */
	uint8_t return_top;
	unsigned return_count;
	uint32_t returns[UINT8_MAX + 1]; /* keys; a ring with room to write beyond its top */
	struct lap lap; /* of the direct branches that one packet has led through */
	const uint8_t *lap_packet;
};

/* Follows packets up to one that is not about branches or time, and returns it in `event`. */
enum outcome fast_follow_branches(struct fast *fast, struct packet *event);

/* Goes on at an address, in the current context and the mode last announced. */
enum outcome fast_land(struct fast *fast, uint64_t address);

#endif
