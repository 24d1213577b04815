#include "decoder/pipe/record_framer.h"

#include <btplug/perfdata.h>
#include <btplug/tail.h>
#include <support/util.h>

#include <errno.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	MAX_PAYLOAD_SIZE = 1 << 29, /* four times perf's largest usual buffer */
	CHUNK_SIZE = 1 << 16,
};

bool bt_may_be_stream(const void *bytes, size_t size)
{
	static const uint64_t header[] = { BT_PERF_MAGIC, BT_STREAM_HEADER_SIZE };

	return !size || memcmp(bytes, header, MIN(size, sizeof(header))) == 0;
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

/* Advances only if the record and its payload are complete. */
static enum record_state take_whole(struct reader *records, struct perf_record *record)
{
	struct reader rest = *records;
	const enum record_state state = record_read(&rest, record);

	if (state != RECORD_WHOLE)
		return state;
	if (record_payload_size(record) > MAX_PAYLOAD_SIZE)
		return RECORD_DAMAGED;
	record->payload = read_part(&rest, record_payload_size(record));
	if (rest.failed)
		return RECORD_CUT;
	*records = rest;
	return RECORD_WHOLE;
}

bool record_take(struct reader *records, struct perf_record *record)
{
	return take_whole(records, record) == RECORD_WHOLE;
}

static bool inflate(struct record_framer *framer, const struct perf_record *record,
		    struct bt_error *error);

static bool frame_records(struct record_framer *framer, byte_list *list, struct bt_error *error)
{
	struct reader rest = reader_of(list->items, list->count);
	struct perf_record record;
	enum record_state state;

	while ((state = take_whole(&rest, &record)) == RECORD_WHOLE)
		if (!(is_compressed(&record) && list == &framer->raw
			      ? inflate(framer, &record, error)
			      : framer->take(framer->context, &record, error)))
			return false;
	if (state == RECORD_DAMAGED)
		return bt_fail(error,
			       record_payload_size(&record) > MAX_PAYLOAD_SIZE
				       ? "a record is damaged, or passes the limit of 512 MiB"
				       : "a record is damaged");
	bytes_drop(list, list->count - rest.left);
	return true;
}

static bool inflate(struct record_framer *framer, const struct perf_record *record,
		    struct bt_error *error)
{
	struct inflater *inflater = &framer->inflater;
	byte_list *list = &framer->inflated;
	struct warnings ignored = { 0 };
	ssize_t size;

	if (!inflater_add(inflater, record, &ignored, error))
		return false;
	for (off_t done = 0;; done += size) {
		if (!vec_reserve(list, CHUNK_SIZE))
			return bt_fail_no_memory(error);
		size = pread(inflater->fd, list->items + list->count, CHUNK_SIZE, done);
		if (size <= 0)
			break;
		list->count += (size_t)size;
		if (!frame_records(framer, list, error))
			return false;
	}
	if (size < 0 || ftruncate(inflater->fd, 0) || lseek(inflater->fd, 0, SEEK_SET))
		return bt_fail_os(error, errno, "cannot use a temporary file");
	return !inflater->damaged || bt_fail(error, "a compressed record is damaged");
}

bool record_framer_add(struct record_framer *framer, const void *bytes, size_t size,
		       struct bt_error *error)
{
	byte_list *raw = &framer->raw;

	if (!bytes_append(raw, bytes, size))
		return bt_fail_no_memory(error);
	if (!framer->has_magic) {
		if (!bt_may_be_stream(raw->items, raw->count))
			return bt_fail(error, "it is not what perf record -o - writes");
		if (raw->count < BT_STREAM_HEADER_SIZE)
			return true;
		bytes_drop(raw, BT_STREAM_HEADER_SIZE);
		framer->has_magic = true;
	}
	return frame_records(framer, raw, error);
}

void record_framer_free(struct record_framer *framer)
{
	inflater_free(&framer->inflater);
	vec_free(&framer->raw);
	vec_free(&framer->inflated);
}
