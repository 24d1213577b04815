#include "capture/software/process_table.h"

#include <errno.h>
#include <signal.h>

#include <support/map.h>

struct builder {
	process_table *table;
	struct map by_pid; /* to the index plus 1 of the latest process with that pid */
};

static struct bt_process *find(const struct builder *builder, uint32_t pid)
{
	const uint64_t number = map_get(&builder->by_pid, pid, 0);

	return number ? &builder->table->items[number - 1] : NULL;
}

/* A forked process has its parent's command line until it calls exec. */
static bool add(struct builder *builder, uint32_t pid, uint32_t parent_pid)
{
	const struct bt_process *parent = find(builder, parent_pid);
	const struct bt_process process = {
		.facts = { .pid = (int32_t)pid,
			   .parent = (int32_t)parent_pid,
			   .flags = BT_PROCESS_CUT_SHORT },
		.command = parent ? parent->command : "",
		.detail = "",
	};

	return vec_push(builder->table, process) &&
	       map_put(&builder->by_pid, pid, 0, builder->table->count);
}

/* SIGTRAP is left out because a debugger raises that signal for its own purposes. */
static void note_stop(struct bt_perf_process *facts, const struct spool_entry *entry)
{
	if (facts->end != BT_PROCESS_END_UNKNOWN || entry->end.code == SIGTRAP ||
	    !bt_signal_is_crash(entry->end.code))
		return;
	facts->end = BT_PROCESS_STOPPED;
	facts->code = entry->end.code;
	facts->tid = (int32_t)entry->task.tid;
	facts->end_time = entry->end.trace_time;
	facts->flags &= ~(uint32_t)BT_PROCESS_CUT_SHORT;
}

static void withdraw_stop(struct bt_perf_process *facts)
{
	if (facts->end == BT_PROCESS_STOPPED)
		*facts = (struct bt_perf_process){ .pid = facts->pid,
						   .parent = facts->parent,
						   .flags = facts->flags | BT_PROCESS_CUT_SHORT };
}

static void note_end(struct bt_process *process, const struct spool_entry *entry)
{
	static const enum bt_process_end ends[] = {
		[SPOOL_EXITED] = BT_PROCESS_EXITED,
		[SPOOL_SIGNALED] = BT_PROCESS_SIGNALED,
		[SPOOL_UNRECORDED] = BT_PROCESS_END_UNKNOWN,
		[SPOOL_RECORDER_FAILED] = BT_PROCESS_RECORDER_FAILED,
	};
	struct bt_perf_process *facts = &process->facts;

	withdraw_stop(facts);
	if (entry->end.how == SPOOL_STOPPED)
		note_stop(facts, entry);
	if (facts->end != BT_PROCESS_END_UNKNOWN || entry->end.how > SPOOL_RECORDER_FAILED)
		return;
	facts->end = ends[entry->end.how];
	facts->code = entry->end.code;
	if (entry->kind == SPOOL_REAPED)
		return;
	process->detail = entry->name;
	facts->end_time = entry->end.trace_time;
	if (entry->end.how == SPOOL_UNRECORDED)
		facts->flags |= BT_PROCESS_UNRECORDED;
	else if (entry->end.how != SPOOL_RECORDER_FAILED)
		facts->flags &= ~(uint32_t)BT_PROCESS_CUT_SHORT;
	if (entry->end.how == SPOOL_SIGNALED)
		facts->tid = (int32_t)entry->task.tid;
}

static bool apply(struct builder *builder, const struct spool_entry *entry)
{
	struct bt_process *process = find(builder, entry->task.pid);

	if (entry->kind == SPOOL_FORK && entry->task.pid != entry->parent.pid)
		return add(builder, entry->task.pid, entry->parent.pid);
	if (!process)
		return entry->kind != SPOOL_EXEC || add(builder, entry->task.pid, 0);
	if (entry->kind == SPOOL_COMMAND)
		process->command = entry->name;
	else if (entry->kind == SPOOL_DROPPED)
		process->facts.flags |= BT_PROCESS_START_DROPPED;
	else if (entry->kind == SPOOL_END || entry->kind == SPOOL_REAPED)
		note_end(process, entry);
	return true;
}

/* Fills in the ends that neither a process nor a recorded parent could report. */
static void complete(process_table *table, const struct spool *spool)
{
	vec_each(process, table) {
		struct bt_perf_process *facts = &process->facts;

		if (facts->end != BT_PROCESS_END_UNKNOWN)
			continue;
		if (!facts->parent && spool->has_ended) {
			facts->end = spool->killed_by ? BT_PROCESS_SIGNALED : BT_PROCESS_EXITED;
			facts->code = spool->killed_by ? spool->killed_by : spool->exit_status;
		} else if (kill(facts->pid, 0) == 0 || errno == EPERM) {
			facts->end = BT_PROCESS_RUNNING;
		}
	}
}

bool process_table_build(process_table *table, const struct spool *spool, struct bt_error *error)
{
	struct builder builder = { .table = table };
	bool ok = true;

	for (size_t i = 0; ok && i < spool->entry_count; i++)
		ok = apply(&builder, spool->entries[i]);
	complete(table, spool);
	if (table->count && spool->header->has_dropped)
		table->items[0].facts.flags |= BT_PROCESS_START_DROPPED;
	map_free(&builder.by_pid);
	return ok || bt_fail_no_memory(error);
}
