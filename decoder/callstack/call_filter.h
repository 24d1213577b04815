/*
 * Recognizes and numbers the calls of one function, and filters a history down to what ran inside
 * them or inside its inlined copies. This serves bt_selection.under.
 */
#ifndef DECODER_CALLSTACK_CALL_FILTER_H
#define DECODER_CALLSTACK_CALL_FILTER_H

#include "decoder/callstack/callstack.h"
#include "decoder/callstack/copy_code.h"
#include "decoder/callstack/selected_items.h"

#include <btplug/calltree.h>
#include <support/vec.h>

/* Set `function`, and zero the rest. */
struct call_counter {
	const struct bt_function *function;
	uint64_t count;
	/* Where the function was last found, which saves a lookup. */
	const struct bt_space *space;
	uint64_t address;
};

/* Returns whether the transfer that a stack has just made is a call of the counter's function. */
bool call_counter_matches(struct call_counter *counter, const struct bt_callstack *stack,
			  const struct bt_space *space, enum bt_transfer transfer);

/* One thread's state in a filter. Zero-initialize. */
struct filtered_thread {
	struct bt_callstack *stack;
	bool is_inside;
	/* While it is inside: the function's frame, by its place in the stack and its serial. */
	struct bt_depth at;
	uint64_t serial;
	/*
	 * The last item let through belongs to an inlined copy, whose code may go on. While the
	 * thread is inside, this means that such a copy made the call.
	 */
	bool is_in_copy;
};

struct call_filter {
	const struct bt_selection *selection;
	struct call_counter counter;
	struct copy_code code;               /* of the selection's copies, if it has any */
	struct bt_callstack *model_stack;    /* has the cache that all the stacks share */
	struct goroutine_source *goroutines; /* or NULL */
	selected_items items;                /* the output */
	/* If the selection names one call of its copies, this does the filtering; else NULL. */
	struct copy_call_filter *copy_call;

	/* These describe the call that the selection names, as far as it has been seen. */
	struct bt_call_span span;
	uint64_t suspension;    /* while it is suspended: see struct stack_switch */
	size_t suspended_index; /* of its frame in that stack, from the innermost */
	bool is_done;           /* the rest of the history has nothing to select */
};

/*
 * Replaces a batch's items with those that the filter lets through, which last until the next
 * batch. Returns false on allocation failure.
 */
bool call_filter_apply(struct call_filter *filter, struct filtered_thread *thread,
		       struct bt_batch *batch);

void call_filter_free(struct call_filter *filter);

#endif
