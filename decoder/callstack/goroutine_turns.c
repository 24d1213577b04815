/* Cuts the history of each thread into the turns of goroutines. */
#include "decoder/callstack/goroutines.h"

#include "decoder/callstack/stack_state.h"

static struct moment next_moment(struct turn_finder *finder, const struct turning_thread *thread)
{
	return (struct moment){ thread->time, ++finder->order };
}

/* Stores the current turn, unless it has neither a start nor a suspension. */
static bool end_turn(struct turn_finder *finder, struct turning_thread *thread)
{
	struct goroutines *found = finder->found;
	const size_t index = (size_t)(thread - finder->threads.items);
	struct turn turn = thread->turn;

	thread->turn = (struct turn){ 0 };
	turn.first_return = found->returns.count;
	turn.return_count = thread->returns.count;
	vec_each(address, &thread->returns)
		if (!vec_push(&found->returns, *address))
			return false;
	thread->returns.count = 0;
	if (!turn.start.order && !turn.suspension.order)
		return true;
	return vec_push(&found->turns, turn) &&
	       (turn.started_by == TURN_UNSEEN || turn.started_by == TURN_GAP ||
		map_put(&found->started_at, index, thread->first_switch, found->turns.count)) &&
	       (!turn.suspension.order ||
		map_put(&found->suspended_at, index, thread->stack->state.go_switches,
			found->turns.count));
}

static enum turn_start how_started(const struct function *function, uint64_t address,
				   enum idiom idiom)
{
	if (function->name && function->start == address)
		return strcmp(function->name, "runtime.main") ? TURN_NEW : TURN_MAIN;
	return idiom == IDIOM_GO_RESTART || is_go_preemption(function->name) ? TURN_PREEMPTED
									     : TURN_WOKEN;
}

/* Returns whether gogo was called by runtime.recovery. */
static bool is_recovering(const struct turning_thread *thread, const struct bt_space *space)
{
	size_t index = thread->frames.count - 1;

	while (index && thread->frames.items[index].entered_by == BT_TRANSFER_TAIL_CALL)
		index--;
	return is_go_recovery(space_function(space, thread->frames.items[index].call_site).name);
}

/* Takes an item that has left the stack in `thread->frames` for the scheduler or a goroutine. */
static bool take_switch(struct turn_finder *finder, struct turning_thread *thread,
			const struct bt_batch *batch, const struct bt_item *item, enum idiom idiom)
{
	struct frame_trie *stacks = &finder->found->stacks;
	const bool suspends = !thread->is_in_scheduler && thread->frames.count;
	const bool recovers =
		suspends && idiom != IDIOM_GO_SCHEDULE && is_recovering(thread, batch->space);
	struct function function;

	if (suspends) {
		thread->turn.ends_in_recovery = recovers;
		thread->turn.pid = batch->thread->pid;
		thread->turn.suspension = next_moment(finder, thread);
		vec_each(frame, &thread->frames)
			thread->turn.last_stack =
				frame_trie_push(stacks, thread->turn.last_stack, *frame);
	}
	if (stacks->failed || !end_turn(finder, thread))
		return false;
	thread->is_in_scheduler = idiom == IDIOM_GO_SCHEDULE;
	thread->first_switch = thread->stack->state.go_switches;
	if (thread->is_in_scheduler)
		return true;
	function = space_function(batch->space, item->to);
	thread->turn =
		(struct turn){ .start = next_moment(finder, thread),
			       .address = item->to,
			       .function_start = function.start,
			       .function_end = function.end,
			       .pid = batch->thread->pid,
			       .started_by = recovers ? TURN_RECOVERED
						      : how_started(&function, item->to, idiom) };
	return true;
}

static enum idiom switch_idiom(struct bt_callstack *stack, const struct bt_space *space,
			       const struct bt_item *item)
{
	enum idiom idiom;

	if (item->type != BT_ITEM_RUN || !bt_item_has(item, BT_HAS_TO) ||
	    (item->kind != BT_KIND_CALL && item->kind != BT_KIND_IND_CALL &&
	     item->kind != BT_KIND_IND_JUMP))
		return IDIOM_NONE;
	idiom = edge_of(stack->edges, space, item).idiom;
	return idiom == IDIOM_GO_SCHEDULE || idiom == IDIOM_GO_RESUME || idiom == IDIOM_GO_RESTART
		       ? idiom
		       : IDIOM_NONE;
}

static bool copy_frames(struct turning_thread *thread)
{
	thread->frames.count = 0;
	vec_each(frame, &thread->stack->state.now.frames)
		if (!vec_push(&thread->frames, frame->public))
			return false;
	return true;
}

static bool take_item(struct turn_finder *finder, struct turning_thread *thread,
		      const struct bt_batch *batch, const struct bt_item *item)
{
	const struct stack *now = &thread->stack->state.now;
	const enum idiom idiom = switch_idiom(thread->stack, batch->space, item);
	enum bt_transfer transfer;

	if (item->time != BT_NO_TIME)
		thread->time = MAX(thread->time, item->time);
	if (idiom && !bt_item_breaks_flow(item) && !copy_frames(thread))
		return false;
	transfer = bt_callstack_apply(thread->stack, batch->space, item);
	if (item->type == BT_ITEM_GAP) {
		if (!end_turn(finder, thread))
			return false;
		thread->turn = (struct turn){ .start = next_moment(finder, thread),
					      .pid = batch->thread->pid,
					      .started_by = TURN_GAP };
		return end_turn(finder, thread);
	}
	if (now->epoch == thread->epoch)
		return transfer != BT_TRANSFER_OUTER_RETURN || !thread->turn.start.order ||
		       vec_push(&thread->returns, item->to);
	thread->epoch = now->epoch;
	if (bt_item_breaks_flow(item))
		thread->frames.count = 0;
	if (idiom)
		return take_switch(finder, thread, batch, item, idiom);
	thread->is_in_scheduler = false;
	return end_turn(finder, thread);
}

bool turn_finder_add(struct turn_finder *finder, const struct bt_batch *batch)
{
	struct turning_thread *thread = per_thread_at(&finder->threads, batch->thread);

	if ((!finder->model_stack && !(finder->model_stack = bt_callstack_new())) ||
	    (!thread->stack && !(thread->stack = bt_callstack_new_sharing(finder->model_stack))))
		return false;
	for (size_t i = 0; i < batch->count && !turn_finder_is_full(finder); i++)
		if (!take_item(finder, thread, batch, &batch->items[i]))
			return false;
	return !bt_callstack_failed(thread->stack);
}

bool turn_finder_is_full(const struct turn_finder *finder)
{
	const struct goroutines *found = finder->found;

	return found->turns.count >= MAX_TURNS || found->stacks.frames.count >= MAX_TRIE_FRAMES ||
	       found->returns.count >= (size_t)MAX_TURNS * 16;
}

bool turn_finder_finish(struct turn_finder *finder)
{
	vec_each(thread, &finder->threads)
		if (!end_turn(finder, thread))
			return false;
	return true;
}

void turn_finder_free(struct turn_finder *finder)
{
	vec_each(thread, &finder->threads) {
		bt_callstack_free(thread->stack);
		vec_free(&thread->returns);
		vec_free(&thread->frames);
	}
	vec_free(&finder->threads);
	bt_callstack_free(finder->model_stack);
}

void goroutines_free(struct goroutines *goroutines)
{
	vec_free(&goroutines->turns);
	vec_free(&goroutines->returns);
	frame_trie_free(&goroutines->stacks);
	map_free(&goroutines->started_at);
	map_free(&goroutines->suspended_at);
}
