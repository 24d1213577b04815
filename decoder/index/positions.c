/* Which positions an item has, and how to get from one to the next. */
#include "decoder/image/insn.h"
#include "decoder/index/index.h"

static bool has_position_past(const struct bt_item *run)
{
	const struct bt_item *next = run + 1;

	while (!bt_item_is_retired(next))
		next++;
	if (next->type == BT_ITEM_PAUSE && next->kind == BT_KIND_SIGNAL)
		return true;
	/* A system call that nothing follows may never have returned. */
	return marks_of(next) & BT_MARK_BREAK &&
	       (bt_item_has(run, BT_HAS_TO) || run->kind >= BT_KIND_INTERRUPT);
}

struct position_count count_positions(const struct bt_index *index,
				      const struct decoded_chunk *decoded, size_t offset)
{
	const struct bt_item *run = &decoded->items.items[offset];
	const struct bt_space *space;
	uint32_t inside;

	if (run->type != BT_ITEM_RUN || !bt_item_is_retired(run))
		return (struct position_count){ 0 };
	if (index->recording->summary.source == BT_SOURCE_PT)
		return (struct position_count){ run->insns, run->insns + has_position_past(run) };
	/*
	 * If a branch stack entry has no run, only its branch is known, and that often has no code.
	 */
	space = span_of(decoded, offset)->space;
	inside =
		bt_item_has(run, BT_HAS_START) ? run->insns : space_code(space, run->from).left > 0;
	return (struct position_count){ inside, inside + (has_position_past(run) &&
							  space_code(space, run->to).left) };
}

struct bt_point bt_index_point(struct bt_index *index, struct bt_position position)
{
	const struct decoded_chunk *decoded =
		decoded_chunk_of(index, &index->threads[position.thread], position.item);
	const size_t offset = decoded ? position.item - decoded->chunk->first : 0;
	struct bt_point point = { 0 };
	uint32_t inside;

	if (!decoded)
		return point;
	inside = count_positions(index, decoded, offset).inside;
	point.space = span_of(decoded, offset)->space;
	point.comm = span_of(decoded, offset)->comm;
	point.run = decoded->items.items[offset];
	point.past_run = position.step >= inside;
	point.closes_run = position.step + 1 == inside && point.run.kind < BT_KIND_INTERRUPT;
	if (point.past_run) {
		point.address = address_after(&point.run);
	} else if (point.closes_run || !bt_item_has(&point.run, BT_HAS_START)) {
		point.address = point.run.from;
	} else {
		point.address = point.run.start;
		for (uint32_t i = 0; i < position.step; i++)
			point.address = next_address(point.space, &point.run, point.address);
	}
	return point;
}

/* Notes whether an item is a break. If it is, `cause` gets it unless NULL. */
static void note_break(const struct bt_item *item, struct bt_item *cause, bool *broken)
{
	if (!(marks_of(item) & BT_MARK_BREAK))
		return;
	/* The first break is kept, but a gap or a sample explains more than a pause or an entry. */
	if (cause && (!*broken || !is_row(item)))
		*cause = *item;
	*broken = true;
}

/* Moves to the nearest position from an item on. An item's break lies before its positions. */
static enum bt_step place(struct bt_index *index, struct bt_position *position, uint64_t item,
			  enum bt_direction direction, struct bt_item *cause, bool broken)
{
	const struct thread_chunks *history = &index->threads[position->thread];
	const struct decoded_chunk *decoded;

	for (; item < history->items && (decoded = decoded_chunk_of(index, history, item));
	     item += (uint64_t)direction) {
		const size_t offset = item - decoded->chunk->first;
		const uint32_t steps = count_positions(index, decoded, offset).all;

		if (direction == BT_FORWARD || !steps)
			note_break(&decoded->items.items[offset], cause, &broken);
		if (steps) {
			position->item = item;
			position->step = direction == BT_FORWARD ? 0 : steps - 1;
			return broken ? BT_STEP_ACROSS : BT_STEP_JOINED;
		}
	}
	return BT_STEP_NONE;
}

bool bt_index_place(struct bt_index *index, uint32_t thread, uint64_t item,
		    enum bt_direction direction, struct bt_position *position)
{
	struct bt_position found = { .thread = thread };

	if (direction == BT_BACKWARD)
		item = MIN(item, index->threads[thread].items - 1);
	if (place(index, &found, item, direction, NULL, false) == BT_STEP_NONE)
		return false;
	*position = found;
	return true;
}

bool bt_index_place_at_branch(struct bt_index *index, uint32_t thread, uint64_t item,
			      struct bt_position *position)
{
	const struct thread_chunks *history = &index->threads[thread];
	const struct decoded_chunk *decoded =
		item < history->items ? decoded_chunk_of(index, history, item) : NULL;
	const size_t offset = decoded ? item - decoded->chunk->first : 0;
	const struct position_count steps =
		decoded ? count_positions(index, decoded, offset) : (struct position_count){ 0 };
	/* A wrong path forks off what came before it; a pause leads to what comes after. */
	const enum bt_direction side = decoded && !bt_item_is_retired(&decoded->items.items[offset])
					       ? BT_BACKWARD
					       : BT_FORWARD;

	if (!steps.all)
		return bt_index_place(index, thread, item, side, position) ||
		       bt_index_place(index, thread, item, -side, position);
	*position = (struct bt_position){ thread, steps.all - 1, item };
	if (steps.inside && decoded->items.items[offset].kind < BT_KIND_INTERRUPT)
		position->step = steps.inside - 1;
	return true;
}

enum bt_step bt_index_step(struct bt_index *index, struct bt_position *position,
			   enum bt_direction direction, struct bt_item *cause)
{
	const struct decoded_chunk *decoded =
		decoded_chunk_of(index, &index->threads[position->thread], position->item);
	const size_t offset = decoded ? position->item - decoded->chunk->first : 0;
	const uint32_t step = position->step + (uint32_t)direction;
	bool broken = false;

	if (!decoded)
		return BT_STEP_NONE;
	if (step < count_positions(index, decoded, offset).all) {
		position->step = step;
		return BT_STEP_JOINED;
	}
	if (direction == BT_BACKWARD)
		note_break(&decoded->items.items[offset], cause, &broken);
	return place(index, position, position->item + (uint64_t)direction, direction, cause,
		     broken);
}

bool bt_index_last_branch(struct bt_index *index, struct bt_position position,
			  struct bt_item *branch)
{
	const struct thread_chunks *history = &index->threads[position.thread];
	const bool past_run = bt_index_point(index, position).past_run;
	const struct decoded_chunk *decoded;

	for (uint64_t item = position.item;
	     item < history->items && (decoded = decoded_chunk_of(index, history, item)); item--) {
		*branch = decoded->items.items[item - decoded->chunk->first];
		if (branch->type == BT_ITEM_RUN && bt_item_has(branch, BT_HAS_TO) &&
		    bt_item_is_retired(branch) && (item < position.item || past_run))
			return true;
		if (marks_of(branch) & BT_MARK_BREAK)
			break;
	}
	return false;
}

/*
 * The call is the parent's last run up to the time of the fork, since the fork is inside the call.
 */
bool bt_index_place_at_fork(struct bt_index *index, uint32_t thread, struct bt_position *position)
{
	uint64_t time, items;
	const struct bt_thread *parent =
		timeline_forker(&index->recording->timeline, thread, &time);
	struct bt_position start, call;
	struct bt_point point;

	if (!parent || !bt_index_thread(index, parent->index))
		return false;
	items = bt_index_rank(index, parent->index, BT_KEY_TIME, time);
	if (!items || !bt_index_place(index, parent->index, items - 1, BT_BACKWARD, &call) ||
	    !bt_index_place_at_branch(index, call.thread, call.item, &call) ||
	    !bt_index_place(index, thread, 0, BT_FORWARD, &start))
		return false;
	point = bt_index_point(index, call);
	if (point.run.kind != BT_KIND_SYSCALL || !point.closes_run ||
	    point.address + point.run.size != bt_index_point(index, start).address)
		return false;
	*position = call;
	return true;
}
