#include "decoder/perfdata/splitter.h"

#include <btplug/perfdata.h>
#include <btplug/tail.h>
#include <support/util.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	MAX_RECORD_SIZE = 1 << 29, /* with its payload; perf's largest usual buffer is a quarter */
	CHUNK_SIZE = 1 << 16,
};

bool bt_may_be_stream(const void *bytes, size_t size)
{
	static const uint64_t header[] = { BT_PERF_MAGIC, BT_STREAM_HEADER_SIZE };

	return !size || memcmp(bytes, header, LESSER(size, sizeof(header))) == 0;
}

bool bytes_append(byte_list *list, const void *bytes, size_t size)
{
	if (!vec_reserve(list, size))
		return false;
	if (size)
		memcpy(list->items + list->count, bytes, size);
	list->count += size;
	return true;
}

static void bytes_drop(byte_list *list, size_t size)
{
	list->count -= size;
	if (size)
		memmove(list->items, list->items + size, list->count);
}

struct reader record_bytes(const struct perf_record *record)
{
	return reader_of(record->body.at - HEADER_SIZE,
			 HEADER_SIZE + record->body.left + record->payload.left);
}

/* Of the next record with its payload, as far as is known yet; 0 if that is damaged. */
static uint64_t whole_size(struct reader records)
{
	const uint32_t type = read_u32(&records);
	const uint64_t size = (read_u16(&records), read_u16(&records));
	uint64_t payload = 0;

	if (records.failed)
		return HEADER_SIZE;
	if (type == BT_PERF_RECORD_AUXTRACE && size > HEADER_SIZE)
		payload = read_u64(&records);
	else if (type == BT_PERF_RECORD_HEADER_TRACING_DATA && size > HEADER_SIZE)
		payload = read_u32(&records);
	return size < HEADER_SIZE || type > UINT8_MAX || payload > MAX_RECORD_SIZE ? 0
										   : size + payload;
}

bool record_take(struct reader *records, struct perf_record *record)
{
	const uint64_t size = whole_size(*records);
	struct reader whole;

	if (!size || size > records->left)
		return false;
	whole = read_part(records, size);
	*record = (struct perf_record){ .type = read_u32(&whole) };
	record->misc = read_u16(&whole);
	record->body = read_part(&whole, (uint64_t)read_u16(&whole) - HEADER_SIZE);
	record->payload = whole;
	return true;
}

static bool is_compressed(const struct perf_record *record)
{
	return record->type == BT_PERF_RECORD_COMPRESSED ||
	       record->type == BT_PERF_RECORD_COMPRESSED2;
}

static bool inflate(struct splitter *splitter, const struct perf_record *record,
		    struct bt_error *error);

static bool split(struct splitter *splitter, byte_list *list, struct bt_error *error)
{
	struct reader rest = reader_of(list->items, list->count);
	struct perf_record record;

	while (record_take(&rest, &record))
		if (!(is_compressed(&record) && list == &splitter->raw
			      ? inflate(splitter, &record, error)
			      : splitter->take(splitter->context, &record, error)))
			return false;
	if (!whole_size(rest))
		return bt_fail(error, "a record is damaged");
	bytes_drop(list, list->count - rest.left);
	return true;
}

static bool inflate(struct splitter *splitter, const struct perf_record *record,
		    struct bt_error *error)
{
	struct inflater *inflater = &splitter->inflater;
	byte_list *list = &splitter->inflated;
	struct warnings ignored = { 0 };
	ssize_t size;

	if (!inflater_add(inflater, record, &ignored, error))
		return false;
	for (off_t done = 0;; done += size) {
		if (!vec_reserve(list, CHUNK_SIZE))
			return bt_fail(error, "out of memory");
		size = pread(inflater->fd, list->items + list->count, CHUNK_SIZE, done);
		if (size <= 0)
			break;
		list->count += (size_t)size;
		if (!split(splitter, list, error))
			return false;
	}
	if (size < 0 || ftruncate(inflater->fd, 0) || lseek(inflater->fd, 0, SEEK_SET))
		return bt_fail(error, "cannot use a temporary file: %m");
	return !inflater->damaged || bt_fail(error, "a compressed record is damaged");
}

bool splitter_add(struct splitter *splitter, const void *bytes, size_t size, struct bt_error *error)
{
	byte_list *raw = &splitter->raw;

	if (!bytes_append(raw, bytes, size))
		return bt_fail(error, "out of memory");
	if (!splitter->has_magic) {
		if (!bt_may_be_stream(raw->items, raw->count))
			return bt_fail(error, "it is not what perf record -o - writes");
		if (raw->count < BT_STREAM_HEADER_SIZE)
			return true;
		bytes_drop(raw, BT_STREAM_HEADER_SIZE);
		splitter->has_magic = true;
	}
	return split(splitter, raw, error);
}

void splitter_free(struct splitter *splitter)
{
	inflater_free(&splitter->inflater);
	vec_free(&splitter->raw);
	vec_free(&splitter->inflated);
}
