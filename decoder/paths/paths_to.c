#include "decoder/base/key_table.h"
#include "decoder/base/trie.h"
#include "decoder/profile/profile_walk.h"

#include <btplug/approaches.h>

enum {
	MAX_SUSPENDED = 8
};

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

/* A taken branch, with all that ran since the one before. */
struct recent_step {
	uint32_t step;
	struct run_cost run_cost;
};

struct trail {
	struct recent_step ring[BT_MAX_APPROACH];
	struct recent_step open;
	uint64_t count;
};

struct known_run {
	uint32_t step;
	bool arrives;
};

/* A thread's, with one more for each signal handler that it is in. */
typedef VEC(struct trail) trail_stack;

struct approach_pass {
	struct bt_approaches *approaches;
	const struct bt_places *goal;
	uint32_t length;
	trail_stack *threads;
	struct key_table run_keys;
	VEC(struct known_run) runs;
	struct key_table step_keys;
	struct trie sequences;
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
	struct found_approach *found = keyed_item(&pass->found_keys, &pass->found, key,
						  (struct found_approach){ .sequence = sequence });

	if (!found)
		return false;
	pass->approaches->ranking.complete++;
	found->approach.count++;
	found->approach.mispredicted += sum->mispredicted;
	cost_add_execution(&found->approach.cost, sum);
	return true;
}

static bool count_arrival(struct approach_pass *pass, const struct trail *trail)
{
	struct run_cost sum = { 0 };
	uint64_t sequence = 0;

	if (trail->count < pass->length) {
		pass->approaches->ranking.too_long++;
		return true;
	}
	for (uint64_t i = trail->count - pass->length; i < trail->count; i++) {
		const struct recent_step *recent_step = &trail->ring[i % BT_MAX_APPROACH];

		sequence = trie_extend(&pass->sequences, sequence, recent_step->step);
		if (!sequence)
			return false;
		sum.cycles += recent_step->run_cost.cycles;
		sum.timed_insns += recent_step->run_cost.timed_insns;
		sum.nanoseconds += recent_step->run_cost.nanoseconds;
		sum.mispredicted += recent_step->run_cost.mispredicted;
		sum.some |= recent_step->run_cost.some;
		sum.lacking |= recent_step->run_cost.lacking;
	}
	return count_approach(pass, sequence, &sum);
}

static void forget(struct trail *trail)
{
	trail->count = 0;
	trail->open = (struct recent_step){ 0 };
}

static bool take_run(struct approach_pass *pass, struct trail *trail, const struct bt_space *space,
		     const struct bt_item *run)
{
	const struct key key = { { run->start, run->from, run->to,
				   (uintptr_t)space << 8 | run->size } };
	const struct known_run *known =
		keyed_item(&pass->run_keys, &pass->runs, key, classify_run(pass, space, run));

	if (!known || pass->out_of_memory || (known->arrives && !count_arrival(pass, trail)))
		return false;
	if (bt_item_breaks_flow(run))
		forget(trail);
	trail->open.step = known->step;
	run_cost_add(&trail->open.run_cost, run, 0, run->insns);
	if (bt_item_has(run, BT_HAS_TO)) {
		trail->ring[trail->count++ % BT_MAX_APPROACH] = trail->open;
		trail->open = (struct recent_step){ 0 };
	}
	return true;
}

static bool take_other(trail_stack *trails, const struct bt_item *item)
{
	if (item->kind == BT_KIND_RESUME)
		return true;
	if (item->kind == BT_KIND_SIGRETURN && trails->count > 1) {
		trails->count--;
		return true;
	}
	if (item->kind == BT_KIND_SIGNAL && trails->count < MAX_SUSPENDED)
		return vec_push(trails, (struct trail){ .count = 0 });
	trails->count = 1;
	forget(trails->items);
	return true;
}

static bool take_batch(void *context, const struct bt_batch *batch)
{
	struct approach_pass *pass = context;
	trail_stack *trails = &pass->threads[batch->thread->index];
	bool ok = trails->count || vec_push(trails, (struct trail){ .count = 0 });

	for (const struct bt_item *item = batch->items; ok && item < batch->items + batch->count;
	     item++) {
		pass->approaches->ranking.gaps += item->type == BT_ITEM_GAP;
		if (item->type != BT_ITEM_RUN)
			ok = take_other(trails, item);
		else if (bt_item_is_retired(item))
			ok = take_run(pass, vec_last(trails), batch->space, item);
	}
	return ok;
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

		trie_sequence(&pass->sequences, found->sequence, steps);
		found->approach.steps = steps;
		if (!vec_push(&approaches->ranked, found->approach))
			return false;
	}
	vec_sort(&approaches->ranked, by_count);
	approaches->ranking.steps = approaches->steps.items;
	approaches->ranking.approaches = approaches->ranked.items;
	approaches->ranking.approach_count = approaches->ranked.count;
	return true;
}

struct bt_approaches *bt_approaches_new(const struct bt_recording *recording,
					const struct bt_walk *walk, const struct bt_places *goal,
					uint32_t length, struct bt_error *error)
{
	const size_t thread_count = bt_recording_summary(recording)->thread_count + 1;
	struct approach_pass pass = { calloc(1, sizeof(*pass.approaches)), goal, length,
				      .threads = calloc(thread_count, sizeof(*pass.threads)) };
	bool ok = false;

	if (!length || length > BT_MAX_APPROACH)
		bt_fail(error, "a sequence has from 1 to %d branches", BT_MAX_APPROACH);
	else if (!pass.approaches || !pass.threads)
		bt_fail_no_memory(error);
	else
		ok = profile_walk(recording, walk, take_batch, &pass, error) &&
		     (publish(&pass) || bt_fail_no_memory(error));
	for (size_t i = 0; pass.threads && i < thread_count; i++)
		vec_free(&pass.threads[i]);
	free(pass.threads);
	key_table_free(&pass.run_keys);
	vec_free(&pass.runs);
	key_table_free(&pass.step_keys);
	trie_free(&pass.sequences);
	key_table_free(&pass.found_keys);
	vec_free(&pass.found);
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
