/*
 * The events and features of a perf.data. The file form stores them in sections and the pipe form
 * in records, but their bytes are the same.
 */
#ifndef DECODER_PERFDATA_HEADER_H
#define DECODER_PERFDATA_HEADER_H

#include "decoder/base/warnings.h"
#include "decoder/perfdata/process_features.h"
#include "decoder/perfdata/record.h"

#include <support/map.h>

struct perf_event {
	struct perf_event_attr attr; /* cut or padded to this build's size */
	const char *name;            /* NULL if unknown */
};

struct perf_header {
	VEC(struct perf_event) events;
	struct map event_ids;
	VEC(struct named_build_id {
		const char *path;
		struct build_id id;
	}) build_ids;
	struct map build_id_by_path;
	const char *arch; /* each NULL if unknown */
	const char *cpu_description;
	const char *cpu_id;
	const char *host_name;
	const char *os_release;
	/* The first 64 feature bits; a cut file may lack the features themselves. */
	uint64_t announced;
	struct core_kind {
		const char *pmu;
		const char *cpus; /* "0-7,16" */
	} cores[BT_MAX_CORE_KINDS];
	size_t core_count;
	struct process_features recorded;
	bool out_of_memory;
};

void header_add_event(struct perf_header *header, struct reader attr, struct reader ids);
void header_add_feature(struct perf_header *header, uint64_t feature, struct reader data);

/* Reads one of a pipe's header records, and ignores other records. */
void header_add_record(struct perf_header *header, const struct perf_record *record);
void header_free(struct perf_header *header);

/*
 * Returns the event that wrote a record, or NULL if its id is unknown. The header must have at
 * least one event.
 */
const struct perf_event *header_event_of(const struct perf_header *header,
					 const struct perf_record *record);

/* Returns true if the recording was made on this host, with the kernel release that it runs. */
bool header_is_of_running_kernel(const struct perf_header *header);

/* Returns the build id that the header gives for a path. The id's size is 0 if there is none. */
struct build_id header_build_id(const struct perf_header *header, const char *path);

#endif
