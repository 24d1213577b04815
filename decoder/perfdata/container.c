#include "decoder/perfdata/container.h"

#include "decoder/perfdata/decompress.h"
#include "decoder/perfdata/sections.h"

#include <btplug/tail.h>
#include <support/util.h>

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum {
	MAX_PARTS = 1 << 16, /* perf writes at most one for each CPU */
};

struct record_cursor container_records(const struct perf_container *container,
				       struct warnings *warnings)
{
	return (struct record_cursor){ container, warnings,
				       container->regions.count ? container->regions.items->records
								: reader_of(NULL, 0),
				       0 };
}

static void give_up(struct record_cursor *cursor, uint64_t offset, const char *what)
{
	const struct region *region = &cursor->container->regions.items[cursor->region];

	if (cursor->warnings && (cursor->rest.left || !region->is_cut))
		warn(cursor->warnings,
		     "the record at offset %#" PRIx64 "%s is %s; nothing after it is used", offset,
		     region->place, what);
	cursor->rest.left = 0;
}

static bool read_record(struct record_cursor *cursor, struct perf_record *record)
{
	struct reader *rest = &cursor->rest;
	const uint64_t offset =
		(uint64_t)(rest->at - cursor->container->regions.items[cursor->region].base);
	const enum record_state state = record_read(rest, record);
	uint64_t size;

	if (state != RECORD_WHOLE) {
		give_up(cursor, offset, state == RECORD_CUT ? "cut short" : "damaged");
		return false;
	}
	record->offset = offset;
	size = record_payload_size(record);
	record->payload = read_part(rest, MIN(size, rest->left));
	if (record->payload.left < size)
		give_up(cursor, record->offset, "cut short");
	return true;
}

bool record_next(struct record_cursor *cursor, struct perf_record *record)
{
	while (!cursor->rest.left || !read_record(cursor, record)) {
		if (cursor->region + 1 >= cursor->container->regions.count)
			return false;
		cursor->rest = cursor->container->regions.items[++cursor->region].records;
	}
	return true;
}

static void read_events(struct perf_container *container, const struct bt_perf_file_header *header)
{
	struct event_table table = event_table_of(container->whole, header);

	for (struct reader attr, ids; event_table_next(&table, &attr, &ids);)
		header_add_event(&container->header, attr, ids);
}

/* Reads a struct bt_perf_private_features if one is next. Returns its bits, or 0. */
static uint64_t read_private_bits(struct reader *descriptors)
{
	struct reader rest = *descriptors;
	const uint64_t magic = read_u64(&rest), bits = read_u64(&rest);

	if (magic != BT_PERF_PRIVATE_MAGIC || rest.failed)
		return 0;
	*descriptors = rest;
	return bits;
}

static void read_features(struct perf_container *container, struct bt_perf_file_header header,
			  struct reader descriptors, struct warnings *warnings)
{
	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++) {
		struct reader data;

		if (feature == BT_PERF_FIRST_PRIVATE_FEATURE)
			header.features[feature / 64] |= read_private_bits(&descriptors);
		if (!bt_perf_has_feature(&header, feature))
			continue;
		data = read_section(container->whole, &descriptors);
		if (data.failed || descriptors.failed) {
			warn(warnings,
			     "the file ends at offset %#zx, inside its list of features; names and build ids may be missing",
			     container->whole.left);
			return;
		}
		if (feature == BT_PERF_FEATURE_VALUES)
			container->values = data;
		header_add_feature(&container->header, feature, data);
	}
}

static void read_file_form(struct perf_container *container, struct region *region,
			   struct warnings *warnings)
{
	struct bt_perf_file_header header = { 0 };
	struct reader rest = container->whole;

	memcpy(&header, rest.at, MIN(rest.left, sizeof(header)));
	read_events(container, &header);
	container->has_parts = bt_perf_has_feature(&header, BT_PERF_FEATURE_DIR_FORMAT);
	container->header.announced = header.features[0];
	read_bytes(&rest, header.data.offset);
	if (!header.data.size || header.data.size > rest.left) {
		warn(warnings, "%s at offset %#zx; what it holds so far is used, without build ids",
		     header.data.size ? "the file is cut short"
				      : "perf did not finish the file, which ends",
		     container->whole.left);
		region->records = rest;
		region->is_cut = true;
		return;
	}
	region->records = read_part(&rest, header.data.size);
	read_features(container, header, rest, warnings);
	container->may_be_compressed = bt_perf_has_feature(&header, BT_PERF_FEATURE_COMPRESSED);
}

/* Takes ownership of the region's file, even on failure. */
static bool keep_region(struct perf_container *container, struct region region,
			struct bt_error *error)
{
	if (vec_push(&container->regions, region))
		return true;
	file_unmap(&region.file);
	return bt_fail_no_memory(error);
}

/* Adds a region, and another for its compressed records. Also reads a pipe's header records. */
static bool add_region(struct perf_container *container, struct region region,
		       struct warnings *warnings, struct bt_error *error)
{
	struct record_cursor cursor = { container, NULL, region.records, container->regions.count };
	struct inflater inflater = INFLATER_INIT;
	struct region inflated = { 0 };
	struct perf_record record;
	bool ok = keep_region(container, region, error);

	while (ok && container->may_be_compressed && record_next(&cursor, &record)) {
		if (container->pipe_form)
			header_add_record(&container->header, &record);
		ok = inflater_add(&inflater, &record, warnings, error);
	}
	ok = ok && inflater_map(&inflater, &inflated.file, error);
	inflater_free(&inflater);
	inflated.base = inflated.file.data;
	inflated.records = file_reader(&inflated.file);
	snprintf(inflated.place, sizeof(inflated.place), " of the inflated data%.20s",
		 region.place);
	return ok && (!inflated.file.size || keep_region(container, inflated, error));
}

/*
 * Sets `count` to one more than the highest N among the files data.N, or to 0 if the folder cannot
 * be read. Fails only if an allocation does.
 */
static bool count_parts(const char *folder, unsigned long *count, struct bt_error *error)
{
	DIR *files = opendir(folder);

	*count = 0;
	if (!files)
		return errno != ENOMEM || bt_fail_no_memory(error);
	for (const struct dirent *file; (file = readdir(files));) {
		const char *digits = file->d_name + strlen("data.");
		char *end;
		unsigned long number;

		if (!starts_with(file->d_name, "data."))
			continue;
		number = strtoul(digits, &end, 10);
		if (end != digits && !*end && number < MAX_PARTS)
			*count = MAX(*count, number + 1);
	}
	closedir(files);
	return true;
}

static bool refuse(struct reader whole, const char *name, struct bt_error *error)
{
	static const char packed[] = "is compressed; unpack it, or pipe it to -i -",
			  wide[] = "is UTF-16 text; convert it with iconv -f utf-16 -t utf-8";
	static const struct {
		const char *magic;
		const char *what;
	} known[] = {
		{ "2ELIFREP", "was recorded on a big-endian machine, which is not supported" },
		{ "\177ELF", "is a binary or a core file, not a recording" },
		{ "\x1f\x8b", packed },
		{ "\x28\xb5\x2f\xfd", packed },
		{ "\3757zXZ", packed },
		{ "BZh", packed },
		{ "\xff\xfe", wide },
		{ "\xfe\xff", wide },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (whole.left >= strlen(known[i].magic) &&
		    !memcmp(whole.at, known[i].magic, strlen(known[i].magic)))
			return bt_fail(error, "%s: %s", name, known[i].what);
	return bt_fail(
		error,
		"%s: is not a perf.data, nor perf script's brstack text; for bare Intel PT packets, use --pt",
		name);
}

bool container_open(struct perf_container *container, struct reader whole, const char *name,
		    struct warnings *warnings, struct bt_error *error)
{
	struct region region = { .base = whole.at, .records = whole };
	const uint64_t magic = read_u64(&region.records);
	unsigned long parts = 0;

	*container = (struct perf_container){ .whole = whole, .may_be_compressed = true };
	if (magic != BT_PERF_MAGIC)
		return refuse(whole, name, error);
	container->pipe_form = read_u64(&region.records) == BT_STREAM_HEADER_SIZE;
	if (!container->pipe_form)
		read_file_form(container, &region, warnings);
	if (!add_region(container, region, warnings, error))
		return false;
	if (container->header.out_of_memory)
		return bt_fail_no_memory(error);
	if (!container->header.events.count)
		return bt_fail(error, "%s: is cut short or damaged: its header describes no event",
			       name);
	if (container->has_parts && !count_parts(name, &parts, error))
		return false;
	if (container->has_parts && !parts)
		warn(warnings,
		     "perf record --threads put its samples in data.0, data.1 and so on; name the folder that has them all");
	return true;
}

bool container_add_parts(struct perf_container *container, const char *folder,
			 struct warnings *warnings, struct bt_error *error)
{
	unsigned long count;

	if (!count_parts(folder, &count, error))
		return false;
	for (unsigned number = 0; number < count; number++) {
		struct region part = { 0 };
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/data.%u", folder, number);
		if (access(path, F_OK)) {
			warn(warnings, "data.%u is missing, and its records with it", number);
			continue;
		}
		if (!file_map(&part.file, path, error))
			return false;
		part.base = part.file.data;
		part.records = file_reader(&part.file);
		snprintf(part.place, sizeof(part.place), " of data.%u", number);
		if (!add_region(container, part, warnings, error))
			return false;
	}
	return true;
}

void container_close(struct perf_container *container)
{
	header_free(&container->header);
	vec_each(region, &container->regions)
		file_unmap(&region->file);
	vec_free(&container->regions);
}
