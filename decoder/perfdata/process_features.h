/* Reads the features in which btplug's software recorder describes the recorded processes. */
#ifndef DECODER_PERFDATA_PROCESS_FEATURES_H
#define DECODER_PERFDATA_PROCESS_FEATURES_H

#include "decoder/base/reader.h"

#include <btplug/processes.h>
#include <support/map.h>
#include <support/vec.h>

/* Zero-initialize to get an empty one. The strings and the reader point into the file. */
struct process_features {
	VEC(struct bt_process) processes;
	/* The thread that took a fatal signal, to its process's index + 1. */
	struct map killed_by_tid;
	struct reader initial_stacks;
};

/* Ignores other features, and a damaged end. Returns false on allocation failure. */
bool process_features_add(struct process_features *features, uint64_t feature, struct reader data);
void process_features_free(struct process_features *features);

#endif
