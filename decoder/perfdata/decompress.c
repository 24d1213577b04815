#include "decoder/perfdata/decompress.h"

#include <support/util.h>

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	MAX_RATIO = 2000,         /* stack dumps of an idle program reach a few hundred */
	RATIO_APPLIES = 64 << 20, /* the ratio is checked beyond this much output */
};

bool is_compressed(const struct perf_record *record)
{
	return record->type == BT_PERF_RECORD_COMPRESSED ||
	       record->type == BT_PERF_RECORD_COMPRESSED2;
}

static bool start(struct inflater *inflater, struct bt_error *error)
{
	inflater->stream = ZSTD_createDStream();
	if (!inflater->stream)
		return bt_fail_no_memory(error);
	inflater->fd = temporary_file(error);
	return inflater->fd >= 0;
}

bool inflater_add(struct inflater *inflater, const struct perf_record *record,
		  struct warnings *warnings, struct bt_error *error)
{
	struct reader body = record->body;
	uint8_t buffer[1 << 16];
	ZSTD_outBuffer output;
	ZSTD_inBuffer input;
	size_t result;

	if (!is_compressed(record))
		return true;
	if (record->type == BT_PERF_RECORD_COMPRESSED2)
		body = read_part(&body, read_u64(&body));
	if (!inflater->stream && !start(inflater, error))
		return false;
	input = (ZSTD_inBuffer){ body.at, body.left, 0 };
	inflater->packed += body.left;
	while (!inflater->damaged) {
		output = (ZSTD_outBuffer){ buffer, sizeof(buffer), 0 };
		result = ZSTD_decompressStream(inflater->stream, &output, &input);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return bt_fail_no_memory(error);
		inflater->damaged = ZSTD_isError(result);
		if (inflater->damaged)
			warn(warnings,
			     "the compressed record at offset %#" PRIx64
			     " is damaged; no later one is used",
			     record->offset);
		inflater->unpacked += output.pos;
		if (inflater->unpacked > RATIO_APPLIES &&
		    inflater->unpacked / MAX_RATIO > inflater->packed)
			return bt_fail(
				error,
				"the compressed records pass the limit of %d times their size",
				MAX_RATIO);
		if (!temporary_write(inflater->fd, buffer, output.pos, error))
			return false;
		if (input.pos == input.size && output.pos < output.size)
			break;
	}
	return true;
}

bool inflater_map(const struct inflater *inflater, struct mapped_file *file, struct bt_error *error)
{
	return inflater->fd < 0 ||
	       file_map_descriptor(file, inflater->fd, "the inflated records", error);
}

void inflater_free(struct inflater *inflater)
{
	ZSTD_freeDStream(inflater->stream);
	close_descriptor(&inflater->fd);
}
