/*
 * Compares a new run of a program with one or more old runs: what each function and line cost, and
 * the decisions that only one side made. The runs may be of different builds. Code is matched by
 * link-time address if a binary is the same build in all runs, and otherwise by function and source
 * line. Load addresses and the order in which threads ran play no part.
 */
#ifndef BTPLUG_DIFF_H
#define BTPLUG_DIFF_H

#include <btplug/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

enum bt_side {
	BT_OLD,
	BT_NEW,
	BT_SIDE_COUNT
};

struct bt_diff_run {
	const struct bt_recording *recording;
	struct bt_walk walk; /* only its selection, jobs and progress callback are used */
};

struct bt_diff;

/*
 * Profiles each of at least two runs, of which the last is the new one. The recordings and what the
 * walks point to must outlive the result. Everything that the functions below return lasts until
 * the diff is freed, or the same function is called again.
 */
struct bt_diff *bt_diff_new(const struct bt_diff_run *runs, size_t count, struct bt_error *error);
void bt_diff_free(struct bt_diff *diff);

/* The members are those of a run's bt_counts (profile.h). */
struct bt_diff_totals {
	size_t block_count;
	uint64_t insns;
	uint64_t cycles;
	uint64_t gaps;
};

const struct bt_diff_totals *bt_diff_totals(const struct bt_diff *diff, size_t run);

/* What a function or a line cost in one run, without callees. */
struct bt_diff_cost {
	uint64_t count; /* a function's calls, or how often a line's busiest instruction ran */
	uint64_t insns;
	uint64_t cycles;
	uint64_t mispredicts;
	/* As in a bt_work (calltree.h). Only bt_diff_functions_with_callees sets these. */
	uint64_t nanoseconds;
	uint64_t off_nanoseconds;
	bool is_inlined; /* some of the cost is of inlined copies, which `count` does not cover */
};

struct bt_diff_row {
	/*
	 * The function's name without the suffix of a clone. NULL with `has_entry` is a function
	 * without a symbol, and NULL without it is all of a binary's code that cannot be matched.
	 */
	const char *name;
	bool has_entry;        /* `place` is the entry of the function */
	struct bt_place place; /* some of the code; in the new run, if the code ran there */
	bool is_of_old_build;  /* `place` is in a build whose source files may have changed since */
	bool is_stub;          /* as in a bt_call_function (calltree.h) */
	struct bt_line line;   /* only from bt_diff_lines */
	struct bt_diff_cost costs[BT_SIDE_COUNT];
};

struct bt_diff_rows {
	const struct bt_diff_row *items;
	size_t count;
};

/*
 * Lists the functions of the first old run and of the new run. If the builds differ, a function
 * that was called in either run is also credited with its inlined copies, so that a change of
 * inlining moves no cost between rows.
 */
bool bt_diff_functions(struct bt_diff *diff, struct bt_diff_rows *rows, struct bt_error *error);

/*
 * Lists the source lines of the functions that have this name, with or without a C++ scope, and of
 * their clones. Inlined library code counts for the line that called it.
 */
bool bt_diff_lines(struct bt_diff *diff, const char *function, struct bt_diff_rows *rows,
		   struct bt_error *error);

struct bt_stack_cost {
	uint64_t insns;
	uint64_t cycles;
};

static inline void bt_stack_cost_add(struct bt_stack_cost *sum, struct bt_stack_cost cost)
{
	sum->insns += cost.insns;
	sum->cycles += cost.cycles;
}

/* A call stack that either side had, with all threads added up. */
struct bt_diff_stack {
	uint32_t depth;                     /* the number of its callers */
	const struct bt_diff_row *function; /* the innermost; only its name and place are set */
	struct bt_stack_cost own[BT_SIDE_COUNT];
};

struct bt_diff_stacks;

/*
 * Merges the call trees of the first old run and of the new run; see bt_calltree_options. Stacks
 * that do not fit in memory are kept in an unnamed file in $TMPDIR. The diff must outlive the
 * result. Returns NULL on failure.
 */
struct bt_diff_stacks *bt_diff_stacks_new(struct bt_diff *diff, bool with_inlined,
					  struct bt_error *error);
void bt_diff_stacks_free(struct bt_diff_stacks *stacks);

/* Returns the cost of all stacks together, as an array by enum bt_side. */
const struct bt_stack_cost *bt_diff_stacks_totals(const struct bt_diff_stacks *stacks);

/* Gives each stack once, in preorder. Returns false after the last. */
bool bt_diff_stacks_next(struct bt_diff_stacks *stacks, struct bt_diff_stack *stack);

/*
 * Lists the rows of bt_diff_functions in `own`, and the same functions with their callees in
 * `totals`. The callees of inlined copies are left out.
 */
bool bt_diff_functions_with_callees(struct bt_diff *diff, struct bt_diff_rows *own,
				    struct bt_diff_rows *totals, struct bt_error *error);

/* An execution of an instruction. The members are those of a bt_position (index.h). */
struct bt_diff_moment {
	uint32_t thread;
	uint32_t step;
	uint64_t item;
};

enum {
	BT_MAX_DECISION_CALLERS = 32
};

/* The direction of a conditional branch, or the target of an indirect jump or call. */
struct bt_decision {
	enum bt_side only;
	enum bt_kind kind;
	bool is_taken;
	/*
	 * Both ends are in the C or C++ runtime or the kernel, whose paths vary from run to run
	 * with alignment, hashing and locking.
	 */
	bool is_in_runtime;
	struct bt_place branch;
	struct bt_place next;
	/*
	 * The next source line, or the function that the branch's line goes on to call, or `next`.
	 * Inlined library code counts as the line that called it: see library_code.h.
	 */
	struct bt_place sequel;
	bool is_sequel_called;
	bool is_of_old_build; /* the source files may have changed since */
	uint64_t count;

	/* What only this run executed after the decision, until it was back in common code. */
	uint64_t folded_insns;
	uint64_t folded_decisions; /* distinct ones, which have no row of their own */

	/* These describe the first time that the decision was made from common code. */
	int32_t tid;
	const struct bt_space *caller_space;
	const uint64_t *callers; /* call sites in that space, innermost first */
	size_t caller_count;     /* at most BT_MAX_DECISION_CALLERS */
	size_t own_caller_count; /* without the runtime's frames that started the program or thread
				  */
	bool has_more_callers;

	/*
	 * That moment, for a decision of the new run. For one of the old runs, this is when the new
	 * run first reached the same branch, if it did.
	 */
	bool has_moment;
	struct bt_diff_moment moment;
};

struct bt_decisions {
	const struct bt_decision *items;
	size_t count;
};

/*
 * Lists the decisions that the new run made and no old run did, and those that every old run made
 * and the new run did not. They are in order of first occurrence, but those in the runtime come
 * last. With `unfold`, the decisions in code that only one side entered are listed too. All runs
 * must be traces, because a decision can be absent from samples by chance.
 */
bool bt_diff_flow(struct bt_diff *diff, bool unfold, struct bt_decisions *decisions,
		  struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
