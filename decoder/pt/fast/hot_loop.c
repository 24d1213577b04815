/*
 * The hot loop. It takes the commonest packets and steps, with all that it needs in registers. Its
 * speed follows the number of instructions that it spends on a packet, so TNT packets and TIPs each
 * have a path of their own, and what is rare is left to functions that are not inlined.
 */
#include "decoder/pt/fast/filter_exits.h"
#include "decoder/pt/fast/recent_targets.h"
#include "decoder/pt/packet/quick_packets.h"

#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

enum progress {
	GOES_ON,
	LACKS_STEP, /* the next step is not among the recent ones */
	STOPS,      /* branches.c must take over */
};

/* This stays in registers, so its address must reach only inlined functions. */
struct loop_state {
	struct fast_decoder *fast;
	struct cache_slot *recent_steps;
	const uint8_t *at;
	uint32_t node; /* as a key, whose tag is set only when the loop ends */
	size_t count;
	uint64_t work;
};

INLINE const struct tnt_step *recent_step(const struct loop_state *loop, unsigned tnt)
{
	const struct cache_slot *slot = cache_recent_step(loop->recent_steps, loop->node, tnt);

	return likely(atomic_load_explicit(&slot->key, memory_order_relaxed) == loop->node + tnt)
		       ? (const struct tnt_step *)slot->value
		       : NULL;
}

INLINE enum progress leave_bits(struct loop_state *loop, unsigned tnt, enum progress progress)
{
	loop->node += tnt;
	return progress;
}

INLINE void add_step(struct loop_state *loop, const struct tnt_step *step)
{
	loop->node = step->node;
	loop->work += step->work;
	loop->fast->log.steps[loop->count++] = step->runs;
}

INLINE void add_edge(struct loop_state *loop, uint32_t target)
{
	step_log_add_edge(&loop->fast->log, loop->node, target);
	loop->node = target;
}

/* Whether a step pushes return sites is hard to predict, so they are always copied. */
INLINE void move_returns(struct fast_decoder *fast, const struct tnt_step *step, unsigned count)
{
	memcpy(&fast->returns[fast->return_count + 1], step->sites, sizeof(step->sites));
	fast->return_count = count;
}

INLINE enum progress follow_tnt(struct loop_state *loop, unsigned tnt)
{
	struct fast_decoder *fast = loop->fast;

	for (;;) {
		const struct tnt_step *step = recent_step(loop, tnt);
		unsigned return_count;

		if (unlikely(!step))
			return leave_bits(loop, tnt, LACKS_STEP);
		if (likely(step_is_plain(step))) {
			add_step(loop, step);
			return GOES_ON;
		}
		return_count = fast->return_count + (unsigned)step->rise;
		/* Unsigned, so this also catches a return on an empty stack, and INT8_MIN. */
		if (unlikely(return_count > RETURN_STACK_SIZE))
			return leave_bits(loop, tnt, STOPS);
		add_step(loop, step);
		if (step->end == STEP_DONE) {
			move_returns(fast, step, return_count);
			return GOES_ON;
		}
		fast->return_count = return_count;
		add_edge(loop, fast->returns[(size_t)return_count + 1]);
		if (!(tnt = step->rest))
			return GOES_ON;
		if (unlikely(step_log_is_full(&fast->log, loop->work)))
			return leave_bits(loop, tnt, STOPS);
	}
}

INLINE enum progress follow_tip(struct loop_state *loop, uint32_t target)
{
	struct fast_decoder *fast = loop->fast;
	const struct tnt_step *step = recent_step(loop, TNT_EMPTY);
	unsigned return_count;

	if (unlikely(!step)) {
		fast->waiting_target = target;
		return leave_bits(loop, TNT_EMPTY, LACKS_STEP);
	}
	return_count = fast->return_count + (unsigned)step->rise;
	if (unlikely(return_count > RETURN_STACK_SIZE)) {
		if (step->end != STEP_TIP_RETURN)
			return leave_bits(loop, TNT_EMPTY, STOPS);
		return_count = 0;
	}
	move_returns(fast, step, return_count);
	add_step(loop, step);
	add_edge(loop, target);
	return GOES_ON;
}

/* Whether the thread or its mappings will have changed after some more cycles. */
RARE bool context_expires(struct item_builder *builder, unsigned cycles)
{
	bool expires;

	builder->clock.cycles += cycles;
	expires = builder_context_expired(builder);
	builder->clock.cycles -= cycles;
	return expires;
}

/* Reads any padding and a TIP, if the loop can follow that. Returns the TIP's target, or 0. */
INLINE uint32_t read_tip(struct loop_state *loop, const uint8_t *at, unsigned cycles)
{
	struct fast_decoder *fast = loop->fast;
	struct item_builder *builder = &fast->builder;
	const unsigned padding = quick_padding_bits(word_at(at));
	/* The next packet's position waits for this, and a shift is quicker than a second load. */
	const uint8_t header = (uint8_t)(word_at(at) >> padding), *tip = at + padding / 8;
	uint64_t address;
	uint32_t target;

	if (unlikely(!is_quick_tip(header)) ||
	    (builder_context_can_expire(builder) && context_expires(builder, cycles)))
		return 0;
	address = ip_expand(header, word_at(tip + 1), builder->packets.last_ip);
	if (unlikely(!(target = target_find(fast, address))))
		return 0;
	builder->packets.last_ip = address;
	loop->at = tip + 1 + ip_size(header);
	return target;
}

/*
 * Passes the padding, timing packets and pauses at the builder's position. Returns false if
 * branches.c must read the next packet.
 */
RARE bool pass_other_packets(struct fast_decoder *fast, size_t step)
{
	struct item_builder *builder = &fast->builder;
	const uint8_t *before = builder->packets.at;
	const bool has_mtc = builder_pass_mtcs(builder);
	const uint8_t *at = builder->packets.at;

	if (at > fast->last_quick)
		return false;
	if (!has_mtc)
		return at != before || (is_tip_pgd(*at) && fast_pass_filter_exit(fast));
	if (!is_short_tnt(*at) && !is_quick_tip(*at))
		return is_cyc(*at);
	step_log_note_time(&fast->log, step, builder);
	return true;
}

INLINE enum progress pass_others(struct loop_state *loop)
{
	struct fast_decoder *fast = loop->fast;
	bool has_passed;

	fast->builder.packets.at = loop->at;
	fast->key = loop->node;
	has_passed = pass_other_packets(fast, loop->count);
	loop->at = fast->builder.packets.at;
	loop->node = fast->key;
	return has_passed ? GOES_ON : STOPS;
}

INLINE void take_cycles(const struct loop_state *loop, unsigned cycles)
{
	struct fast_decoder *fast = loop->fast;

	fast->builder.clock.cycles += cycles;
	step_log_take_cycles(&fast->log, loop->count, &fast->builder, cycles);
	step_log_note_time(&fast->log, loop->count, &fast->builder);
}

/* Follows a branch packet that has a CYC before it. */
INLINE enum progress follow_timed_packet(struct loop_state *loop)
{
	unsigned cycles;
	const uint8_t *packet = read_quick_cyc(loop->at, &cycles);
	uint32_t target;
	uint8_t header;

	if (unlikely(!packet))
		return STOPS;
	header = *packet;
	if (likely(!(header & 1)) && likely(header > 2)) {
		loop->at = packet + 1;
		take_cycles(loop, cycles);
		return follow_tnt(loop, header >> 1);
	}
	if (unlikely(!(target = read_tip(loop, packet, cycles))))
		return pass_others(loop);
	take_cycles(loop, cycles);
	return follow_tip(loop, target);
}

INLINE enum progress follow_packet(struct loop_state *loop)
{
	const uint8_t header = *loop->at;
	uint32_t target;

	if (is_short_tnt(header)) {
		loop->at++;
		return follow_tnt(loop, header >> 1);
	}
	if (is_cyc(header))
		return follow_timed_packet(loop);
	target = read_tip(loop, loop->at, 0);
	return likely(target) ? follow_tip(loop, target) : pass_others(loop);
}

bool fast_hot_loop(struct fast_decoder *fast)
{
	const unsigned tnt = cache_key_tag(fast->key);
	struct loop_state loop = { .fast = fast,
				   .recent_steps = fast->cache->recent_steps,
				   .at = fast->builder.packets.at,
				   .node = fast->key - tnt,
				   .count = fast->log.count,
				   .work = fast->log.work };
	enum progress progress =
		tnt == TNT_EMPTY ? follow_tip(&loop, fast->waiting_target) : follow_tnt(&loop, tnt);

	while (likely(progress == GOES_ON) && likely(!step_log_is_full(&fast->log, loop.work)) &&
	       likely(loop.at <= fast->last_quick))
		progress = follow_packet(&loop);
	fast->builder.packets.at = loop.at;
	fast->key = loop.node;
	fast->log.count = loop.count;
	fast->log.work = loop.work;
	return progress == LACKS_STEP;
}
