/*
 * Follows each thread's call stack together with the inlined calls in its frames, as
 * <btplug/copy_calls.h> defines those. An inlined call is open while its copy's code or a callee
 * of that code runs. It can be opened again, so it is known to have ended only when the copy's next
 * call begins or its frame is left.
 */
#ifndef DECODER_CALLSTACK_INLINE_TRACKER_H
#define DECODER_CALLSTACK_INLINE_TRACKER_H

#include "decoder/callstack/inlined_blocks.h"

#include <btplug/calltree.h>

/* Counts of the blocks that have run in a frame. */
struct block_counts {
	uint64_t branching;
	uint64_t with_line;
};

/* The real call that made a frame, or the latest call of an inlined copy in that frame. */
struct tracked_call {
	const struct bt_source_frame *inlined; /* NULL in a real call */
	bool is_open;
	bool is_entry_seen;
	uint64_t began;  /* by the thread's `clock` */
	uint64_t number; /* 0, unless the `begin` hook sets it to have the `end` hook called */
	const struct bt_space *space;
	uint64_t call_site; /* as in struct bt_copy_call */
	/* Its work so far. While it is open, this is the thread's `done` without that work. */
	struct bt_work work;

	/* These are only for an inlined call. */
	uint64_t opened_at;            /* the address at which it was last opened */
	uint64_t first_block;          /* see inlined_block.last */
	struct block_counts closed_at; /* its frame's counts when it was last closed */
	/* The thread's clock when the call was last opened after code outside it had branched. */
	uint64_t after_branching;
};

struct tracked_frame {
	int64_t depth;
	size_t first_call; /* its real call in tracked_thread.calls; the inlined calls follow */
	size_t first_open; /* its first element of tracked_thread.open */
	struct block_counts blocks;
	/* The history missed the frame's entry, and has not yet shown a block of it. */
	bool is_joined_late;
};

struct tracked_thread {
	const struct bt_thread *thread;
	struct bt_callstack *stack;
	uint64_t epoch;
	VEC(struct tracked_frame) frames; /* the innermost frames of `stack`, in order of depth */
	VEC(struct tracked_call) calls;
	VEC(size_t) open; /* the open inlined calls, outermost first, as indexes of `calls` */
	/* Both maps have the number of frames in their keys, and keep entries that are outdated. */
	struct map call_indexes; /* by copy */
	struct map last_run;     /* by block: the clock when it last ran */
	uint64_t clock;          /* counts the blocks of inlined calls */
	struct bt_work done;
	uint64_t time;
	bool is_at_edge; /* the last item was a pause with BT_SELECTION_EDGE */
	size_t index;    /* among the tracker's threads */
};

/* Each hook may be NULL, and returns false to stop the tracker. */
struct tracker_hooks {
	/* Gets each inlined call, which is open, and each real call of the tracker's copies. */
	bool (*begin)(void *context, struct tracked_thread *thread, struct tracked_call *call);
	bool (*end)(void *context, struct tracked_thread *thread, const struct tracked_call *call,
		    bool has_ended);
	/* Gets each block of an inlined call, after that call has been opened. */
	bool (*block)(void *context, struct tracked_thread *thread,
		      const struct inlined_block *block);
	/* Gets each change of the stack, after the frames have been made to match. */
	bool (*transfer)(void *context, struct tracked_thread *thread,
			 const struct bt_call_event *event);
	void *context;
};

/* Set `hooks`, and perhaps `has_durations` and `blocks.code`. Zero the rest. */
struct inline_tracker {
	struct tracker_hooks hooks;
	bool has_durations;
	struct inlined_blocks blocks;
	struct bt_callstack *model_stack; /* has the cache that all the stacks share */
	VEC(struct tracked_thread *) threads;
	struct map thread_numbers;
};

/* Returns NULL on allocation failure. */
struct tracked_thread *inline_tracker_thread(struct inline_tracker *tracker,
					     const struct bt_thread *thread);

/* These return false if a hook did, or on allocation failure. */
bool inline_tracker_take(struct inline_tracker *tracker, struct tracked_thread *thread,
			 const struct bt_space *space, const struct bt_item *item);
bool inline_tracker_finish(struct inline_tracker *tracker); /* ends the calls of all threads */

void inline_tracker_free(struct inline_tracker *tracker);

#endif
