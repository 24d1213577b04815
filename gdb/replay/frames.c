#include "gdb/replay/frames.h"

#include <btplug/modules.h>
#include <support/util.h>

static const struct bt_frame *frame_at(const struct frames *frames, size_t index)
{
	return bt_callstack_frame(frames->stack, index);
}

bool frames_shows(const struct frames *frames, size_t index)
{
	return frame_at(frames, index) && !frames_is_stub(frames, index) &&
	       frame_at(frames, index - 1)->entered_by != BT_TRANSFER_SIGNAL;
}

struct caller frames_caller(const struct frames *frames, size_t index)
{
	struct caller caller = frames_find_caller(frames, index);

	if (caller.how == BT_TRANSFER_NONE)
		caller.pc = UNKNOWN_CALLER;
	else if (caller.how == BT_TRANSFER_SIGNAL)
		caller.pc = SIGNAL_CALLER;
	return caller;
}

static uint64_t sp_of(const struct frames *frames, size_t index)
{
	const uint64_t serial = frame_at(frames, index)->serial;
	const int64_t depth = bt_callstack_depth(frames->stack).depth - (int64_t)index;

	/* The frames that were open before the first item share its serial, and differ in depth. */
	return sp_of_serial(serial + (uint64_t)(serial <= 1 ? MIN(depth, 0) : 0));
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
