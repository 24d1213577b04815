#include "decoder/calltree/inlined_calls.h"

#include "decoder/calltree/call_walker.h"
#include "decoder/image/insn.h"

static bool add_part(struct inlined_runs *runs, uint64_t address,
		     const struct bt_source_frames *frames)
{
	const size_t first = runs->frames.count;

	for (size_t i = 1; i < frames->count; i++)
		if (!vec_push(&runs->frames, frames->frames[i]))
			return false;
	return vec_push(
		&runs->parts,
		(struct inlined_part){ address, 0, (uint32_t)(runs->frames.count - first), first });
}

static struct inlined_run divide_run(struct inlined_runs *runs, const struct bt_space *space,
				     const struct bt_item *run)
{
	const size_t first = runs->parts.count;
	const struct bt_source_frame *before = NULL;
	struct bt_source_frames frames;
	uint64_t address = run->start;

	for (uint32_t i = 0; i < run->insns; i++) {
		const struct bt_source_frame *innermost;

		bt_space_source_frames(space, address, &frames);
		innermost = frames.count > 1 ? frames.frames[frames.count - 1] : NULL;
		if ((!i || innermost != before) && !add_part(runs, address, &frames)) {
			runs->failed = true;
			break;
		}
		vec_last(&runs->parts)->insns++;
		before = innermost;
		address = next_address(space, run, address);
	}
	return (struct inlined_run){ first, runs->parts.count - first };
}

/* Returns the index among a thread's open calls that follows the innermost real call. */
static size_t first_inlined(const struct calling_thread *thread)
{
	size_t index = thread->calls.count;

	while (index && thread->calls.items[index - 1].inlined)
		index--;
	return index;
}

static bool leave_down_to(const struct bt_call_listener *listener, struct calling_thread *thread,
			  size_t kept, bool has_ended)
{
	for (; thread->calls.count > kept; thread->public.call_count = --thread->calls.count)
		if (listener->leave &&
		    !listener->leave(listener->context, &thread->public, has_ended))
			return false;
	return true;
}

bool inlined_calls_leave(struct call_walker *walker, struct calling_thread *thread, bool has_ended)
{
	return leave_down_to(walker->listener, thread, first_inlined(thread), has_ended);
}

static bool enter(const struct bt_call_listener *listener, struct calling_thread *thread,
		  const struct bt_source_frame *frame, uint64_t address)
{
	const struct bt_open_call call = {
		.function = { frame->name, bt_place_at(thread->space, address), .size = 1 },
		.entered_by = BT_TRANSFER_CALL,
		.space = thread->space,
		.call_site = address,
		.before = thread->public.done,
		.time = thread->public.time,
		.inlined = frame,
	};

	if (!vec_push(&thread->calls, call))
		return false;
	thread->public.calls = thread->calls.items;
	thread->public.call_count = thread->calls.count;
	return !listener->enter || listener->enter(listener->context, &thread->public);
}

/* Makes the open inlined calls those of a part. */
static bool move_to(struct call_walker *walker, struct calling_thread *thread,
		    const struct inlined_part *part)
{
	const struct bt_source_frame **frames = walker->inlined_runs.frames.items;
	const size_t first = first_inlined(thread);
	size_t same = 0;

	while (same < part->frame_count && first + same < thread->calls.count &&
	       thread->calls.items[first + same].inlined == frames[part->first_frame + same])
		same++;
	if (!leave_down_to(walker->listener, thread, first + same, true))
		return false;
	for (; same < part->frame_count; same++)
		if (!enter(walker->listener, thread, frames[part->first_frame + same], part->start))
			return false;
	return true;
}

bool inlined_calls_take_run(struct call_walker *walker, struct calling_thread *thread,
			    const struct bt_item *run, struct bt_work work)
{
	struct inlined_runs *runs = &walker->inlined_runs;
	const struct key key = { { (uintptr_t)thread->space, run->start, run->insns } };
	const struct inlined_run *known =
		keyed_item(&runs->keys, &runs->runs, key, divide_run(runs, thread->space, run));

	if (!known || runs->failed)
		return false;
	for (size_t i = 0; i < known->part_count; i++) {
		const struct inlined_part *part = &runs->parts.items[known->first_part + i];

		if (!move_to(walker, thread, part))
			return false;
		if (i + 1 < known->part_count) {
			const struct bt_work share = work_take_share(&work, part->insns);

			thread_add_work(thread, &share);
		}
	}
	thread_add_work(thread, &work);
	return true;
}

void inlined_runs_free(struct inlined_runs *runs)
{
	key_table_free(&runs->keys);
	vec_free(&runs->runs);
	vec_free(&runs->parts);
	vec_free(&runs->frames);
}
