#include "decoder/callstack/inline_tracker.h"

#include "decoder/callstack/callstack.h"

#include <support/thunk_names.h>

/* The thread and address space of the item that is being applied. */
struct cursor {
	struct inline_tracker *tracker;
	struct tracked_thread *thread;
	const struct bt_space *space;
};

static inline void set_open(const struct tracked_thread *thread, struct tracked_call *call,
			    bool is_open)
{
	call->is_open = is_open;
	if (call->number)
		call->work = bt_work_since(&thread->done, &call->work);
}

static bool begin_call(const struct cursor *at, struct tracked_call *call)
{
	const struct tracker_hooks *hooks = &at->tracker->hooks;

	call->work = at->thread->done;
	return !hooks->begin || hooks->begin(hooks->context, at->thread, call);
}

/* A call that was not open when the history lost track of its frame counts as ended. */
static bool end_call(const struct cursor *at, struct tracked_call *call, bool has_frame_ended)
{
	const struct tracker_hooks *hooks = &at->tracker->hooks;
	const bool has_ended = has_frame_ended || !call->is_open;

	if (call->is_open)
		set_open(at->thread, call, false);
	return !call->number || !hooks->end ||
	       hooks->end(hooks->context, at->thread, call, has_ended);
}

/* Pops the frames at `depth` and deeper, and ends their calls. */
static bool leave_frames(const struct cursor *at, int64_t depth, bool has_ended)
{
	struct tracked_thread *thread = at->thread;

	for (; thread->frames.count && vec_last(&thread->frames)->depth >= depth;
	     thread->frames.count--) {
		const struct tracked_frame *frame = vec_last(&thread->frames);

		for (; thread->calls.count > frame->first_call; thread->calls.count--)
			if (!end_call(at, vec_last(&thread->calls), has_ended))
				return false;
		thread->open.count = frame->first_open;
	}
	return true;
}

static const char *symbol_at(const struct bt_space *space, uint64_t address)
{
	const char *name = bt_space_locate(space, address).symbol;

	return name ? name : "";
}

/* Returns whether the call that made a frame is a call of one of the tracker's copies. */
static bool calls_copy(const struct cursor *at, const struct bt_frame *frame)
{
	struct copy_code *code = at->tracker->blocks.code;
	struct bt_function callee;

	if (!code || copy_code_role(code, at->space, frame->entry) != IN_SYMBOL_COPY ||
	    !bt_function_at(at->space, frame->entry, &callee) ||
	    callee.entry.address != frame->entry)
		return false;
	/* GCC can split a function into a head, which begins each call, and a body, f.part.0. */
	return !callee.name || !strstr(callee.name, ".part.") ||
	       copy_code_role(code, at->space, frame->call_site) == IN_NO_COPY ||
	       strstr(symbol_at(at->space, frame->call_site), ".part.");
}

static uint64_t call_site_outside_stubs(const struct cursor *at)
{
	const struct bt_callstack *stack = at->thread->stack;
	size_t index = 0;

	while (bt_callstack_frame(stack, index + 1) &&
	       is_stub_name(symbol_at(at->space, bt_callstack_frame(stack, index + 1)->entry)))
		index++;
	return bt_callstack_frame(stack, index)->call_site;
}

static bool enter_frame(const struct cursor *at, int64_t depth, bool is_called)
{
	struct tracked_thread *thread = at->thread;

	if (!vec_push(&thread->calls, (struct tracked_call){ .is_open = true,
							     .is_entry_seen = is_called,
							     .space = at->space }) ||
	    !vec_push(&thread->frames,
		      (struct tracked_frame){ depth, thread->calls.count - 1, thread->open.count,
					      .is_joined_late = !is_called }))
		return false;
	if (!is_called || !calls_copy(at, bt_callstack_frame(thread->stack, 0)))
		return true;
	vec_last(&thread->calls)->call_site = call_site_outside_stubs(at);
	return begin_call(at, vec_last(&thread->calls));
}

static bool take_transfer(const struct cursor *at, const struct bt_item *item,
			  enum bt_transfer transfer, bool is_before_branch)
{
	const struct tracker_hooks *hooks = &at->tracker->hooks;
	struct tracked_thread *thread = at->thread;
	const struct bt_depth now = bt_callstack_depth(thread->stack);
	const bool is_call = transfer_is_call(transfer);
	const bool is_same_stack = now.epoch == thread->epoch && transfer != BT_TRANSFER_SWITCH;

	thread->epoch = now.epoch;
	if (!leave_frames(at, is_same_stack ? now.depth + !is_call : INT64_MIN, is_same_stack))
		return false;
	if ((!thread->frames.count || vec_last(&thread->frames)->depth < now.depth) &&
	    !enter_frame(at, now.depth, is_call))
		return false;
	return !hooks->transfer ||
	       hooks->transfer(hooks->context, thread,
			       &(struct bt_call_event){ item, transfer, is_before_branch, now });
}

/* Returns a copy's call in the innermost frame, which is added if need be, or NULL on failure. */
static struct tracked_call *call_of(struct tracked_thread *thread,
				    const struct bt_source_frame *copy)
{
	const uint64_t index =
		map_get(&thread->call_indexes, thread->frames.count, (uintptr_t)copy);

	if (index > vec_last(&thread->frames)->first_call && index < thread->calls.count &&
	    thread->calls.items[index].inlined == copy)
		return &thread->calls.items[index];
	return map_put(&thread->call_indexes, thread->frames.count, (uintptr_t)copy,
		       thread->calls.count) &&
			       vec_push(&thread->calls, (struct tracked_call){ .inlined = copy })
		       ? vec_last(&thread->calls)
		       : NULL;
}

static bool open_call(struct tracked_thread *thread, const struct bt_source_frame *copy,
		      uint64_t address)
{
	struct tracked_call *call = call_of(thread, copy);

	if (!call)
		return false;
	if (call->closed_at.branching != vec_last(&thread->frames)->blocks.branching)
		call->after_branching = thread->clock;
	call->opened_at = address;
	set_open(thread, call, true);
	return vec_push(&thread->open, (size_t)(call - thread->calls.items));
}

static inline void close_calls(struct tracked_thread *thread, size_t kept)
{
	for (; thread->open.count > kept; thread->open.count--) {
		struct tracked_call *call = &thread->calls.items[*vec_last(&thread->open)];

		call->closed_at = vec_last(&thread->frames)->blocks;
		set_open(thread, call, false);
	}
}

/*
 * Applies the rule in <btplug/copy_calls.h> for where an inlined call begins. `last_run` is the
 * clock at the previous execution of the block.
 */
static bool begins_next_call(const struct tracked_call *call, const struct inlined_block *block,
			     uint64_t last_run, bool comes_from_outside)
{
	return !call->began || (last_run >= call->began && last_run < call->after_branching) ||
	       (comes_from_outside && block->last == call->first_block);
}

static bool begin_next_call(const struct cursor *at, struct tracked_call *call,
			    const struct inlined_block *block)
{
	if (!end_call(at, call, true))
		return false;
	call->is_open = true;
	call->is_entry_seen = !vec_last(&at->thread->frames)->is_joined_late;
	call->began = at->thread->clock;
	call->number = 0;
	call->space = at->space;
	call->call_site = call->opened_at = block->part.start;
	call->first_block = block->last;
	return begin_call(at, call);
}

static bool take_inlined_block(const struct cursor *at, const struct inlined_block *block)
{
	const struct tracker_hooks *hooks = &at->tracker->hooks;
	const struct bt_source_frame **copies =
		at->tracker->blocks.frames.items + block->first_frame;
	struct tracked_thread *thread = at->thread;
	const size_t first = vec_last(&thread->frames)->first_open;
	const uint64_t last_run = map_get(&thread->last_run, thread->frames.count, block->last);
	size_t same = 0;

	if (!map_put(&thread->last_run, thread->frames.count, block->last, ++thread->clock))
		return false;
	while (same < block->frame_count && first + same < thread->open.count &&
	       thread->calls.items[thread->open.items[first + same]].inlined == copies[same])
		same++;
	close_calls(thread, first + same);
	for (size_t i = 0; i < block->frame_count; i++) {
		struct tracked_call *call;
		bool comes_from_outside;

		if (i >= same && !open_call(thread, copies[i], block->part.start))
			return false;
		call = &thread->calls.items[thread->open.items[first + i]];
		/* A compiler puts instructions without a line into a copy's own loops. */
		comes_from_outside =
			i >= same &&
			call->closed_at.with_line != vec_last(&thread->frames)->blocks.with_line;
		if (begins_next_call(call, block, last_run, comes_from_outside) &&
		    !begin_next_call(at, call, block))
			return false;
	}
	return !hooks->block || hooks->block(hooks->context, thread, block);
}

static void add_work(struct tracked_thread *thread, const struct bt_item *run,
		     const struct run_part *part)
{
	struct bt_item share;

	thread->done.insns += part->insns;
	if (!run->cycles && !run->cycle_insns && !run->duration)
		return;
	share = run_part_item(run, part);
	thread->done.cycles += share.cycles;
	/* A branch stack gives a run's cycles, but no `cycle_insns`. */
	thread->done.cycle_insns +=
		run->cycles && !run->cycle_insns ? part->insns : share.cycle_insns;
	thread->done.nanoseconds += share.duration;
	thread->time += share.duration;
}

static bool take_run(const struct cursor *at, const struct bt_item *run)
{
	struct inlined_blocks *blocks = &at->tracker->blocks;
	struct tracked_thread *thread = at->thread;
	const bool has_start = bt_item_has(run, BT_HAS_START);
	/* Of a run without a start, only the branch is known. */
	const struct run_parts range = inlined_blocks_of(
		blocks, at->space,
		has_start ? run
			  : &(struct bt_item){ .start = run->from,
					       .insns = bt_item_has(run, BT_HAS_FROM),
					       .flags = run->flags });
	struct tracked_frame *frame = vec_last(&thread->frames);

	frame->is_joined_late |= !has_start;
	for (size_t i = range.first; i < range.first + range.count; i++) {
		const struct inlined_block *block = &blocks->all.items[i];

		if (!block->frame_count)
			close_calls(thread, frame->first_open);
		else if (!take_inlined_block(at, block))
			return false;
		frame->blocks.branching += block->branches;
		frame->blocks.with_line += block->has_line;
		frame->is_joined_late = false;
		if (has_start)
			add_work(thread, run, &block->part);
	}
	return !blocks->failed && !(blocks->code && blocks->code->failed);
}

static void note_time(const struct cursor *at, const struct bt_item *item)
{
	struct tracked_thread *thread = at->thread;

	if (item->time == BT_NO_TIME || item->time <= thread->time ||
	    (item->type != BT_ITEM_RUN && item->type != BT_ITEM_PAUSE))
		return;
	if (item->type == BT_ITEM_PAUSE && item->kind != BT_KIND_START && thread->time)
		thread->done.off_nanoseconds += item->time - thread->time;
	thread->time = item->time;
}

bool inline_tracker_take(struct inline_tracker *tracker, struct tracked_thread *thread,
			 const struct bt_space *space, const struct bt_item *item)
{
	const struct cursor at = { tracker, thread, space };
	const bool is_run = item->type == BT_ITEM_RUN && bt_item_is_retired(item);
	enum bt_transfer transfer;

	if (is_run && (!thread->frames.count || bt_item_breaks_flow(item))) {
		callstack_enter_run(thread->stack, item);
		if (!take_transfer(&at, item, BT_TRANSFER_START, true))
			return false;
	}
	/* The call at the edge of a selection lies in a frame that is not selected. */
	if (is_run && !(thread->is_at_edge && !bt_item_has(item, BT_HAS_START)) &&
	    !take_run(&at, item))
		return false;
	thread->is_at_edge = item->type == BT_ITEM_PAUSE && bt_item_has(item, BT_SELECTION_EDGE);
	if (tracker->has_durations)
		note_time(&at, item);
	transfer = bt_callstack_apply(thread->stack, space, item);
	if (is_run && bt_item_has(item, BT_SELECTION_EDGE)) {
		callstack_forget(thread->stack);
		return leave_frames(&at, INT64_MIN, true);
	}
	if (transfer == BT_TRANSFER_NONE)
		return is_run || bt_callstack_size(thread->stack) ||
		       leave_frames(&at, INT64_MIN, false);
	return !bt_callstack_failed(thread->stack) && take_transfer(&at, item, transfer, false);
}

struct tracked_thread *inline_tracker_thread(struct inline_tracker *tracker,
					     const struct bt_thread *thread)
{
	const uint64_t number = map_get(&tracker->thread_numbers, (uintptr_t)thread, 0);
	struct tracked_thread *added;

	if (number)
		return tracker->threads.items[number - 1];
	if ((!tracker->model_stack && !(tracker->model_stack = bt_callstack_new())) ||
	    !vec_reserve(&tracker->threads, 1) || !(added = calloc(1, sizeof(*added))))
		return NULL;
	added->thread = thread;
	added->index = tracker->threads.count++;
	*vec_last(&tracker->threads) = added;
	added->stack = bt_callstack_new_sharing(tracker->model_stack);
	return added->stack && map_put(&tracker->thread_numbers, (uintptr_t)thread, 0,
				       tracker->threads.count)
		       ? added
		       : NULL;
}

bool inline_tracker_finish(struct inline_tracker *tracker)
{
	vec_each(thread, &tracker->threads)
		if (!leave_frames(&(struct cursor){ tracker, .thread = *thread }, INT64_MIN, false))
			return false;
	return true;
}

void inline_tracker_free(struct inline_tracker *tracker)
{
	vec_each(item, &tracker->threads) {
		struct tracked_thread *thread = *item;

		bt_callstack_free(thread->stack);
		vec_free(&thread->frames);
		vec_free(&thread->calls);
		vec_free(&thread->open);
		map_free(&thread->call_indexes);
		map_free(&thread->last_run);
		free(thread);
	}
	vec_free(&tracker->threads);
	map_free(&tracker->thread_numbers);
	bt_callstack_free(tracker->model_stack);
	inlined_blocks_free(&tracker->blocks);
}
