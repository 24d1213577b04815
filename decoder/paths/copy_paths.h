/*
 * Counts the paths through the copies of a function, as a visitor of cfg_walk on the functions that
 * contain them. A node of the ranking is the part of a basic block that belongs to one copy.
 */
#ifndef DECODER_PATHS_COPY_PATHS_H
#define DECODER_PATHS_COPY_PATHS_H

#include "decoder/paths/path_table.h"

/*
 * Sets paths->copy_graphs and lists the nodes. Returns false on allocation failure, after which the
 * graphs must still be freed.
 */
bool copy_paths_prepare(struct bt_paths *paths, const struct bt_copies *copies,
			const struct bt_counts *counts);

/* Walks the history. A pass that counts also lists the edges. */
bool copy_paths_walk(struct path_pass *pass, const struct bt_walk *walk, struct bt_error *error);

void copy_graphs_free(struct copy_graphs *graphs);

#endif
