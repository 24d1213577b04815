/*
 * A perf.data in its file or pipe form: its events, its features and the
 * sequence of its records. Records point into the mapped file.
 */
#ifndef DECODER_PERFDATA_CONTAINER_H
#define DECODER_PERFDATA_CONTAINER_H

#include "decoder/base/file.h"
#include "decoder/perfdata/header.h"

struct perf_container {
	bool pipe_form;
	bool is_cut;
	struct perf_header header;
	struct reader whole;
	struct reader records;
	struct mapped_file inflated; /* the records that were compressed */
};

bool container_open(struct perf_container *container, struct reader whole, const char *name,
		    struct warnings *warnings, struct bt_error *error);
void container_close(struct perf_container *container);

/* Visits the file's own records, then the inflated ones. */
struct record_cursor {
	const struct perf_container *container;
	struct warnings *warnings; /* for damage; may be NULL */
	struct reader rest;
	bool in_inflated;
};

struct record_cursor container_records(const struct perf_container *container,
				       struct warnings *warnings);

/* False at the end, and at damage: nothing after it can be told from noise. */
bool record_next(struct record_cursor *cursor, struct perf_record *record);

#endif
