/*
 * `perf record -z` writes one zstd stream, cut into records without regard to
 * the records inside. It is inflated into a temporary file, not into memory.
 */
#ifndef DECODER_PERFDATA_DECOMPRESS_H
#define DECODER_PERFDATA_DECOMPRESS_H

#include "decoder/base/file.h"
#include "decoder/base/warnings.h"
#include "decoder/perfdata/record.h"

struct inflater {
	struct ZSTD_DCtx_s *stream;
	int fd;
	uint64_t packed;
	uint64_t unpacked;
	bool damaged;
};

#define INFLATER_INIT ((struct inflater){ .fd = -1 })

bool is_compressed(const struct perf_record *record);

/* Ignores records that are not compressed. Damage is a warning. */
bool inflater_add(struct inflater *inflater, const struct perf_record *record,
		  struct warnings *warnings, struct bt_error *error);
bool inflater_map(const struct inflater *inflater, struct mapped_file *file,
		  struct bt_error *error);
void inflater_free(struct inflater *inflater);

#endif
