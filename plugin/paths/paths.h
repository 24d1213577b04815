/* The code that `paths FUNC` and `paths --to` share, which the HTML report also uses. */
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

/* Returns the steps of one row of that ranking. They are valid until the next call. */
const path_steps *path_steps_of(struct ranking *ranking, size_t row);

struct path_stats {
	uint64_t count;
	uint64_t of_all;
	uint64_t mispredicted;
	const struct bt_cost *cost;
};

struct value path_value(const struct path_stats *stats, size_t row, enum field field);

/* Prints the ranking. After a table, calls `list` to print each row in full. */
void print_paths(struct ranking *ranking, void (*list)(struct ranking *ranking, size_t row));

/*
 * Tells the user how many paths were complete, and how many lacked their start. `what` is a plural
 * noun.
 */
void tell_too_long(struct job *job, uint64_t complete, uint64_t too_long, const char *what);

/* Appends a sentence that says which paths did not fit in memory, and what share they have. */
void text_add_left_out(struct text *text, uint64_t complete, uint64_t left_out,
		       uint64_t least_count);

/* Tells the user the same, if any paths were left out. */
void tell_left_out(struct job *job, uint64_t complete, uint64_t left_out, uint64_t least_count);

enum status view_paths_to(struct job *job);

#endif
