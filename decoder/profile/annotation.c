/* Distributes a profile's blocks, branches and samples over the instructions of one function. */
#include "decoder/profile/cfg.h"
#include "decoder/profile/profile.h"
#include "decoder/profile/profile_walk.h"

#include <btplug/annotation.h>
#include <support/util.h>

struct bt_annotation {
	size_t count;
	struct bt_annotated insns[];
};

struct annotator {
	const struct bt_counts *counts;
	const struct cfg *graph;
	struct bt_annotated *insns;
};

/* Returns NULL if the place is outside the function. */
static struct bt_annotated *insn_at(const struct annotator *annotator, const struct bt_place *place)
{
	const uint32_t index = place->binary == annotator->graph->function.entry.binary
				       ? cfg_insn_at(annotator->graph, place->link_address)
				       : NONE;

	return index == NONE ? NULL : &annotator->insns[index];
}

/* A basic block ends at a branch or a call, or just before the target of a jump. */
static void cut_blocks(const struct annotator *annotator)
{
	const struct cfg *graph = annotator->graph;
	uint32_t length = 0;

	for (size_t i = 0; i < graph->insns.count; i++) {
		const struct cfg_insn *insn = &graph->insns.items[i];

		length++;
		if (is_call(insn->kind) || insn == cfg_last_insn(graph, insn->node)) {
			annotator->insns[i].block_insns = length;
			length = 0;
		}
	}
}

/*
 * Adds part of a run's cost to the basic block that contains `last`. An interrupt can end or begin
 * a run in the middle of a basic block, so the block's end has to be searched for.
 */
static void add_share(struct bt_annotated *last, const struct bt_block *block, uint32_t before,
		      uint32_t insns)
{
	const struct bt_cost share = cost_share(&block->cost, before, insns, block->insns);

	while (!last->block_insns)
		last++;
	bt_cost_add(&last->block_cost, &share);
}

static void add_block(const struct annotator *annotator, const struct bt_block *block)
{
	const struct cfg *graph = annotator->graph;
	struct bt_annotated *insn = insn_at(annotator, &block->start);
	const struct bt_annotated *hot_end = annotator->insns + graph->hot_count;
	const struct bt_annotated *end =
		insn && insn < hot_end ? hot_end : annotator->insns + graph->insns.count;

	for (uint32_t done = 1, paid = 0; insn && insn < end && done <= block->insns;
	     insn++, done++) {
		insn->count += block->count;
		insn->aborted += block->aborted;
		insn->taken += done == block->insns ? block->taken : 0;
		if (insn->block_insns || done == block->insns) {
			add_share(insn, block, paid, done - paid);
			paid = done;
		}
	}
}

static void annotate(const struct annotator *annotator)
{
	const struct bt_counts *counts = annotator->counts;
	const struct cfg *graph = annotator->graph;
	struct bt_annotated *insn = annotator->insns;

	vec_each(own, &graph->insns)
		*insn++ =
			(struct bt_annotated){ bt_place_beside(graph->function.entry, own->address),
					       own->written_kind, own->target,
					       .is_target = own->is_target };
	cut_blocks(annotator);
	for (size_t i = 0; i < counts->block_count; i++)
		add_block(annotator, &counts->blocks[i]);
	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct bt_branch *branch = &counts->branches[i];

		if ((insn = insn_at(annotator, &branch->from))) {
			insn->judged += branch->judged;
			insn->mispredicted += branch->mispredicted;
			insn->led_astray += branch->led_astray;
		}
	}
	for (size_t i = 0; i < counts->spot_count; i++)
		if ((insn = insn_at(annotator, &counts->spots[i].place)))
			insn->sample_weight += counts->spots[i].sample_weight;
}

struct bt_annotation *bt_annotation_new(const struct bt_profile *profile,
					const struct bt_function *function, struct bt_error *error)
{
	const struct bt_counts *counts = bt_profile_counts(profile);
	struct cfg graph;
	struct bt_annotation *annotation =
		cfg_build(&graph, function, counts)
			? calloc(1, sizeof(*annotation) +
					    graph.insns.count * sizeof(*annotation->insns))
			: NULL;

	if (annotation) {
		annotation->count = graph.insns.count;
		annotate(&(struct annotator){ counts, &graph, annotation->insns });
	} else {
		bt_fail_no_memory(error);
	}
	cfg_free(&graph);
	return annotation;
}

void bt_annotation_free(struct bt_annotation *annotation)
{
	free(annotation);
}

const struct bt_annotated *bt_annotation_list(const struct bt_annotation *annotation, size_t *count)
{
	*count = annotation->count;
	return annotation->insns;
}
