#include "decoder/pipe/sideband_compaction.h"

#include "decoder/sideband/sideband.h"

#include <support/util.h>

enum {
	LEAST_GROWTH = 1 << 16, /* bytes, between siftings */
	/* No record says that memory was unmapped, and a JIT compiler maps it without end. */
	MAX_ANONYMOUS_MAPPINGS = 4096,
};

/* What a sieve knows of a number, going back in time. */
enum fact {
	THREAD_SEEN,
	NAME_NEEDED,     /* of a thread: the next COMM or FORK back gives it */
	MAPPINGS_NEEDED, /* of a process */
	CHILDREN,        /* of a process: its mappings as each child got them are apart */
	ANONYMOUS_KEPT,
	CPU_SEEN,
};

struct entry {
	struct perf_record record;
	struct perf_origin origin;
	bool is_needed;
};

struct sieve {
	VEC(struct entry) entries;
	struct map facts;  /* one more than the value */
	struct map ranges; /* that a later mapping has */
	bool failed;
};

/* A record begins with its thread, or if it is a FORK or an EXIT, with that and its parent. */
struct kin {
	int32_t pid;
	int32_t tid;
	int32_t parent_pid;
	int32_t parent_tid;
};

bool bears_on_standing(const struct perf_record *record)
{
	return is_sideband(record) || record->type == PERF_RECORD_EXIT;
}

static uint64_t known(const struct sieve *sieve, enum fact fact, int32_t number)
{
	return MAX(map_get(&sieve->facts, (uint32_t)number, fact), 1) - 1;
}

/* Returns what was known before. */
static uint64_t learn(struct sieve *sieve, enum fact fact, int32_t number, uint64_t value)
{
	const uint64_t before = known(sieve, fact, number);

	if (value != before && !map_put(&sieve->facts, (uint32_t)number, fact, value + 1))
		sieve->failed = true;
	return before;
}

bool is_switch(const struct perf_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
	       record->type == PERF_RECORD_ITRACE_START;
}

static struct kin kin_of(const struct perf_record *record)
{
	struct reader body = record->body;
	struct kin kin = { .pid = read_i32(&body) };

	if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) {
		kin.tid = read_i32(&body);
		return kin;
	}
	kin.parent_pid = read_i32(&body);
	kin.tid = read_i32(&body);
	kin.parent_tid = read_i32(&body);
	return kin;
}

/* A thread lives unless the last word of it is its EXIT, and a process while a thread of it does.
 */
static void find_living(struct sieve *sieve)
{
	for (size_t i = sieve->entries.count; i--;) {
		const struct perf_record *record = &sieve->entries.items[i].record;
		const struct kin kin = kin_of(record);

		if (is_switch(record) || learn(sieve, THREAD_SEEN, kin.tid, true) ||
		    record->type == PERF_RECORD_EXIT)
			continue;
		learn(sieve, NAME_NEEDED, kin.tid, true);
		learn(sieve, MAPPINGS_NEEDED, kin.pid, true);
	}
}

static bool needs_mmap(struct sieve *sieve, const struct perf_record *record)
{
	struct perf_mmap mmap;
	uint64_t owner, range;

	if (!mmap_parse(record, &mmap) || !known(sieve, MAPPINGS_NEEDED, mmap.pid))
		return false;
	owner = known(sieve, CHILDREN, mmap.pid) << 32 | (uint32_t)mmap.pid;
	range = hash_pair(mmap.address, mmap.size);
	if (map_get(&sieve->ranges, owner, range))
		return false;
	sieve->failed |= !map_put(&sieve->ranges, owner, range, true);
	return !finder_names_memory(mmap.path) ||
	       learn(sieve, ANONYMOUS_KEPT, mmap.pid, known(sieve, ANONYMOUS_KEPT, mmap.pid) + 1) <
		       MAX_ANONYMOUS_MAPPINGS;
}

static bool needs_comm(struct sieve *sieve, const struct perf_record *record)
{
	const struct kin kin = kin_of(record);
	const bool names = learn(sieve, NAME_NEEDED, kin.tid, false);

	return (record->misc & PERF_RECORD_MISC_COMM_EXEC &&
		learn(sieve, MAPPINGS_NEEDED, kin.pid, false)) ||
	       names;
}

static bool needs_fork(struct sieve *sieve, const struct perf_record *record)
{
	const struct kin kin = kin_of(record);
	bool names, maps;

	/* perf makes these up for threads that already ran. Nothing is inherited. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
		return false;
	names = learn(sieve, NAME_NEEDED, kin.tid, false);
	maps = kin.pid != kin.parent_pid && learn(sieve, MAPPINGS_NEEDED, kin.pid, false);
	if (names)
		learn(sieve, NAME_NEEDED, kin.parent_tid, true);
	if (maps) {
		learn(sieve, MAPPINGS_NEEDED, kin.parent_pid, true);
		learn(sieve, CHILDREN, kin.parent_pid, known(sieve, CHILDREN, kin.parent_pid) + 1);
	}
	return names || maps;
}

static bool needs(struct sieve *sieve, const struct entry *entry)
{
	const struct perf_record *record = &entry->record;

	if (is_switch(record))
		return !learn(sieve, CPU_SEEN, entry->origin.cpu, true);
	if (record->type == PERF_RECORD_COMM)
		return needs_comm(sieve, record);
	if (record->type == PERF_RECORD_FORK)
		return needs_fork(sieve, record);
	return record->type != PERF_RECORD_EXIT && needs_mmap(sieve, record);
}

/* A thread that has ended but left a needed record keeps its EXIT, or it would seem to live. */
static void keep_exits(struct sieve *sieve)
{
	vec_each(entry, &sieve->entries) {
		const struct kin kin = kin_of(&entry->record);

		if (entry->record.type == PERF_RECORD_EXIT)
			entry->is_needed = learn(sieve, THREAD_SEEN, kin.tid, false);
		else if (entry->is_needed && !is_switch(&entry->record))
			learn(sieve, THREAD_SEEN, kin.tid, true);
	}
}

static int by_time(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->origin.time != b->origin.time ? COMPARE(a->origin.time, b->origin.time)
						: COMPARE(a->record.body.at, b->record.body.at);
}

static void list_entries(struct sieve *sieve, const struct perf_header *header,
			 const byte_list *records)
{
	struct reader rest = reader_of(records->items, records->count);
	struct entry entry = { 0 };

	while (!sieve->failed && record_take(&rest, &entry.record)) {
		const struct perf_event *event = header_event_of(header, &entry.record);

		entry.origin =
			record_origin(&(event ? event : header->events.items)->attr, &entry.record);
		entry.origin.time = entry.origin.time == BT_NO_TIME ? 0 : entry.origin.time;
		sieve->failed = !vec_push(&sieve->entries, entry);
	}
	vec_sort(&sieve->entries, by_time);
}

static bool sift(struct standing *standing, const struct perf_header *header)
{
	struct sieve sieve = { 0 };
	byte_list kept = { 0 };

	list_entries(&sieve, header, &standing->records);
	find_living(&sieve);
	for (size_t i = sieve.entries.count; i--;)
		sieve.entries.items[i].is_needed = needs(&sieve, &sieve.entries.items[i]);
	map_free(&sieve.facts);
	keep_exits(&sieve);
	vec_each(entry, &sieve.entries) {
		const struct reader bytes = record_bytes(&entry->record);

		sieve.failed |= entry->is_needed && !bytes_append(&kept, bytes.at, bytes.left);
	}
	vec_free(&sieve.entries);
	map_free(&sieve.facts);
	map_free(&sieve.ranges);
	if (sieve.failed) {
		vec_free(&kept);
		return false;
	}
	vec_free(&standing->records);
	*standing = (struct standing){ kept, kept.count };
	return true;
}

bool standing_add(struct standing *standing, const struct perf_header *header,
		  const byte_list *records)
{
	return bytes_append(&standing->records, records->items, records->count) &&
	       (standing->records.count < 2 * standing->sifted_size + LEAST_GROWTH ||
		sift(standing, header));
}
