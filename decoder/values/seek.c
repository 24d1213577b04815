/* Moves to positions, and tells the positions of the threads. */
#include "decoder/values/seek.h"
#include "decoder/index/index.h"
#include "decoder/values/moments.h"
#include "decoder/values/tie.h"

enum {
	/*
	 * A trap leaves the IP past its instruction, and a restart takes it back before a syscall.
	 */
	MAX_IP_ADJUSTMENT = 2
};

static const uint64_t *words_of(struct bt_values *values, uint32_t slot)
{
	return overlay_registers(&values->overlay, slot)->words;
}

/* Moves to just before the oldest such step of a chunk. It is usually near the current one. */
static bool go_to_step(struct bt_values *values, uint32_t chunk, struct log_place place,
		       enum step_kind kind)
{
	const struct step *steps;
	size_t i;

	if (!moments_open_chunk(values, chunk))
		return false;
	steps = values->steps.items;
	i = values->step;
	while (i < values->steps.count &&
	       (steps[i].slot != place.slot || steps[i].tick <= place.tick))
		i++;
	while (i--)
		if (steps[i].tick == place.tick && steps[i].slot == place.slot &&
		    steps[i].kind == kind) {
			moments_go_to_step(values, i + 1);
			return true;
		}
	return false;
}

static bool go_to_insn(struct bt_values *values, struct log_place place)
{
	const struct slot *slot = &values->slots.items[place.slot];
	size_t index = vec_rank(&slot->chunks, first_tick, place.tick);

	/* That chunk ends the tick before. The instruction can begin in a later chunk. */
	while (!go_to_step(values, slot->chunks.items[index].chunk, place, STEP_INSN))
		if (!index || slot->chunks.items[--index].first_tick < place.tick ||
		    values->failure)
			return false;
	return true;
}

/* The check of the address makes sure that a miscount cannot yield another instruction's values. */
static bool go_to_place(struct bt_values *values, struct log_place place, uint64_t address)
{
	const struct stint stint = *stint_of(values, place);

	if (place.tick != stint.end_tick)
		return go_to_insn(values, place) &&
		       words_of(values, place.slot)[WORD_RIP] == address;
	if (stint.leave_chunk != NO_CHUNK) {
		if (!go_to_step(values, stint.leave_chunk, place, STEP_LEAVE))
			return false;
	} else if (place.tick != 0 || !moments_go_to_chunk(values, 0)) {
		return false;
	}
	return words_of(values, place.slot)[WORD_RIP] - address + MAX_IP_ADJUSTMENT <=
	       2UL * MAX_IP_ADJUSTMENT;
}

enum bt_seek bt_values_seek(struct bt_values *values, struct bt_position position)
{
	const uint64_t moment = bt_values_moment(values);
	struct log_place place;
	enum bt_seek result = tie_find_place(values, position, &place);

	if (values->failure ||
	    (result == BT_SEEK_DONE &&
	     !go_to_place(values, place, bt_index_point(values->index, position).address)))
		result = BT_SEEK_UNAVAILABLE;
	if (result != BT_SEEK_DONE)
		bt_values_restore(values, moment);
	return result;
}

/* Moves to the oldest position of a stint that the log reaches. */
static bool seek_oldest_in(struct bt_values *values, struct log_place place,
			   struct bt_position *position)
{
	const struct slot *slot = &values->slots.items[place.slot];
	const struct stint *stint = stint_of(values, place);
	const uint64_t edge = slot->chunks.count ? vec_last(&slot->chunks)->first_tick : 0;

	place.tick = MIN(stint->first_tick, edge - 1);
	if (!edge || place.tick < stint->end_tick)
		return false;
	if (!tie_find_position(values, place, position)) {
		/*
		 * The edge lies in a gap, so the oldest position is the first one after the gaps.
		 */
		if (!stint->tie || !stint->tie->spans.count)
			return false;
		place.tick = stint->end_tick;
		vec_each(span, &stint->tie->spans)
			if (span->end_tick == place.tick && span->first_tick < edge)
				place.tick = span->first_tick;
		if (!tie_find_position(values, place, position))
			return false;
	}
	return bt_values_seek(values, *position) == BT_SEEK_DONE;
}

bool bt_values_seek_oldest(struct bt_values *values, uint32_t thread, struct bt_position *position)
{
	const struct bt_thread *wanted =
		thread == BT_ANY_THREAD ? NULL : bt_index_thread(values->index, thread);
	uint64_t moment = bt_values_moment(values);
	bool is_found = false;

	while (moments_visit_more(values))
		;
	for (uint32_t slot = 0; slot < values->slots.count; slot++)
		for (size_t i = values->slots.items[slot].stints.count; i-- && !values->failure;) {
			const struct log_place place = { slot, i, 0 };
			struct bt_position oldest;

			if ((thread != BT_ANY_THREAD &&
			     (!wanted || stint_of(values, place)->tid != wanted->tid ||
			      tie_thread(values, place) != thread)) ||
			    !seek_oldest_in(values, place, &oldest))
				continue;
			if (!is_found || bt_values_moment(values) < moment) {
				moment = bt_values_moment(values);
				*position = oldest;
			}
			is_found = true;
			break;
		}
	bt_values_restore(values, moment);
	return is_found && !values->failure;
}

/*
 * Where a tid is used again, a stint belongs to the first of its threads that ends after it began.
 */
static bool is_other_incarnation(struct bt_index *index, const struct bt_thread *thread,
				 uint64_t stint)
{
	for (uint32_t i = 0; stint && i < index->recording->summary.thread_count; i++) {
		const struct bt_thread *other = bt_index_thread(index, i);

		if (other && other != thread && other->tid == thread->tid)
			return bt_index_rank(index, thread->index, BT_KEY_TIME, stint) ==
				       bt_index_items(index, thread->index) ||
			       (i < thread->index && bt_index_rank(index, i, BT_KEY_TIME, stint) <
							     bt_index_items(index, i));
	}
	return false;
}

uint32_t seek_slot_of(struct bt_values *values, uint32_t thread)
{
	struct bt_index *index = values->index;
	const struct bt_thread *found = bt_index_thread(index, thread);

	for (uint32_t slot = 1; found && !values->failure && slot < values->slots.count; slot++) {
		const uint64_t *words =
			words_of(values, values->slots.items[slot].is_used ? slot : 0);

		if (found->pid == values->summary.pid && words[WORD_TID] == (uint64_t)found->tid &&
		    !is_other_incarnation(index, found, words[WORD_STINT]))
			return slot;
	}
	return 0;
}

/* At the end of a stint, the thread's next instruction is in the next stint. */
static void pass_stint_end(struct bt_values *values, uint64_t rip, struct bt_position *position)
{
	const struct bt_point point = bt_index_point(values->index, *position);
	struct bt_position next = *position;

	if ((!point.past_run || point.address != rip) &&
	    bt_index_step(values->index, &next, BT_FORWARD, NULL) != BT_STEP_NONE &&
	    bt_index_key(values->index, next.thread, next.item, BT_KEY_TIME) <=
		    values->log.root.time)
		*position = next;
}

bool bt_values_position(struct bt_values *values, uint32_t thread, struct bt_position *position)
{
	const uint64_t moment = bt_values_moment(values);
	const uint32_t slot = seek_slot_of(values, thread);
	const uint64_t rip = words_of(values, slot)[WORD_RIP];
	struct log_place place;
	const bool is_found =
		slot &&
		tie_place_at_tick(values, slot, words_of(values, slot)[WORD_TICK], &place) &&
		tie_find_position(values, place, position) && position->thread == thread;

	if (is_found && place.tick == stint_of(values, place)->end_tick)
		pass_stint_end(values, rip, position);
	bt_values_restore(values, moment);
	return is_found && !values->failure;
}

bool bt_values_syscall(struct bt_values *values, struct bt_position position, uint32_t *number)
{
	const uint64_t moment = bt_values_moment(values);
	struct log_place place;
	const bool is_tied = tie_find_place(values, position, &place) == BT_SEEK_DONE;
	const struct slot *slot = is_tied ? &values->slots.items[place.slot] : NULL;
	const size_t rank = slot ? vec_rank(&slot->syscalls, tick, place.tick) : 0;

	bt_values_restore(values, moment);
	if (!rank || slot->syscalls.items[rank - 1].tick != place.tick || values->failure)
		return false;
	*number = slot->syscalls.items[rank - 1].number;
	return true;
}
