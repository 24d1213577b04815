#include "gdb/replay/frames.h"

#include <btplug/modules.h>
#include <support/util.h>

bool frames_at(struct bt_index *index, struct bt_position position, struct frames *frames)
{
	frames->point = bt_index_point(index, position);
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

/* Recognizes PLT stubs, and the resolver, which may have no symbol but is what ".plt" jumps to. */
static bool is_stub(const struct frames *frames, size_t index)
{
	const char *name = tail_caller(frames, index - 1), *at = strrchr(name, '@');

	return (at && !strcmp(at, "@plt")) || !strcmp(name, ".plt") ||
	       (frame_at(frames, index - 1)->entered_by == BT_TRANSFER_TAIL_CALL &&
		!strcmp(tail_caller(frames, index), ".plt"));
}

bool frames_shows(const struct frames *frames, size_t index)
{
	return frame_at(frames, index) && !is_stub(frames, index) &&
	       frame_at(frames, index - 1)->entered_by != BT_TRANSFER_SIGNAL;
}

struct caller frames_caller(const struct frames *frames, size_t index)
{
	const struct bt_frame *callee;

	while (frame_at(frames, index + 1) && is_stub(frames, index + 1))
		index++;
	if (!frame_at(frames, index + 1))
		return (struct caller){ index, BT_TRANSFER_NONE, UNKNOWN_CALLER };
	callee = frame_at(frames, index);
	if (callee->entered_by == BT_TRANSFER_SIGNAL)
		return (struct caller){ index, BT_TRANSFER_SIGNAL, SIGNAL_CALLER };
	return (struct caller){ index, callee->entered_by,
				callee->entered_by == BT_TRANSFER_CALL && callee->return_address
					? callee->return_address
					: callee->call_site + 1 };
}

static uint64_t sp_of(const struct frames *frames, size_t index)
{
	return sp_of_serial(frame_at(frames, index)->serial);
}

bool frames_find(const struct frames *frames, uint64_t sp, size_t *index)
{
	size_t low = 0, high = bt_callstack_size(frames->stack) - 1;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (sp_of(frames, middle) < sp)
			low = middle + 1;
		else
			high = middle;
	}
	*index = low;
	return sp_of(frames, low) == sp;
}

/* Recognizes the rt_sigreturn trampoline, which GDB unwinds by itself. */
static bool in_restorer(const struct frames *frames)
{
	static const char code[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
	const struct bt_point *point = &frames->point;
	char bytes[sizeof(code) - 1];

	return frame_at(frames, 0)->entered_by == BT_TRANSFER_SIGNAL && frame_at(frames, 1) &&
	       bt_space_read_constant(point->space, point->run.start, bytes, sizeof(bytes)) ==
		       sizeof(bytes) &&
	       !memcmp(bytes, code, sizeof(bytes));
}

struct registers frames_registers(const struct frames *frames, size_t unwound)
{
	if (unwound)
		return (struct registers){ frame_at(frames, unwound - 1)->call_site + 1,
					   sp_of(frames, unwound) };
	return (struct registers){ frames->point.address,
				   sp_of(frames, 0) +
					   (in_restorer(frames) ? FAKE_FRAME_OFFSET : 0) };
}

static size_t read_link(const struct frames *frames, size_t index, void *bytes, size_t size)
{
	const struct caller caller = frames_caller(frames, index);
	const bool is_fake = caller.how == BT_TRANSFER_NONE || caller.how == BT_TRANSFER_SIGNAL;
	const struct frame_link link = { frame_at(frames, index)->entry, caller.pc,
					 is_fake ? sp_of(frames, caller.callee) + FAKE_FRAME_OFFSET
						 : sp_of(frames, caller.callee + 1) };

	size = MIN(size, sizeof(link));
	memcpy(bytes, &link, size);
	return size;
}

size_t frames_read(const struct frames *frames, uint64_t address, void *bytes, size_t size)
{
	const uint64_t context = address - FAKE_FRAME_OFFSET - SIGNAL_CONTEXT_OFFSET,
		       into = context % FRAME_SIZE;
	uint64_t words[2];
	size_t index;

	if (frames_find(frames, address + LINK_DISTANCE, &index))
		return read_link(frames, index, bytes, size);
	if (into >= sizeof(words) || !frames_find(frames, context - into, &index) ||
	    frames_caller(frames, index).how != BT_TRANSFER_SIGNAL)
		return 0;
	words[0] = sp_of(frames, index + 1);
	words[1] = frame_at(frames, index)->return_address;
	size = MIN(size, sizeof(words) - into);
	memcpy(bytes, (const char *)words + into, size);
	return size;
}
