#include "decoder/profile/run_count.h"

static bool add_timing(struct run_timing *sum, const struct run_timing *timing)
{
	if (!sum)
		return false;
	bt_cost_add(&sum->cost, &timing->cost);
	return cycle_bins_add_all(&sum->cycles, &timing->cycles);
}

static bool add_outcomes(struct run_outcomes *sum, const struct run_outcomes *outcomes)
{
	if (!sum)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sum->speculation); i++)
		sum->speculation[i] += outcomes->speculation[i];
	sum->judged += outcomes->judged;
	sum->mispredicted += outcomes->mispredicted;
	sum->aborted += outcomes->aborted;
	sum->led_astray += outcomes->led_astray;
	return true;
}

bool run_count_add(struct run_count *sum, const struct run_count *entry)
{
	sum->count += entry->count;
	return (!entry->timing || add_timing(run_count_timing(sum), entry->timing)) &&
	       (!entry->outcomes || add_outcomes(run_count_outcomes(sum), entry->outcomes));
}

void run_count_free(struct run_count *entry)
{
	if (entry->timing)
		cycle_bins_free(&entry->timing->cycles);
	free(entry->timing);
	free(entry->outcomes);
	entry->timing = NULL;
	entry->outcomes = NULL;
}
