#include "decoder/profile/cost.h"

#include <support/util.h>

void bt_cost_add(struct bt_cost *sum, const struct bt_cost *cost)
{
	sum->timed += cost->timed;
	sum->cycles += cost->cycles;
	sum->insns += cost->insns;
	sum->max_cycles = MAX(sum->max_cycles, cost->max_cycles);
	sum->estimated += cost->estimated;
	sum->saturated += cost->saturated;
	sum->clocked += cost->clocked;
	sum->nanoseconds += cost->nanoseconds;
}

void cost_add_runs(struct bt_cost *cost, const struct bt_item *run, uint64_t count,
		   uint64_t nanoseconds)
{
	struct bt_cost one = { 0 };

	cost_add_run(&one, run);
	bt_cost_add(cost,
		    &(struct bt_cost){ one.timed * count, one.cycles * count, one.insns * count,
				       one.max_cycles, one.estimated * count, one.saturated * count,
				       one.clocked * count, nanoseconds });
}

struct bt_cost cost_share(const struct bt_cost *cost, uint64_t before, uint64_t part,
			  uint64_t whole)
{
	if (part == whole)
		return *cost;
	return (struct bt_cost){
		.timed = cost->timed,
		.cycles = share_of(cost->cycles, before, part, whole),
		.insns = share_of(cost->insns, before, part, whole),
		.estimated = cost->timed,
		.saturated = cost->saturated,
		.clocked = cost->clocked,
		.nanoseconds = share_of(cost->nanoseconds, before, part, whole),
	};
}
