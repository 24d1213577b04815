#include "plugin/view/call_frames.h"

#include <support/thunk_names.h>
#include <support/util.h>

bool frames_at(struct bt_index *index, struct bt_position position, struct frames *frames)
{
	frames->point = bt_index_point(index, position);
	frames->is_real = false;
	frames->stack = bt_index_stack(index, position);
	return frames->stack && bt_callstack_size(frames->stack);
}

bool is_wild_branch(struct bt_point point)
{
	return point.past_run && !bt_space_locate(point.space, point.address).symbol;
}

static const struct bt_frame *frame_at(const struct frames *frames, size_t index)
{
	return bt_callstack_frame(frames->stack, index);
}

/* Returns the name of the function that entered a frame by a tail call, or "". */
static const char *tail_caller(const struct frames *frames, size_t index)
{
	const struct bt_frame *frame = frame_at(frames, index);
	const char *name = frame->entered_by == BT_TRANSFER_TAIL_CALL
				   ? bt_space_locate(frames->point.space, frame->call_site).symbol
				   : NULL;

	return name ? name : "";
}

/* The resolver may have no symbol, but it is what ".plt" jumps to. */
bool frames_is_stub(const struct frames *frames, size_t index)
{
	const char *name = tail_caller(frames, index - 1), *at = strrchr(name, '@');

	if (frames->is_real)
		return frame_at(frames, index - 1)->entered_by == BT_TRANSFER_TAIL_CALL;
	return (at && !strcmp(at, "@plt")) || !strcmp(name, ".plt") || is_branch_thunk_name(name) ||
	       (frame_at(frames, index - 1)->entered_by == BT_TRANSFER_TAIL_CALL &&
		!strcmp(tail_caller(frames, index), ".plt"));
}

struct caller frames_find_caller(const struct frames *frames, size_t index)
{
	const struct bt_frame *callee;

	while (frame_at(frames, index + 1) && frames_is_stub(frames, index + 1))
		index++;
	if (!frame_at(frames, index + 1))
		return (struct caller){ index, BT_TRANSFER_NONE, 0 };
	callee = frame_at(frames, index);
	if (callee->entered_by == BT_TRANSFER_SIGNAL)
		return (struct caller){ index, BT_TRANSFER_SIGNAL, callee->return_address };
	return (struct caller){ index, callee->entered_by,
				callee->entered_by == BT_TRANSFER_CALL && callee->return_address
					? callee->return_address
					: callee->call_site + 1 };
}
