#include "decoder/recording/hybrid_cores.h"

#include <support/util.h>

/* Returns true if a list such as "0-7,16" includes the CPU. */
static bool lists_cpu(const char *list, int32_t cpu)
{
	for (char *end; cpu >= 0 && *list; list = end + (*end != '\0')) {
		const long first = strtol(list, &end, 10),
			   last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (end != list && cpu >= first && cpu <= last)
			return true;
	}
	return false;
}

static const char *any_core_of(const struct perf_header *header, const char *event, int32_t cpu)
{
	static const char *const pmus[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };

	for (size_t i = 0; event && i < ARRAY_SIZE(pmus); i++)
		if (starts_with(event, pmus[i]) && event[strlen(pmus[i])] == '/')
			return pmus[i];
	for (size_t i = 0; i < header->core_count; i++)
		if (lists_cpu(header->cores[i].cpus, cpu))
			return header->cores[i].pmu;
	return NULL;
}

static size_t index_of(const struct bt_summary *summary, const char *core)
{
	size_t index = 0;

	while (index < summary->core_count && strcmp(summary->cores[index], core) != 0)
		index++;
	return index;
}

static void weigh(struct bt_summary *summary, uint64_t *weights, const char *core, uint64_t weight)
{
	size_t index = core ? index_of(summary, core) : BT_MAX_CORE_KINDS;

	if (index == BT_MAX_CORE_KINDS || !weight)
		return;
	if (index == summary->core_count)
		summary->cores[summary->core_count++] = core;
	core = summary->cores[index];
	for (weight += weights[index]; index && weights[index - 1] < weight; index--) {
		summary->cores[index] = summary->cores[index - 1];
		weights[index] = weights[index - 1];
	}
	summary->cores[index] = core;
	weights[index] = weight;
}

void cores_summarise(struct bt_recording *recording)
{
	const struct perf_header *header = &recording->container.header;
	struct bt_summary *summary = &recording->summary;
	uint64_t weights[BT_MAX_CORE_KINDS] = { 0 };

	for (size_t i = 0; summary->source == BT_SOURCE_LBR && i < summary->event_count; i++)
		if (summary->events[i].used)
			weigh(summary, weights,
			      any_core_of(header, summary->events[i].name, BT_NO_ID),
			      summary->events[i].samples);
	vec_each(stream, &recording->trace.streams)
		vec_each(extent, &stream->extents)
			weigh(summary, weights, any_core_of(header, NULL, stream->cpu),
			      extent->size);
	if (summary->core_count == 1)
		summary->core_count = 0;
}

const char *core_of(const struct bt_recording *recording, const char *event, int32_t cpu)
{
	const struct bt_summary *summary = &recording->summary;
	const char *core =
		summary->core_count ? any_core_of(&recording->container.header, event, cpu) : NULL;
	const size_t index = core ? index_of(summary, core) : summary->core_count;

	return index < summary->core_count ? summary->cores[index] : NULL;
}

bool core_is_timed(const struct bt_summary *summary, const struct bt_selection *selection,
		   const char *core)
{
	return !summary->core_count || !selection->times_one_core || selection->core ||
	       core == summary->cores[0];
}
