/*
 * Calls of inlined functions. No instruction marks such a call, and a compiler interleaves a copy
 * with the code around it, so its calls are inferred.
 *
 * A call of a copy begins with the copy's first instruction to run in an invocation of the function
 * that contains it. The next call begins when a basic block of the current call runs again, and in
 * between the containing function has made a conditional jump, an indirect jump or a call outside
 * the copy. It also begins when the current call's first block is entered again from a source line
 * outside the copy. A call consists of the copy's instructions up to the next call, and of what
 * they called.
 */
#ifndef BTPLUG_COPY_CALLS_H
#define BTPLUG_COPY_CALLS_H

#include <btplug/calltree.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call of one of a function's copies, whether that is inlined or a symbol. */
struct bt_copy_call {
	uint64_t number; /* from 1, in order of entry over all copies and all selected threads */
	const struct bt_thread *thread;
	const struct bt_source_frame *inlined; /* NULL in a call of a symbol */
	const struct bt_space *space;
	/* The call instruction outside any stub, or an inlined call's first instruction. */
	uint64_t call_site;
	struct bt_work work; /* with callees */
	bool has_ended;      /* false if the history lost track of the call, or ended first */
};

struct bt_copy_listener {
	const struct bt_copy *copies; /* from bt_copies_list */
	size_t copy_count;
	/* Gets each call whose entry is in the history. Returns false on allocation failure. */
	bool (*leave)(void *context, const struct bt_copy_call *call);
	void *context;
};

/* Uses only the selection, jobs and progress callback of the walk. Adds the gaps to `gaps`. */
bool bt_copy_calls_walk(const struct bt_recording *recording, const struct bt_walk *walk,
			const struct bt_copy_listener *listener, uint64_t *gaps,
			struct bt_error *error);

/* Why an inlined call is reported. */
enum bt_inline_entry {
	BT_INLINE_CALLED,
	BT_INLINE_STARTED, /* the history of its frame begins inside the copy */
	/*
	 * It has been reported already, but other calls have come between it and its next callee.
	 */
	BT_INLINE_CONTINUED,
};

/* A row of a thread's tree of real and inlined calls. */
struct bt_inline_event {
	/* An inlined call has BT_TRANSFER_CALL, and the depth of the frame that contains it. */
	struct bt_call_event call;
	size_t inlined_depth; /* the inlined calls that it lies in, itself included */
	const struct bt_source_frame *inlined; /* NULL unless this is an inlined call */
	const struct bt_source_frame *caller;  /* the inlined call that made this call, or NULL */
	uint64_t address;                      /* where an inlined call begins or continues */
	enum bt_inline_entry entry;
};

/* Both callbacks return false on allocation failure. */
struct bt_inline_listener {
	/* Gets every inlined call, and every transfer but a plain return. */
	bool (*enter)(void *context, const struct bt_inline_event *event);
	/* Gets each gap and each start of a sample. */
	bool (*interrupt)(void *context, const struct bt_item *item);
	void *context;
};

struct bt_inline_follower;

/* Follows batches that have BT_DETAIL_FULL. Returns NULL on allocation failure. */
struct bt_inline_follower *bt_inline_follower_new(const struct bt_inline_listener *listener);
void bt_inline_follower_free(struct bt_inline_follower *follower);

/* Returns false if a callback did, or on allocation failure. */
bool bt_inline_follower_add(struct bt_inline_follower *follower, const struct bt_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
