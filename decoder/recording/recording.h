/* A recording from the inside: everything that opening one has found. */
#ifndef DECODER_RECORDING_RECORDING_H
#define DECODER_RECORDING_RECORDING_H

#include "decoder/perfdata/container.h"
#include "decoder/pt/packet/trace.h"

/* A sample that holds history, to be parsed again when it is walked. */
struct sample_ref {
	uint64_t sideband_time;
	const uint8_t *body;
	uint64_t order; /* in the file */
	uint32_t event;
	uint16_t size;
};

struct bt_recording {
	struct bt_summary summary;
	struct arena arena;
	struct warnings warnings;
	struct mapped_file file;
	struct perf_container container;
	struct binary_store *binaries;
	struct timeline timeline;
	struct pt_trace trace;
	VEC(struct sample_ref) samples; /* by moment */

	/* Of a merged recording, which has no history of its own: see merged.h. */
	VEC(struct bt_recording *) members;
	struct bt_thread *threads; /* theirs, numbered through */
};

/* Takes over the mapping, whether or not it succeeds. */
struct bt_recording *recording_adopt(struct mapped_file file, const char *name,
				     enum bt_container container,
				     const struct bt_open_options *options, struct bt_error *error);

/* Reads the records of an opened container into the rest, and into the summary. */
bool recording_scan(struct bt_recording *recording, struct bt_error *error);

bool recording_find_kernel(struct bt_recording *recording, const struct bt_open_options *options,
			   struct bt_error *error);

/* Whether a file could be the text of perf script, going by a glance. */
bool may_be_script(const uint8_t *bytes, size_t size);
struct bt_recording *recording_from_script(struct reader text, const char *name,
					   const struct bt_open_options *options,
					   struct bt_error *error);

#endif
