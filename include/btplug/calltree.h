/*
 * Calls and their inclusive costs. A call tree has a node for each distinct call stack of the
 * selected history, with all threads added up. bt_calls_walk instead reports each call as it
 * begins and ends. Both do their work for each call and return, and not for each run.
 *
 * Calls always nest: a gap, the end of a sample and a switch to another stack each end all open
 * calls. A tail call lies inside its caller, and a function's cold part belongs to the function. A
 * caller from before the history, which only a later return reveals, is open from the start.
 *
 * A function here that takes a struct bt_walk uses only its selection, jobs and progress callback.
 */
#ifndef BTPLUG_CALLTREE_H
#define BTPLUG_CALLTREE_H

#include <btplug/callstack.h>
#include <btplug/inlines.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BT_NO_FUNCTION UINT32_MAX

/* What some code did. A member that the recording does not measure is 0. */
struct bt_work {
	uint64_t insns;
	uint64_t cycles;
	uint64_t cycle_insns; /* the instructions whose cycles are known */
	uint64_t nanoseconds; /* while tracing was on */
	/* While tracing was off: the thread was off the CPU, or in a kernel that was not traced. */
	uint64_t off_nanoseconds;
	uint64_t mispredicts;
	uint64_t samples; /* only from sampled call stacks, which measure nothing else */
};

static inline void bt_work_add(struct bt_work *sum, const struct bt_work *work)
{
	sum->insns += work->insns;
	sum->cycles += work->cycles;
	sum->cycle_insns += work->cycle_insns;
	sum->nanoseconds += work->nanoseconds;
	sum->off_nanoseconds += work->off_nanoseconds;
	sum->mispredicts += work->mispredicts;
	sum->samples += work->samples;
}

static inline struct bt_work bt_work_since(const struct bt_work *now, const struct bt_work *before)
{
	const struct bt_work work = { now->insns - before->insns,
				      now->cycles - before->cycles,
				      now->cycle_insns - before->cycle_insns,
				      now->nanoseconds - before->nanoseconds,
				      now->off_nanoseconds - before->off_nanoseconds,
				      now->mispredicts - before->mispredicts,
				      now->samples - before->samples };

	return work;
}

struct bt_call_function {
	/* A size of 0 stands for all of a binary's code that is in no known function. */
	struct bt_function function;
	bool is_stub; /* a PLT entry or a thunk, which only passes a call on */

	/* In a tree, these cover the parts so far. */
	uint64_t calls; /* includes tail calls and signal deliveries */
	struct bt_work own;
	struct bt_work total; /* includes callees; a recursive function's work counts once */

	/* These two are set only with bt_calltree_options.with_inlined. */
	/* One of its copies; NULL without debug information. */
	const struct bt_source_frame *source;
	/*
	 * No copy is a symbol, so `function` has only a name and an address in one of the copies.
	 */
	bool is_only_inlined;
};

/*
 * Nodes are numbered in preorder. Node 0 is the root, and its children stand for threads, of which
 * several can have the same name. Calls from different sites are different nodes.
 */
struct bt_call_node {
	uint32_t parent;
	uint32_t end;      /* the number after those of its descendants */
	uint32_t id;       /* see bt_calltree_options.visit_run */
	uint32_t function; /* an index of bt_calltree_counts.functions, or BT_NO_FUNCTION */
	/* The function that made the call. After tail calls, this may not be the parent's. */
	uint32_t caller;
	/*
	 * BT_TRANSFER_NONE stands for code of another function that ran in the parent's frame, for
	 * example after falling through into it.
	 */
	enum bt_transfer entered_by;
	/*
	 * A cycle of tail calls came back to the parent's function, and reused the parent's frame.
	 */
	bool repeats_parent;
	const char *comm; /* only in a thread's node; NULL if unknown */
	const struct bt_space *space;
	uint64_t entry;     /* where history entered the function */
	uint64_t call_site; /* 0 if unknown */
	uint64_t calls;
	struct bt_work own;
	struct bt_work total;
	/* Not NULL if the node is an inlined call. Such calls are not counted, so `calls` is 0. */
	const struct bt_source_frame *inlined;
};

struct bt_calltree;

/* Zero is the default of every member. A callback returns false on allocation failure. */
struct bt_calltree_options {
	/*
	 * To bound its memory, a tree of over `part_nodes` nodes is built in parts, which add up.
	 * This gets each part, the last included.
	 */
	bool (*visit_part)(void *context, const struct bt_calltree *tree);
	/*
	 * If set, gets every run with the `id` that its node has in the next part, which makes the
	 * walk much slower. A run that falls into another function has the node of its start.
	 */
	bool (*visit_run)(void *context, uint32_t node_id, const struct bt_space *space,
			  const struct bt_item *run);
	void *context;
	/*
	 * Inlined calls are nodes too, and all copies of a function of the source are one function.
	 * This is as slow as `visit_run`, which cannot be used with it.
	 */
	bool with_inlined;
	/*
	 * 0 selects 500,000, or half as many if the recording has cycles, times or prediction. With
	 * `with_inlined`, a part has a tenth of this number or of 500,000, or fewer.
	 */
	uint32_t part_nodes;
};

/* `options` may be NULL. Returns NULL on failure. The tree keeps the nodes of its last part. */
struct bt_calltree *bt_calltree_new(const struct bt_recording *recording,
				    const struct bt_walk *walk,
				    const struct bt_calltree_options *options,
				    struct bt_error *error);
void bt_calltree_free(struct bt_calltree *tree);

struct bt_calltree_counts {
	/* A function keeps its index in all parts. Some may have no calls and no work. */
	const struct bt_call_function *functions;
	uint32_t function_count;
	uint32_t node_count; /* in the current part */
	uint64_t part_count;
	struct bt_work total;
	uint64_t gaps;
};

const struct bt_calltree_counts *bt_calltree_counts(const struct bt_calltree *tree);
struct bt_call_node bt_calltree_node(const struct bt_calltree *tree, uint32_t number);

/* A call that has begun. */
struct bt_open_call {
	struct bt_function function; /* as in struct bt_call_function */
	/*
	 * BT_TRANSFER_OUTER_RETURN for a caller from before the history, and BT_TRANSFER_SWITCH for
	 * a frame of a coroutine that is resumed.
	 */
	enum bt_transfer entered_by;
	/* The call instruction, outside any stub that passed the call on. Its space may be NULL. */
	const struct bt_space *space;
	uint64_t call_site;
	/* With bt_call_listener.only: the call's number, or 0 if its entry was not seen. */
	uint64_t number;
	struct bt_work before; /* the thread's `done` when the call began */
	uint64_t time;         /* likewise, its `time` */
	uint64_t mark;         /* for the listener's use; starts as 0 */
	/* Not NULL in an inlined call, whose `function` has only a name and an address. */
	const struct bt_source_frame *inlined;
};

struct bt_calling_thread {
	const struct bt_thread *thread;
	const char *comm;
	struct bt_open_call *calls; /* those that the listener hears of, the innermost last */
	size_t call_count;
	struct bt_work done;
	uint64_t time; /* in nanoseconds; never decreases; 0 until known */
};

/* A change of a thread's call stack. */
struct bt_call_event {
	const struct bt_item *item;
	enum bt_transfer transfer;
	/*
	 * The stack began before the item's branch, because the item is a run that joins nothing.
	 */
	bool is_before_branch;
	struct bt_depth depth; /* of the innermost frame afterwards */
};

/* A call with all its parts, if its coroutine or goroutine was suspended and resumed. */
struct bt_whole_call {
	uint64_t number;
	const struct bt_thread *thread; /* that made the call */
	const struct bt_space *space;   /* this and `call_site` are as in struct bt_open_call */
	uint64_t call_site;
	struct bt_work work; /* without what ran while the call was suspended */
	bool has_ended;
	bool was_resumed;
	bool is_suspended; /* it has not ended, since no resumption is known to be this call's */
};

/* Each callback may be NULL, and returns false on allocation failure. */
struct bt_call_listener {
	/*
	 * If not NULL, only this function's calls are reported. They are numbered from 1 in order
	 * of entry, over all selected threads.
	 */
	const struct bt_function *only;
	/* In both callbacks, the call is the last of `thread->calls`. */
	bool (*enter)(void *context, struct bt_calling_thread *thread);
	/* `has_ended` is false if the history lost track of the call, or was itself at its end. */
	bool (*leave)(void *context, struct bt_calling_thread *thread, bool has_ended);
	/* Gets each gap and each start of a sample, after the calls have been left. */
	bool (*interrupt)(void *context, struct bt_calling_thread *thread,
			  const struct bt_batch *batch, const struct bt_item *item);
	/* Called at the end, once for each thread that had history. */
	bool (*finish)(void *context, struct bt_calling_thread *thread);
	void *context;
	/*
	 * Also reports each unbroken stretch of an inlined copy, with its callees, as a call. This
	 * makes the walk much slower, and cannot be used with `only`.
	 */
	bool with_inlined;
	/*
	 * Gets every transfer but a plain return, after any calls have been left and entered. If
	 * this is set, and neither `enter` nor `leave` is, `thread->calls` stays empty, and the
	 * thread's work and time are not valid.
	 */
	bool (*transfer)(void *context, const struct bt_calling_thread *thread,
			 const struct bt_call_event *event);
	/*
	 * Gets each call that has a number once, whereas `enter` and `leave` get each of its parts.
	 * This needs `only` and bt_calls_walk, and takes over the `number` and `mark` of open
	 * calls.
	 */
	bool (*leave_whole)(void *context, const struct bt_whole_call *call);
};

/* Each thread's calls are reported in order, but the order between threads may differ. */
bool bt_calls_walk(const struct bt_recording *recording, const struct bt_walk *walk,
		   const struct bt_call_listener *listener, struct bt_error *error);

struct bt_call_follower;

/*
 * Reports to a listener as bt_calls_walk does, but from batches that the caller supplies, which may
 * have BT_DETAIL_CALLS unless the listener needs the work done. A follower cannot look ahead, so an
 * outer caller is entered only when a return reveals it, and cycles and time are not shared out.
 * It does not call `finish`. Returns NULL on allocation failure.
 */
struct bt_call_follower *bt_call_follower_new(const struct bt_recording *recording,
					      const struct bt_call_listener *listener);
void bt_call_follower_free(struct bt_call_follower *follower);

/* Returns false if a callback did, or on allocation failure. */
bool bt_call_follower_add(struct bt_call_follower *follower, const struct bt_batch *batch);

/* Where one call lies in its thread's history. Items are numbered as in struct bt_position. */
struct bt_call_span {
	struct bt_thread thread;
	uint64_t entry_item; /* the run that ends in the call, or the pause of a signal */
	uint64_t last_item; /* the call's last run; its branch is the return, if the call has one */
	bool has_ended;     /* false if the call was not seen to end on this thread */
};

/*
 * Finds a call of a function by its number, as in bt_call_listener.only. If there is no such call,
 * the error says how many there are.
 */
bool bt_call_find(const struct bt_recording *recording, const struct bt_walk *walk,
		  const struct bt_function *function, uint64_t number, struct bt_call_span *span,
		  struct bt_error *error);

#ifdef __cplusplus
}
#endif

#endif
