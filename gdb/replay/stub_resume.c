#include "gdb/replay/stub_resume.h"

#include "gdb/replay/forks.h"
#include "gdb/replay/moments.h"
#include "gdb/replay/stop_reply.h"
#include "plugin/view/truncation.h"

#include <support/util.h>

#include <inttypes.h>

/* Sends a message in an O packet, which GDB prints while it waits for a stop. */
static void tell(struct stub *stub, const struct text *message)
{
	AUTO_FREE struct text packet = { 0 };

	if (!message->bytes.count && !message->failed)
		return;
	text_add(&packet, "O");
	text_add_hex_bytes(&packet, "btplug: ", strlen("btplug: "));
	text_add_hex_bytes(&packet, message->bytes.items, message->bytes.count);
	text_add_hex_bytes(&packet, "\n", 1);
	packet.failed |= message->failed;
	rsp_send(&stub->rsp, &packet);
}

static void tell_line(void *stub, const char *line)
{
	AUTO_FREE struct text message = { 0 };

	text_add(&message, line + strlen(TELL_PREFIX));
	tell(stub, &message);
}

bool stub_tell_if_stale(const struct stub *stub, const struct host *host)
{
	const char *path = stub->recording ? bt_recording_stale_file(stub->recording) : NULL;

	if (path)
		host_tell(host,
			  "%s has been overwritten since it was read, so the replay cannot go on.",
			  path);
	return path != NULL;
}

void stub_check_files(struct stub *stub)
{
	const struct host host = { .tell = tell_line, .context = stub };

	if (truncation_check(&host, stub->recording, STATUS_OK) != STATUS_OK ||
	    stub_tell_if_stale(stub, &host))
		rsp_hang_up(&stub->rsp);
}

/* A search that finds nothing in shared memory must not read as "nothing wrote there". */
static void warn_of_unknown_memory(struct stub *stub)
{
	AUTO_FREE struct text warning = { 0 };
	uint8_t byte;

	vec_each(range, &stub->replay.watchpoints) {
		if (stub->has_warned_of_memory || !stub->replay.has_values ||
		    bt_values_read(stub->replay.values, range->address, 1, &byte, NULL))
			continue;
		text_printf(
			&warning,
			"the watched memory at 0x%" PRIx64
			" is unknown here; if it is a shared mapping, no write to it will be seen.",
			range->address);
		stub->has_warned_of_memory = true;
	}
	tell(stub, &warning);
}

static void tell_why(struct stub *stub, const struct stop *stop, enum bt_direction direction)
{
	AUTO_FREE struct text why = { 0 };

	if (bt_index_failed(stub->replay.index) || stub->replay.out_of_memory)
		text_add(&why, "out of memory; this stop may be wrong.");
	else
		stop_reply_explain(&why, &stub->replay, stop, direction);
	stub->replay.out_of_memory = false;
	tell(stub, &why);
}

static bool poll_for_interrupt(void *context, uint64_t done, uint64_t total)
{
	struct stub *stub = context;

	(void)done, (void)total;
	if (stub_is_connected(stub))
		rsp_receive(&stub->rsp);
	return stub_is_connected(stub) && !stub->rsp.interrupted && !truncation_is_pending();
}

/*
 * Goes to the pending destination. GDB may first step another thread off a breakpoint, and has to
 * see that thread's PC change.
 */
static struct stop jump(struct replay *replay, const struct resume_request *request)
{
	struct replay_thread *thread = replay_thread_at(replay, replay->pending.destination);

	replay->pending.in_transit = request->alone && thread != request->thread;
	if (replay->pending.in_transit)
		return (struct stop){ .reason = STOP_STEPPED, .thread = request->thread };
	replay->pending.jumps = false;
	replay_jump(replay, replay->pending.destination);
	moments_follow(replay);
	return (struct stop){ .reason = request->steps && replay->pending.motion == MOTION_STEPI
						? STOP_STEPPED
						: STOP_JUMPED,
			      .thread = thread };
}

static bool is_at_end(const struct replay *replay, const struct stop *stop)
{
	struct bt_position next = stop->where.position;

	return stop->reason != STOP_INTERRUPTED && stop->reason != STOP_WATCHPOINT &&
	       stop->reason != STOP_SYSCALL_ENTRY && stop->reason != STOP_UNKNOWN_SYSCALL &&
	       bt_index_step(replay->index, &next, BT_FORWARD, NULL) == BT_STEP_NONE;
}

void stub_resume(struct stub *stub, struct replay_thread *named, enum bt_direction direction,
		 bool steps, struct text *reply)
{
	struct replay *replay = &stub->replay;
	const struct resume_request request = {
		direction,          named ? named : replay->selected,
		named != NULL,      steps,
		poll_for_interrupt, stub
	};
	struct stop stop = { .reason = STOP_INTERRUPTED, .thread = request.thread };
	const bool jumps = replay->pending.jumps;

	if (!jumps)
		warn_of_unknown_memory(stub);
	if (jumps)
		stop = jump(replay, &request);
	else if (!stub->rsp.interrupted)
		stop = forks_resume(replay, request);
	stub->rsp.interrupted &= stop.reason != STOP_INTERRUPTED;
	stub->has_stopped = true;
	replay->selected = stop.thread;
	if (stub->ends_at_live_process && !jumps && direction == BT_FORWARD &&
	    !replay->forks.count && is_at_end(replay, &stop))
		stop.reason = STOP_AT_LIVE_PROCESS;
	stub_check_files(stub);
	tell_why(stub, &stop, direction);
	stop_reply_add(reply, &stop, direction);
}
