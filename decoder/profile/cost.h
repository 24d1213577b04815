/* Adds up the cycles and time of runs, after attribution (settle.h) has given each its share. */
#ifndef DECODER_PROFILE_COST_H
#define DECODER_PROFILE_COST_H

#include <btplug/profile.h>
#include <btplug/settle.h>
#include <support/prorate.h>

/*
 * The cost of one execution of a sequence of runs, or of parts of runs. Zero-initialize it before
 * adding the first run.
 */
struct run_cost {
	uint64_t cycles;
	uint64_t timed_insns;
	uint64_t nanoseconds;
	uint32_t mispredicted;
	uint16_t some;    /* item flags that at least one run had */
	uint16_t lacking; /* item flags that at least one run lacked */
};

/* Adds the cost of `insns` instructions of a run, skipping its first `before` instructions. */
static inline __attribute__((always_inline)) void
run_cost_add(struct run_cost *run_cost, const struct bt_item *run, uint32_t before, uint32_t insns)
{
	run_cost->some |= run->flags;
	if (insns || bt_item_has(run, BT_HAS_TO))
		run_cost->lacking |= (uint16_t)~run->flags;
	run_cost->mispredicted += bt_item_has(run, BT_MISPREDICTED) && before + insns == run->insns;
	if (!(run->cycles | run->cycle_insns | run->duration))
		return;
	run_cost->cycles += share_of(run->cycles, before, insns, run->insns);
	run_cost->timed_insns += share_of(run->cycle_insns, before, insns, run->insns);
	run_cost->nanoseconds += share_of(run->duration, before, insns, run->insns);
}

/* Returns whether every run had the flag. */
static inline bool run_cost_has(const struct run_cost *run_cost, unsigned flag)
{
	return run_cost->some & ~run_cost->lacking & flag;
}

static inline void cost_add_execution(struct bt_cost *cost, const struct run_cost *run_cost)
{
	if (run_cost_has(run_cost, BT_HAS_DURATION)) {
		cost->clocked++;
		cost->nanoseconds += run_cost->nanoseconds;
	}
	if (!run_cost_has(run_cost, BT_HAS_CYCLES))
		return;
	cost->timed++;
	cost->cycles += run_cost->cycles;
	cost->insns += run_cost->timed_insns;
	cost->estimated += (run_cost->some & BT_CYCLES_ESTIMATED) != 0;
	cost->saturated += (run_cost->some & BT_CYCLES_SATURATED) != 0;
	if (run_cost->cycles > cost->max_cycles)
		cost->max_cycles = run_cost->cycles;
}

static inline void cost_add_run(struct bt_cost *cost, const struct bt_item *run)
{
	cost_add_execution(cost, &(struct run_cost){ run->cycles, run->cycle_insns, run->duration,
						     .some = run->flags });
}

/*
 * Adds `count` executions of a run that differ only in duration. `nanoseconds` is their total
 * duration.
 */
void cost_add_runs(struct bt_cost *cost, const struct bt_item *run, uint64_t count,
		   uint64_t nanoseconds);

/*
 * Returns the share of a cost that share_of gives to part of a run. A proper part is marked as an
 * estimate, and has no maximum.
 */
struct bt_cost cost_share(const struct bt_cost *cost, uint64_t before, uint64_t part,
			  uint64_t whole);

#endif
