/*
 * The fast path, from the inside out: sprint.c is the hot loop; fast_branches.c follows what
 * else there is of branches and time; fast.c handles the events between them; and lanes.c
 * lets several segments take turns.
 */
#ifndef DECODER_PT_FAST_STATE_H
#define DECODER_PT_FAST_STATE_H

#include "decoder/pt/fast/fast_decoder.h"
#include "decoder/pt/fast/step_log.h"

enum {
	LONGEST_QUICK_PACKETS = 11 /* a CYC of two bytes, and a TIP */
};

enum outcome {
	OUTCOME_OK,
	OUTCOME_WAITS,      /* for the hot loop to take a step */
	OUTCOME_END,        /* of the packets, in the middle of something */
	OUTCOME_BAD_CODE,   /* in the current node */
	OUTCOME_NO_RETURN,  /* a compressed return whose call was not seen */
	OUTCOME_MISMATCH,   /* the packets do not fit the code */
	OUTCOME_BAD_PACKET, /* or one that only libipt understands */
	OUTCOME_OVERFLOW,
	OUTCOME_TOO_LONG,
	OUTCOME_NO_MEMORY,
};

struct fast_decoder {
	/*
	 * While branches are being followed, where execution stands. Its tag is the TNT bits
	 * that have been read and not yet followed, TNT_EMPTY for a TIP, or 0.
	 */
	uint32_t key;

	const uint8_t *last_quick; /* packets that begin here or before need no bounds check */
	unsigned return_count;
	uint32_t returns[1 + RETURN_STACK_SIZE + MAX_STEP_RUNS]; /* keys, from index 1 */

	struct item_builder builder;
	struct decode_cache *cache;
	struct fast_options options;
	struct block_node
		*node; /* where execution stands otherwise; NULL while tracing is off or lost */
	code_key code;
	bool follows_branches;
	bool has_lost_target; /* the key is of the last run, whose target is unknown */
	bool next_is_32bit;
	bool defers_tips; /* this segment has shown a TIP after the TNT bits that follow it */
	struct loop_detector detector; /* of the direct branches that one packet has led through */
	const uint8_t *detector_packet;
	struct step_log log; /* last, as it needs no clearing */
};

/*
 * Follows packets up to one that is not about branches or time, and returns it in `event`.
 * After OUTCOME_WAITS it goes on from wherever the hot loop has got to.
 */
enum outcome fast_follow_branches(struct fast_decoder *fast, struct packet *event);

/* Goes on at an address, in the current context and the mode last announced. */
enum outcome fast_land(struct fast_decoder *fast, uint64_t address);

void fast_push_return(struct fast_decoder *fast, uint32_t site);

/*
 * Goes on from a key that has a tag, for as long as it can. True if it has stopped only
 * because its next step is not among the memo's recent ones.
 */
bool fast_hot_loop(struct fast_decoder *fast);

static inline bool is_quick_tip(uint8_t byte)
{
	return is_tip(byte) && ip_size(byte);
}

/* fast.c: the decoder of one segment, of which its `struct fast` is a part. */

/* NULL if memory is short. */
struct fast_decoder *fast_new(struct decode_cache *cache, const struct pt_trace *trace,
			      struct fast_task *task);

void fast_free(struct fast_decoder *fast);

/* Decodes until it waits for the hot loop. False if it has done its task, and is to be freed. */
bool fast_continue(struct fast_decoder *fast);

#endif
