#include "decoder/pipe/sideband_compaction.h"

#include "decoder/sideband/sideband.h"

#include <support/util.h>

enum {
	LEAST_GROWTH = 1 << 16, /* bytes between compactions */
	/* No record reports an unmap, and a JIT compiler can map memory without limit. */
	MAX_ANONYMOUS_MAPPINGS = 4096,
};

/* What a compaction knows about a tid, pid or CPU, as it scans from the newest record back. */
enum fact {
	THREAD_SEEN,
	NAME_NEEDED,     /* a thread needs the name in the next older COMM or FORK */
	MAPPINGS_NEEDED, /* a process needs its older mappings */
	CHILDREN,        /* counts forks, to keep apart the mappings that each child inherited */
	ANONYMOUS_KEPT,
	CPU_SEEN,
};

struct entry {
	struct perf_record record;
	struct perf_origin origin;
	bool is_needed;
};

struct compaction {
	VEC(struct entry) entries;
	struct map facts;  /* holds each value plus 1 */
	struct map ranges; /* the ranges that a newer mapping covers */
	bool failed;
};

/* The ids at the start of a record. Only FORK and EXIT records have a parent. */
struct record_ids {
	int32_t pid;
	int32_t tid;
	int32_t parent_pid;
	int32_t parent_tid;
};

bool is_retained_kind(const struct perf_record *record)
{
	return is_sideband(record) || record->type == PERF_RECORD_EXIT;
}

static uint64_t get_fact(const struct compaction *compaction, enum fact fact, int32_t number)
{
	return MAX(map_get(&compaction->facts, (uint32_t)number, fact), 1) - 1;
}

/* Returns the previous value. */
static uint64_t set_fact(struct compaction *compaction, enum fact fact, int32_t number,
			 uint64_t value)
{
	const uint64_t before = get_fact(compaction, fact, number);

	if (value != before && !map_put(&compaction->facts, (uint32_t)number, fact, value + 1))
		compaction->failed = true;
	return before;
}

bool is_switch(const struct perf_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
	       record->type == PERF_RECORD_ITRACE_START;
}

static struct record_ids ids_of(const struct perf_record *record)
{
	struct reader body = record->body;
	struct record_ids ids = { .pid = read_i32(&body) };

	if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) {
		ids.tid = read_i32(&body);
		return ids;
	}
	ids.parent_pid = read_i32(&body);
	ids.tid = read_i32(&body);
	ids.parent_tid = read_i32(&body);
	return ids;
}

/* A thread is live unless its last record is an EXIT. A process is live while any thread is. */
static void find_live_threads(struct compaction *compaction)
{
	for (size_t i = compaction->entries.count; i--;) {
		const struct perf_record *record = &compaction->entries.items[i].record;
		const struct record_ids ids = ids_of(record);

		if (is_switch(record) || set_fact(compaction, THREAD_SEEN, ids.tid, true) ||
		    record->type == PERF_RECORD_EXIT)
			continue;
		set_fact(compaction, NAME_NEEDED, ids.tid, true);
		set_fact(compaction, MAPPINGS_NEEDED, ids.pid, true);
	}
}

static bool needs_mmap(struct compaction *compaction, const struct perf_record *record)
{
	struct perf_mmap mmap;
	uint64_t owner, range;

	if (!mmap_parse(record, &mmap) || !get_fact(compaction, MAPPINGS_NEEDED, mmap.pid))
		return false;
	owner = get_fact(compaction, CHILDREN, mmap.pid) << 32 | (uint32_t)mmap.pid;
	range = hash_pair(mmap.address, mmap.size);
	if (map_get(&compaction->ranges, owner, range))
		return false;
	compaction->failed |= !map_put(&compaction->ranges, owner, range, true);
	return !finder_names_memory(mmap.path) ||
	       set_fact(compaction, ANONYMOUS_KEPT, mmap.pid,
			get_fact(compaction, ANONYMOUS_KEPT, mmap.pid) + 1) <
		       MAX_ANONYMOUS_MAPPINGS;
}

static bool needs_comm(struct compaction *compaction, const struct perf_record *record)
{
	const struct record_ids ids = ids_of(record);
	const bool names = set_fact(compaction, NAME_NEEDED, ids.tid, false);

	return (record->misc & PERF_RECORD_MISC_COMM_EXEC &&
		set_fact(compaction, MAPPINGS_NEEDED, ids.pid, false)) ||
	       names;
}

static bool needs_fork(struct compaction *compaction, const struct perf_record *record)
{
	const struct record_ids ids = ids_of(record);
	bool names, maps;

	/* perf synthesizes such a FORK for a thread that already ran. Nothing is inherited. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
		return false;
	names = set_fact(compaction, NAME_NEEDED, ids.tid, false);
	maps = ids.pid != ids.parent_pid && set_fact(compaction, MAPPINGS_NEEDED, ids.pid, false);
	if (names)
		set_fact(compaction, NAME_NEEDED, ids.parent_tid, true);
	if (maps) {
		set_fact(compaction, MAPPINGS_NEEDED, ids.parent_pid, true);
		set_fact(compaction, CHILDREN, ids.parent_pid,
			 get_fact(compaction, CHILDREN, ids.parent_pid) + 1);
	}
	return names || maps;
}

static bool needs(struct compaction *compaction, const struct entry *entry)
{
	const struct perf_record *record = &entry->record;

	if (is_switch(record))
		return !set_fact(compaction, CPU_SEEN, entry->origin.cpu, true);
	if (record->type == PERF_RECORD_COMM)
		return needs_comm(compaction, record);
	if (record->type == PERF_RECORD_FORK)
		return needs_fork(compaction, record);
	return record->type != PERF_RECORD_EXIT && needs_mmap(compaction, record);
}

/* If a record of an exited thread is kept, its EXIT is too, or the thread would seem live. */
static void keep_exits(struct compaction *compaction)
{
	vec_each(entry, &compaction->entries) {
		const struct record_ids ids = ids_of(&entry->record);

		if (entry->record.type == PERF_RECORD_EXIT)
			entry->is_needed = set_fact(compaction, THREAD_SEEN, ids.tid, false);
		else if (entry->is_needed && !is_switch(&entry->record))
			set_fact(compaction, THREAD_SEEN, ids.tid, true);
	}
}

static int by_time(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->origin.time != b->origin.time ? COMPARE(a->origin.time, b->origin.time)
						: COMPARE(a->record.body.at, b->record.body.at);
}

static void list_entries(struct compaction *compaction, const struct perf_header *header,
			 const byte_list *records)
{
	struct reader rest = reader_of(records->items, records->count);
	struct entry entry = { 0 };

	while (!compaction->failed && record_take(&rest, &entry.record)) {
		const struct perf_event *event = header_event_of(header, &entry.record);

		entry.origin =
			record_origin(&(event ? event : header->events.items)->attr, &entry.record);
		entry.origin.time = entry.origin.time == BT_NO_TIME ? 0 : entry.origin.time;
		compaction->failed = !vec_push(&compaction->entries, entry);
	}
	vec_sort(&compaction->entries, by_time);
}

static bool compact(struct retained_sideband *retained, const struct perf_header *header)
{
	struct compaction compaction = { 0 };
	byte_list kept = { 0 };

	list_entries(&compaction, header, &retained->records);
	find_live_threads(&compaction);
	for (size_t i = compaction.entries.count; i--;)
		compaction.entries.items[i].is_needed =
			needs(&compaction, &compaction.entries.items[i]);
	map_free(&compaction.facts);
	keep_exits(&compaction);
	vec_each(entry, &compaction.entries) {
		const struct reader bytes = record_bytes(&entry->record);

		compaction.failed |= entry->is_needed && !bytes_append(&kept, bytes.at, bytes.left);
	}
	vec_free(&compaction.entries);
	map_free(&compaction.facts);
	map_free(&compaction.ranges);
	if (compaction.failed) {
		vec_free(&kept);
		return false;
	}
	vec_free(&retained->records);
	*retained = (struct retained_sideband){ kept, kept.count };
	return true;
}

bool retained_sideband_add(struct retained_sideband *retained, const struct perf_header *header,
			   const byte_list *records)
{
	return bytes_append(&retained->records, records->items, records->count) &&
	       (retained->records.count < 2 * retained->compacted_size + LEAST_GROWTH ||
		compact(retained, header));
}
