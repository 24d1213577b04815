/*
 * The decisions that a run made and the code that it reached, by keys that are equal in all runs. A
 * site is a branch instruction or, in a rebuilt binary, a source line. An outcome is where control
 * went from a site.
 */
#ifndef DECODER_DIFF_DECISIONS_H
#define DECODER_DIFF_DECISIONS_H

#include "decoder/diff/diff.h"

/* One way in which a branch instruction was executed. */
struct branch_use {
	struct bt_place branch;
	struct bt_place next;
	enum bt_kind kind;
	bool is_taken;
	bool is_32bit;
};

struct decision_keys {
	uint64_t site;     /* 0 if the branch cannot be matched with another build */
	uint64_t outcome;  /* 0 if the branch decides nothing that can be compared */
	uint64_t decision; /* of the site and the outcome together, or 0 */
	bool is_by_line;
	bool is_indirect;
};

struct decision_keys keys_of(const struct diff_run *run, const struct branch_use *use);

enum sequel {
	SEQUEL_NONE, /* lines are unknown, or the line has another decision first, as in "a && b" */
	SEQUEL_LINE,
	SEQUEL_FUNCTION,
};

/*
 * Finds what a decision leads to in the source: the next line, or the function that the rest of its
 * own line calls. Without a sequel, `at` is the next instruction.
 */
enum sequel find_sequel(const struct diff_run *run, const struct branch_use *use,
			struct bt_place *at);

/*
 * Calls `visit` for each branch among `insns` instructions from `start`, with the number of
 * instructions before it. The last instruction is visited only if `to` gives its target. Returns
 * false as soon as `visit` does.
 */
bool visit_branches(struct bt_place start, uint32_t insns, bool is_32bit, const struct bt_place *to,
		    bool (*visit)(void *context, const struct branch_use *use, uint32_t step),
		    void *context);

struct coverage {
	struct key_set made;     /* decisions */
	struct key_set reached;  /* sites, and in rebuilt binaries also lines and functions */
	struct key_set possible; /* in rebuilt binaries, the other directions of branches */
};

/* Returns false on allocation failure. Call coverage_free in either case. */
bool coverage_read(struct coverage *coverage, const struct diff_run *run);
void coverage_free(struct coverage *coverage);

/*
 * Adds how often a run made each decision that is a key of `counts` to that key's value. Needs no
 * memory.
 */
void count_decisions(const struct diff_run *run, struct map *counts);

/* Returns whether a run surely did not make a decision that another run made. */
bool coverage_lacks(const struct coverage *coverage, const struct diff_run *run,
		    const struct decision_keys *keys);

#endif
