/* The loops over all runs have no branch that depends on the trace. */
#include "decoder/pt/fast/cycle_split.h"

/* This and plot_cycles are false if a sum is too large for the arithmetic here. */
static bool measure_runs(struct shares *shares, const struct spelt *spelt)
{
	uint64_t insns = 0;

	for (size_t i = 0; i < spelt->count; i++) {
		shares->starts[i] = (uint32_t)insns;
		insns += node_at(spelt->arena, spelt->nodes[i])->insns;
	}
	shares->starts[spelt->count] = shares->starts[spelt->count + 1] = (uint32_t)insns;
	return insns < INT32_MAX;
}

static void end_curve(struct point *last)
{
	last[1] = (struct point){ last->insns + 1, last->sum };
}

/* Of the stamps in one run, the last gives its point. */
static bool plot_cycles(struct shares *shares, const struct spelt *spelt)
{
	struct curve *curve = &shares->cycles;
	struct point *point = curve->points;
	uint64_t bits = 0, sum = 0;
	size_t run = SIZE_MAX;

	memset(curve->has_point, 0, spelt->count + 1);
	memset(curve->ends_at_point, 0, spelt->count + 1);
	*point = (struct point){ 0 };
	for (const struct stamp *stamp = spelt->stamps, *past = stamp + spelt->stamp_count;
	     stamp < past; stamp++) {
		const uint32_t insns = shares->starts[stamp->item] + stamp->position;

		point += stamp->item != run;
		run = stamp->item;
		bits |= stamp->cycles;
		sum += stamp->cycles;
		*point = (struct point){ insns, (uint32_t)sum };
		curve->has_point[run] = true;
		curve->ends_at_point[run] = insns == shares->starts[run + 1];
	}
	end_curve(point);
	return (bits | sum) < INT32_MAX;
}

/* False if time stands still, is unknown at first, or goes too far. It never runs backwards. */
static bool plot_time(struct shares *shares, const struct spelt *spelt)
{
	const uint64_t *times = spelt->times;
	struct curve *curve = &shares->time;
	struct point *point = curve->points;

	if (!spelt->time_varies || times[0] == BT_NO_TIME ||
	    times[spelt->count - 1] - times[0] > UINT32_MAX)
		return false;
	*point = (struct point){ 0 };
	curve->has_point[0] = curve->ends_at_point[0] = false;
	for (size_t i = 1, count = spelt->count; i < count; i++) {
		const bool rises = times[i] > times[i - 1];

		point[1] = (struct point){ shares->starts[i + 1], (uint32_t)(times[i] - times[0]) };
		point += rises;
		curve->has_point[i] = curve->ends_at_point[i] = rises;
	}
	end_curve(point);
	return true;
}

static bool ends_intervals(const struct shares *shares, size_t run)
{
	return (!shares->has_cycles || shares->cycles.ends_at_point[run]) &&
	       (!shares->has_times || shares->time.ends_at_point[run]);
}

bool shares_find(struct shares *shares, const struct spelt *spelt, bool has_cycles, bool has_times)
{
	size_t first = 1, past = spelt->count;

	shares->has_cycles = has_cycles;
	shares->has_times = has_times;
	if (spelt->count < 2 || !measure_runs(shares, spelt) ||
	    (has_times && !plot_time(shares, spelt)) ||
	    (has_cycles ? !plot_cycles(shares, spelt) : spelt->stamp_count))
		return false;
	while (first < past && !ends_intervals(shares, first - 1))
		first++;
	while (first < past && !ends_intervals(shares, past - 1))
		past--;
	shares->first = first;
	shares->past = past;
	return first < past;
}

static const struct point *last_point_before(const struct curve *curve, size_t run)
{
	const struct point *point = curve->points;

	for (size_t i = 0; i < run; i++)
		point += curve->has_point[i];
	return point;
}

static inline uint32_t sum_at(const struct point *point, uint32_t insns)
{
	return point->sum + (uint32_t)((uint64_t)(point[1].sum - point->sum) *
				       (insns - point->insns) / (point[1].insns - point->insns));
}

/* The cycles of each run, or else its duration; and with `is_first`, the rest of it. */
static inline __attribute__((always_inline)) void share(const struct shares *shares,
							const struct spelt *spelt,
							struct timed_run *run, bool of_cycles,
							bool is_first)
{
	const struct curve *curve = of_cycles ? &shares->cycles : &shares->time;
	const struct point *point = last_point_before(curve, shares->first);
	uint32_t before = point->sum;

	for (size_t i = shares->first, past = shares->past; i < past; i++, run++) {
		const bool is_exact = curve->ends_at_point[i - 1] & curve->ends_at_point[i];
		const uint32_t sum = sum_at(point += curve->has_point[i], shares->starts[i + 1]);

		if (is_first)
			memcpy(&run->hop, &spelt->nodes[i], sizeof(run->hop));
		if (of_cycles)
			run->cycles = (sum - before) | (uint32_t)!is_exact * TIMED_ESTIMATE;
		else if (is_first)
			run->cycles = 0;
		run->duration = of_cycles ? 0 : sum - before;
		before = sum;
	}
}

void shares_fill(const struct shares *shares, const struct spelt *spelt, struct timed_run *runs)
{
	if (shares->has_cycles)
		share(shares, spelt, runs, true, true);
	if (shares->has_times)
		share(shares, spelt, runs, false, !shares->has_cycles);
}
