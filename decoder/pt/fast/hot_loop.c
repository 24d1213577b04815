/* The hot loop. It takes the commonest packets and steps, with all that it needs in registers. */
#include "decoder/pt/fast/filter_exits.h"
#include "decoder/pt/fast/quick_packets.h"
#include "decoder/pt/fast/recent_targets.h"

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
	const uint8_t *at = loop->at = skip_quick_padding(loop->at);
	uint64_t address;
	uint32_t target;

	if (unlikely(!is_quick_tip(*at) || builder_context_expired(&fast->builder)))
		return false;
	address = ip_read(at, fast->builder.packets.last_ip);
	if (unlikely(!(target = target_find(fast, address))))
		return false;
	fast->builder.packets.last_ip = address;
	fast->returns[fast->return_count + 1] = target;
	loop->at += 1 + ip_size(*at);
	loop->tnt = TNT_EMPTY;
	return true;
}

INLINE bool read_tnt(struct loop_state *loop)
{
	if (unlikely(!is_short_tnt(*loop->at)))
		return false;
	loop->tnt = *loop->at++ >> 1;
	return true;
}

/* Reads a branch packet that has a CYC before it. */
INLINE bool read_timed_packet(struct loop_state *loop)
{
	struct item_builder *builder = &loop->fast->builder;
	const uint8_t *cyc = loop->at;
	unsigned cycles;

	if (unlikely(!(loop->at = read_quick_cyc(cyc, &cycles)))) {
		loop->at = cyc;
		return false;
	}
	/* The cycles could take the clock past a context switch, which a TIP has to check. */
	builder->clock.cycles += cycles;
	if (unlikely(!read_tnt(loop) && !read_tip(loop))) {
		builder->clock.cycles -= cycles;
		loop->at = cyc;
		return false;
	}
	builder->cycles += cycles;
	step_log_mark(&loop->fast->log, loop->count, builder, true);
	return true;
}

INLINE bool read_branch_packet(struct loop_state *loop)
{
	return read_tnt(loop) || (is_cyc(*loop->at) ? read_timed_packet(loop) : read_tip(loop));
}

/* Applies an MTC and any CYC before it, and returns the position after them, or else `at`. */
static const uint8_t *pass_mtc(struct item_builder *builder, const uint8_t *at)
{
	unsigned cycles;
	const uint8_t *after_cyc = read_quick_cyc(at, &cycles);
	const uint8_t *mtc = after_cyc ? skip_quick_padding(after_cyc) : at;

	if (*mtc != MTC_HEADER || builder->clock.needs_calibration)
		return at;
	builder_add_cycles(builder, after_cyc ? cycles : 0);
	clock_apply(&builder->clock, &(struct packet){ .type = PACKET_MTC, .value = mtc[1] });
	return mtc + MTC_SIZE;
}

INLINE bool pass_filter_exit(struct loop_state *loop)
{
	const uint32_t entry = fast_pass_filter_exit(loop->fast, loop->node, loop->at);

	if (!entry)
		return false;
	loop->node = entry;
	loop->at = loop->fast->builder.packets.at;
	return true;
}

/* Reads the next branch packet, and passes the padding, MTC packets and pauses before it. */
INLINE bool read_packets(struct loop_state *loop)
{
	struct fast_decoder *fast = loop->fast;

	for (size_t marks_at_mtc = SIZE_MAX; likely(loop->at <= fast->last_quick);) {
		const uint8_t *before = loop->at, *after_mtc;

		if (likely(read_branch_packet(loop))) {
			if (unlikely(marks_at_mtc != SIZE_MAX) &&
			    marks_at_mtc == fast->log.mark_count)
				step_log_mark(&fast->log, loop->count, &fast->builder, false);
			return true;
		}
		if (is_tip_pgd(*loop->at)) {
			if (!pass_filter_exit(loop))
				break;
		} else if (loop->at == before) {
			if ((after_mtc = pass_mtc(&fast->builder, before)) == before)
				break;
			loop->at = after_mtc;
			marks_at_mtc = fast->log.mark_count;
		}
	}
	return false;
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
	unsigned return_count = fast->return_count + (unsigned)step->rise;
	uint32_t *top = &fast->returns[fast->return_count];
	/* Read this before the new return sites overwrite it. */
	const uint32_t target = top[loop->tnt == TNT_EMPTY];

	/* Unsigned, so this also catches a return on an empty stack, and a rise of INT8_MIN. */
	if (unlikely(return_count > RETURN_STACK_SIZE)) {
		if (step->end != STEP_TIP_RETURN)
			return false;
		return_count = 0;
	}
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
		 (loop->tnt || read_packets(loop)));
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
