#include "decoder/sideband/selection.h"

#include <string.h>

static bool has_id(const int32_t *ids, size_t count, int32_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return !count;
}

static bool has_comm(const struct bt_selection *selection, const char *comm)
{
	for (size_t i = 0; comm && i < selection->comm_count; i++)
		if (!strcmp(selection->comms[i], comm))
			return true;
	return !selection->comm_count;
}

bool selection_has_thread(const struct bt_selection *selection, const struct bt_thread *thread)
{
	return has_id(selection->pids, selection->pid_count, thread->pid) &&
	       has_id(selection->tids, selection->tid_count, thread->tid);
}

bool selection_has_cpu(const struct bt_selection *selection, int32_t cpu)
{
	return has_id(selection->cpus, selection->cpu_count, cpu);
}

bool selection_has_time(const struct bt_selection *selection, uint64_t time)
{
	for (size_t i = 0; time != BT_NO_TIME && i < selection->time_count; i++)
		if (time >= selection->times[i].first && time <= selection->times[i].last)
			return true;
	return !selection->time_count;
}

bool selection_has_batch(const struct bt_selection *selection, const struct bt_batch *batch)
{
	return selection_has_thread(selection, batch->thread) &&
	       selection_has_cpu(selection, batch->cpu) && has_comm(selection, batch->comm) &&
	       (!selection->core || (batch->core && !strcmp(selection->core, batch->core)));
}
