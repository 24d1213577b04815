/*
 * An outer caller is a function that was already running when a thread's history began, or when a
 * gap ended. Only a later return reveals it, so finding the outer callers needs a look ahead.
 */
#ifndef DECODER_CALLTREE_OUTER_CALLERS_H
#define DECODER_CALLTREE_OUTER_CALLERS_H

#include <btplug/callstack.h>
#include <support/vec.h>

struct outer_caller {
	uint64_t epoch;
	int64_t depth;    /* see struct bt_depth */
	uint64_t address; /* where the return went */
};

/* Sorted by epoch, and then the outermost first. */
typedef VEC(struct outer_caller) outer_callers;

/*
 * Applies a batch to a stack that runs ahead, and appends the callers that the batch reveals.
 * Returns false on allocation failure.
 */
bool outer_callers_find(outer_callers *callers, struct bt_callstack *stack,
			const struct bt_batch *batch);
void outer_callers_sort(outer_callers *callers);

/* Returns the part of the list that is outside a stack's outermost frame. It must not be freed. */
outer_callers outer_callers_of(const outer_callers *callers, const struct bt_callstack *stack);

#endif
