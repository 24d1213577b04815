#include "capture/convert.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <btplug/writer.h>
#include <support/map.h>
#include <support/util.h>

#include "capture/build_ids.h"

enum {
	PMU_TYPE = 8, /* the kernel would hand out any number from PERF_TYPE_MAX up */
	EVENT_ID = 1,
	ALIGNMENT = 8,
	PSB_SIZE = 16,
	MAX_BODY = 128 + PATH_MAX,
};

/* Bits of the event's config, as under /sys/bus/event_source/devices/intel_pt/format. */
enum {
	CONFIG_PT = 1 << 0,
	CONFIG_CYC = 1 << 1,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_BRANCH = 1 << 13,
	CONFIG_MTC_PERIOD = 0xf << 14,
};

struct converter {
	const struct spool *spool;
	struct bt_writer *writer;
	struct map streams; /* tid to idx + 1: a thread keeps its stream across exec */
	struct map offsets; /* tid to the size of its stream so far */
	struct map starts;  /* tid to the offset in the spool where its tail begins, if that is not
			       all */
};

struct body {
	size_t size;
	uint8_t bytes[MAX_BODY];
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
		.size = PERF_ATTR_SIZE_VER5, /* not this machine's: an older perf may read the file
					      */
		.config = CONFIG_PT | CONFIG_TSC | CONFIG_BRANCH,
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
	static const uint32_t one_pmu[] = { 1, PMU_TYPE };

	return bt_writer_add_string(writer, BT_PERF_FEATURE_ARCH, "x86_64", error) &&
	       bt_writer_add_string(writer, BT_PERF_FEATURE_CPUDESC, BT_PERF_SOFTWARE_CPUDESC,
				    error) &&
	       bt_writer_add_feature(writer, BT_PERF_FEATURE_PMU_MAPPINGS, one_pmu, sizeof(one_pmu),
				     error) &&
	       bt_writer_add_string(writer, BT_PERF_FEATURE_PMU_MAPPINGS, "intel_pt", error);
}

/* A TSC tick is a nanosecond of the clock that stamps the records. */
static bool write_pt_info(struct bt_writer *writer, struct bt_error *error)
{
	static const struct {
		struct bt_perf_auxtrace_info info;
		uint64_t values[BT_PERF_PT_INFO_COUNT];
	} body = {
		.info.type = BT_PERF_AUXTRACE_INTEL_PT,
		.values[BT_PERF_PT_PMU_TYPE] = PMU_TYPE,
		.values[BT_PERF_PT_TIME_MULT] = 1,
		.values[BT_PERF_PT_CAP_USER_TIME_ZERO] = 1,
		.values[BT_PERF_PT_TSC_BIT] = CONFIG_TSC,
		.values[BT_PERF_PT_NORETCOMP_BIT] = CONFIG_NORETCOMP,
		.values[BT_PERF_PT_MTC_BIT] = CONFIG_MTC,
		.values[BT_PERF_PT_MTC_FREQ_BITS] = CONFIG_MTC_PERIOD,
		.values[BT_PERF_PT_CYC_BIT] = CONFIG_CYC,
	};

	return bt_writer_add_record(writer, BT_PERF_RECORD_AUXTRACE_INFO, 0, &body, sizeof(body),
				    error);
}

static void put_u64(struct body *body, uint64_t value)
{
	memcpy(body->bytes + body->size, &value, sizeof(value));
	body->size += sizeof(value);
}

static void put_pair(struct body *body, uint32_t first, uint32_t second)
{
	put_u64(body, (uint64_t)second << 32 | first);
}

static void put_name(struct body *body, const char *name)
{
	size_t length = strnlen(name, PATH_MAX - 1);

	memset(body->bytes + body->size, 0, aligned(length + 1));
	memcpy(body->bytes + body->size, name, length);
	body->size += aligned(length + 1);
}

/* Where the devices differ too, it may be one file seen through an overlay. */
static bool was_replaced(const struct spool_entry *mapping)
{
	struct stat now;

	return stat(mapping->name, &now) == 0 && now.st_dev == mapping->map.device &&
	       now.st_ino != mapping->map.inode;
}

static void put_mapping(struct body *body, const struct spool_entry *entry)
{
	char name[PATH_MAX];

	/* The kernel's mark keeps readers from taking the file that has the name now. */
	snprintf(name, sizeof(name), "%s%s", entry->name[0] ? entry->name : "//anon",
		 was_replaced(entry) ? " (deleted)" : "");
	put_u64(body, entry->map.start);
	put_u64(body, entry->map.size);
	put_u64(body, entry->map.file_offset);
	put_pair(body, major(entry->map.device), minor(entry->map.device));
	put_u64(body, entry->map.inode);
	put_u64(body, 0); /* the inode's generation */
	put_pair(body, entry->map.protection, MAP_PRIVATE);
	put_name(body, name);
}

static void put_fields(struct body *body, const struct spool_entry *entry)
{
	if (entry->kind == SPOOL_FORK || entry->kind == SPOOL_EXIT) {
		put_pair(body, entry->task.pid, entry->parent.pid);
		put_pair(body, entry->task.tid, entry->parent.tid);
		put_u64(body, entry->time);
		return;
	}
	put_pair(body, entry->task.pid, entry->task.tid);
	if (entry->kind == SPOOL_MAP)
		put_mapping(body, entry);
	else if (entry->kind != SPOOL_START)
		put_name(body, entry->name);
}

static bool write_sideband(struct bt_writer *writer, const struct spool_entry *entry,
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
	/* The kernel stamps a fork as the parent's doing. */
	struct spool_task author = entry->kind == SPOOL_FORK ? entry->parent : entry->task;
	struct body body;

	body.size = 0;
	put_fields(&body, entry);
	put_pair(&body, author.pid, author.tid);
	put_u64(&body, entry->time);
	put_u64(&body, EVENT_ID);
	return bt_writer_add_record(writer, headers[entry->kind].type, headers[entry->kind].misc,
				    body.bytes, body.size, error);
}

/* A chunk begins with a PSB, so there always is one to go back to. */
static uint64_t last_psb(const uint8_t *packets, uint64_t limit)
{
	static const char psb[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";

	while (limit && memcmp(packets + limit, psb, sizeof(psb) - 1) != 0)
		limit--;
	return limit;
}

static bool find_tails(struct converter *converter, struct spool_tail *tail)
{
	const uint64_t wanted = GREATER(tail->bytes, PSB_SIZE);
	struct map taken = { 0 };
	bool ok = true;

	tail->is_whole = true;
	for (size_t i = converter->spool->entry_count; ok && tail->bytes && i--;) {
		const struct spool_entry *entry = converter->spool->entries[i];
		const uint64_t later = map_get(&taken, entry->task.tid, 0);
		const uint8_t *packets;
		uint64_t size;

		if (entry->kind != SPOOL_CHUNK || later >= wanted ||
		    !(packets = spool_packets(converter->spool, entry, &size)) || !size)
			continue;
		ok = map_put(&taken, entry->task.tid, 0, later + size);
		if (later + size < wanted)
			continue;
		tail->is_whole = false;
		ok = ok && map_put(&converter->starts, entry->task.tid, 0,
				   entry->chunk_offset +
					   last_psb(packets, later + size - wanted -
								     LESSER(later + size - wanted,
									    PSB_SIZE)));
	}
	map_free(&taken);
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
	const uint64_t skipped = start - LESSER(start, entry->chunk_offset);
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
	if (!stream)
		stream = converter->streams.count + 1;
	record.idx = (uint32_t)(stream - 1);
	record.offset = map_get(&converter->offsets, record.tid, 0);
	if (!map_put(&converter->streams, record.tid, 0, stream) ||
	    !map_put(&converter->offsets, record.tid, 0, record.offset + aligned(record.size)))
		return bt_fail(error, "out of memory");
	return bt_writer_add_auxtrace(converter->writer, &record, packets + skipped, error);
}

static bool write_entries(struct converter *converter, struct bt_error *error)
{
	bool written = true;

	for (size_t i = 0; written && i < converter->spool->entry_count; i++) {
		const struct spool_entry *entry = converter->spool->entries[i];

		written = entry->kind < SPOOL_CHUNK
				  ? write_sideband(converter->writer, entry, error)
				  : write_chunk(converter, entry, error);
	}
	return written;
}

bool convert_spool(const struct spool *spool, struct spool_tail *tail, int fd,
		   struct bt_error *error)
{
	struct bt_writer *writer = bt_writer_new(fd, error);
	struct converter converter = { .spool = spool, .writer = writer };
	bool written = writer &&
		       (!tail || find_tails(&converter, tail) || bt_fail(error, "out of memory")) &&
		       write_event(writer, error) && write_pt_info(writer, error) &&
		       write_entries(&converter, error) && write_features(writer, error) &&
		       build_ids_write(spool, writer, error) && bt_writer_finish(writer, error);

	map_free(&converter.streams);
	map_free(&converter.offsets);
	map_free(&converter.starts);
	bt_writer_free(writer);
	return written;
}
