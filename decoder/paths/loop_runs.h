/*
 * Works out once for each distinct run what it does to the loops of its function: a short list of
 * events, such as a trip or an exit. loop_walk.c then needs no look at a graph to follow the run.
 *
 * Loops are numbered through all graphs, and so are nodes.
 */
#ifndef DECODER_PATHS_LOOP_RUNS_H
#define DECODER_PATHS_LOOP_RUNS_H

#include "decoder/paths/run_locations.h"

/*
 * A `position` is the node at which an invocation waits for its next run. It is OUTSIDE_LOOPS if no
 * loop is running and none can be entered before that run. No run expects the position of an
 * invocation that has jumped to a retpoline, whose target is still to come.
 */
#define OUTSIDE_LOOPS 0
#define POSITION_IN_THUNK (UINT32_C(1) << 31)
#define NO_POSITION UINT32_MAX

/* The loops that are running form a stack, with the innermost on top. */
enum loop_action {
	LOOP_TRIP,     /* the innermost loop passes through its head */
	LOOP_ENTER,    /* pushes a loop */
	LOOP_LEAVE,    /* pops a loop */
	LOOP_DISPATCH, /* a trip of the dispatch loop, which has `above` loops above it */
	LOOP_JOIN,     /* pushes a loop whose entry was not seen */
	LOOP_DROP,     /* pops a loop whose exit was not seen */
};

struct loop_event {
	uint32_t loop;
	uint32_t above;
	uint8_t action; /* enum loop_action */
	/*
	 * For an event that pushes or pops a loop: whether it adds an iteration or takes one back,
	 * and how many of the loop's passes through its head were not trips.
	 */
	uint8_t iterations;
	uint8_t other_passes;
	bool is_last; /* in its list */
};

/* A part of a run that lies in a loop, and in none of that loop's inner loops. */
struct loop_part {
	uint32_t loop;
	uint32_t before; /* the run's instructions before this part */
	uint32_t insns;
	uint32_t splits; /* at how many of its two ends the run goes on in another loop, or in none
			  */
};

/* What the walk needs of every run. It is one cache line. */
struct loop_run {
	struct known_run known;
	uint32_t expected[2]; /* the positions from which the run follows without an event */
	uint32_t next_position;
	uint32_t first_event; /* an index of `events`, or 0 if there are none */
	uint64_t count;       /* of its executions, for the walk to keep */
};

/* What the walk seldom needs. */
struct loop_run_details {
	uint32_t graph; /* or NONE */
	uint32_t first_node;
	uint32_t next_node;
	uint32_t first_part; /* an index of `parts` */
	uint32_t part_count;
	uint8_t entry_kind; /* enum entry_kind */
	uint64_t bias;
};

/* Set the first four members, zero the others, and then call loop_runs_init. */
struct loop_runs {
	const struct cfg *graphs;
	size_t graph_count;
	const size_t *first_loops; /* for each graph, the number of its first loop */
	bool parts_are_nodes;      /* a part is never longer than a node */

	VEC(uint32_t) first_nodes;
	struct run_locator locator;
	struct run_table table;               /* of struct loop_run */
	VEC(struct loop_run_details) details; /* with the indexes of `table` */
	VEC(struct loop_event) events;
	VEC(struct loop_part) parts;
	struct map lists; /* of the events between two runs */
};

/* Returns false on allocation failure. The caller must free `runs` even then. */
bool loop_runs_init(struct loop_runs *runs);
void loop_runs_free(struct loop_runs *runs);

/*
 * Drops all runs. Those whose `new_indexes` are not 0 can still be named as the latest run of an
 * invocation, by the indexes that this sets there.
 */
void loop_runs_clear(struct loop_runs *runs, uint32_t *new_indexes);

/* Returns whether a run that starts here may have an event. Any thread may call it. */
bool loop_runs_may_matter(const struct loop_runs *runs, const struct bt_space *space,
			  uint64_t start);

/* Returns the edge by which an invocation gets from one run to the next, or NONE. */
uint32_t loop_runs_edge(const struct loop_runs *runs, uint32_t previous, uint32_t run);

/*
 * Each of these gives a list of events, like `first_event`, for what happens between two runs. They
 * take indexes of runs, and return false on allocation failure.
 */

/* An invocation ends after a run. It is `seen` to end if it made a tail call. */
bool loop_runs_end(struct loop_runs *runs, uint32_t run, bool seen, uint32_t *first_event);

/*
 * A run comes where it was not expected. `previous` is the latest run of the invocation at that
 * depth, or 0. The run belongs to that invocation if an edge leads to it, and to a new one
 * otherwise.
 */
bool loop_runs_connect(struct loop_runs *runs, uint32_t previous, uint32_t run,
		       uint32_t *first_event);

#endif
