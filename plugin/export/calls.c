#include "plugin/export/calls.h"

#include <btplug/settle.h>
#include <support/per_thread.h>
#include <support/prorate.h>

/* A caller that was already running when the history began. Only a later return reveals it. */
struct caller {
	uint64_t epoch;
	uint64_t serial;
	uint32_t site;
};

typedef VEC(struct caller) caller_list;

struct thread_state {
	struct thread_calls calls;
	struct bt_callstack *stack;
	size_t size; /* the size of `stack` at the last sync_frames */
	/* Reads the same items first, to find `callers`. */
	struct bt_callstack *lookahead_stack;
	caller_list callers; /* sorted by epoch, then innermost first */
};

struct call_walker {
	struct exporter *exporter;
	const struct call_listener *listener;
	PER_THREAD(struct thread_state) threads;
	struct bt_settler *settler;
};

struct work work_within(const struct thread_calls *thread, const struct open_frame *frame)
{
	return (struct work){ thread->done.insns - frame->before.insns,
			      thread->done.cycles - frame->before.cycles,
			      thread->done.nanoseconds - frame->before.nanoseconds,
			      thread->done.mispredicts - frame->before.mispredicts };
}

/*
 * A run in a branch stack can both begin a call stack and leave its first frame. This begins the
 * stack as a separate step, so that the run's instructions have a frame. Returns whether it began
 * one.
 */
static bool start_at_run(struct bt_callstack *stack, const struct bt_space *space,
			 struct bt_item *run)
{
	if (likely(!bt_item_breaks_flow(run) && bt_callstack_size(stack)))
		return false;
	run->reason = BT_REASON_NONE;
	bt_callstack_apply(
		stack, space,
		&(struct bt_item){ .to = bt_item_has(run, BT_HAS_START) ? run->start : run->from,
				   .type = BT_ITEM_PAUSE,
				   .kind = BT_KIND_START });
	return true;
}

static bool look_ahead_in_batch(void *context, const struct bt_batch *batch)
{
	struct call_walker *walker = context;
	struct thread_state *state = per_thread_at(&walker->threads, batch->thread);

	if (!state->lookahead_stack && !(state->lookahead_stack = bt_callstack_new()))
		return false;
	for (size_t i = 0; i < batch->count; i++) {
		struct bt_item item = batch->items[i];
		struct caller caller;

		if (!bt_item_is_retired(&item))
			continue;
		if (item.type == BT_ITEM_RUN)
			start_at_run(state->lookahead_stack, batch->space, &item);
		if (bt_callstack_apply(state->lookahead_stack, batch->space, &item) !=
		    BT_TRANSFER_OUTER_RETURN)
			continue;
		if (bt_callstack_failed(state->lookahead_stack))
			return false;
		caller =
			(struct caller){ bt_callstack_depth(state->lookahead_stack).epoch,
					 bt_callstack_frame(state->lookahead_stack, 0)->serial,
					 site_at(&walker->exporter->sites, batch->space, item.to) };
		if (caller.site == NO_SITE || !vec_push(&state->callers, caller))
			return false;
	}
	return !bt_callstack_failed(state->lookahead_stack);
}

static int by_epoch(const void *left, const void *right)
{
	const struct caller *a = left, *b = right;

	return a->epoch != b->epoch ? COMPARE(a->epoch, b->epoch) : COMPARE(a->serial, b->serial);
}

/* Returns the callers that are outside the outermost frame of the current stack. */
static caller_list callers_ahead(const struct thread_state *state)
{
	caller_list list = { 0 };
	uint64_t epoch;
	size_t first;

	if (!state->callers.count || !state->size)
		return list;
	epoch = bt_callstack_depth(state->stack).epoch;
	first = vec_rank(&state->callers, epoch, epoch - 1);
	list.items = state->callers.items + first;
	list.count = vec_rank(&state->callers, epoch, epoch) - first;
	first = vec_rank(&list, serial, bt_callstack_frame(state->stack, state->size - 1)->serial);
	list.items += first;
	list.count -= first;
	return list;
}

static bool leave_to(const struct call_walker *walker, struct thread_calls *calls, size_t kept)
{
	const struct call_listener *listener = walker->listener;

	for (; calls->frames.count > kept; calls->frames.count--)
		if (listener->leave && !listener->leave(listener->context, calls))
			return false;
	return true;
}

static bool enter(const struct call_walker *walker, struct thread_calls *calls,
		  struct open_frame frame)
{
	const struct call_listener *listener = walker->listener;

	frame.before = calls->done;
	frame.tail_caller = NO_SITE;
	return frame.entry != NO_SITE && vec_push(&calls->frames, frame) &&
	       (!listener->enter || listener->enter(listener->context, calls));
}

static bool enter_stack_frame(const struct call_walker *walker, struct thread_calls *calls,
			      const struct bt_space *space, const struct bt_frame *frame,
			      enum bt_transfer how)
{
	struct sites *sites = &walker->exporter->sites;
	const uint32_t entry = site_at(sites, space, frame->entry);
	const uint32_t caller =
		frame->call_site ? site_at(sites, space, frame->call_site) : NO_SITE;

	return (!frame->call_site || caller != NO_SITE) &&
	       enter(walker, calls,
		     (struct open_frame){ frame->serial, how, entry, .caller = caller });
}

/*
 * Returns the serial of a frame. `index` counts from the outermost, through the callers and then
 * the stack.
 */
static uint64_t serial_at(const struct thread_state *state, const caller_list *callers,
			  size_t index)
{
	return index < callers->count
		       ? callers->items[callers->count - 1 - index].serial
		       : bt_callstack_frame(state->stack, callers->count + state->size - 1 - index)
				 ->serial;
}

/* Leaves and enters frames until the open frames match the call stack. */
static bool sync_frames(const struct call_walker *walker, struct thread_state *state,
			const struct bt_space *space, enum bt_transfer transfer)
{
	/*
	 * A tail call or a signal enters a function even when the call stack reuses a frame for it.
	 */
	const bool enters = transfer == BT_TRANSFER_TAIL_CALL || transfer == BT_TRANSFER_SIGNAL;
	struct thread_calls *calls = &state->calls;
	caller_list callers;
	size_t count, kept;
	bool ok;

	if (bt_callstack_failed(state->stack))
		return false;
	state->size = bt_callstack_size(state->stack);
	callers = callers_ahead(state);
	count = callers.count + state->size;
	kept = MIN(calls->frames.count, count - enters);
	while (kept && calls->frames.items[kept - 1].serial != serial_at(state, &callers, kept - 1))
		kept--;
	for (ok = leave_to(walker, calls, kept); ok && kept < callers.count; kept++) {
		const struct caller *caller = &callers.items[callers.count - 1 - kept];

		ok = enter(walker, calls,
			   (struct open_frame){ caller->serial, BT_TRANSFER_OUTER_RETURN,
						caller->site, .caller = NO_SITE });
	}
	for (; ok && kept < count; kept++)
		ok = enter_stack_frame(walker, calls, space,
				       bt_callstack_frame(state->stack, count - 1 - kept),
				       kept + 1 == count ? transfer : BT_TRANSFER_SWITCH);
	return ok;
}

/* Removes the share of `insns` instructions from the remaining work of a run, and returns it. */
static struct work take_share(struct work *left, uint32_t insns)
{
	const struct work part = { insns, share_of(left->cycles, 0, insns, left->insns),
				   share_of(left->nanoseconds, 0, insns, left->insns), 0 };

	left->insns -= insns;
	left->cycles -= part.cycles;
	left->nanoseconds -= part.nanoseconds;
	return part;
}

/*
 * Reports a run to the listener. A run that falls from one function into the next is reported in
 * parts.
 */
static bool execute(const struct call_walker *walker, struct thread_calls *calls,
		    const struct bt_space *space, const struct bt_item *run, struct work left)
{
	const struct call_listener *listener = walker->listener;
	struct sites *sites = &walker->exporter->sites;
	uint32_t site = site_at(sites, space, run->start), routine, insns = 0;
	const struct bt_function *function;
	uint64_t address = run->start;

	if (site == NO_SITE)
		return false;
	routine = sites->all.items[site].routine;
	function = &sites->routines.items[routine].function;
	if (likely(sites->all.items[site].place.link_address - function->entry.link_address +
			   (run->from - run->start) <
		   function->size))
		return listener->execute(listener->context, calls, routine, &left);
	while (++insns < left.insns) {
		address = address_after(space, address, bt_item_has(run, BT_32BIT));
		site = site_at(sites, space, address);
		if (site == NO_SITE)
			return false;
		if (sites->all.items[site].routine != routine) {
			const struct work part = take_share(&left, insns);

			if (!listener->execute(listener->context, calls, routine, &part))
				return false;
			routine = sites->all.items[site].routine;
			insns = 0;
		}
	}
	return listener->execute(listener->context, calls, routine, &left);
}

static void note_time(struct thread_calls *calls, const struct bt_item *item)
{
	if (item->time != BT_NO_TIME)
		calls->time = MAX(calls->time, item->time);
}

static bool take_run(const struct call_walker *walker, struct thread_state *state,
		     const struct bt_space *space, struct bt_item *run)
{
	const struct work work = { run->insns, run->cycles, run->duration,
				   bt_item_has(run, BT_MISPREDICTED) };
	struct thread_calls *calls = &state->calls;

	if (start_at_run(state->stack, space, run)) {
		note_time(calls, run);
		if (!sync_frames(walker, state, space, BT_TRANSFER_START))
			return false;
	}
	calls->done.mispredicts += work.mispredicts;
	if (!bt_item_has(run, BT_HAS_START))
		return true;
	calls->done.insns += work.insns;
	calls->done.cycles += work.cycles;
	calls->done.nanoseconds += work.nanoseconds;
	calls->time += work.nanoseconds;
	return !walker->listener->execute || execute(walker, calls, space, run, work);
}

static bool take_item(const struct call_walker *walker, struct thread_state *state,
		      const struct bt_batch *batch, struct bt_item item)
{
	const struct call_listener *listener = walker->listener;
	const bool interrupts = item.type == BT_ITEM_GAP || item.type == BT_ITEM_SAMPLE;
	enum bt_transfer transfer;

	if (item.type == BT_ITEM_RUN && !take_run(walker, state, batch->space, &item))
		return false;
	/* Tracing restarts here, and no frame is known to have lasted until now. */
	if (item.type == BT_ITEM_PAUSE && item.kind == BT_KIND_START &&
	    !leave_to(walker, &state->calls, 0))
		return false;
	if (!interrupts)
		note_time(&state->calls, &item);
	transfer = bt_callstack_apply(state->stack, batch->space, &item);
	if ((transfer != BT_TRANSFER_NONE || bt_callstack_size(state->stack) != state->size) &&
	    !sync_frames(walker, state, batch->space, transfer))
		return false;
	if (transfer == BT_TRANSFER_TAIL_CALL) {
		const uint32_t site = site_at(&walker->exporter->sites, batch->space, item.from);

		if (site == NO_SITE)
			return false;
		vec_last(&state->calls.frames)->tail_caller = site;
	}
	walker->exporter->gaps += item.type == BT_ITEM_GAP;
	return !interrupts || !listener->interrupt ||
	       listener->interrupt(listener->context, &state->calls, batch, &item);
}

static bool follow_batch(void *context, const struct bt_batch *batch)
{
	struct call_walker *walker = context;
	struct thread_state *state = per_thread_at(&walker->threads, batch->thread);
	struct thread_calls *calls = &state->calls;

	if (!state->stack && !(state->stack = bt_callstack_new()))
		return false;
	if (calls->comm != batch->comm)
		vec_each(frame, &calls->frames)
			frame->mark = 0;
	calls->thread = batch->thread;
	calls->comm = batch->comm;
	if (batch->sample && walker->listener->wants_callers) {
		state->callers.count = 0;
		if (!look_ahead_in_batch(walker, batch))
			return false;
		vec_sort(&state->callers, by_epoch);
	}
	for (size_t i = 0; i < batch->count; i++)
		if (bt_item_is_retired(&batch->items[i]) &&
		    !take_item(walker, state, batch, batch->items[i]))
			return false;
	return !bt_callstack_failed(state->stack);
}

static bool attribute_batch(void *context, const struct bt_batch *batch)
{
	return bt_settler_add(((struct call_walker *)context)->settler, batch);
}

static bool look_ahead(struct call_walker *walker)
{
	const struct bt_summary *summary = walker->exporter->job->summary;

	if (!walker->listener->wants_callers || summary->source == BT_SOURCE_LBR)
		return true;
	if (!export_walk(walker->exporter, look_ahead_in_batch, walker))
		return false;
	vec_each(state, &walker->threads)
		vec_sort(&state->callers, by_epoch);
	return true;
}

static bool finish(const struct call_walker *walker, struct thread_calls *calls)
{
	const struct call_listener *listener = walker->listener;

	return leave_to(walker, calls, 0) &&
	       (!calls->thread || !listener->finish || listener->finish(listener->context, calls));
}

bool walk_calls(struct exporter *exporter, const struct call_listener *listener)
{
	const struct bt_summary *summary = exporter->job->summary;
	struct call_walker walker = { exporter, listener,
				      .settler = bt_settler_new(
					      summary, &(struct bt_settling){ true, follow_batch,
									      &walker }) };
	bool ok;

	exporter->gaps = 0;
	ok = check_allocation(exporter,
			      walker.settler && per_thread_init(&walker.threads, summary)) &&
	     look_ahead(&walker) && export_walk(exporter, attribute_batch, &walker) &&
	     check_allocation(exporter, bt_settler_flush(walker.settler));
	vec_each(state, &walker.threads) {
		ok = ok && check_allocation(exporter, finish(&walker, &state->calls));
		bt_callstack_free(state->stack);
		bt_callstack_free(state->lookahead_stack);
		vec_free(&state->callers);
		vec_free(&state->calls.frames);
	}
	bt_settler_free(walker.settler);
	vec_free(&walker.threads);
	return ok;
}
