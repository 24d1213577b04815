/*
 * Parses single records of a perf.data: the record header, and the fields of samples and sideband.
 */
#ifndef DECODER_PERFDATA_RECORD_H
#define DECODER_PERFDATA_RECORD_H

#include "decoder/base/reader.h"
#include "decoder/image/files/elf_file.h"

#include <btplug/history.h>

#include <linux/perf_event.h>

struct perf_record {
	uint32_t type;
	uint16_t misc;
	uint64_t offset;
	struct reader body;
	struct reader payload; /* what follows an AUXTRACE record; shorter than stated if cut */
};

enum record_state {
	RECORD_WHOLE,
	RECORD_CUT,
	RECORD_DAMAGED,
};

/* Reads the header and body of the next record. The caller fills in its offset and payload. */
enum record_state record_read(struct reader *records, struct perf_record *record);

/* Returns the size of the payload that the record says follows it. */
uint64_t record_payload_size(const struct perf_record *record);

/* The thread, CPU and time, which samples have as fields and other records have in sample_id. */
struct perf_origin {
	int32_t pid; /* or BT_NO_ID */
	int32_t tid;
	int32_t cpu;
	uint64_t time; /* or BT_NO_TIME */
};

struct perf_sample {
	struct perf_origin origin;
	bool has_ip;
	uint64_t ip;
	uint64_t address;
	uint64_t period;
	struct reader raw;
	bool has_stack;
	uint64_t entry_count;
	const uint8_t *entries; /* may be unaligned */
	struct reader aux;
};

/* Parses a sample. Returns false if the record is too short for its fields. */
bool sample_parse(const struct perf_event_attr *attr, struct reader body,
		  struct perf_sample *sample);

/*
 * Returns the id of the event that wrote a record, or 0 if it has none. Any event's attr will do.
 */
uint64_t record_event_id(const struct perf_event_attr *attr, const struct perf_record *record);

/* Reads the origin from the sample_id at the end of a record that is not a sample. */
struct perf_origin record_origin(const struct perf_event_attr *attr,
				 const struct perf_record *record);

struct perf_mmap {
	int32_t pid;
	int32_t tid;
	uint64_t address;
	uint64_t size;
	uint64_t offset;
	struct build_id id;
	const char *path;
	uint64_t inode; /* 0 if unknown */
};

/* Parses an MMAP or MMAP2 record. Returns false if the record is too short. */
bool mmap_parse(const struct perf_record *record, struct perf_mmap *mmap);

#endif
