/*
 * What up to six TNT bits do from a node, worked out once: the runs that they
 * close, the return addresses that they leave, and where they end. A step stops
 * right after its last bit, because an interrupt may come next. With no bits,
 * it goes through the branch that a TIP belongs to.
 */
#ifndef DECODER_PT_FAST_TNT_STEP_H
#define DECODER_PT_FAST_TNT_STEP_H

#include "decoder/pt/fast/block_graph.h"

enum {
	MAX_STEP_RUNS = 48,
	NEAR_SITES = 2,
	WORK_INSNS_SHIFT = 16,
};

/* Those that have used a bit or a TIP come first, and are told by comparing. */
enum step_end {
	STEP_DONE,       /* at `node`, with no bits left */
	STEP_RETURN,     /* `node` is a compressed return, to a call from before the step */
	STEP_TIP,        /* `node` is a near jump or call, whose target is in a TIP */
	STEP_TIP_RETURN, /* likewise, a return */
	STEP_TIP_FAR,    /* likewise, any other branch */
	STEP_DEFERRED,   /* at `node`, which needs a TIP, although there are bits left */
	STEP_LONG,       /* at `node`, after as many direct branches as a step holds */
	STEP_BAD_CODE,   /* the code fails in `node` */
	STEP_MISMATCH,   /* the bits do not fit the code */
};

/* All that the hot loop needs. It is the value of a slot whose tag is the bits. */
struct __attribute__((packed, may_alias)) tnt_step {
	uint32_t node; /* as a key, like the sites */
	/* Adds up as one number: its instructions, and below them one more than its runs. */
	uint64_t work;
	uint32_t sites[NEAR_SITES]; /* the first that it pushes */
	cache_ref runs;
	uint8_t pushes;
	uint8_t end;  /* enum step_end */
	int8_t rise;  /* of the return stack; INT8_MIN if it is not for the hot loop to take */
	uint8_t rest; /* the bits that it did not use, or 0 */
};

/*
 * The rest of a step, for those who list or count its runs. Its moment is the branch
 * that a CYC packet times: that of its first bit, or of its TIP.
 */
struct step_runs {
	uint8_t count;       /* a closing return or indirect branch included */
	uint8_t fixed_count; /* all but one whose target varies */
	uint8_t runs_before_timed;
	bool has_kept_run : 1; /* one that is not sifted out */
	bool has_timed_branch : 1;
	uint32_t insns_to_timed; /* of the run that it is in */
	cache_ref nodes[];       /* the runs; the step's node; then, as keys, any more sites */
};

/* As one comparison. */
static inline bool step_is_plain(const struct tnt_step *step)
{
	return (step->pushes | step->end << 8) == STEP_DONE << 8;
}

/* In the order of enum step_end. */
static inline bool step_takes_tip(const struct tnt_step *step)
{
	return step->end >= STEP_TIP && step->end <= STEP_TIP_FAR;
}

/* The index in a course's nodes of a site that is not near. */
static inline size_t step_runs_site(const struct step_runs *step_runs, unsigned push)
{
	return step_runs->count + 1 + push - NEAR_SITES;
}

static inline const struct step_runs *step_runs_at(const uint8_t *arena, cache_ref ref)
{
	return (const struct step_runs *)(arena + ref);
}

const struct tnt_step *step_fetch(struct decode_cache *cache, uint32_t node, unsigned tnt);

/*
 * `node` is a key. The step is one of the memo's recent ones, until another is found.
 * NULL if memory is short.
 */
static inline const struct tnt_step *step_find(struct decode_cache *cache, uint32_t node,
					       unsigned tnt)
{
	const struct cache_slot *slot = cache_recent_step(cache->recent_steps, node, tnt);

	return atomic_load_explicit(&slot->key, memory_order_relaxed) == node + tnt
		       ? (const struct tnt_step *)slot->value
		       : step_fetch(cache, node, tnt);
}

#endif
