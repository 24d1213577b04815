/* What the two forms of the paths view have in common. */
#ifndef PLUGIN_PATHS_PATHS_H
#define PLUGIN_PATHS_PATHS_H

#include "plugin/paths/path_text.h"
#include "plugin/rankings/profile_view.h"
#include "plugin/view/source_text.h"

enum {
	PATH_ROWS = 10,
};

/* The `data` of a ranking of path_shape. */
struct path_rows {
	const struct bt_path_ranking *found;
	path_steps steps;
	struct source_files sources;
};

extern const struct ranking_shape path_shape;

/* Of a row of that ranking, until the next call for any. */
const path_steps *path_steps_of(struct ranking *ranking, size_t row);

struct path_stats {
	uint64_t count;
	uint64_t of_all;
	uint64_t mispredicted;
	const struct bt_cost *cost;
};

struct value path_value(const struct path_stats *stats, size_t row, enum field field);

/* Prints the ranking, and for people then a listing of each of its rows. */
void print_paths(struct ranking *ranking, void (*list)(struct ranking *ranking, size_t row));

/* Says how many were seen whole, and how many not. `what` is a plural. */
void tell_too_long(const struct job *job, uint64_t complete, uint64_t too_long, const char *what);

enum status view_paths_to(struct job *job);

#endif
