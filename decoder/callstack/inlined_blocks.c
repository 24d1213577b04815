#include "decoder/callstack/inlined_blocks.h"

#include "decoder/image/insn.h"

/* Returns the innermost inlined call at an address, or NULL if there is none that counts. */
static const struct bt_source_frame *find_frames(const struct inlined_blocks *blocks,
						 const struct bt_space *space, uint64_t address,
						 struct bt_source_frames *frames)
{
	frames->count = 0;
	if (!blocks->code || copy_code_role(blocks->code, space, address) == IN_INLINED_COPY)
		bt_space_source_frames(space, address, frames);
	return frames->count > 1 ? frames->frames[frames->count - 1] : NULL;
}

/* The lines of a binary that has none of the wanted copies are not worth reading. */
static bool has_line(const struct inlined_blocks *blocks, const struct bt_space *space,
		     uint64_t address)
{
	return (!blocks->code || bt_place_at(space, address).binary ==
					 blocks->code->copies->container.entry.binary) &&
	       bt_space_line(space, address).number;
}

static bool add_block(struct inlined_blocks *blocks, uint64_t address, uint32_t before,
		      const struct bt_source_frames *frames)
{
	struct inlined_block block = { { address, .before = before },
				       .first_frame = blocks->frames.count };

	for (size_t i = 1; i < frames->count; i++) {
		const struct bt_source_frame *frame = frames->frames[i];

		/* A function that was inlined into itself is part of the outer copy. */
		if (blocks->code &&
		    (block.frame_count || !map_get(&blocks->code->inlined, frame->copy, 0)))
			continue;
		if (!vec_push(&blocks->frames, frame))
			return false;
		block.frame_count++;
	}
	return vec_push(&blocks->all, block);
}

/*
 * Extends `block->last` to the real end of a block that an interrupt has cut short, so that the
 * same code is always the same block.
 */
static void find_last(const struct inlined_blocks *blocks, const struct bt_space *space,
		      bool is_32bit, const struct bt_source_frame *innermost,
		      struct inlined_block *block)
{
	struct bt_source_frames frames;

	for (struct bt_insn insn = insn_or_byte(space, block->last, is_32bit);
	     !insn.kind &&
	     find_frames(blocks, space, block->last + insn.size, &frames) == innermost;
	     insn = insn_or_byte(space, block->last, is_32bit))
		block->last += insn.size;
}

static struct run_parts divide_run(struct inlined_blocks *blocks, const struct bt_space *space,
				   const struct bt_item *run)
{
	const size_t first = blocks->all.count;
	const bool is_32bit = bt_item_has(run, BT_32BIT);
	const struct bt_source_frame *innermost = NULL;
	struct bt_source_frames frames;
	uint64_t address = run->start;

	for (uint32_t i = 0; i < run->insns; i++) {
		const struct bt_source_frame *before = innermost;
		const struct bt_insn insn = insn_or_byte(space, address, is_32bit);
		struct inlined_block *block;

		innermost = find_frames(blocks, space, address, &frames);
		if ((!i || innermost != before ||
		     (innermost && vec_last(&blocks->all)->branches)) &&
		    !add_block(blocks, address, i, &frames)) {
			blocks->failed = true;
			return (struct run_parts){ 0 };
		}
		block = vec_last(&blocks->all);
		block->last = address;
		block->has_line = block->has_line || has_line(blocks, space, address);
		block->part.end = address += insn.size;
		block->part.insns++;
		block->branches |= insn.kind == BT_KIND_COND || insn.kind == BT_KIND_IND_JUMP ||
				   insn.kind == BT_KIND_CALL || insn.kind == BT_KIND_IND_CALL;
	}
	if (innermost && run->kind >= BT_KIND_INTERRUPT)
		find_last(blocks, space, is_32bit, innermost, vec_last(&blocks->all));
	return (struct run_parts){ first, blocks->all.count - first };
}

struct run_parts inlined_blocks_of(struct inlined_blocks *blocks, const struct bt_space *space,
				   const struct bt_item *run)
{
	const struct key key = { { (uintptr_t)space, run->start, run->insns } };
	const struct run_parts *parts =
		keyed_item(&blocks->run_keys, &blocks->runs, key, divide_run(blocks, space, run));

	blocks->failed |= !parts;
	return parts ? *parts : (struct run_parts){ 0 };
}

void inlined_blocks_free(struct inlined_blocks *blocks)
{
	key_table_free(&blocks->run_keys);
	vec_free(&blocks->runs);
	vec_free(&blocks->all);
	vec_free(&blocks->frames);
}
