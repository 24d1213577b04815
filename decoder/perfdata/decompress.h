/*
 * Decompresses the records of `perf record -z`. perf writes one zstd stream, and cuts it into
 * COMPRESSED records without regard to the records inside. The output goes to a temporary file, not
 * into memory.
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

/*
 * Decompresses one record, and ignores records that are not compressed. Damage is only a warning.
 */
bool inflater_add(struct inflater *inflater, const struct perf_record *record,
		  struct warnings *warnings, struct bt_error *error);

/* Maps the output so far. Leaves `file` unchanged if no record was compressed. */
bool inflater_map(const struct inflater *inflater, struct mapped_file *file,
		  struct bt_error *error);
void inflater_free(struct inflater *inflater);

#endif
