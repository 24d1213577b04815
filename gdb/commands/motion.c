#include "gdb/commands/motion.h"

#include "gdb/commands/replay_mode.h"
#include "gdb/commands/watchpoints.h"
#include "gdb/replay/moments.h"
#include "gdb/replay/stub_resume.h"
#include "gdb/session/query.h"
#include "gdb/session/replay_state.h"
#include "plugin/view/option_values.h"

#include <inttypes.h>
#include <stdio.h>

/* An argument would cost a fork, so the motion is passed in a variable. */
void motion_add_hook_lines(struct text *script, enum motion motion)
{
	text_printf(script,
		    "if $_inferior - $_btplug_inferior\nelse\n" IN_C(
			    "set $_btplug_motion = 0x%x\n") "%s\nend\n",
		    motion, motion, motion_hook.name);
}

static enum status before_motion(struct call *call)
{
	const uint64_t motion = query_value(call, "$_btplug_motion");
	struct pending_command *pending = &call->replay->stub.replay.pending;

	if (!replay_is_active(call->replay) || motion > MOTION_FINISH)
		return STATUS_OK;
	if (stub_tell_if_stale(&call->replay->stub, call->host))
		return STATUS_UNUSABLE;
	pending->motion = (enum motion)motion;
	pending->has_begun_line = false;
	if (pending->jumps)
		return STATUS_OK;
	replay_renew_values(call);
	/* Listing the breakpoints would take longer than stepping an instruction. */
	if (motion != MOTION_STEPI && motion != MOTION_NEXTI)
		watchpoints_prepare(call);
	return STATUS_OK;
}

/* GDB can step by line only inside a function, so first step back from a wild branch's target. */
static enum status before_line(struct call *call)
{
	const struct replay *replay = &call->replay->stub.replay;

	if (replay_is_active(call->replay) &&
	    is_wild_branch(bt_index_point(replay->index, replay->selected->where.position)))
		text_add(&call->reply->followup_script,
			 "if $_inferior == $_btplug_inferior\nreverse-stepi\nend\n");
	return STATUS_OK;
}

static enum status before_finish(struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;
	struct replay_thread *thread = replay->selected;
	uint64_t sp;

	if (!thread || !call->words.count ||
	    !parse_number(call->words.items[0], 0, UINT64_MAX, &sp))
		return STATUS_OK;
	replay->pending.finishing = thread;
	replay->pending.finishing_sp =
		thread->has_registers ? moments_fake_sp(replay, thread, sp) : sp;
	return STATUS_OK;
}

/*
 * Marks the breakpoint at a finish's return address as GDB's own, unless the user has one there
 * too. The input is the output of "info breakpoints", which may be empty under MI.
 */
static enum status claim_return_address(struct call *call)
{
	struct replay *replay = &call->replay->stub.replay;
	struct pending_command *pending = &replay->pending;
	char address[32];
	struct frames frames;
	size_t index;

	if (pending->finishing && strstr(call->input, "breakpoint") &&
	    replay_frames(replay, pending->finishing, pending->finishing->where.position,
			  &frames) &&
	    frames_find(&frames, pending->finishing_sp, &index)) {
		const uint64_t pc = frames_caller(&frames, index).pc;

		snprintf(address, sizeof(address), "0x%016" PRIx64, pc);
		pending->internal_breakpoint = strstr(call->input, address) ? 0 : pc;
	}
	return STATUS_OK;
}

const struct command motion_hook = { .name = "_btplug-motion", .run = before_motion };
const struct command line_hook = { .name = "_btplug-by-line", .run = before_line };
const struct command finish_hook = { .name = "_btplug-finish", .run = before_finish };
const struct command return_hook = { "_btplug-return", claim_return_address,
				     .input = "with print address on -- info breakpoints" };
