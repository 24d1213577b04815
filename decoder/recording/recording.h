/* The internals of struct bt_recording, and the steps that open one. */
#ifndef DECODER_RECORDING_RECORDING_H
#define DECODER_RECORDING_RECORDING_H

#include "decoder/perfdata/container.h"
#include "decoder/pt/packet/trace.h"

/* Refers to a sample that holds history. A walk parses the sample again. */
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
	VEC(struct sample_ref) samples; /* sorted by sideband time */

	/* A merged recording has no history of its own, only that of these members. */
	VEC(struct bt_recording *) members;
	struct bt_thread *threads; /* the members' threads, numbered consecutively */
};

/* Opens a mapped file as a recording. Takes ownership of the mapping, even on failure. */
struct bt_recording *recording_adopt(struct mapped_file file, const char *name,
				     enum bt_container container,
				     const struct bt_open_options *options, struct bt_error *error);

/* Reads the container's records into the timeline, the trace, the samples and the summary. */
bool recording_scan(struct bt_recording *recording, struct bt_error *error);

/* Maps the kernel's code and names, from the files in the options or any that can be found. */
bool recording_find_kernel(struct bt_recording *recording, const struct bt_open_options *options,
			   struct bt_error *error);

/* A quick test of whether a file could be perf script's text. */
bool may_be_script(const uint8_t *bytes, size_t size);
struct bt_recording *recording_from_script(struct reader text, const char *name,
					   const struct bt_open_options *options,
					   struct bt_error *error);

#endif
