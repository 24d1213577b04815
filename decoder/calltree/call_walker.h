/*
 * The call walker follows each thread's call stack, and keeps a node of the node table for each
 * open frame. It charges work to those nodes, and reports calls to a listener. Only this folder
 * includes this header.
 */
#ifndef DECODER_CALLTREE_CALL_WALKER_H
#define DECODER_CALLTREE_CALL_WALKER_H

#include "decoder/callstack/call_filter.h"
#include "decoder/calltree/call_parts.h"
#include "decoder/calltree/calltree.h"
#include "decoder/calltree/inlined_calls.h"
#include "decoder/calltree/node_table.h"
#include "decoder/calltree/outer_callers.h"
#include "decoder/calltree/preparer.h"
#include "decoder/history/goroutine_walk.h"
#include "decoder/pt/fast/decode_cache.h"

#include <btplug/settle.h>
#include <support/per_thread.h>
#include <support/prorate.h>

struct open_frame {
	uint64_t id;    /* the stack frame's serial, or else identifies an outer caller */
	uint64_t start; /* the run-time address of the function */
	uint32_t size;  /* of the function; 0 makes every run take the slow path */
	uint32_t node;
	bool is_reported;
};

struct calling_thread {
	struct bt_calling_thread public;
	const struct bt_space *space;
	uint32_t node; /* that of its name and space */
	struct bt_callstack *stack;
	size_t stack_size;              /* when the frames were last made to match the stack */
	VEC(struct open_frame) frames;  /* the innermost last */
	VEC(struct bt_open_call) calls; /* holds `public.calls` */
	outer_callers callers;
	struct bt_callstack *stack_ahead; /* sees items before `stack` does */
	/*
	 * The numbers of calls that `stack_ahead` has seen; those from `next_number` on are unused.
	 */
	VEC(uint64_t) numbers;
	size_t next_number;
};

struct call_walker {
	const struct bt_recording *recording;
	const struct bt_walk *walk;
	struct bt_error *error;
	/* With a listener, no tree is built: each node is a child of its thread's node. */
	const struct bt_call_listener *listener;
	const struct bt_calltree_options *options;
	const struct history_source *source; /* if not NULL, makes the next pass that follows */
	bool flattens;                       /* see calltree_new_flattened */
	/* Between batches, `spill` ends the current part of a tree that `is_full`. */
	bool (*is_full)(const struct call_walker *walker);
	bool (*spill)(struct call_walker *walker);

	struct node_table table;
	PER_THREAD(struct calling_thread) threads;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
	struct call_counter counter;      /* with bt_call_listener.only */
	struct goroutine_walk goroutine_walk;
	struct goroutine_source *goroutines; /* NULL if the stacks do not see whole threads */
	struct call_parts parts;             /* with bt_call_listener.leave_whole */
	struct shared_cache cache; /* one pass can run inside another, and needs no second cache */
	struct bt_settler *settler;
	struct preparer preparer;
	struct inlined_runs inlined_runs; /* with bt_call_listener.with_inlined */
	bool needs_each_run;
	bool reports_calls;     /* the listener wants to hear of open calls */
	bool reports_transfers; /* it has a `transfer` callback */
	bool has_durations;
	bool needs_settler; /* to share out cycles or time */
	bool numbers_ahead; /* calls are numbered before the settler can reorder the threads */
	bool knows_callers; /* the outer callers have been looked for */
	bool lacks_callers; /* a return has revealed an outer caller */
	bool must_restart;
	bool has_failed; /* and `error` is set */
	uint64_t gaps;
	uint64_t spills; /* since the pass began */
};

static inline void thread_add_work(struct calling_thread *thread, const struct bt_work *work)
{
	bt_work_add(&thread->public.done, work);
	thread->public.time += work->nanoseconds;
}

/* Removes the share of `insns` instructions from the remaining work of a run, and returns it. */
static inline struct bt_work work_take_share(struct bt_work *left, uint64_t insns)
{
	const struct bt_work part = { insns, share_of(left->cycles, 0, insns, left->insns),
				      share_of(left->cycle_insns, 0, insns, left->insns),
				      .nanoseconds =
					      share_of(left->nanoseconds, 0, insns, left->insns) };

	*left = bt_work_since(left, &part);
	return part;
}

/* Makes a thread's stack if it is NULL, and returns it. Returns NULL on allocation failure. */
static inline struct bt_callstack *walker_stack(struct call_walker *walker,
						struct bt_callstack **stack,
						const struct bt_thread *thread)
{
	if (!*stack && (*stack = bt_callstack_new_sharing(walker->model_stack)))
		callstack_use_goroutines(*stack, walker->goroutines, thread);
	return *stack;
}

/* In follow.c. These return false on allocation failure. */
bool follow_batch(struct call_walker *walker, const struct bt_batch *batch);
bool follow_to_end(struct call_walker *walker, struct calling_thread *thread);

/*
 * In transfers.c: the hot loop for a listener that hears only of transfers. Returns the first item
 * that it did not take, or NULL on allocation failure.
 */
const struct bt_item *take_plain_transfers(struct call_walker *walker,
					   struct calling_thread *thread,
					   const struct bt_item *item, const struct bt_item *end);

/*
 * In graft.c: like follow_batch, for a batch that contains all the subtrees of a slice. Its first
 * item has the index `batch_first` in the segment.
 */
bool follow_grafting(struct call_walker *walker, const struct bt_batch *batch, size_t batch_first,
		     const struct subtrees *subtrees, const struct prepared_slice *slice);

/*
 * In whole_calls.c, for bt_call_listener.leave_whole. The first takes the innermost open call. The
 * others take a switch, before and after the frames are made to match the stack. They return false
 * if the listener did, or on allocation failure.
 */
bool whole_calls_leave(struct call_walker *walker, struct calling_thread *thread, bool has_ended);
bool whole_calls_suspend(struct call_walker *walker, struct calling_thread *thread,
			 const struct stack_switch *made);
bool whole_calls_resume(struct call_walker *walker, struct calling_thread *thread,
			const struct stack_switch *made);

/* In sampled_stacks.c: adds the call stack of one sample. Returns false on allocation failure. */
bool add_sampled_stack(struct node_table *table, const struct bt_batch *batch);

/* In call_walker.c. The caller sets the members up to `spill`, and zeroes the rest. */
bool call_walker_run(struct call_walker *walker);
void call_walker_free(struct call_walker *walker);

/* Keeps only the nodes of open frames, with their counts zeroed. False on allocation failure. */
bool call_walker_drop_nodes(struct call_walker *walker);

#endif
