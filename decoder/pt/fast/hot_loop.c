/* The hot loop. It takes the commonest packets and steps, with all that it needs in registers. */
#include "decoder/pt/fast/state.h"

#define INLINE static inline __attribute__((always_inline))

/* This stays in registers, so its address must reach only inlined functions. */
struct loop_state {
	struct fast_decoder *fast;
	const uint8_t *at;
	uint32_t node; /* as a key */
	unsigned tnt;  /* read and not yet followed, or 0 */
	size_t count;
	uint64_t work;
};

/*
 * Stores the TIP's target just above the return stack, so that its step reads it like a return
 * site.
 */
INLINE bool read_tip(struct loop_state *loop)
{
	struct fast_decoder *fast = loop->fast;
	const uint64_t address = ip_read(loop->at, fast->builder.packets.last_ip);
	const struct recent_target *recent = cache_recent_target(fast->cache, address);

	if (unlikely(recent->address != address || recent->code != fast->code ||
		     builder_context_expired(&fast->builder)))
		return false;
	fast->builder.packets.last_ip = address;
	fast->returns[fast->return_count + 1] = recent->node;
	loop->at += 1 + ip_size(*loop->at);
	loop->tnt = TNT_EMPTY;
	return true;
}

INLINE bool read_branch_packet(struct loop_state *loop)
{
	if (unlikely(!is_short_tnt(*loop->at)))
		return is_quick_tip(*loop->at) && read_tip(loop);
	loop->tnt = *loop->at++ >> 1;
	return true;
}

/* Reads a branch packet that has a CYC of one or two bytes before it. */
INLINE bool read_timed_packet(struct loop_state *loop)
{
	const uint8_t *cyc = loop->at;
	const unsigned first = cyc[0], is_long = first >> 2 & 1, second = cyc[1] & -is_long;

	if (!is_cyc((uint8_t)first) || second & 1)
		return false;
	loop->at += 1 + is_long;
	/* The cycles could take the clock past a context switch, which a TIP has to check. */
	if (unlikely((!is_short_tnt(*loop->at) &&
		      loop->fast->builder.context.until != LAST_SIDEBAND_TIME) ||
		     !read_branch_packet(loop))) {
		loop->at = cyc;
		return false;
	}
	builder_add_cycles(&loop->fast->builder, first >> 3 | second << 4);
	step_log_mark(&loop->fast->log, loop->count, &loop->fast->builder, true);
	return true;
}

INLINE void add_step(struct loop_state *loop, const struct tnt_step *step)
{
	loop->node = step->node;
	loop->work += step->work;
	loop->fast->log.steps[loop->count++] = step->runs;
	loop->tnt = 0;
}

/* Takes a step that calls, returns or uses a TIP. Returns false if branches.c must take it. */
INLINE bool take_moving_step(struct loop_state *loop, const struct tnt_step *step)
{
	struct fast_decoder *fast = loop->fast;
	const unsigned return_count = fast->return_count + (unsigned)step->rise;
	uint32_t *top = &fast->returns[fast->return_count];
	/* Read this before the new return sites overwrite it. */
	const uint32_t target = top[loop->tnt == TNT_EMPTY];

	/* Unsigned, so this also refuses a return on an empty stack, and a rise of INT8_MIN. */
	if (unlikely(return_count > RETURN_STACK_SIZE))
		return false;
	memcpy(top + 1, step->sites, sizeof(step->sites));
	fast->return_count = return_count;
	add_step(loop, step);
	if (step->end == STEP_DONE)
		return true;
	step_log_add_edge(&fast->log, loop->node, target);
	loop->node = target;
	loop->tnt = step->rest;
	return true;
}

INLINE bool run(struct loop_state *loop)
{
	struct fast_decoder *fast = loop->fast;
	struct cache_slot *recent = fast->cache->recent_steps;

	do {
		const struct cache_slot *slot = cache_recent_step(recent, loop->node, loop->tnt);
		const struct tnt_step *step = (const struct tnt_step *)slot->value;

		if (unlikely(atomic_load_explicit(&slot->key, memory_order_relaxed) !=
			     loop->node + loop->tnt))
			return true;
		if (likely(step_is_plain(step)))
			add_step(loop, step);
		else if (!take_moving_step(loop, step))
			break;
	} while (likely(!step_log_is_full(&fast->log, loop->work)) &&
		 (loop->tnt || (likely(loop->at <= fast->last_quick) &&
				(likely(read_branch_packet(loop)) || read_timed_packet(loop)))));
	return false;
}

bool fast_hot_loop(struct fast_decoder *fast)
{
	const unsigned tnt = cache_key_tag(fast->key);
	struct loop_state loop = { fast, fast->builder.packets.at, fast->key - tnt,
				   tnt,  fast->log.count,          fast->log.work };
	const bool lacks_step = run(&loop);

	fast->builder.packets.at = loop.at;
	fast->key = loop.node + loop.tnt;
	fast->log.count = loop.count;
	fast->log.work = loop.work;
	return lacks_step;
}
