/*
 * A perf.data in its file, pipe or directory form: its events, its features and
 * the sequence of its records. Records point into mapped files.
 */
#ifndef DECODER_PERFDATA_CONTAINER_H
#define DECODER_PERFDATA_CONTAINER_H

#include "decoder/base/file.h"
#include "decoder/perfdata/header.h"

/* Records that lie together: the main file's, another file's of a directory, or those that one of
 * these compressed. */
struct region {
	struct mapped_file file; /* empty for the main file, which the container does not own */
	const uint8_t *base;     /* of offsets */
	struct reader records;
	bool is_cut;    /* and a warning has said so */
	char place[48]; /* for a message, after an offset */
};

struct perf_container {
	bool pipe_form;
	bool may_be_compressed;
	bool has_parts; /* by its header */
	struct perf_header header;
	struct reader whole;
	VEC(struct region) regions;
};

bool container_open(struct perf_container *container, struct reader whole, const char *name,
		    struct warnings *warnings, struct bt_error *error);

/* Adds data.0, data.1 and so on, which `perf record --threads` writes beside the main file. */
bool container_add_parts(struct perf_container *container, const char *folder,
			 struct warnings *warnings, struct bt_error *error);
void container_close(struct perf_container *container);

/* Visits the regions in turn. */
struct record_cursor {
	const struct perf_container *container;
	struct warnings *warnings; /* for damage; may be NULL */
	struct reader rest;
	size_t region;
};

struct record_cursor container_records(const struct perf_container *container,
				       struct warnings *warnings);

/* False at the end. Damage ends its region: nothing after it can be told from noise. */
bool record_next(struct record_cursor *cursor, struct perf_record *record);

#endif
