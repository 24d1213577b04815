#include "decoder/pt/apportion.h"

/* Points at which the sum of an amount is known. Between them it rises with the instructions. */
struct curve {
	struct point {
		uint32_t insns;
		uint32_t sum;
	} points[STRETCH_RUNS + 2];
	uint16_t passed[STRETCH_RUNS]; /* the last point at or before the end of each run */
};

/* These two are false if a sum is too large for the arithmetic here. */

static bool measure_runs(struct shares *shares, const struct spelt *spelt)
{
	uint64_t insns = 0;

	for (size_t i = 0; i < spelt->count; i++) {
		insns += node_at(spelt->arena, spelt->nodes[i])->insns;
		shares->ends[i] = (uint32_t)insns;
	}
	return insns < INT32_MAX;
}

static bool gather_stamps(struct shares *shares, const struct spelt *spelt)
{
	uint64_t bits = 0, sum = 0;

	memset(shares->cycles, 0, (spelt->count + 1) * sizeof(*shares->cycles));
	memset(shares->tails, 0, (spelt->count + 1) * sizeof(*shares->tails));
	for (size_t i = 0; i < spelt->stamp_count; i++) {
		const struct stamp *stamp = &spelt->stamps[i];

		bits |= stamp->cycles;
		sum += stamp->cycles;
		shares->cycles[stamp->item] += (uint32_t)stamp->cycles;
		if (likely(stamp->item < spelt->count))
			shares->tails[stamp->item] =
				node_at(spelt->arena, spelt->nodes[stamp->item])->insns -
				stamp->position;
	}
	return (bits | sum) < INT32_MAX;
}

static bool ends_intervals(const struct shares *shares, const struct spelt *spelt, size_t run)
{
	return (!shares->has_cycles || (shares->cycles[run] && !shares->tails[run])) &&
	       (!shares->has_times || (run && spelt->times[run] > spelt->times[run - 1]));
}

/* The clock never runs backwards, but it may be set for the first time. */
static bool times_fit(const struct spelt *spelt)
{
	return spelt->times[0] != BT_NO_TIME &&
	       spelt->times[spelt->count - 1] - spelt->times[0] <= UINT32_MAX;
}

bool shares_find(struct shares *shares, const struct spelt *spelt, bool has_cycles, bool has_times)
{
	size_t first = 1, past = spelt->count;

	shares->has_cycles = has_cycles;
	shares->has_times = has_times;
	if (spelt->count < 2 || (has_times && !times_fit(spelt)) ||
	    (has_cycles ? !gather_stamps(shares, spelt) : spelt->stamp_count))
		return false;
	while (first < past && !ends_intervals(shares, spelt, first - 1))
		first++;
	while (first < past && !ends_intervals(shares, spelt, past - 1))
		past--;
	shares->first = first;
	shares->past = past;
	return first < past && measure_runs(shares, spelt);
}

/* The loops from here on have no branch that depends on the trace. */
static inline __attribute__((always_inline)) void
plot(struct curve *curve, const struct shares *shares, const struct spelt *spelt, bool of_cycles)
{
	uint32_t sum = 0;
	size_t last = 0;

	curve->points[0] = (struct point){ shares->ends[shares->first - 1], 0 };
	for (size_t i = shares->first, past = shares->past; i < past; i++) {
		const uint32_t amount = of_cycles
						? shares->cycles[i]
						: (uint32_t)(spelt->times[i] - spelt->times[i - 1]);

		sum += amount;
		curve->points[last + 1] =
			(struct point){ shares->ends[i] - (of_cycles ? shares->tails[i] : 0), sum };
		last += amount != 0;
		curve->passed[i] = (uint16_t)last;
	}
	curve->points[last + 1] = (struct point){ curve->points[last].insns + 1, sum };
}

static uint32_t sum_at(const struct point *point, uint32_t insns)
{
	return point->sum + (uint32_t)((uint64_t)(point[1].sum - point->sum) *
				       (insns - point->insns) / (point[1].insns - point->insns));
}

static void share_cycles(const struct shares *shares, const struct spelt *spelt,
			 struct timed_run *run)
{
	struct curve curve;
	uint32_t before = 0;
	bool began_at_point = true;

	plot(&curve, shares, spelt, true);
	for (size_t i = shares->first, past = shares->past; i < past; i++, run++) {
		const struct point *point = &curve.points[curve.passed[i]];
		const uint32_t sum = sum_at(point, shares->ends[i]);
		const bool ends_at_point = point->insns == shares->ends[i];

		run->cycles = (sum - before) |
			      (uint32_t) !(began_at_point & ends_at_point) * TIMED_ESTIMATE;
		began_at_point = ends_at_point;
		before = sum;
	}
}

static void share_time(const struct shares *shares, const struct spelt *spelt,
		       struct timed_run *run)
{
	struct curve curve;
	uint32_t before = 0;

	plot(&curve, shares, spelt, false);
	for (size_t i = shares->first, past = shares->past; i < past; i++, run++) {
		const uint32_t sum = sum_at(&curve.points[curve.passed[i]], shares->ends[i]);

		run->duration = sum - before;
		before = sum;
	}
}

void shares_fill(const struct shares *shares, const struct spelt *spelt, struct timed_run *runs)
{
	for (size_t i = shares->first, past = shares->past; i < past; i++)
		runs[i - shares->first] =
			(struct timed_run){ .hop = { spelt->nodes[i], spelt->nodes[i + 1] } };
	if (shares->has_cycles)
		share_cycles(shares, spelt, runs);
	if (shares->has_times)
		share_time(shares, spelt, runs);
}
