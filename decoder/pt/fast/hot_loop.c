/* The hot loop. It takes the commonest packets and steps, with all that it needs in registers. */
#include "decoder/pt/fast/state.h"

#define INLINE static inline __attribute__((always_inline))

/* Its address is given to no function that is not inlined. */
struct runner {
	struct fast *fast;
	const uint8_t *at;
	uint32_t node; /* as a key */
	unsigned tnt;  /* read and not yet followed, or 0 */
	size_t count;
	uint64_t work;
};

/* Leaves the target above the return stack, for its step to find as a return finds its site. */
INLINE bool read_tip(struct runner *runner)
{
	struct fast *fast = runner->fast;
	const uint64_t address = ip_read(runner->at, fast->flow.packets.last_ip);
	const struct recent_target *recent = memo_recent_target(fast->memo, address);

	if (unlikely(recent->address != address || recent->code != fast->code ||
		     flow_outlives_context(&fast->flow)))
		return false;
	fast->flow.packets.last_ip = address;
	fast->returns[fast->return_count + 1] = recent->node;
	runner->at += 1 + ip_size(*runner->at);
	runner->tnt = TNT_EMPTY;
	return true;
}

INLINE bool read_branch_packet(struct runner *runner)
{
	if (unlikely(!is_short_tnt(*runner->at)))
		return is_quick_tip(*runner->at) && read_tip(runner);
	runner->tnt = *runner->at++ >> 1;
	return true;
}

/* With a CYC of one or two bytes before it. */
INLINE bool read_timed_packet(struct runner *runner)
{
	const uint8_t *cyc = runner->at;
	const unsigned first = cyc[0], is_long = first >> 2 & 1, second = cyc[1] & -is_long;

	if (!is_cyc((uint8_t)first) || second & 1)
		return false;
	runner->at += 1 + is_long;
	/* The cycles could end a context, which a TIP has to know. */
	if (unlikely((!is_short_tnt(*runner->at) &&
		      runner->fast->flow.context.until != LAST_SIDEBAND_TIME) ||
		     !read_branch_packet(runner))) {
		runner->at = cyc;
		return false;
	}
	flow_add_cycles(&runner->fast->flow, first >> 3 | second << 4);
	stretch_mark(&runner->fast->stretch, runner->count, &runner->fast->flow, true);
	return true;
}

INLINE void add_step(struct runner *runner, const struct step *step)
{
	runner->node = step->node;
	runner->work += step->work;
	runner->fast->stretch.courses[runner->count++] = step->course;
	runner->tnt = 0;
}

/* One that calls, returns or takes a TIP. False if it is too much for this loop. */
INLINE bool take_moving_step(struct runner *runner, const struct step *step)
{
	struct fast *fast = runner->fast;
	const unsigned return_count = fast->return_count + (unsigned)step->rise;
	uint32_t *top = &fast->returns[fast->return_count];
	/* Before the sites overwrite it. */
	const uint32_t target = top[runner->tnt == TNT_EMPTY];

	/* Unsigned, so this also refuses a return on an empty stack, and a rise of INT8_MIN. */
	if (unlikely(return_count > RETURN_STACK_SIZE))
		return false;
	memcpy(top + 1, step->sites, sizeof(step->sites));
	fast->return_count = return_count;
	add_step(runner, step);
	if (step->end == STEP_DONE)
		return true;
	stretch_hop(&fast->stretch, runner->node, target);
	runner->node = target;
	runner->tnt = step->rest;
	return true;
}

INLINE bool run(struct runner *runner)
{
	struct fast *fast = runner->fast;
	struct memo_slot *recent = fast->memo->recent_steps;

	do {
		const struct memo_slot *slot = memo_recent_step(recent, runner->node, runner->tnt);
		const struct step *step = (const struct step *)slot->value;

		if (unlikely(atomic_load_explicit(&slot->key, memory_order_relaxed) !=
			     runner->node + runner->tnt))
			return true;
		if (likely(step_is_plain(step)))
			add_step(runner, step);
		else if (!take_moving_step(runner, step))
			break;
	} while (likely(!stretch_is_full(&fast->stretch, runner->work)) &&
		 (runner->tnt ||
		  (likely(runner->at <= fast->last_quick) &&
		   (likely(read_branch_packet(runner)) || read_timed_packet(runner)))));
	return false;
}

bool fast_sprint(struct fast *fast)
{
	const unsigned tnt = memo_key_tag(fast->key);
	struct runner runner = { fast, fast->flow.packets.at, fast->key - tnt,
				 tnt,  fast->stretch.count,   fast->stretch.work };
	const bool lacks_step = run(&runner);

	fast->flow.packets.at = runner.at;
	fast->key = runner.node + runner.tnt;
	fast->stretch.count = runner.count;
	fast->stretch.work = runner.work;
	return lacks_step;
}
