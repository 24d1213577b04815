#include "decoder/calltree/outer_callers.h"

#include "decoder/callstack/callstack.h"

#include <btplug/place.h>
#include <support/util.h>

/* A goroutine's function returns to runtime.goexit, which never called it. */
static bool ends_goroutine(const struct bt_space *space, uint64_t address)
{
	const char *name = space ? bt_space_locate(space, address).symbol : NULL;

	return name && (!strcmp(name, "runtime.goexit") || !strcmp(name, "runtime.goexit.abi0"));
}

bool outer_callers_find(outer_callers *callers, struct bt_callstack *stack,
			const struct bt_batch *batch)
{
	for (const struct bt_item *item = batch->items; item < batch->items + batch->count;
	     item++) {
		struct bt_depth at;

		if (bt_callstack_apply(stack, batch->space, item) != BT_TRANSFER_OUTER_RETURN ||
		    ends_goroutine(batch->space, item->to))
			continue;
		at = bt_callstack_depth(stack);
		if (!vec_push(callers, (struct outer_caller){ at.epoch, at.depth, item->to }))
			return false;
	}
	return !bt_callstack_failed(stack);
}

static int outermost_first(const void *left, const void *right)
{
	const struct outer_caller *a = left, *b = right;

	return a->epoch != b->epoch ? COMPARE(a->epoch, b->epoch) : COMPARE(a->depth, b->depth);
}

void outer_callers_sort(outer_callers *callers)
{
	vec_sort(callers, outermost_first);
}

outer_callers outer_callers_of(const outer_callers *callers, const struct bt_callstack *stack)
{
	outer_callers part = { 0 };
	struct bt_depth at;
	size_t first;

	if (!callers->count || !bt_callstack_size(stack))
		return part;
	at = bt_callstack_depth(stack);
	first = vec_rank(callers, epoch, at.epoch - 1);
	part.items = callers->items + first;
	part.count = vec_rank(callers, epoch, at.epoch) - first;
	part.count = vec_rank(&part, depth, at.depth - (int64_t)bt_callstack_size(stack));
	return part;
}
