/*
 * Counts the sequences of taken branches that lead to a place. Each thread keeps its recent
 * branches, and at each arrival they are looked up as a sequence in a trie.
 */
#include "decoder/base/key_table.h"
#include "decoder/paths/path_trie.h"
#include "decoder/profile/profile_walk.h"

#include <btplug/approaches.h>
#include <support/per_thread.h>
#include <support/recent_branches.h>

struct found_approach {
	struct bt_approach approach;
	uint64_t sequence;
};

struct bt_approaches {
	struct bt_approach_ranking ranking;
	VEC(struct bt_approach_step) steps;
	VEC(uint32_t) step_lists; /* the steps of all approaches */
	VEC(struct bt_approach) ranked;
};

/* A taken branch, with the cost of the code that ran since the previous taken branch. */
struct recent_step {
	uint32_t step;
	struct run_cost run_cost;
};

struct known_run {
	uint32_t step;
	bool arrives;
};

struct approach_thread {
	struct recent_branches recent;
	bool is_at_goal; /* its history so far ends just before an instruction of the goal */
};

struct approach_pass {
	struct bt_approaches *approaches;
	const struct bt_places *goal;
	uint32_t length;
	const struct bt_recording *recording;
	const struct bt_walk *walk;
	PER_THREAD(struct approach_thread) threads;
	struct key_table run_keys;
	VEC(struct known_run) runs;
	struct key_table step_keys;
	struct path_trie sequences;
	struct key_table found_keys;
	VEC(struct found_approach) found;
	bool out_of_memory;
};

static bool covers(const struct bt_places *goal, const struct bt_space *space,
		   const struct bt_item *run)
{
	const struct bt_place start = bt_place_at(space, run->start);

	for (size_t i = 0; bt_item_has(run, BT_HAS_START) && i < goal->count; i++)
		if (goal->items[i].binary == start.binary &&
		    goal->items[i].link_address - start.link_address <
			    run->from + run->size - run->start)
			return true;
	return false;
}

/* A run without a closing instruction ends where its thread was stopped, as by a breakpoint. */
static bool stops_at(const struct bt_places *goal, const struct bt_space *space,
		     const struct bt_item *item)
{
	struct bt_item next = *item;

	if (item->type != BT_ITEM_RUN || item->size || bt_item_has(item, BT_HAS_TO))
		return false;
	next.start = item->from;
	next.size = 1;
	return covers(goal, space, &next);
}

static struct known_run classify_run(struct approach_pass *pass, const struct bt_space *space,
				     const struct bt_item *run)
{
	const struct bt_approach_step step = { bt_place_at(space, run->from),
					       bt_place_at(space, run->to), run->kind };
	const struct key key = { { (uintptr_t)step.from.binary, step.from.link_address,
				   (uintptr_t)step.to.binary, step.to.link_address } };
	const struct bt_approach_step *kept =
		keyed_item(&pass->step_keys, &pass->approaches->steps, key, step);

	pass->out_of_memory |= !kept;
	return (struct known_run){ kept ? (uint32_t)(kept - pass->approaches->steps.items) : 0,
				   covers(pass->goal, space, run) };
}

static bool count_approach(struct approach_pass *pass, uint64_t sequence,
			   const struct run_cost *sum)
{
	const struct key key = { { sequence } };
	struct found_approach *found;

	pass->approaches->ranking.complete++;
	if (sequence & PATH_LEFT_OUT) {
		pass->approaches->ranking.left_out++;
		return true;
	}
	found = keyed_item(&pass->found_keys, &pass->found, key,
			   (struct found_approach){ .sequence = sequence });
	if (!found || (!found->approach.count && !path_trie_charge(&pass->sequences, sequence)))
		return false;
	found->approach.count++;
	found->approach.mispredicted += sum->mispredicted;
	cost_add_execution(&found->approach.cost, sum);
	return true;
}

static bool count_arrival(struct approach_pass *pass, const struct recent_branches *recent)
{
	struct run_cost sum = { 0 };
	uint64_t sequence = 0;

	if (recent_branches_count(recent) < pass->length) {
		pass->approaches->ranking.too_long++;
		return true;
	}
	for (uint32_t age = pass->length; age; age--) {
		const struct recent_step *entry = recent_branches_at(recent, sizeof(*entry), age);

		sequence = path_trie_extend(&pass->sequences, sequence, entry->step);
		if (!sequence)
			return false;
		sum.cycles += entry->run_cost.cycles;
		sum.timed_insns += entry->run_cost.timed_insns;
		sum.nanoseconds += entry->run_cost.nanoseconds;
		sum.mispredicted += entry->run_cost.mispredicted;
		sum.some |= entry->run_cost.some;
		sum.lacking |= entry->run_cost.lacking;
	}
	return count_approach(pass, sequence, &sum);
}

static bool take_run(struct approach_pass *pass, struct recent_branches *recent,
		     const struct bt_space *space, const struct bt_item *run)
{
	const struct key key = { { run->start, run->from, run->to,
				   (uintptr_t)space << 8 | run->size } };
	const struct known_run *known =
		keyed_item(&pass->run_keys, &pass->runs, key, classify_run(pass, space, run));
	struct recent_step *pending;

	if (!known || pass->out_of_memory || (known->arrives && !count_arrival(pass, recent)))
		return false;
	if (bt_item_breaks_flow(run))
		recent_branches_restart(recent, sizeof(*pending));
	pending = recent_branches_pending(recent, sizeof(*pending));
	pending->step = known->step;
	run_cost_add(&pending->run_cost, run, 0, run->insns);
	if (bt_item_has(run, BT_HAS_TO))
		recent_branches_commit(recent, sizeof(*pending));
	return true;
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct approach_pass *pass = context;
	struct approach_thread *thread = per_thread_at(&pass->threads, batch->thread);
	struct recent_branches *recent = &thread->recent;
	bool ok = recent_branches_prepare(recent, sizeof(struct recent_step), pass->length);

	for (const struct bt_item *item = batch->items; ok && item < batch->items + batch->count;
	     item++) {
		pass->approaches->ranking.gaps += item->type == BT_ITEM_GAP;
		if (item->type != BT_ITEM_RUN)
			ok = recent_branches_interrupt(recent, sizeof(struct recent_step), item);
		else if (bt_item_is_retired(item))
			ok = take_run(pass, recent, batch->space, item);
	}
	if (batch->count)
		thread->is_at_goal =
			stops_at(pass->goal, batch->space, &batch->items[batch->count - 1]);
	return ok;
}

static bool count_last_arrivals(struct approach_pass *pass)
{
	vec_each(thread, &pass->threads)
		if (thread->is_at_goal && !count_arrival(pass, &thread->recent))
			return false;
	return true;
}

static void forget_counts(struct approach_pass *pass)
{
	vec_each(thread, &pass->threads)
		recent_branches_free(&thread->recent);
	vec_free(&pass->threads);
	key_table_free(&pass->found_keys);
	vec_free(&pass->found);
}

static bool count_from_zero(void *context, struct bt_error *error)
{
	struct approach_pass *pass = context;

	forget_counts(pass);
	pass->approaches->ranking = (struct bt_approach_ranking){ 0 };
	if (!per_thread_init(&pass->threads, bt_recording_summary(pass->recording)))
		return bt_fail_no_memory(error);
	return profile_walk(pass->recording, pass->walk, take_batch, pass, error) &&
	       (count_last_arrivals(pass) || bt_fail_no_memory(error));
}

static int by_count(const void *left, const void *right)
{
	const struct bt_approach *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->steps, b->steps);
}

static bool publish(const struct approach_pass *pass)
{
	struct bt_approaches *approaches = pass->approaches;

	if (!vec_reserve(&approaches->step_lists, pass->found.count * pass->length + 1))
		return false;
	vec_each(found, &pass->found) {
		uint32_t *steps =
			approaches->step_lists.items + approaches->ranked.count * pass->length;

		if (found->approach.count < pass->sequences.least_count) {
			approaches->ranking.left_out += found->approach.count;
			continue;
		}
		trie_sequence(&pass->sequences.trie, found->sequence, steps);
		found->approach.steps = steps;
		if (!vec_push(&approaches->ranked, found->approach))
			return false;
	}
	vec_sort(&approaches->ranked, by_count);
	approaches->ranking.least_count = pass->sequences.least_count;
	approaches->ranking.steps = approaches->steps.items;
	approaches->ranking.approaches = approaches->ranked.items;
	approaches->ranking.approach_count = approaches->ranked.count;
	return true;
}

struct bt_approaches *bt_approaches_new(const struct bt_recording *recording,
					const struct bt_walk *walk, const struct bt_places *goal,
					uint32_t length, struct bt_error *error)
{
	struct approach_pass pass = { calloc(1, sizeof(*pass.approaches)), goal, length, recording,
				      .walk = walk };
	bool ok = false;

	if (!length || length > BT_MAX_APPROACH)
		bt_fail(error, "a sequence has from 1 to %d branches", BT_MAX_APPROACH);
	else if (!pass.approaches)
		bt_fail_no_memory(error);
	else
		ok = path_trie_count(&pass.sequences, count_from_zero, &pass, error) &&
		     (publish(&pass) || bt_fail_no_memory(error));
	forget_counts(&pass);
	key_table_free(&pass.run_keys);
	vec_free(&pass.runs);
	key_table_free(&pass.step_keys);
	path_trie_free(&pass.sequences);
	if (ok)
		return pass.approaches;
	bt_approaches_free(pass.approaches);
	return NULL;
}

void bt_approaches_free(struct bt_approaches *approaches)
{
	if (!approaches)
		return;
	vec_free(&approaches->steps);
	vec_free(&approaches->step_lists);
	vec_free(&approaches->ranked);
	free(approaches);
}

const struct bt_approach_ranking *bt_approaches_ranking(const struct bt_approaches *approaches)
{
	return &approaches->ranking;
}
