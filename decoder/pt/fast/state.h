/*
 * The state that the parts of the fast path share. From the inside out: hot_loop.c takes the
 * commonest packets; branches.c follows the other branch and timing packets; events.c handles the
 * events between branches, and recovery.c the errors; segment_decoder.c takes a segment from start
 * to end; and interleave.c lets several segments take turns.
 */
#ifndef DECODER_PT_FAST_STATE_H
#define DECODER_PT_FAST_STATE_H

#include "decoder/pt/fast/fast_decoder.h"
#include "decoder/pt/fast/step_log.h"

enum outcome {
	OUTCOME_OK,
	OUTCOME_WAITS,      /* the hot loop is to take the next step */
	OUTCOME_END,        /* the packets ended in the middle of something */
	OUTCOME_BAD_CODE,   /* the current node's code cannot be decoded */
	OUTCOME_NO_RETURN,  /* a compressed return whose call was not seen */
	OUTCOME_MISMATCH,   /* the packets do not fit the code */
	OUTCOME_BAD_PACKET, /* invalid, or understood only by libipt */
	OUTCOME_OVERFLOW,
	OUTCOME_TOO_LONG,
	OUTCOME_NO_MEMORY,
};

struct fast_decoder {
	/*
	 * The key of the current node while branches are being followed. Its tag holds the TNT bits
	 * that have been read but not yet followed, TNT_EMPTY for a TIP, or 0.
	 */
	uint32_t key;
	uint32_t waiting_target; /* the key of that TIP's target, if the hot loop is to follow it */

	const uint8_t *last_quick; /* packets that begin here or before need no bounds check */
	unsigned return_count;
	uint32_t returns[1 + RETURN_STACK_SIZE + MAX_STEP_RUNS]; /* keys, from index 1 */

	struct item_builder builder;
	struct decode_cache *cache;
	struct fast_options options;
	/* The current node at other times; NULL while tracing is off or lost. */
	struct block_node *node;
	uint32_t code_number; /* stands for `code` among the recent targets; never 0 */
	code_key code;        /* of the address space, and never of a shared text */
	bool follows_branches;
	bool has_lost_target; /* `key` is the last run, whose target is unknown */
	bool next_is_32bit;
	bool defers_tips; /* this segment has shown a TIP after the TNT bits that follow it */
	/* PIPs since the last branch packet. Each belongs to a mov to CR3 or a far branch. */
	unsigned unbound_pips;
	/* Covers the direct branches that one packet has led through. */
	struct loop_detector detector;
	const uint8_t *detector_packet;
	/* The rest is not cleared between segments. */
	struct step_log log;
	struct relocation relocation;
};

/* Returns what to add to a node's addresses, to get those of the decoder's address space. */
static inline uint64_t fast_shift(const struct fast_decoder *fast, const struct block_node *node)
{
	return fast->relocation.shifts[node->text];
}

/*
 * Follows packets up to one that is not about branches or time, and returns that one in `event`.
 * After OUTCOME_WAITS, the next call continues from wherever the hot loop stopped.
 */
enum outcome fast_follow_branches(struct fast_decoder *fast, struct packet *event);

/* Continues at an address, in the current context and the mode that MODE.Exec last stated. */
enum outcome fast_land(struct fast_decoder *fast, uint64_t address);

void fast_push_return(struct fast_decoder *fast, uint32_t site);

/*
 * Takes as many steps as it can, from a key that has a tag. Returns true if it stopped only because
 * the next step is not among the cache's recent steps.
 */
bool fast_hot_loop(struct fast_decoder *fast);

/* The rest is in segment_decoder.c, where a struct fast_decoder is part of a segment's decoder. */

/* Returns the decoder that a cache keeps for a lane, or NULL on allocation failure. */
struct fast_decoder *fast_in_lane(struct decode_cache *cache, size_t lane);

void fast_begin(struct fast_decoder *fast, struct decode_cache *cache, const struct pt_trace *trace,
		struct fast_task *task);

/* Decodes until the hot loop can take over. Returns false when the task is done. */
bool fast_continue(struct fast_decoder *fast);

#endif
