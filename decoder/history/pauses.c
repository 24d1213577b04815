#include "decoder/history/pauses.h"

#include "decoder/image/branch_class.h"

static bool could_be_handler(const struct bt_space *space, uint64_t address)
{
	const struct function function = space_function(space, address);

	return function.start == function.end || function.start == address;
}

static enum bt_kind kind_of_pause(const struct last_seen *last_seen, const struct context *context,
				  uint64_t address)
{
	const struct bt_item *last = &last_seen->last;
	const bool entered_kernel =
		last->kind == BT_KIND_SYSCALL || last->kind == BT_KIND_INTERRUPT;

	if (!last_seen->seen || last->type != BT_ITEM_RUN || last->kind == BT_KIND_END)
		return BT_KIND_START;
	if (context->program != last_seen->program)
		return BT_KIND_EXEC;
	if (is_sigreturn(last_seen->space, last))
		return BT_KIND_SIGRETURN;
	/* The kernel restarts a system call by going back to it. A branch out of a filtered range
	 * pauses too. */
	if (!entered_kernel || address == last->from + last->size || address == last->from ||
	    bt_item_has(last, BT_HAS_TO))
		return BT_KIND_RESUME;
	/* Samples do not say how long the instruction was. */
	if (last->kind == BT_KIND_SYSCALL && !last->size && address - last->from <= 2)
		return BT_KIND_RESUME;
	return BT_KIND_SIGNAL;
}

bool pause_classify(const struct last_seen *last_seen, const struct context *context,
		    struct bt_item *first, bool may_have_holes)
{
	if (first->type != BT_ITEM_PAUSE)
		return true;
	first->kind = (uint8_t)kind_of_pause(last_seen, context, first->to);
	if (first->kind != BT_KIND_SIGNAL || !may_have_holes ||
	    could_be_handler(context->space, first->to))
		return true;
	first->kind = BT_KIND_START;
	return false;
}

bool gap_repeats(const struct last_seen *last_seen, const struct bt_item *gap)
{
	return gap->reason == BT_GAP_NO_CODE && last_seen->last.reason == BT_GAP_NO_CODE;
}

void last_seen_update(struct last_seen *last_seen, const struct context *context,
		      const struct bt_item *last)
{
	*last_seen = (struct last_seen){ true, *last, context->space, context->program };
}
