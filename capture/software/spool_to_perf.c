#include "capture/software/spool_to_perf.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include <btplug/writer.h>
#include <support/map.h>
#include <support/util.h>

#include "capture/common/records.h"
#include "capture/software/process_table.h"
#include "capture/software/value_store.h"

enum {
	PMU_TYPE = 8, /* the kernel would hand out any number from PERF_TYPE_MAX up */
	EVENT_ID = 1,
	ALIGNMENT = 8,
	PSB_SIZE = 16,
};

struct converter {
	const struct spool *spool;
	struct bt_writer *writer;
	struct map streams; /* tid to idx + 1: a thread keeps its stream across exec */
	struct map offsets; /* tid to the size of its stream so far */
	struct map starts;  /* tid to the spool offset where its tail begins, if cut */
	struct map files;   /* a file name's hash to the last mapping of that name */
	struct map changed; /* the files that may not hold the code that ran, by name and inode */
};

static size_t aligned(size_t size)
{
	return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static bool write_event(struct bt_writer *writer, struct bt_error *error)
{
	static const uint64_t id = EVENT_ID;
	static const struct perf_event_attr attr = {
		.type = PMU_TYPE,
		/* An old size, since an older perf may read the file. */
		.size = PERF_ATTR_SIZE_VER5,
		.config = PT_CONFIG_PT | PT_CONFIG_TSC | PT_CONFIG_BRANCH,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_IDENTIFIER,
		.read_format = PERF_FORMAT_ID,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.comm = 1,
		.task = 1,
		.sample_id_all = 1,
		.mmap2 = 1,
		.comm_exec = 1,
	};

	return bt_writer_add_event(writer, &attr, &id, 1, "intel_pt//u", error);
}

static bool write_features(struct bt_writer *writer, struct bt_error *error)
{
	return bt_writer_add_string(writer, BT_PERF_FEATURE_ARCH, "x86_64", error) &&
	       bt_writer_add_string(writer, BT_PERF_FEATURE_CPUDESC, BT_PERF_SOFTWARE_CPUDESC,
				    error);
}

/*
 * A TSC tick is a nanosecond of the clock that stamps the records. That is also how a
 * reader knows a software recording that has lost its features.
 */
static bool write_pt_info(struct bt_writer *writer, struct bt_error *error)
{
	static const uint64_t values[BT_PERF_PT_INFO_COUNT] = {
		[BT_PERF_PT_PMU_TYPE] = PMU_TYPE,
		[BT_PERF_PT_TIME_MULT] = 1,
		[BT_PERF_PT_CAP_USER_TIME_ZERO] = 1,
	};

	return record_write_pt_info(writer, values, error);
}

static const struct spool_entry *last_mapping(const struct converter *converter, const char *name)
{
	return (const struct spool_entry *)map_get(&converter->files, hash_text(name),
						   strlen(name));
}

static bool find_changed_files(struct converter *converter, struct bt_error *error)
{
	for (size_t i = 0; i < converter->spool->entry_count; i++) {
		const struct spool_entry *entry = converter->spool->entries[i];

		/* A JIT maps its jitdump only to announce it, and goes on writing to it. */
		if (entry->kind == SPOOL_FILE_CHANGED &&
		    fnmatch("*/jit-*.dump", entry->name, 0) != 0 &&
		    !map_put(&converter->changed, hash_text(entry->name), entry->map.range.inode,
			     1))
			return bt_fail_no_memory(error);
	}
	return true;
}

static bool write_processes(const struct converter *converter, struct bt_error *error)
{
	const enum bt_perf_feature feature = BT_PERF_FEATURE_PROCESSES;
	struct bt_writer *writer = converter->writer;
	process_table table = { 0 };
	bool ok = process_table_build(&table, converter->spool, error);

	vec_each(process, &table)
		ok = ok &&
		     bt_writer_add_feature(writer, feature, &process->facts, sizeof(process->facts),
					   error) &&
		     bt_writer_add_string(writer, feature, process->command, error) &&
		     bt_writer_add_string(writer, feature, process->detail, error);
	vec_free(&table);
	return ok;
}

static bool write_build_ids(struct converter *converter, struct bt_error *error)
{
	bool ok = true;

	for (size_t i = converter->spool->entry_count; ok && i--;) {
		const struct spool_entry *entry = converter->spool->entries[i];
		const struct file_build_id *id = &entry->map.id;

		if (entry->kind != SPOOL_MAP || last_mapping(converter, entry->name))
			continue;
		ok = (map_put(&converter->files, hash_text(entry->name), strlen(entry->name),
			      (uintptr_t)entry) ||
		      bt_fail_no_memory(error)) &&
		     (!id->size || bt_writer_add_build_id(converter->writer, entry->name, id->bytes,
							  MIN(id->size, sizeof(id->bytes)), error));
	}
	return ok;
}

static void put_mapping(const struct converter *converter, struct record *record,
			const struct spool_entry *entry)
{
	const struct spool_map *map = &entry->map;
	const bool is_last =
		!memcmp(&last_mapping(converter, entry->name)->map.id, &map->id, sizeof(map->id));
	char name[PATH_MAX];

	/* The header holds one build id for each name, which must not apply to an earlier build. */
	snprintf(name, sizeof(name), "%s%s", entry->name, is_last ? "" : " (deleted)");
	/* A file that was written to is no source of code, even for the time before the change. */
	if (map_get(&converter->changed, hash_text(entry->name), map->range.inode))
		name[0] = '\0';
	record_put_mapping(record, &(struct record_mapping){ map->range, name, map->id.size != 0 },
			   NULL);
}

static void put_fields(const struct converter *converter, struct record *record,
		       const struct spool_entry *entry)
{
	if (entry->kind == SPOOL_FORK || entry->kind == SPOOL_EXIT) {
		record_put_pair(record, entry->task.pid, entry->parent.pid);
		record_put_pair(record, entry->task.tid, entry->parent.tid);
		record_put_u64(record, entry->time);
		return;
	}
	record_put_pair(record, entry->task.pid, entry->task.tid);
	if (entry->kind == SPOOL_MAP)
		put_mapping(converter, record, entry);
	else if (entry->kind != SPOOL_START)
		record_put_name(record, entry->name);
}

static bool write_sideband(const struct converter *converter, const struct spool_entry *entry,
			   struct bt_error *error)
{
	static const struct perf_event_header headers[SPOOL_CHUNK] = {
		[SPOOL_EXEC] = { .type = PERF_RECORD_COMM, .misc = PERF_RECORD_MISC_COMM_EXEC },
		[SPOOL_RENAME] = { .type = PERF_RECORD_COMM },
		[SPOOL_FORK] = { .type = PERF_RECORD_FORK },
		[SPOOL_START] = { .type = PERF_RECORD_ITRACE_START },
		[SPOOL_EXIT] = { .type = PERF_RECORD_EXIT },
		[SPOOL_MAP] = { .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER },
	};
	/* The kernel puts the parent's ids in the sample_id of a fork record. */
	const struct spool_task author = entry->kind == SPOOL_FORK ? entry->parent : entry->task;
	struct record record;

	record_begin(&record, headers[entry->kind].type, headers[entry->kind].misc);
	put_fields(converter, &record, entry);
	record_put_pair(&record, author.pid, author.tid);
	record_put_u64(&record, entry->time);
	record_put_u64(&record, EVENT_ID);
	return record_write(converter->writer, &record.header, error);
}

/* Returns the offset of the last PSB at or before `limit`. Every chunk begins with a PSB. */
static uint64_t last_psb(const uint8_t *packets, uint64_t limit)
{
	static const char psb[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";

	while (limit && memcmp(packets + limit, psb, sizeof(psb) - 1) != 0)
		limit--;
	return limit;
}

static bool find_tails(struct converter *converter, struct spool_tail *tail)
{
	const uint64_t wanted = MAX(tail->bytes, PSB_SIZE);
	struct map taken = { 0 };
	bool ok = true;

	tail->is_whole = true;
	for (size_t i = converter->spool->entry_count; ok && tail->bytes && i--;) {
		const struct spool_entry *entry = converter->spool->entries[i];
		const uint64_t later = map_get(&taken, entry->task.tid, 0);
		const uint8_t *packets;
		uint64_t size, start;

		if (entry->kind != SPOOL_CHUNK || later >= wanted ||
		    !(packets = spool_packets(converter->spool, entry, &size)) || !size)
			continue;
		start = last_psb(packets, later + size - MIN(later + size, wanted + PSB_SIZE));
		/* From the start of a chunk, the tail goes on into the chunk before. */
		ok = map_put(&taken, entry->task.tid, 0,
			     start ? wanted : MIN(later + size, wanted - 1));
		if (!start)
			continue;
		tail->is_whole = false;
		ok = ok && map_put(&converter->starts, entry->task.tid, 0,
				   entry->chunk_offset + last_psb(packets, start - 1));
	}
	map_free(&taken);
	return ok;
}

/* Returns the time at which tracing comes on in a chunk: that of its PSB+, or of the TSC after. */
static uint64_t start_time(const uint8_t *packets, uint64_t size)
{
	enum {
		TSC_SIZE = 8,
		FUP_OFFSET = PSB_SIZE + TSC_SIZE + 2,
		NO_FUP = 0x02 /* the first byte of PSBEND */
	};
	uint64_t packet = 0;

	if (size >= FUP_OFFSET + 2 + TSC_SIZE)
		memcpy(&packet,
		       packets + (packets[FUP_OFFSET] == NO_FUP ? FUP_OFFSET + 2 : PSB_SIZE),
		       sizeof(packet));
	return packet >> 8;
}

static bool write_stack(struct bt_writer *writer, const struct spool_entry *entry, uint64_t time,
			struct bt_error *error)
{
	const struct bt_perf_stack stack = { time, entry->frame_count };
	bool ok = !entry->frame_count || bt_writer_add_feature(writer, BT_PERF_FEATURE_STACKS,
							       &stack, sizeof(stack), error);

	for (size_t i = 0; ok && i < entry->frame_count; i++) {
		const uint64_t call = spool_frames(entry)[i];
		const struct bt_perf_call frame = { call >> 8, (call >> 8) + (uint8_t)call };

		ok = bt_writer_add_feature(writer, BT_PERF_FEATURE_STACKS, &frame, sizeof(frame),
					   error);
	}
	return ok;
}

static bool write_chunk(struct converter *converter, const struct spool_entry *entry,
			struct bt_error *error)
{
	struct bt_perf_auxtrace record = {
		.reference = entry->time,
		.tid = entry->task.tid,
		.cpu = UINT32_MAX,
	};
	const uint64_t start = map_get(&converter->starts, record.tid, 0);
	const uint64_t skipped = start - MIN(start, entry->chunk_offset);
	uint64_t stream = map_get(&converter->streams, record.tid, 0);
	const uint8_t *packets;

	if (skipped >= SPOOL_MAX_CHUNK)
		return true;
	packets = spool_packets(converter->spool, entry, &record.size);

	if (!packets)
		return bt_fail(error, "the recorded program has overwritten the recorder's memory");
	if (record.size <= skipped)
		return true;
	record.size -= skipped;
	if (!stream && !skipped &&
	    !write_stack(converter->writer, entry, start_time(packets, record.size), error))
		return false;
	if (!stream)
		stream = converter->streams.count + 1;
	record.idx = (uint32_t)(stream - 1);
	record.offset = map_get(&converter->offsets, record.tid, 0);
	if (!map_put(&converter->streams, record.tid, 0, stream) ||
	    !map_put(&converter->offsets, record.tid, 0, record.offset + aligned(record.size)))
		return bt_fail_no_memory(error);
	return bt_writer_add_auxtrace(converter->writer, &record, packets + skipped, error);
}

static bool write_entries(struct converter *converter, struct bt_error *error)
{
	bool written = true;

	for (size_t i = 0; written && i < converter->spool->entry_count; i++) {
		const struct spool_entry *entry = converter->spool->entries[i];

		if (entry->kind < SPOOL_CHUNK)
			written = write_sideband(converter, entry, error);
		else if (entry->kind == SPOOL_CHUNK)
			written = write_chunk(converter, entry, error);
	}
	return written;
}

bool spool_to_perf(const struct spool *spool, struct spool_tail *tail, int fd,
		   struct bt_error *error)
{
	struct bt_writer *writer = bt_writer_new(fd, error);
	struct converter converter = { .spool = spool, .writer = writer };
	bool written = writer &&
		       (!tail || find_tails(&converter, tail) || bt_fail_no_memory(error)) &&
		       write_event(writer, error) && write_pt_info(writer, error) &&
		       find_changed_files(&converter, error) &&
		       write_build_ids(&converter, error) && write_entries(&converter, error) &&
		       write_features(writer, error) && write_processes(&converter, error) &&
		       ((tail && tail->omits_values) || value_store_write(spool, writer, error)) &&
		       bt_writer_finish(writer, error);

	map_free(&converter.streams);
	map_free(&converter.offsets);
	map_free(&converter.starts);
	map_free(&converter.files);
	map_free(&converter.changed);
	bt_writer_free(writer);
	return written;
}
