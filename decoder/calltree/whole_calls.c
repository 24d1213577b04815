/*
 * Makes parts of the open calls, for call_parts.c to join. The `mark` of a call that has been
 * resumed is the suspended_frame_id that it continues.
 */
#include "decoder/calltree/call_walker.h"

static struct call_part part_of(const struct calling_thread *thread,
				const struct bt_open_call *open)
{
	return (struct call_part){ { open->number, thread->public.thread, open->space,
				     open->call_site,
				     .work = bt_work_since(&thread->public.done, &open->before) },
				   .from = open->mark };
}

bool whole_calls_leave(struct call_walker *walker, struct calling_thread *thread, bool has_ended)
{
	const struct bt_call_listener *listener = walker->listener;
	const struct bt_open_call *open = vec_last(&thread->calls);
	struct call_part part = part_of(thread, open);

	part.call.has_ended = has_ended;
	if (open->mark)
		return call_parts_add(&walker->parts, listener, part);
	return !open->number || listener->leave_whole(listener->context, &part.call);
}

bool whole_calls_suspend(struct call_walker *walker, struct calling_thread *thread,
			 const struct stack_switch *made)
{
	size_t calls = thread->calls.count;

	for (size_t index = 0; calls; index++) {
		struct bt_open_call *open;
		struct call_part part;

		if (!thread->frames.items[thread->frames.count - 1 - index].is_reported)
			continue;
		open = &thread->calls.items[--calls];
		part = part_of(thread, open);
		part.call.is_suspended = true;
		part.to = made->suspended ? suspended_frame_id(made->suspended, index) : 0;
		if ((open->number || open->mark) &&
		    !call_parts_add(&walker->parts, walker->listener, part))
			return false;
		open->number = open->mark = 0;
	}
	return true;
}

bool whole_calls_resume(struct call_walker *walker, struct calling_thread *thread,
			const struct stack_switch *made)
{
	size_t calls = thread->calls.count;

	if (!made->resumed)
		return true;
	for (size_t index = 0; index < made->dropped; index++)
		if (!call_parts_end(&walker->parts, walker->listener,
				    suspended_frame_id(made->resumed, index)))
			return false;
	for (size_t index = 0; calls; index++)
		if (thread->frames.items[thread->frames.count - 1 - index].is_reported)
			thread->calls.items[--calls].mark =
				suspended_frame_id(made->resumed, made->dropped + index);
	return true;
}
