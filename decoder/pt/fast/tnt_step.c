#include "decoder/pt/fast/tnt_step.h"

#include "decoder/pt/packet/packet.h"

_Static_assert(sizeof(struct tnt_step) == sizeof((struct cache_slot){ 0 }.value),
	       "it fills a slot");

struct step_builder {
	struct decode_cache *cache;
	struct tnt_step step;
	uint8_t run_count;
	cache_ref runs[MAX_STEP_RUNS];
	struct block_node *pushes[MAX_STEP_RUNS];
	bool has_kept_run;
	bool has_timed_branch;
	uint8_t runs_before_timed;
	uint32_t insns_to_timed;
	uint64_t tnt;
};

static void note_timed_branch(struct step_builder *builder, const struct block_node *node)
{
	if (builder->has_timed_branch)
		return;
	builder->has_timed_branch = true;
	builder->runs_before_timed = builder->run_count;
	builder->insns_to_timed = node->insns;
}

static bool take_bit(struct step_builder *builder, const struct block_node *node)
{
	note_timed_branch(builder, node);
	return tnt_take(&builder->tnt, 1) & 1;
}

static bool close_run(struct step_builder *builder, struct block_node *node)
{
	builder->runs[builder->run_count++] = node_ref(builder->cache, node);
	builder->has_kept_run |= !node->is_filtered_out;
	builder->step.work += ((uint64_t)node->insns << WORK_INSNS_SHIFT) + 1;
	return !node_pushes(node) ||
	       (builder->pushes[builder->step.pushes++] = graph_after(builder->cache, node));
}

static struct block_node *end_at(struct step_builder *builder, struct block_node *node,
				 enum step_end end)
{
	builder->step.end = (uint8_t)end;
	return node;
}

static struct block_node *pass_by_bit(struct step_builder *builder, struct block_node *node)
{
	const bool taken = take_bit(builder, node);

	if (!taken)
		return node->kind == BT_KIND_COND ? graph_after(builder->cache, node)
						  : end_at(builder, node, STEP_MISMATCH);
	close_run(builder, node);
	if (node->kind == BT_KIND_COND)
		return graph_taken(builder->cache, node);
	return builder->step.pushes ? builder->pushes[--builder->step.pushes]
				    : end_at(builder, node, STEP_RETURN);
}

static struct block_node *pass_by_tip(struct step_builder *builder, struct block_node *node)
{
	note_timed_branch(builder, node);
	if (!close_run(builder, node))
		return NULL;
	/* An uncompressed return pops, and the call may be in this very step. */
	if (node->kind == BT_KIND_RET && builder->step.pushes) {
		builder->step.pushes--;
		return end_at(builder, node, STEP_TIP);
	}
	return end_at(builder, node,
		      node->kind < BT_KIND_RET    ? STEP_TIP
		      : node->kind == BT_KIND_RET ? STEP_TIP_RETURN
						  : STEP_TIP_FAR);
}

/*
 * Returns the node after a branch, the same node if the step ends there, or NULL on allocation
 * failure.
 */
static struct block_node *pass(struct step_builder *builder, struct block_node *node)
{
	const bool has_bit = builder->tnt != TNT_EMPTY;

	if (builder->run_count == MAX_STEP_RUNS)
		return end_at(builder, node, STEP_LONG);
	graph_scan(builder->cache, node);
	if (has_bit && (node->kind == BT_KIND_COND || node->kind == BT_KIND_RET))
		return pass_by_bit(builder, node);
	if (node_is_direct(node))
		return close_run(builder, node) ? graph_taken(builder->cache, node) : NULL;
	if (node->kind == BT_KIND_UNKNOWN)
		return end_at(builder, node, STEP_BAD_CODE);
	if (node->kind == BT_KIND_COND)
		return end_at(builder, node, STEP_MISMATCH);
	return has_bit ? end_at(builder, node, STEP_DEFERRED) : pass_by_tip(builder, node);
}

static struct step_summary summarize(const struct step_runs *step_runs, uint8_t *arena)
{
	struct step_summary summary = { 0 };
	uint64_t insns = 0;

	for (size_t i = 0; i < step_runs->count; i++) {
		const struct block_node *node = node_at(arena, step_runs->nodes[i]);

		insns += node->insns;
		if (insns > UINT8_MAX || (!node->is_filtered_out && summary.count == SUMMARY_RUNS))
			return (struct step_summary){ .count = SUMMARY_RUNS + 1 };
		if (node->is_filtered_out)
			continue;
		summary.runs[summary.count] = step_kept_run(step_runs, i);
		summary.ends[summary.count++] = (uint8_t)insns;
	}
	summary.insns = (uint8_t)insns;
	return summary;
}

static bool store_runs(struct step_builder *builder)
{
	struct tnt_step *step = &builder->step;
	const size_t words = builder->run_count + 1 + (size_t)MAX(step->pushes - NEAR_SITES, 0);
	const size_t size = sizeof(struct step_runs) + words * sizeof(cache_ref);
	const bool filters = builder->cache->filter_walk || builder->cache->filters_for_costs;
	const cache_ref before = filters ? sizeof(struct step_summary) : 0;
	struct step_runs *step_runs;

	step->runs = cache_alloc(builder->cache,
				 before + (size + CACHE_GRAIN - 1) / CACHE_GRAIN * CACHE_GRAIN);
	if (!step->runs)
		return false;
	step->runs += before;
	step_runs = (struct step_runs *)(builder->cache->arena + step->runs);
	step_runs->count = builder->run_count;
	step_runs->fixed_count =
		(uint8_t)(builder->run_count - (step->end == STEP_RETURN || step_takes_tip(step)));
	step_runs->has_kept_run = builder->has_kept_run;
	step_runs->has_timed_branch = builder->has_timed_branch;
	step_runs->nodes[step_runs->count] = cache_key_ref(step->node);
	step_runs->runs_before_timed = builder->runs_before_timed;
	step_runs->insns_to_timed = builder->insns_to_timed;
	for (unsigned i = 0; i < builder->run_count; i++)
		step_runs->nodes[i] = builder->runs[i];
	for (unsigned i = 0; i < step->pushes; i++) {
		const uint32_t site = cache_key(node_ref(builder->cache, builder->pushes[i]), 0);

		if (i < NEAR_SITES)
			step->sites[i] = site;
		else
			step_runs->nodes[step_runs_site(step_runs, i)] = site;
	}
	if (filters)
		((struct step_summary *)step_runs)[-1] =
			summarize(step_runs, builder->cache->arena);
	return true;
}

static int8_t rise_of(const struct tnt_step *step)
{
	if (step->end == STEP_RETURN || step->end == STEP_TIP_RETURN)
		return -1;
	if ((step->end == STEP_DONE || step->end == STEP_TIP) && step->pushes <= NEAR_SITES)
		return (int8_t)step->pushes;
	return INT8_MIN;
}

static const struct cache_slot *make_step(struct decode_cache *cache, uint32_t from, unsigned tnt)
{
	struct block_node *node = node_at(cache->arena, cache_key_ref(from));
	struct step_builder builder;

	builder.cache = cache;
	builder.step = (struct tnt_step){ .work = 1 };
	builder.run_count = 0;
	builder.has_kept_run = builder.has_timed_branch = false;
	builder.runs_before_timed = 0;
	builder.insns_to_timed = 0;
	builder.tnt = tnt;
	do {
		if (!(node = pass(&builder, node)))
			return NULL;
	} while (builder.step.end == STEP_DONE && (builder.tnt != TNT_EMPTY || tnt == TNT_EMPTY));
	builder.step.node = cache_key(node_ref(cache, node), 0);
	builder.step.rest = builder.tnt == TNT_EMPTY ? 0 : (uint8_t)builder.tnt;
	builder.step.rise = rise_of(&builder.step);
	return store_runs(&builder) ? cache_insert(cache, from + cache_key(0, tnt), &builder.step)
				    : NULL;
}

const struct tnt_step *step_fetch(struct decode_cache *cache, uint32_t node, unsigned tnt)
{
	const struct cache_slot *slot = cache_find(cache, node + tnt, &(size_t){ 0 });
	struct cache_slot *recent = cache_recent_step(cache->recent_steps, node, tnt);

	if (!slot && !(slot = make_step(cache, node, tnt)))
		return NULL;
	atomic_store_explicit(&recent->key, node + tnt, memory_order_relaxed);
	return memcpy(recent->value, slot->value, sizeof(slot->value));
}
