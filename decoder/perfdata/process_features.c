#include "decoder/perfdata/process_features.h"

static const char *read_padded_string(struct reader *data)
{
	struct reader padded = read_part(data, read_u32(data));

	return read_string(&padded);
}

static bool ends_in_signal(const struct bt_perf_process *facts)
{
	return facts->end == BT_PROCESS_SIGNALED || facts->end == BT_PROCESS_STOPPED;
}

static bool add_processes(struct process_features *features, struct reader data)
{
	while (data.left) {
		const uint8_t *facts = read_bytes(&data, sizeof(struct bt_perf_process));
		struct bt_process process = { .command = read_padded_string(&data) };

		process.detail = read_padded_string(&data);
		if (data.failed)
			break;
		memcpy(&process.facts, facts, sizeof(process.facts));
		if (!vec_push(&features->processes, process) ||
		    (ends_in_signal(&process.facts) && process.facts.tid &&
		     !map_put(&features->killed_by_tid, (uint32_t)process.facts.tid, 0,
			      features->processes.count)))
			return false;
	}
	return true;
}

bool process_features_add(struct process_features *features, uint64_t feature, struct reader data)
{
	if (feature == BT_PERF_FEATURE_STACKS)
		features->initial_stacks = data;
	return feature != BT_PERF_FEATURE_PROCESSES || add_processes(features, data);
}

void process_features_free(struct process_features *features)
{
	vec_free(&features->processes);
	map_free(&features->killed_by_tid);
}
