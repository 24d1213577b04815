/* One record of a perf.data, and the fields of samples and sideband. */
#ifndef DECODER_PERFDATA_RECORD_H
#define DECODER_PERFDATA_RECORD_H

#include "decoder/base/reader.h"
#include "decoder/image/elf_file.h"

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

/* Takes the header and the body of the next record. Its offset and payload are left empty. */
enum record_state record_read(struct reader *records, struct perf_record *record);

/* How much the record says follows it. */
uint64_t record_payload_size(const struct perf_record *record);

/* Who, where and when: the fields that samples share with the tail of other records. */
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
	const uint8_t *entries; /* maybe unaligned */
	struct reader aux;
};

/* False if the record is too short for its fields. */
bool sample_parse(const struct perf_event_attr *attr, struct reader body,
		  struct perf_sample *sample);

/* The id of the event that wrote a record, given any event's attr; 0 if it does not say. */
uint64_t record_event_id(const struct perf_event_attr *attr, const struct perf_record *record);

/* Of a record that is no sample. */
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

/* For MMAP and MMAP2. */
bool mmap_parse(const struct perf_record *record, struct perf_mmap *mmap);

#endif
