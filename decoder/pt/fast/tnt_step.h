/*
 * A step is the cached effect of up to six TNT bits from one node: the runs that they complete, the
 * return addresses that they push, and the node where they end. A step stops right after its last
 * bit, because an interrupt may come next. A step with no bits goes through the branch that a TIP
 * belongs to.
 */
#ifndef DECODER_PT_FAST_TNT_STEP_H
#define DECODER_PT_FAST_TNT_STEP_H

#include "decoder/pt/fast/block_graph.h"

enum {
	MAX_STEP_RUNS = 48,
	NEAR_SITES = 2,
	WORK_INSNS_SHIFT = 16,
	SUMMARY_RUNS = 3,
};

/* How a step ends. The order matters: those up to STEP_TIP_FAR have used a bit or a TIP. */
enum step_end {
	STEP_DONE,       /* at `node`, with no bits left */
	STEP_RETURN,     /* `node` is a compressed return, to a call from before the step */
	STEP_TIP,        /* `node` is a near branch, whose target is in a TIP */
	STEP_TIP_RETURN, /* likewise, a return to a call from before the step */
	STEP_TIP_FAR,    /* likewise, any other branch */
	STEP_DEFERRED,   /* at `node`, which needs a TIP, although there are bits left */
	STEP_LONG,       /* at `node`, after as many direct branches as a step holds */
	STEP_BAD_CODE,   /* the code of `node` cannot be decoded */
	STEP_MISMATCH,   /* the bits do not fit the code */
};

/* The part of a step that the hot loop needs. It is a cache entry, whose tag is the TNT bits. */
struct __attribute__((packed, may_alias)) tnt_step {
	uint32_t node; /* as a key, like the sites */
	/*
	 * Two counts that add up as one number: the instructions, and in the low 16 bits the runs
	 * plus 1.
	 */
	uint64_t work;
	uint32_t sites[NEAR_SITES]; /* the first return addresses that it pushes */
	cache_ref runs;
	uint8_t pushes;
	uint8_t end; /* enum step_end */
	/* Change in the return stack's depth; INT8_MIN if the hot loop must not take it. */
	int8_t rise;
	uint8_t rest; /* the bits that it did not use, or 0 */
};

/*
 * The part of a step that is needed to list or count its runs. The timed branch is the one that a
 * preceding CYC packet times: the branch of the step's first bit, or of its TIP.
 */
struct step_runs {
	uint8_t count;       /* includes a final return or indirect branch */
	uint8_t fixed_count; /* excludes a final run whose target varies */
	uint8_t runs_before_timed;
	bool has_kept_run : 1; /* some run is not filtered out */
	bool has_timed_branch : 1;
	uint32_t insns_to_timed; /* within the timed branch's run */
	/* The runs, the step's end node, then the keys of further return sites. */
	cache_ref nodes[];
};

struct kept_run {
	cache_ref node;
	cache_ref target; /* the node that its branch leads to; 0 if that varies */
};

/*
 * The runs of a step that are not filtered out. In a cache that filters, this lies just before the
 * step's struct step_runs.
 */
struct __attribute__((aligned(CACHE_GRAIN))) step_summary {
	struct kept_run runs[SUMMARY_RUNS];
	uint8_t ends[SUMMARY_RUNS]; /* the step's instructions up to the end of each */
	uint8_t insns;
	uint8_t count; /* above SUMMARY_RUNS if the step does not fit */
};

/* Whether a step pushes nothing and uses all its bits, tested with one comparison. */
static inline bool step_is_plain(const struct tnt_step *step)
{
	return (step->pushes | step->end << 8) == STEP_DONE << 8;
}

/* This relies on the order of enum step_end. */
static inline bool step_takes_tip(const struct tnt_step *step)
{
	return step->end >= STEP_TIP && step->end <= STEP_TIP_FAR;
}

/* Returns the index in `nodes` of a return site beyond the first NEAR_SITES. */
static inline size_t step_runs_site(const struct step_runs *step_runs, unsigned push)
{
	return step_runs->count + 1 + push - NEAR_SITES;
}

static inline const struct step_runs *step_runs_at(const uint8_t *arena, cache_ref ref)
{
	return (const struct step_runs *)(arena + ref);
}

static inline const struct step_summary *step_summary_at(const uint8_t *arena, cache_ref ref)
{
	return (const struct step_summary *)(arena + ref) - 1;
}

static inline struct kept_run step_kept_run(const struct step_runs *step_runs, size_t index)
{
	return (struct kept_run){ step_runs->nodes[index], index < step_runs->fixed_count
								   ? step_runs->nodes[index + 1]
								   : 0 };
}

const struct tnt_step *step_fetch(struct decode_cache *cache, uint32_t node, unsigned tnt);

/*
 * Finds or makes the step from the node with this key. The result is valid until the next lookup.
 * Returns NULL on allocation failure.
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
