#include "decoder/perfdata/container.h"

#include "decoder/perfdata/inflate.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	PIPE_HEADER_SIZE = 16
};

struct record_cursor container_records(const struct perf_container *container,
				       struct warnings *warnings)
{
	return (struct record_cursor){ container, warnings, container->records, false };
}

static uint64_t payload_size(const struct perf_record *record)
{
	struct reader body = record->body;

	if (record->type == BT_PERF_RECORD_AUXTRACE)
		return read_u64(&body);
	return record->type == BT_PERF_RECORD_HEADER_TRACING_DATA ? read_u32(&body) : 0;
}

static void give_up(struct record_cursor *cursor, uint64_t offset, const char *what)
{
	/* The header has told of the cut that this last record shows. */
	if (cursor->warnings && (cursor->rest.left || !cursor->container->is_cut))
		warn(cursor->warnings,
		     "the record at offset %#" PRIx64 "%s is %s; nothing after it is used", offset,
		     cursor->in_inflated ? " of the compressed data" : "", what);
	cursor->rest.left = 0;
}

static bool read_record(struct record_cursor *cursor, struct perf_record *record)
{
	const struct perf_container *container = cursor->container;
	struct reader *rest = &cursor->rest;
	uint64_t size;

	record->offset = (uint64_t)(rest->at - (cursor->in_inflated ? container->inflated.data
								    : container->whole.at));
	record->type = read_u32(rest);
	record->misc = read_u16(rest);
	size = read_u16(rest);
	if (!rest->failed &&
	    (size < sizeof(struct perf_event_header) || record->type > UINT8_MAX)) {
		give_up(cursor, record->offset, "damaged");
		return false;
	}
	record->body = read_part(rest, size - sizeof(struct perf_event_header));
	if (rest->failed) {
		give_up(cursor, record->offset, "cut short");
		return false;
	}
	size = payload_size(record);
	record->payload = read_part(rest, LESSER(size, rest->left));
	if (record->payload.left < size)
		give_up(cursor, record->offset, "cut short");
	return true;
}

bool record_next(struct record_cursor *cursor, struct perf_record *record)
{
	if (cursor->rest.left && read_record(cursor, record))
		return true;
	if (cursor->in_inflated)
		return false;
	cursor->in_inflated = true;
	cursor->rest = file_reader(&cursor->container->inflated);
	return cursor->rest.left && read_record(cursor, record);
}

static struct reader read_section(const struct perf_container *container, struct reader *descriptor)
{
	const uint64_t offset = read_u64(descriptor);

	return reader_slice(container->whole, offset, read_u64(descriptor));
}

static bool has_feature(const struct bt_perf_file_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static void read_events(struct perf_container *container, const struct bt_perf_file_header *header)
{
	struct reader entries =
		reader_slice(container->whole, header->attrs.offset, header->attrs.size);

	while (header->attr_size > sizeof(struct bt_perf_section) &&
	       entries.left >= header->attr_size) {
		const struct reader attr =
			read_part(&entries, header->attr_size - sizeof(struct bt_perf_section));

		header_add_event(&container->header, attr, read_section(container, &entries));
	}
}

static void read_features(struct perf_container *container,
			  const struct bt_perf_file_header *header, struct reader descriptors,
			  struct warnings *warnings)
{
	for (unsigned feature = 0; feature < BT_PERF_FEATURE_BITS; feature++) {
		struct reader data;

		if (!has_feature(header, feature))
			continue;
		data = read_section(container, &descriptors);
		if (data.failed || descriptors.failed) {
			warn(warnings,
			     "the file ends inside its list of features; names and build ids may be missing");
			return;
		}
		header_add_feature(&container->header, feature, data);
	}
}

/* Returns whether there may be compressed records. */
static bool read_file_form(struct perf_container *container, struct warnings *warnings)
{
	struct bt_perf_file_header header = { 0 };
	struct reader rest = container->whole;

	memcpy(&header, rest.at, LESSER(rest.left, sizeof(header)));
	read_events(container, &header);
	read_bytes(&rest, header.data.offset);
	if (!header.data.size || header.data.size > rest.left) {
		warn(warnings, "%s at offset %#zx; what it holds so far is used, without build ids",
		     header.data.size ? "the file is cut short"
				      : "perf did not finish the file, which ends",
		     container->whole.left);
		container->records = rest;
		container->is_cut = true;
		return true;
	}
	container->records = read_part(&rest, header.data.size);
	read_features(container, &header, rest, warnings);
	return has_feature(&header, BT_PERF_FEATURE_COMPRESSED);
}

/* Takes a pipe's header from its records, and inflates the compressed ones. */
static bool unpack_records(struct perf_container *container, struct warnings *warnings,
			   struct bt_error *error)
{
	struct record_cursor cursor = container_records(container, NULL);
	struct inflater inflater = INFLATER_INIT;
	struct perf_record record;
	bool ok = true;

	while (ok && record_next(&cursor, &record)) {
		if (container->pipe_form)
			header_add_record(&container->header, &record);
		ok = inflater_add(&inflater, &record, warnings, error);
	}
	ok = ok && inflater_map(&inflater, &container->inflated, error);
	inflater_free(&inflater);
	return ok;
}

bool container_open(struct perf_container *container, struct reader whole, const char *name,
		    struct warnings *warnings, struct bt_error *error)
{
	struct reader rest = whole;
	const uint64_t magic = read_u64(&rest);

	*container = (struct perf_container){ .whole = whole };
	if (magic == __builtin_bswap64(BT_PERF_MAGIC))
		return bt_fail(error,
			       "%s: was recorded on a big-endian machine, which is not supported",
			       name);
	if (magic != BT_PERF_MAGIC)
		return bt_fail(
			error,
			"%s: is not a perf.data recording; for bare Intel PT packets, use --pt",
			name);
	container->pipe_form = read_u64(&rest) == PIPE_HEADER_SIZE;
	container->records = rest;
	if ((container->pipe_form || read_file_form(container, warnings)) &&
	    !unpack_records(container, warnings, error))
		return false;
	if (container->header.out_of_memory)
		return bt_fail(error, "out of memory");
	if (!container->header.events.count)
		return bt_fail(error, "%s: is cut short or damaged: its header describes no event",
			       name);
	return true;
}

void container_close(struct perf_container *container)
{
	header_free(&container->header);
	file_unmap(&container->inflated);
}
