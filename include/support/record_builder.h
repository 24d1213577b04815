/*
 * Builds a perf record field by field, in a buffer that the caller provides. The buffer starts with
 * the record's header, whose size is kept up to date. A field that does not fit is not written and
 * sets `overflowed`, so a caller checks once, at the end.
 */
#ifndef SUPPORT_RECORD_BUILDER_H
#define SUPPORT_RECORD_BUILDER_H

#include <btplug/perfdata.h>

#include <linux/perf_event.h>
#include <string.h>

struct record_builder {
	struct perf_event_header *header;
	size_t capacity; /* of the buffer, including the header; at most UINT16_MAX */
	bool overflowed;
};

/* A buffer for the largest record that the format allows. */
struct largest_record {
	struct perf_event_header header;
	uint8_t body[UINT16_MAX - sizeof(struct perf_event_header)];
};

static inline struct record_builder record_builder_begin(void *buffer, size_t capacity,
							 uint32_t type, uint16_t misc)
{
	struct perf_event_header *header = buffer;

	*header = (struct perf_event_header){ type, misc, sizeof(*header) };
	return (struct record_builder){ header, capacity < UINT16_MAX ? capacity : UINT16_MAX,
					false };
}

/* Appends `size` bytes, then zeros up to a total of `padded_size`. */
static inline void record_builder_put_padded(struct record_builder *builder, const void *data,
					     size_t size, size_t padded_size)
{
	struct perf_event_header *header = builder->header;
	uint8_t *end = (uint8_t *)header + header->size;

	if (padded_size > builder->capacity - header->size) {
		builder->overflowed = true;
		return;
	}
	if (size)
		memcpy(end, data, size);
	memset(end + size, 0, padded_size - size);
	header->size = (uint16_t)(header->size + padded_size);
}

static inline void record_builder_put(struct record_builder *builder, const void *data, size_t size)
{
	record_builder_put_padded(builder, data, size, size);
}

static inline void record_builder_put_u64(struct record_builder *builder, uint64_t value)
{
	record_builder_put(builder, &value, sizeof(value));
}

/* Appends two 32-bit fields, such as a pid and a tid. */
static inline void record_builder_put_pair(struct record_builder *builder, uint32_t first,
					   uint32_t second)
{
	record_builder_put_u64(builder, (uint64_t)second << 32 | first);
}

/* Appends `length` characters, then NULs up to the next multiple of 8 bytes. */
static inline void record_builder_put_string(struct record_builder *builder, const char *text,
					     size_t length)
{
	record_builder_put_padded(builder, text, length, (length / 8 + 1) * 8);
}

/*
 * Appends the build id of an MMAP2 record, at most BT_PERF_BUILD_ID_MAX bytes, and sets its flag.
 */
static inline void record_builder_put_build_id(struct record_builder *builder, const uint8_t *bytes,
					       uint8_t size)
{
	builder->header->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record_builder_put_padded(builder, &size, sizeof(size), sizeof(uint32_t));
	record_builder_put_padded(builder, bytes, size, BT_PERF_BUILD_ID_MAX);
}

#endif
