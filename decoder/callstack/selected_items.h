/*
 * The items that a filter writes where a selection of calls begins and ends. Each function returns
 * false on allocation failure.
 */
#ifndef DECODER_CALLSTACK_SELECTED_ITEMS_H
#define DECODER_CALLSTACK_SELECTED_ITEMS_H

#include <btplug/callstack.h>
#include <support/vec.h>

typedef VEC(struct bt_item) selected_items;

/* Adds the pause that begins a stretch of selected history. */
static inline bool select_start(selected_items *out, const struct bt_item *cause, uint64_t address,
				uint16_t flags)
{
	return vec_push(out,
			(struct bt_item){ .to = address,
					  .time = cause->time,
					  .flags = flags | BT_HAS_TO | (cause->flags & BT_32BIT),
					  .type = BT_ITEM_PAUSE,
					  .kind = BT_KIND_START });
}

/* The call is selected as a branch, but not the caller's instructions that led up to it. */
static inline bool select_call(selected_items *out, const struct bt_callstack *stack,
			       const struct bt_item *item)
{
	const uint16_t kept = BT_HAS_FROM | BT_HAS_TO | BT_32BIT | BT_IN_TRANSACTION;
	struct bt_item call = { .from = item->from,
				.to = item->to,
				.time = item->time,
				.flags = item->flags & kept,
				.type = item->type,
				.kind = item->kind,
				.size = item->size };

	/* A retpoline calls by returning, and so does a handler when another signal is waiting. */
	if (call.kind == BT_KIND_RET)
		call.kind = BT_KIND_IND_JUMP;
	else if (call.kind == BT_KIND_SIGRETURN)
		call.kind = BT_KIND_SIGNAL;
	return select_start(out, item, bt_callstack_frame(stack, 0)->call_site,
			    BT_SELECTION_EDGE) &&
	       vec_push(out, call);
}

/* The run that leaves the function loses its target, as at the edge of an address filter. */
static inline bool select_exit(selected_items *out, struct bt_item item, enum bt_transfer transfer)
{
	if (item.type == BT_ITEM_GAP)
		return vec_push(out, item);
	if (item.type != BT_ITEM_RUN)
		return true;
	item.to = 0;
	item.flags &= (uint16_t)~BT_HAS_TO;
	if (transfer != BT_TRANSFER_START && transfer != BT_TRANSFER_SWITCH)
		item.flags |= BT_SELECTION_EDGE;
	return vec_push(out, item);
}

#endif
