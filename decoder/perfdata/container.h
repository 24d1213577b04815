/*
 * Reads a perf.data in its file, pipe or directory form: its events, its features and the sequence
 * of its records. Records point into mapped files.
 */
#ifndef DECODER_PERFDATA_CONTAINER_H
#define DECODER_PERFDATA_CONTAINER_H

#include "decoder/base/file.h"
#include "decoder/perfdata/header.h"

/*
 * A contiguous sequence of records: those of the main file, of one data.N file in a directory, or
 * those decompressed from either.
 */
struct region {
	struct mapped_file file; /* empty for the main file, which the container does not own */
	const uint8_t *base;     /* record offsets are relative to this */
	struct reader records;
	bool is_cut;    /* the region is cut short, and a warning has been given */
	char place[48]; /* names the region in a message, after an offset */
};

struct perf_container {
	bool pipe_form;
	bool may_be_compressed;
	bool has_parts; /* the header says that there are data.N files */
	struct perf_header header;
	struct reader whole;
	struct reader values; /* the images of BT_PERF_FEATURE_VALUES */
	VEC(struct region) regions;
};

bool container_open(struct perf_container *container, struct reader whole, const char *name,
		    struct warnings *warnings, struct bt_error *error);

/* Adds data.0, data.1 and so on, which `perf record --threads` writes beside the main file. */
bool container_add_parts(struct perf_container *container, const char *folder,
			 struct warnings *warnings, struct bt_error *error);
void container_close(struct perf_container *container);

/* A cursor over the records of all regions, in order. */
struct record_cursor {
	const struct perf_container *container;
	struct warnings *warnings; /* receives warnings about damage; may be NULL */
	struct reader rest;
	size_t region;
};

struct record_cursor container_records(const struct perf_container *container,
				       struct warnings *warnings);

/*
 * Reads the next record, or returns false at the end. A damaged record ends its region, because the
 * start of the next record cannot be found.
 */
bool record_next(struct record_cursor *cursor, struct perf_record *record);

#endif
