#include "capture/pmu/latest.h"

#include <support/util.h>

/* Returns true if no traced thread was on the CPU at `time`, according to its context switches. */
static bool is_idle_at(const struct record_log *switches, uint64_t time)
{
	for (size_t index = vec_rank(&switches->entries, time, time); index--;) {
		if (record_log_is_switch_in(switches, index))
			return false;
		if (record_log_at(switches, index)->type != PERF_RECORD_AUX)
			break;
	}
	return true;
}

void latest_trim_start(const struct pmu_events *events, struct aux_snapshot *snapshots,
		       uint64_t time)
{
	for (size_t i = 0; i < events->cpus.count; i++) {
		const struct record_log *switches = &events->cpus.items[i].log;
		const size_t count = switches->entries.count;

		if (count && switches->entries.items[count - 1].time < time &&
		    is_idle_at(switches, time))
			snapshots[i].begin = snapshots[i].end;
		aux_snapshot_begin_before(&snapshots[i], time);
	}
}

/* Returns the least time for which `bytes_after`, which falls with time, is within the bound. */
static uint64_t find_start(uint64_t (*bytes_after)(const void *context, uint64_t time),
			   const void *context, uint64_t total_bytes)
{
	uint64_t low = 0, high = UINT64_MAX;

	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;

		if (bytes_after(context, middle) > total_bytes)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct traces {
	const struct aux_snapshot *snapshots;
	psb_list *psbs; /* of each snapshot */
	size_t count;
};

static uint64_t trace_bytes_after(const void *context, uint64_t time)
{
	const struct traces *traces = context;
	uint64_t bytes = 0;

	for (size_t i = 0; i < traces->count; i++) {
		const size_t first = vec_rank(&traces->psbs[i], time, time);

		if (first < traces->psbs[i].count)
			bytes += traces->snapshots[i].end - traces->psbs[i].items[first].offset;
	}
	return bytes;
}

bool latest_bound_traces(const struct pmu_events *events, struct aux_snapshot *snapshots,
			 uint64_t total_bytes, struct bt_error *error)
{
	const size_t count = events->cpus.count;
	const struct traces traces = { snapshots, calloc(count, sizeof(*traces.psbs)), count };
	bool fits = traces.psbs != NULL;
	uint64_t start;

	for (size_t i = 0; fits && i < count; i++)
		fits = aux_snapshot_list_psbs(&snapshots[i], &traces.psbs[i]);
	start = fits ? find_start(trace_bytes_after, &traces, total_bytes) : 0;
	if (start)
		latest_trim_start(events, snapshots, start);
	for (size_t i = 0; traces.psbs && i < count; i++)
		vec_free(&traces.psbs[i]);
	free(traces.psbs);
	return fits || bt_fail_no_memory(error);
}

bool latest_end_at_hit(const struct pmu_events *events, struct aux_snapshot *snapshots,
		       struct breakpoint_hit *hit, struct bt_error *error)
{
	for (size_t i = 0; i < events->cpus.count; i++) {
		const struct pmu_cpu *cpu = &events->cpus.items[i];

		if (cpu->number == hit->cpu) {
			hit->is_missing = !aux_snapshot_end_at_hit(&snapshots[i], hit);
			if (snapshots[i].begin == snapshots[i].end)
				return bt_fail(
					error,
					"the trace of that call was overwritten before tracing stopped; give a larger --buffer");
		} else if (is_idle_at(&cpu->log, hit->time)) {
			aux_snapshot_end_after(&snapshots[i], hit->time);
		} else {
			aux_snapshot_end_before(&snapshots[i], hit->time);
		}
	}
	return true;
}

struct samples {
	const struct pmu_events *events;
	uint64_t until;
};

static uint64_t offset_after(const struct record_log *log, uint64_t time)
{
	const size_t index = vec_rank(&log->entries, time, time);

	return index < log->entries.count ? log->entries.items[index].offset : log->bytes.count;
}

static uint64_t sample_bytes_after(const void *context, uint64_t time)
{
	const struct samples *samples = context;
	uint64_t bytes = 0;

	vec_each(cpu, &samples->events->cpus)
		bytes += offset_after(&cpu->log, samples->until) -
			 offset_after(&cpu->log, MIN(time, samples->until));
	return bytes;
}

uint64_t latest_samples_since(const struct pmu_events *events, uint64_t total_bytes, uint64_t until)
{
	return find_start(sample_bytes_after, &(struct samples){ events, until }, total_bytes);
}
