/*
 * The paths through one function. A path runs from the entry, or from a loop's
 * head after a back edge, to a back edge or to where the function is left. It
 * steps over calls and signal handlers, whose cycles are not its own.
 *
 * A struct bt_walk is used as in profile.h.
 */
#ifndef BTPLUG_PATHS_H
#define BTPLUG_PATHS_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A basic block, in which a call is an instruction like any other. Addresses are link-time. */
struct bt_node {
	uint64_t start;
	uint64_t last; /* instruction */
	uint64_t end;
	uint32_t insns;
	enum bt_kind kind; /* of the last instruction */
	uint64_t count;    /* times entered, in whole paths or not */
};

struct bt_edge {
	uint32_t from; /* nodes */
	uint32_t to;
	bool is_back;
	uint64_t count;
};

#define BT_NO_NODE UINT32_MAX

struct bt_path {
	const uint32_t *nodes;
	size_t node_count;
	uint32_t loops_to; /* the head that its back edge goes to; BT_NO_NODE if it leaves */
	uint64_t insns;
	uint64_t count;
	uint64_t mispredicted; /* in all of them */
	struct bt_cost cost;
};

struct bt_path_ranking {
	struct bt_function function;
	const struct bt_node *nodes; /* the first is the entry */
	size_t node_count;
	const struct bt_edge *edges; /* that were taken */
	size_t edge_count;
	const struct bt_path *paths; /* the most frequent first */
	size_t path_count;

	bool ran;            /* some of the function is in the history */
	uint64_t complete;   /* the counts of all paths */
	uint64_t too_long;   /* seen to end, but begun before their sample or before a gap */
	uint64_t unfinished; /* seen to begin, but not to end */
	uint64_t gaps;       /* in the history, whatever ran there */
};

struct bt_paths;

/* Walks the history twice. */
struct bt_paths *bt_paths_new(const struct bt_recording *recording, const struct bt_walk *walk,
			      const struct bt_function *function, struct bt_error *error);
void bt_paths_free(struct bt_paths *paths);
const struct bt_path_ranking *bt_paths_ranking(const struct bt_paths *paths);

struct bt_occurrence {
	const struct bt_thread *thread;
	/* The item with the path's last instruction, from 0 among all that its thread has. */
	uint64_t ordinal;
	uint64_t address; /* of that instruction, at run time */
	uint64_t time;    /* of that item, or BT_NO_TIME */
	bool has_cycles;
	uint64_t cycles;
};

/*
 * Walks the history again, and visits each occurrence of ranking->paths[index]
 * as it ends: in order within a thread. The visitor may end the walk.
 */
enum bt_walk_end bt_paths_visit(struct bt_paths *paths, const struct bt_walk *walk, size_t index,
				bool (*visit)(void *context, const struct bt_occurrence *found),
				void *context, struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
