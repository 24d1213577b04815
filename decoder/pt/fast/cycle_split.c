/* For speed, the loops over all runs have no branch that depends on the trace. */
#include "decoder/pt/fast/cycle_split.h"

/* This and plot_cycles return false if a sum is too large for 32-bit arithmetic. */
static bool measure_runs(struct cycle_split *split, const struct expanded_runs *expanded)
{
	uint64_t insns = 0;

	for (size_t i = 0; i < expanded->count; i++) {
		split->starts[i] = (uint32_t)insns;
		insns += node_at(expanded->arena, expanded->nodes[i])->insns;
	}
	split->starts[expanded->count] = split->starts[expanded->count + 1] = (uint32_t)insns;
	return insns < INT32_MAX;
}

static void end_curve(struct point *last)
{
	last[1] = (struct point){ last->insns + 1, last->sum };
}

/* If a run has several cycle stamps, the last one gives its point. */
static bool plot_cycles(struct cycle_split *split, const struct expanded_runs *expanded)
{
	struct curve *curve = &split->cycles;
	struct point *point = curve->points;
	uint64_t bits = 0, sum = 0;
	size_t run = SIZE_MAX;

	memset(curve->has_point, 0, expanded->count + 1);
	memset(curve->ends_at_point, 0, expanded->count + 1);
	*point = (struct point){ 0 };
	for (const struct cycle_stamp *stamp = expanded->stamps,
				      *past = stamp + expanded->stamp_count;
	     stamp < past; stamp++) {
		const uint32_t insns = split->starts[stamp->item] + stamp->position;

		point += stamp->item != run;
		run = stamp->item;
		bits |= stamp->cycles;
		sum += stamp->cycles;
		*point = (struct point){ insns, (uint32_t)sum };
		curve->has_point[run] = true;
		curve->ends_at_point[run] = insns == split->starts[run + 1];
	}
	end_curve(point);
	return (bits | sum) < INT32_MAX;
}

/* Returns false if the time does not change, starts unknown, or spans more than 32 bits. */
static bool plot_time(struct cycle_split *split, const struct expanded_runs *expanded)
{
	const uint64_t *times = expanded->times;
	struct curve *curve = &split->time;
	struct point *point = curve->points;

	if (!expanded->time_varies || times[0] == BT_NO_TIME ||
	    times[expanded->count - 1] - times[0] > UINT32_MAX)
		return false;
	*point = (struct point){ 0 };
	curve->has_point[0] = curve->ends_at_point[0] = false;
	for (size_t i = 1, count = expanded->count; i < count; i++) {
		const bool rises = times[i] > times[i - 1];

		point[1] = (struct point){ split->starts[i + 1], (uint32_t)(times[i] - times[0]) };
		point += rises;
		curve->has_point[i] = curve->ends_at_point[i] = rises;
	}
	end_curve(point);
	return true;
}

static bool ends_intervals(const struct cycle_split *split, size_t run)
{
	return (!split->has_cycles || split->cycles.ends_at_point[run]) &&
	       (!split->has_times || split->time.ends_at_point[run]);
}

bool cycle_split_find(struct cycle_split *split, const struct expanded_runs *expanded,
		      bool has_cycles, bool has_times)
{
	size_t first = 1, past = expanded->count;

	split->has_cycles = has_cycles;
	split->has_times = has_times;
	if (expanded->count < 2 || !measure_runs(split, expanded) ||
	    (has_times && !plot_time(split, expanded)) ||
	    (has_cycles ? !plot_cycles(split, expanded) : expanded->stamp_count))
		return false;
	while (first < past && !ends_intervals(split, first - 1))
		first++;
	while (first < past && !ends_intervals(split, past - 1))
		past--;
	split->first = first;
	split->past = past;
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

/*
 * Fills in each run's cycles, or else its duration. With `is_first`, fills in its other members
 * too.
 */
static inline __attribute__((always_inline)) void share(const struct cycle_split *split,
							const struct expanded_runs *expanded,
							struct timed_run *run, bool of_cycles,
							bool is_first)
{
	const struct curve *curve = of_cycles ? &split->cycles : &split->time;
	const struct point *point = last_point_before(curve, split->first);
	uint32_t before = point->sum;

	for (size_t i = split->first, past = split->past; i < past; i++, run++) {
		const bool is_exact = curve->ends_at_point[i - 1] & curve->ends_at_point[i];
		const uint32_t sum = sum_at(point += curve->has_point[i], split->starts[i + 1]);

		if (is_first)
			memcpy(&run->edge, &expanded->nodes[i], sizeof(run->edge));
		if (of_cycles)
			run->cycles = (sum - before) | (uint32_t)!is_exact * TIMED_ESTIMATE;
		else if (is_first)
			run->cycles = 0;
		run->duration = of_cycles ? 0 : sum - before;
		before = sum;
	}
}

void cycle_split_fill(const struct cycle_split *split, const struct expanded_runs *expanded,
		      struct timed_run *runs)
{
	if (split->has_cycles)
		share(split, expanded, runs, true, true);
	if (split->has_times)
		share(split, expanded, runs, false, !split->has_cycles);
}
