/*
 * Tells which goroutine goes on at each of Go's switches. Goroutines all wait at the same few
 * places and move between threads, so this takes a look ahead over the whole recording. It cuts
 * each thread's history into turns, and notes the returns by which a turn reveals its callers. The
 * turns are then put in order of time, and each is matched with the waiting stacks that fit them.
 */
#ifndef DECODER_CALLSTACK_GOROUTINES_H
#define DECODER_CALLSTACK_GOROUTINES_H

#include "decoder/callstack/frame_trie.h"

#include <support/per_thread.h>

enum {
	/* The look ahead ends at either limit, and later goroutines have unknown callers. */
	MAX_TURNS = 1 << 19,
	MAX_TRIE_FRAMES = 1 << 20,
};

/* A point in the history of all threads. */
struct moment {
	uint64_t time;
	uint64_t order; /* in the walk, from 1; 0 if there is no such point */
};

enum turn_start {
	TURN_UNSEEN,    /* the stack did not begin with a switch to a goroutine */
	TURN_MAIN,      /* the first goroutine of a program starts */
	TURN_NEW,       /* another goroutine starts */
	TURN_PREEMPTED, /* one goes on after it was preempted */
	TURN_WOKEN,     /* one goes on after it blocked or yielded */
	TURN_RECOVERED, /* that of the turn before goes on, having recovered from a panic */
	TURN_GAP,       /* this is no turn, but a gap in the history */
};

/* A stretch in which a thread runs one goroutine. Its id is its index plus 1. */
struct turn {
	struct moment start;
	struct moment suspension;
	uint64_t address;        /* where it began */
	uint64_t function_start; /* with TURN_RECOVERED: of the function that recovers */
	uint64_t function_end;
	bool ends_in_recovery;
	int32_t pid;
	enum turn_start started_by;
	size_t first_return; /* in goroutines.returns: the targets of its returns to older frames */
	size_t return_count;
	stack_id last_stack; /* the frames that the turn itself showed, at its suspension */

	/* These are found by goroutines_match. */
	stack_id first_stack; /* the frames that all the stacks that fit have in common */
	stack_id kept_stack;  /* the part of those that the turn did not return from */
	uint32_t previous;    /* the id of the goroutine's turn before, if only one can be meant */
	uint32_t dropped;     /* the frames of the switch routine, which `previous` ended with */
	bool is_continued;    /* this is the `previous` of another turn */
	/* The returns to older frames that the goroutine's later turns made, the first innermost.
	 */
	stack_id later_returns;
};

/* Zero-initialize. */
struct goroutines {
	VEC(struct turn) turns;
	VEC(uint64_t) returns;
	struct frame_trie stacks;
	/* These find the id of a turn by a thread's index and its stack_state.go_switches. */
	struct map started_at;
	struct map suspended_at;
};

/* Gives call stacks the goroutines of a recording, which are looked for only when one is met. */
struct goroutine_source {
	/* Returns NULL on allocation failure. */
	const struct goroutines *(*get)(struct goroutine_source *source);
};

/* The state of the look ahead. Set `found`, call per_thread_init, and zero the rest. */
struct turn_finder {
	struct goroutines *found;
	PER_THREAD(struct turning_thread {
		struct bt_callstack *stack;
		struct turn turn;      /* the current one */
		uint64_t epoch;        /* of the stack in that turn */
		uint64_t first_switch; /* stack_state.go_switches at its start */
		bool is_in_scheduler;
		uint64_t time;
		VEC(uint64_t) returns;
		VEC(struct bt_frame) frames; /* a copy of the stack before a switch */
	}) threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
	uint64_t order;
};

/* In goroutine_turns.c. The first two return false on allocation failure. */
bool turn_finder_add(struct turn_finder *finder, const struct bt_batch *batch);
bool turn_finder_finish(struct turn_finder *finder);
bool turn_finder_is_full(const struct turn_finder *finder);
void turn_finder_free(struct turn_finder *finder);
void goroutines_free(struct goroutines *goroutines);

/* In goroutine_match.c. Returns false on allocation failure. */
bool goroutines_match(struct goroutines *goroutines);

#endif
