/*
 * The paths through one function. A path starts at the function's entry, or at a loop's head after
 * a back edge. It ends at a back edge, or where execution leaves the function. A path steps over
 * calls and signal handlers, and does not include their cycles.
 *
 * A struct bt_walk is used as described in profile.h.
 */
#ifndef BTPLUG_PATHS_H
#define BTPLUG_PATHS_H

#include <btplug/inlines.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A basic block. A call does not end a block. Addresses are link-time addresses. */
struct bt_node {
	uint64_t start;
	uint64_t last; /* the address of the last instruction */
	uint64_t end;
	uint32_t insns;
	enum bt_kind kind; /* of the last instruction */
	uint64_t count;    /* times entered, including in incomplete paths */
	/*
	 * In a ranking of copies, a node is the part of a basic block that belongs to this copy,
	 * and other code can lie between its instructions. Its kind is unknown unless it ends the
	 * block.
	 */
	uint32_t copy;
	uint64_t block_start; /* where the whole basic block begins */
};

struct bt_edge {
	uint32_t from; /* this and `to` are node indexes */
	uint32_t to;
	bool is_back;
	uint64_t count;
};

#define BT_NO_NODE UINT32_MAX

struct bt_path {
	const uint32_t *nodes;
	size_t node_count;
	/*
	 * The loop head that the path's back edge leads to, or BT_NO_NODE if the path leaves the
	 * function.
	 */
	uint32_t loops_to;
	uint64_t insns;
	uint64_t count;
	uint64_t mispredicted; /* the sum over all occurrences */
	struct bt_cost cost;
	bool falls_out; /* the path leaves an inlined copy by a branch that was not taken */
	bool restarts;  /* the back edge leads to the entry after Go's morestack, and is no loop */
};

struct bt_path_ranking {
	struct bt_function function;
	const struct bt_node *nodes; /* the first is the entry */
	size_t node_count;
	const struct bt_edge *edges; /* only those that were taken */
	size_t edge_count;
	const struct bt_path *paths; /* the most frequent first */
	size_t path_count;

	bool ran;            /* some code of the function is in the history */
	uint64_t complete;   /* the sum of the counts of all paths, and `left_out` */
	uint64_t too_long;   /* paths that began before their sample or a gap */
	uint64_t unfinished; /* paths whose end is not in the history */
	uint64_t gaps;       /* in the whole history, not only this function */
	/* NULL unless the paths are those of copies. `function` then contains the first copy. */
	const struct bt_copies *copies;
	/*
	 * If there are too many distinct paths to keep in memory, `paths` has exactly those that
	 * ran at least `least_count` times, and `left_out` adds up the counts of the others.
	 * Otherwise both are 0. The counts of nodes and edges cover all paths.
	 */
	uint64_t least_count;
	uint64_t left_out;
};

struct bt_paths;

/* Walks the history twice, or more if paths have to be left out. Returns NULL on failure. */
struct bt_paths *bt_paths_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_function *function, struct bt_error *error);
/* Saves the first of those walks. `walk` must be the one that made the profile. */
struct bt_paths *bt_paths_of_function(const struct bt_recording *recording,
				      const struct bt_walk *walk, const struct bt_profile *profile,
				      const struct bt_function *function, struct bt_error *error);
/*
 * Ranks the paths through all copies of a function together. A path through an inlined copy begins
 * and ends where execution enters and leaves the basic blocks that hold some of the copy's code.
 * `walk` must be the one that made the profile, and `copies` must outlive the result.
 */
struct bt_paths *bt_paths_of_copies(const struct bt_recording *recording,
				    const struct bt_walk *walk, const struct bt_profile *profile,
				    const struct bt_copies *copies, struct bt_error *error);
void bt_paths_free(struct bt_paths *paths);
const struct bt_path_ranking *bt_paths_ranking(const struct bt_paths *paths);

struct bt_occurrence {
	const struct bt_thread *thread;
	/*
	 * The index, from 0 among all items of the thread, of the item that contains the path's
	 * last instruction.
	 */
	uint64_t ordinal;
	uint64_t address; /* the run-time address of that instruction */
	uint64_t time;    /* the time of that item, or BT_NO_TIME */
	bool has_cycles;
	uint64_t cycles;
	uint64_t total_insns; /* from the start of the path to its end, callees included */
};

/*
 * Walks the history again, and calls `visit` at the end of each occurrence of
 * ranking->paths[index]. The occurrences of one thread come in order. The walk stops if `visit`
 * returns false.
 */
enum bt_walk_end bt_paths_visit(struct bt_paths *paths, const struct bt_walk *walk, size_t index,
				bool (*visit)(void *context, const struct bt_occurrence *found),
				void *context, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
