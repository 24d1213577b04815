/*
 * The steps that the exports for optimisers share. An optimiser works on one binary, so each of
 * these exports covers the binary that --binary names, or else the busiest program.
 */
#ifndef PLUGIN_EXPORT_ONE_BINARY_H
#define PLUGIN_EXPORT_ONE_BINARY_H

#include "plugin/export/arcs.h"
#include "plugin/export/export.h"

/* The counts and the arcs cover all binaries. */
struct one_binary {
	const char *binary; /* the pointer that the binary's places have */
	const struct bt_counts *counts;
	struct arcs arcs;
};

typedef bool one_binary_writer(struct exporter *exporter, const struct one_binary *chosen);

/* Builds the profile, chooses the binary, runs the writer and tells the user of the choice. */
bool export_one_binary(struct exporter *exporter, one_binary_writer *write);

static inline bool is_run_in(const struct bt_block *block, const char *binary)
{
	return block->start.binary == binary && block->end.binary == binary && block->insns;
}

#endif
