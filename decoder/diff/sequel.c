#include "decoder/diff/sequel.h"

#include <btplug/library_code.h>

enum {
	MAX_FOLLOWED_INSNS = 256
};

static bool is_same_line(struct bt_line a, struct bt_line b)
{
	return a.number == b.number && a.file && b.file && !strcmp(a.file, b.file);
}

/* A prologue that was moved into one of the directions has the function's first line. */
static bool is_next_line(const struct bt_place *at, struct bt_line of_branch)
{
	struct bt_source_frames frames;
	const struct bt_line line = bt_charged_frames(at, &frames);

	return line.file && line.number && !is_same_line(line, of_branch) &&
	       !(frames.count && is_same_line(line, frames.frames[frames.count - 1]->declared));
}

static bool end_at(struct bt_decision *decision, struct bt_place sequel, bool is_called)
{
	decision->sequel = sequel;
	decision->is_sequel_called = is_called;
	return false;
}

bool sequel_follow(struct sequel_search *search, struct bt_decision *decision,
		   const struct bt_space *space, const struct bt_item *item)
{
	struct bt_source_frames frames;
	const struct bt_line line = bt_charged_frames(&decision->branch, &frames);
	struct bt_place at;

	if (item->type != BT_ITEM_RUN || !bt_item_has(item, BT_HAS_START) || !line.file)
		return false;
	at = bt_place_at(space, item->start);
	for (uint32_t step = 0; step < item->insns; step++) {
		if (step >= search->skipped && is_next_line(&at, line))
			return end_at(decision, at, false);
		at = place_after(at, insn_at(&at, bt_item_has(item, BT_32BIT)));
	}
	search->followed += item->insns - search->skipped;
	search->skipped = 0;
	if (!bt_item_has(item, BT_HAS_TO) || item->kind > BT_KIND_FAR_JUMP)
		return false;
	at = bt_place_at(space, item->to);
	if (item->kind == BT_KIND_CALL || item->kind == BT_KIND_IND_CALL ||
	    (function_of(&at).size && function_of(&at).entry.address == at.address &&
	     !is_split_part(function_of(&at).name)))
		return end_at(decision, at, true);
	return search->followed < MAX_FOLLOWED_INSNS;
}
