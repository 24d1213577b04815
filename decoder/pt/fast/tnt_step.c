#include "decoder/pt/fast/tnt_step.h"

#include "decoder/pt/packet/packet.h"

_Static_assert(sizeof(struct step) == sizeof((struct memo_slot){ 0 }.value), "it fills a slot");

struct walk {
	struct memo *memo;
	struct step step;
	uint8_t run_count;
	memo_ref runs[MAX_STEP_RUNS];
	struct node *pushes[MAX_STEP_RUNS];
	bool has_kept_run;
	bool has_moment;
	uint8_t runs_before_moment;
	uint32_t insns_at_moment;
	uint64_t tnt;
};

static void note_moment(struct walk *walk, const struct node *node)
{
	if (walk->has_moment)
		return;
	walk->has_moment = true;
	walk->runs_before_moment = walk->run_count;
	walk->insns_at_moment = node->insns;
}

static bool take_bit(struct walk *walk, const struct node *node)
{
	note_moment(walk, node);
	return tnt_take(&walk->tnt, 1) & 1;
}

static bool close_run(struct walk *walk, struct node *node)
{
	walk->runs[walk->run_count++] = node_ref(walk->memo, node);
	walk->has_kept_run |= !node->is_sifted_out;
	walk->step.work += ((uint64_t)node->insns << WORK_INSNS_SHIFT) + 1;
	return !node_pushes(node) ||
	       (walk->pushes[walk->step.pushes++] = graph_after(walk->memo, node));
}

static struct node *end_at(struct walk *walk, struct node *node, enum step_end end)
{
	walk->step.end = end;
	return node;
}

static struct node *pass_by_bit(struct walk *walk, struct node *node)
{
	const bool taken = take_bit(walk, node);

	if (!taken)
		return node->kind == BT_KIND_COND ? graph_after(walk->memo, node)
						  : end_at(walk, node, STEP_MISMATCH);
	close_run(walk, node);
	if (node->kind == BT_KIND_COND)
		return graph_taken(walk->memo, node);
	return walk->step.pushes ? walk->pushes[--walk->step.pushes]
				 : end_at(walk, node, STEP_RETURN);
}

static struct node *pass_by_tip(struct walk *walk, struct node *node)
{
	note_moment(walk, node);
	if (!close_run(walk, node))
		return NULL;
	return end_at(walk, node,
		      node->kind < BT_KIND_RET    ? STEP_TIP
		      : node->kind == BT_KIND_RET ? STEP_TIP_RETURN
						  : STEP_TIP_FAR);
}

/* Returns the node after a branch; or the same with `end` set; or NULL if memory is short. */
static struct node *pass(struct walk *walk, struct node *node)
{
	const bool has_bit = walk->tnt != TNT_EMPTY;

	if (walk->run_count == MAX_STEP_RUNS)
		return end_at(walk, node, STEP_LONG);
	graph_scan(walk->memo, node);
	if (has_bit && (node->kind == BT_KIND_COND || node->kind == BT_KIND_RET))
		return pass_by_bit(walk, node);
	if (node_is_direct(node))
		return close_run(walk, node) ? graph_taken(walk->memo, node) : NULL;
	if (node->kind == BT_KIND_UNKNOWN)
		return end_at(walk, node, STEP_BAD_CODE);
	if (node->kind == BT_KIND_COND)
		return end_at(walk, node, STEP_MISMATCH);
	return has_bit ? end_at(walk, node, STEP_DEFERRED) : pass_by_tip(walk, node);
}

static bool store_course(struct walk *walk)
{
	struct step *step = &walk->step;
	const size_t words = walk->run_count + 1 + (size_t)MAX(step->pushes - NEAR_SITES, 0);
	const size_t size = sizeof(struct course) + words * sizeof(memo_ref);
	struct course *course;

	step->course = memo_alloc(walk->memo, (size + MEMO_GRAIN - 1) / MEMO_GRAIN * MEMO_GRAIN);
	if (!step->course)
		return false;
	course = (struct course *)(walk->memo->arena + step->course);
	course->runs = walk->run_count;
	course->fixed_runs =
		(uint8_t)(walk->run_count - (step->end == STEP_RETURN || step_takes_tip(step)));
	course->has_kept_run = walk->has_kept_run;
	course->has_moment = walk->has_moment;
	course->nodes[course->runs] = memo_key_ref(step->node);
	course->runs_before_moment = walk->runs_before_moment;
	course->insns_at_moment = walk->insns_at_moment;
	for (unsigned i = 0; i < walk->run_count; i++)
		course->nodes[i] = walk->runs[i];
	for (unsigned i = 0; i < step->pushes; i++) {
		const uint32_t site = memo_key(node_ref(walk->memo, walk->pushes[i]), 0);

		if (i < NEAR_SITES)
			step->sites[i] = site;
		else
			course->nodes[course_site(course, i)] = site;
	}
	return true;
}

static int8_t rise_of(const struct step *step)
{
	if ((step->end == STEP_RETURN || step->end == STEP_TIP_RETURN) && !step->pushes)
		return -1;
	if ((step->end == STEP_DONE || step->end == STEP_TIP) && step->pushes <= NEAR_SITES)
		return (int8_t)step->pushes;
	return INT8_MIN;
}

static const struct memo_slot *make_step(struct memo *memo, uint32_t from, unsigned tnt)
{
	struct node *node = node_at(memo->arena, memo_key_ref(from));
	struct walk walk;

	walk.memo = memo;
	walk.step = (struct step){ .work = 1 };
	walk.run_count = 0;
	walk.has_kept_run = walk.has_moment = false;
	walk.runs_before_moment = 0;
	walk.insns_at_moment = 0;
	walk.tnt = tnt;
	do {
		if (!(node = pass(&walk, node)))
			return NULL;
	} while (walk.step.end == STEP_DONE && (walk.tnt != TNT_EMPTY || tnt == TNT_EMPTY));
	walk.step.node = memo_key(node_ref(memo, node), 0);
	walk.step.rest = walk.tnt == TNT_EMPTY ? 0 : (uint8_t)walk.tnt;
	walk.step.rise = rise_of(&walk.step);
	return store_course(&walk) ? memo_insert(memo, from + memo_key(0, tnt), &walk.step) : NULL;
}

const struct step *step_fetch(struct memo *memo, uint32_t node, unsigned tnt)
{
	const struct memo_slot *slot = memo_find(memo, node + tnt, &(size_t){ 0 });
	struct memo_slot *recent = memo_recent_step(memo->recent_steps, node, tnt);

	if (!slot && !(slot = make_step(memo, node, tnt)))
		return NULL;
	atomic_store_explicit(&recent->key, node + tnt, memory_order_relaxed);
	return memcpy(recent->value, slot->value, sizeof(slot->value));
}
