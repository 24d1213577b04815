#include "plugin/history/bad_branch.h"

#include "plugin/view/call_frames.h"
#include "plugin/view/place_text.h"

#include <inttypes.h>

enum {
	MAX_STRAY_INSNS = 1000, /* how far before a crash to look for a bad return */
	MAX_CALL_SIZE = 8,
};

static bool is_indirect(enum bt_kind kind)
{
	return kind == BT_KIND_RET || kind == BT_KIND_IND_CALL || kind == BT_KIND_IND_JUMP;
}

/*
 * Describes an indirect branch to an address without code, and moves `at` back to the branch. In a
 * loaded recording the target of a call or jump stays frame 0, because scripts may rely on that.
 */
static bool find_wild_branch(struct bt_index *index, bool is_live, struct bt_position *at,
			     struct text *line)
{
	const struct bt_point point = bt_index_point(index, *at);
	struct bt_item branch;

	if (!is_wild_branch(point) || bt_space_locate(point.space, point.address).binary ||
	    !bt_index_last_branch(index, *at, &branch) || branch.to != point.address ||
	    !is_indirect(branch.kind))
		return false;
	text_printf(line, "%s 0x%" PRIx64 ", which is in no code, from",
		    branch.kind == BT_KIND_RET        ? "Returned to"
		    : branch.kind == BT_KIND_IND_CALL ? "Called"
						      : "Jumped to",
		    point.address);
	if (is_live || branch.kind == BT_KIND_RET) {
		bt_index_step(index, at, BT_BACKWARD, NULL);
	} else {
		text_add(line, " ");
		text_add_address(line, point.space, branch.from);
	}
	text_add(line, ":");
	return true;
}

static bool follows_call(const struct bt_space *space, uint64_t address)
{
	struct bt_insn insn;

	for (unsigned size = 2; size <= MAX_CALL_SIZE; size++)
		if (bt_space_insn(space, address - size, false, &insn) && insn.size == size &&
		    (insn.kind == BT_KIND_CALL || insn.kind == BT_KIND_IND_CALL))
			return true;
	return false;
}

/*
 * If the return at a position did not go to its caller, returns the caller's address; otherwise 0.
 * Two such returns are harmless and ignored: a context switch, which lands after some other call,
 * and a retpoline, which returns from a call inside itself.
 */
static uint64_t missed_caller(struct bt_index *index, struct bt_position at)
{
	const struct bt_point point = bt_index_point(index, at);
	const struct bt_frame *frame;
	struct frames frames;
	size_t depth = 0;

	if (!point.closes_run || point.run.kind != BT_KIND_RET ||
	    !bt_item_has(&point.run, BT_HAS_TO) || !frames_at(index, at, &frames))
		return 0;
	while ((frame = bt_callstack_frame(frames.stack, depth)) &&
	       frame->entered_by == BT_TRANSFER_TAIL_CALL)
		depth++;
	if (!frame || frame->entered_by != BT_TRANSFER_CALL ||
	    frame->return_address == point.run.to || follows_call(point.space, point.run.to) ||
	    point.address - frame->return_address < 2 * (uint64_t)MAX_CALL_SIZE)
		return 0;
	return frame->return_address;
}

static bool find_stray_return(struct bt_index *index, struct bt_position *at, struct text *line)
{
	struct bt_position earlier = *at;

	for (unsigned i = 0; i < MAX_STRAY_INSNS &&
			     bt_index_step(index, &earlier, BT_BACKWARD, NULL) == BT_STEP_JOINED;
	     i++) {
		const uint64_t missed = missed_caller(index, earlier);
		const struct bt_point point = bt_index_point(index, earlier);

		if (!missed)
			continue;
		text_add(line, "Returned to ");
		text_add_address(line, point.space, point.run.to);
		text_add(line, ", and not to its caller at ");
		text_add_address(line, point.space, missed);
		text_printf(line, ", %u instruction%s before the end, from:", i, i == 1 ? "" : "s");
		*at = earlier;
		return true;
	}
	return false;
}

/* A branch to a non-canonical address faults at the branch itself, so the trace has no target. */
static void find_refused_branch(struct bt_point point, struct text *line)
{
	struct bt_insn insn;

	if (bt_space_insn(point.space, point.address, false, &insn) && is_indirect(insn.kind))
		text_printf(line, "A %s faulted, on its target or on reading that, in:",
			    insn.kind == BT_KIND_RET        ? "return"
			    : insn.kind == BT_KIND_IND_CALL ? "call"
							    : "jump");
}

void describe_bad_branch(struct bt_index *index, enum crash crash, bool is_live,
			 struct bt_position *at, struct text *line)
{
	const struct bt_point point = bt_index_point(index, *at);
	struct bt_position next = *at;
	const bool ends_abruptly =
		point.past_run && bt_index_step(index, &next, BT_FORWARD, NULL) == BT_STEP_NONE;

	if (find_wild_branch(index, is_live, at, line) || !ends_abruptly || crash == CRASH_NO ||
	    find_stray_return(index, at, line))
		return;
	if (crash == CRASH_YES)
		find_refused_branch(point, line);
}
