/*
 * The table in which paths are counted, whether they go through a whole function (paths.c) or
 * through the copies of an inlined one (copy_paths.c). The nodes of a path so far are a sequence in
 * a trie, so a single number, the prefix, identifies them.
 */
#ifndef DECODER_PATHS_PATH_TABLE_H
#define DECODER_PATHS_PATH_TABLE_H

#include "decoder/paths/cfg_walk.h"
#include "decoder/paths/path_trie.h"

/* A path in progress. */
struct open_path {
	uint64_t prefix; /* 0 if the path's beginning was not seen */
	struct run_cost run_cost;
	/* The activation's `insns` at the start, plus those since that were not the path's own. */
	uint64_t began;
};

/* How a path ends, as in struct bt_path. */
struct path_end {
	uint32_t loops_to;
	bool falls_out;
};

struct found_path {
	struct bt_path path;
	uint64_t prefix;
};

struct bt_paths {
	struct bt_path_ranking ranking;
	const struct bt_recording *recording;
	struct cfg graph;                /* for a whole function */
	struct copy_graphs *copy_graphs; /* for copies, and otherwise NULL */
	struct path_trie prefixes;
	VEC(struct found_path) found;
	struct map found_by_end;
	VEC(struct bt_node) nodes;
	VEC(struct bt_edge) edges;
	VEC(struct bt_path) ranked;
	VEC(uint32_t) steps; /* the nodes of all paths */
};

/*
 * One walk of the history. It visits the occurrences of `wanted`, or counts all paths if that is
 * NULL.
 */
struct path_pass {
	struct bt_paths *paths;
	const struct found_path *wanted;
	bool (*visit)(void *context, const struct bt_occurrence *found);
	void *context;
	bool stopped;
	struct path_cache *cache; /* used only when counting */
	bool has_costs;
};

/*
 * These return false if an allocation fails or the trie is full, and path_finish also if the
 * visitor stops.
 */
static inline bool path_extend(struct bt_paths *paths, struct open_path *open_path, uint32_t node)
{
	open_path->prefix = path_trie_extend(&paths->prefixes, open_path->prefix, node);
	return open_path->prefix;
}

static inline bool path_begin(struct bt_paths *paths, const struct activation *activation,
			      struct open_path *open_path, uint32_t node)
{
	open_path->began = activation->insns;
	return path_extend(paths, open_path, node);
}

bool path_finish(struct path_pass *pass, const struct activation *activation,
		 const struct open_path *open_path, uint32_t last_node, struct path_end end);

#endif
