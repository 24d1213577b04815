#include "gdb/replay/stub.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	SP_NUMBER = 7,
	PC_NUMBER = 16,
	THREADS_PER_PACKET = 512,
	SIGNAL_LOST = 29, /* in GDB's numbering */
};

static uint64_t take_hex(const char **text)
{
	char *end;
	const uint64_t value = strtoull(*text, &end, 16);

	*text = end + (*end != '\0');
	return value;
}

/* Returns NULL for an unknown id, and for the protocol's "any thread" and "all threads". */
static struct replay_thread *thread_named(const struct stub *stub, uint64_t id)
{
	vec_each(thread, &stub->replay.threads)
		if (thread->id == id)
			return thread;
	return NULL;
}

/* Parses "TID" or "pPID.TID", and advances past it and the separator that follows. */
static struct replay_thread *take_thread(const struct stub *stub, const char **text)
{
	if (**text == 'p') {
		++*text;
		take_hex(text);
	}
	return thread_named(stub, take_hex(text));
}

static void text_add_thread_id(struct text *text, const struct stub *stub,
			       const struct replay_thread *thread)
{
	const int32_t pid = bt_index_thread(stub->replay.index, thread->where.position.thread)->pid;

	if (stub->is_beside_proxy)
		text_printf(text, "p%" PRIx32 ".", (uint32_t)MAX(pid, 1));
	text_printf(text, "%" PRIx32, thread->id);
}

static void add_gap(struct text *text, const struct bt_item *cause)
{
	if (cause->type == BT_ITEM_SAMPLE || (cause->type == BT_ITEM_RUN && !cause->reason))
		text_add(text, "the edge of a sample");
	else
		text_printf(text, "a gap (%s)",
			    cause->reason ? bt_reason_text(cause->reason) : "tracing was off");
}

static void explain(struct text *text, const struct stop *stop, enum bt_direction direction)
{
	switch (stop->reason) {
	case STOP_END:
		text_printf(text, "this is the %s of the history.",
			    direction == BT_FORWARD ? "end" : "beginning");
		break;
	case STOP_EXEC:
		text_add(
			text,
			"the process called exec here; to reach the other program, use btrace-goto.");
		break;
	case STOP_GAP:
		text_add(text, "stopped at ");
		add_gap(text, &stop->cause);
		text_add(text, "; repeat the command to cross it.");
		break;
	case STOP_CROSSED_GAP:
		text_add(text, "crossed ");
		add_gap(text, &stop->cause);
		text_add(text, ".");
		break;
	case STOP_RETURNED:
		text_add(text, "the call has returned; history holds no return values.");
		break;
	case STOP_FRAME_EXITED:
		text_add(text,
			 direction == BT_FORWARD
				 ? "the frame ended here, and not at a known return address."
				 : "the history of this frame begins here, and not at a call.");
		break;
	default:
		break;
	}
}

/* Explains a stop in an O packet, which GDB prints before it reports the stop. */
static void tell_why(struct stub *stub, const struct stop *stop, enum bt_direction direction)
{
	AUTO_FREE struct text why = { 0 };
	AUTO_FREE struct text packet = { 0 };

	if (bt_index_failed(stub->replay.index) || stub->replay.out_of_memory)
		text_add(&why, "out of memory; this stop may be wrong.");
	else
		explain(&why, stop, direction);
	stub->replay.out_of_memory = false;
	if (!why.bytes.count && !why.failed)
		return;
	text_add(&why, "\n");
	text_add(&packet, "O");
	text_add_hex_bytes(&packet, "btplug: ", strlen("btplug: "));
	text_add_hex_bytes(&packet, why.bytes.items, why.bytes.count);
	packet.failed |= why.failed;
	rsp_send(&stub->rsp, &packet);
}

static void add_stop(const struct stub *stub, struct text *reply, const struct stop *stop,
		     enum bt_direction direction)
{
	switch (stop->reason) {
	case STOP_STEPPED:
		text_add(reply, "T05");
		break;
	case STOP_BREAKPOINT:
		text_add(reply, "T05swbreak:;");
		break;
	case STOP_END:
	case STOP_EXEC:
	case STOP_GAP:
		text_printf(reply, "T05replaylog:%s;", direction == BT_FORWARD ? "end" : "begin");
		break;
	case STOP_INTERRUPTED:
		text_add(reply, "T02");
		break;
	default:
		/* Signal 0 makes GDB abandon its command and report a plain stop. */
		text_add(reply, "T00");
	}
	text_add(reply, "thread:");
	text_add_thread_id(reply, stub, stop->thread);
	text_add(reply, ";");
}

static bool poll_for_interrupt(void *context, uint64_t done, uint64_t total)
{
	struct stub *stub = context;

	(void)done, (void)total;
	if (stub_is_connected(stub))
		rsp_receive(&stub->rsp);
	return stub_is_connected(stub) && !stub->rsp.interrupted;
}

/*
 * Goes to the pending destination. GDB may first step another thread off a breakpoint, and has to
 * see that thread's PC change.
 */
static struct stop jump(struct replay *replay, const struct resume_request *request, bool steps)
{
	struct replay_thread *thread = replay_thread_at(replay, replay->pending.destination);

	replay->pending.in_transit = request->alone && thread != request->thread;
	if (replay->pending.in_transit)
		return (struct stop){ .reason = STOP_STEPPED, .thread = request->thread };
	replay->pending.jumps = false;
	replay_jump(replay, replay->pending.destination);
	return (struct stop){ .reason = steps && replay->pending.by_instruction ? STOP_STEPPED
										: STOP_JUMPED,
			      .thread = thread };
}

static bool is_at_end(const struct replay *replay, const struct stop *stop)
{
	struct bt_position next = stop->where.position;

	return stop->reason != STOP_INTERRUPTED &&
	       bt_index_step(replay->index, &next, BT_FORWARD, NULL) == BT_STEP_NONE;
}

static void resume(struct stub *stub, enum bt_direction direction, bool steps, struct text *reply)
{
	struct replay *replay = &stub->replay;
	struct replay_thread *named = thread_named(stub, stub->resumed);
	const struct resume_request request = { direction, named ? named : replay->selected,
						named != NULL, poll_for_interrupt, stub };
	struct stop stop = { .reason = STOP_INTERRUPTED, .thread = request.thread };
	const bool jumps = replay->pending.jumps;

	if (jumps)
		stop = jump(replay, &request, steps);
	else if (!stub->rsp.interrupted)
		stop = steps ? replay_step(replay, &request) : replay_continue(replay, &request);
	stub->rsp.interrupted &= stop.reason != STOP_INTERRUPTED;
	stub->has_stopped = true;
	replay->selected = stop.thread;
	if (stub->ends_at_live_process && !jumps && direction == BT_FORWARD &&
	    is_at_end(replay, &stop)) {
		text_printf(reply, "T%02xthread:", SIGNAL_LOST);
		text_add_thread_id(reply, stub, stop.thread);
		text_add(reply, ";");
		return;
	}
	tell_why(stub, &stop, direction);
	add_stop(stub, reply, &stop, direction);
}

static void run_forward(struct stub *stub, const char *rest, struct text *reply)
{
	resume(stub, BT_FORWARD, rest[-1] == 's' || rest[-1] == 'S', reply);
}

static void run_backward(struct stub *stub, const char *rest, struct text *reply)
{
	resume(stub, BT_BACKWARD, *rest == 's', reply);
}

static void report_stop(struct stub *stub, const char *rest, struct text *reply)
{
	(void)rest;
	add_stop(stub, reply,
		 &(struct stop){ .reason = STOP_STEPPED, .thread = stub->replay.selected },
		 BT_FORWARD);
}

static bool selected_frames(const struct stub *stub, struct frames *frames)
{
	return frames_at(stub->replay.index, stub->replay.selected->where.position, frames);
}

/* GDB treats registers given as x, and those past the end of the reply, as unavailable. */
static void read_registers(struct stub *stub, const char *rest, struct text *reply)
{
	struct registers registers;
	struct frames frames;

	(void)rest;
	if (!selected_frames(stub, &frames)) {
		text_add(reply, "E01");
		return;
	}
	registers = frames_registers(&frames, stub->replay.selected->where.unwound);
	if (stub->replay.pending.in_transit)
		registers.pc = UNKNOWN_CALLER;
	for (unsigned i = 0; i <= PC_NUMBER; i++) {
		if (i == SP_NUMBER || i == PC_NUMBER)
			text_add_hex_bytes(reply, i == SP_NUMBER ? &registers.sp : &registers.pc,
					   sizeof(uint64_t));
		else
			text_add(reply, "xxxxxxxxxxxxxxxx");
	}
}

static void read_memory(struct stub *stub, const char *rest, struct text *reply)
{
	const uint64_t address = take_hex(&rest), wanted = take_hex(&rest);
	uint8_t bytes[MAX_PACKET / 2];
	size_t size = MIN(wanted, sizeof(bytes));
	struct frames frames;

	if (STACK_TOP + FRAME_SIZE - address > REGION_SIZE + LINK_DISTANCE - FRAME_SIZE)
		size = process_read(&stub->replay.process, address, bytes, size);
	else
		size = selected_frames(stub, &frames) ? frames_read(&frames, address, bytes, size)
						      : 0;
	if (size)
		text_add_hex_bytes(reply, bytes, size);
	else
		text_add(reply, "E01");
}

static void add_breakpoint(struct stub *stub, const char *rest, struct text *reply)
{
	const uint64_t address = take_hex(&rest);

	text_add(reply, replay_add_breakpoint(&stub->replay, address) ? "OK" : "E01");
}

static void remove_breakpoint(struct stub *stub, const char *rest, struct text *reply)
{
	const uint64_t address = take_hex(&rest);
	struct replay *replay = &stub->replay;

	for (size_t i = replay->breakpoints.count; i--;)
		if (replay->breakpoints.items[i] == address)
			replay->breakpoints.items[i] =
				replay->breakpoints.items[--replay->breakpoints.count];
	text_add(reply, "OK");
}

static void select_thread(struct stub *stub, const char *rest, struct text *reply)
{
	struct replay_thread *thread = take_thread(stub, &rest);

	if (thread)
		stub->replay.selected = thread;
	text_add(reply, "OK");
}

static void select_resumed(struct stub *stub, const char *rest, struct text *reply)
{
	const struct replay_thread *thread = take_thread(stub, &rest);

	stub->resumed = thread ? thread->id : 0;
	text_add(reply, "OK");
}

static void list_more_threads(struct stub *stub, const char *rest, struct text *reply)
{
	const size_t end = MIN(stub->listed + THREADS_PER_PACKET, stub->replay.threads.count);

	(void)rest;
	if (stub->listed >= end)
		text_add(reply, "l");
	for (const char *lead = "m"; stub->listed < end; lead = ",") {
		text_add(reply, lead);
		text_add_thread_id(reply, stub, &stub->replay.threads.items[stub->listed++]);
	}
}

static void list_threads(struct stub *stub, const char *rest, struct text *reply)
{
	stub->listed = 0;
	list_more_threads(stub, rest, reply);
}

static void name_thread(struct stub *stub, const char *rest, struct text *reply)
{
	const struct replay_thread *thread = take_thread(stub, &rest);
	const char *comm =
		thread ? bt_index_point(stub->replay.index, thread->where.position).comm : NULL;
	AUTO_FREE struct text name = { 0 };

	text_add_printable(&name, comm && *comm ? comm : "replay");
	text_add_hex_bytes(reply, name.bytes.items, name.bytes.count);
	reply->failed |= name.failed;
}

/*
 * Answers a qXfer read; `rest` is "ANNEX:OFFSET,LENGTH". Sends half, since escapes can double it.
 */
static void transfer(const struct text *object, const char *rest, struct text *reply)
{
	uint64_t offset, size;

	rest += strcspn(rest, ":");
	rest += *rest != '\0';
	offset = take_hex(&rest);
	size = take_hex(&rest);
	offset = MIN(offset, object->bytes.count);
	size = MIN(size / 2 + 1, object->bytes.count - offset);
	text_add(reply, offset + size < object->bytes.count ? "m" : "l");
	text_add_bytes(reply, object->bytes.items + offset, size);
}

static void read_auxv(struct stub *stub, const char *rest, struct text *reply)
{
	transfer(&stub->replay.process.auxv, rest, reply);
}

static void read_program_name(struct stub *stub, const char *rest, struct text *reply)
{
	transfer(&stub->replay.process.path, rest, reply);
}

static void stop_acknowledging(struct stub *stub, const char *rest, struct text *reply)
{
	(void)rest;
	stub->rsp.acknowledges = false;
	text_add(reply, "OK");
}

static void list_features(struct stub *stub, const char *rest, struct text *reply)
{
	(void)rest;
	text_add(reply, "PacketSize=4000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;swbreak+;"
			"qXfer:auxv:read+;qXfer:exec-file:read+");
	if (stub->is_beside_proxy)
		text_add(reply, ";" RSP_PROCESS_TREE_FEATURES);
}

/* Any other packet gets the empty reply, which means "not supported". */
static const struct {
	const char *start;
	void (*answer)(struct stub *stub, const char *rest, struct text *reply);
	const char *fixed_reply;
} packets[] = {
	{ "m", read_memory, NULL },
	{ "g", read_registers, NULL },
	{ "b", run_backward, NULL },
	{ "s", run_forward, NULL },
	{ "c", run_forward, NULL },
	{ "S", run_forward, NULL },
	{ "C", run_forward, NULL },
	{ "Z0,", add_breakpoint, NULL },
	{ "Z1,", add_breakpoint, NULL },
	{ "z0,", remove_breakpoint, NULL },
	{ "z1,", remove_breakpoint, NULL },
	{ "Hg", select_thread, NULL },
	{ "Hc", select_resumed, NULL },
	{ "?", report_stop, NULL },
	{ "qfThreadInfo", list_threads, NULL },
	{ "qsThreadInfo", list_more_threads, NULL },
	{ "qThreadExtraInfo,", name_thread, NULL },
	{ "qXfer:auxv:read:", read_auxv, NULL },
	{ "qXfer:exec-file:read:", read_program_name, NULL },
	{ "QStartNoAckMode", stop_acknowledging, NULL },
	{ "qSupported", list_features, NULL },
	{ "qAttached", NULL, "1" },
	{ "T", NULL, "OK" },
	{ "D", NULL, "OK" },
	{ "vKill", NULL, "OK" },
	/* These serve only to keep GDB 13 from disabling the packets for the proxy. */
	{ "QPassSignals:", NULL, "OK" },
	{ "QCatchSyscalls:", NULL, "OK" },
	{ "qXfer:", NULL, "E01" },
	{ "qGetTLSAddr:", NULL, "E01" },
	/* If the stub refused watchpoints, GDB 13 would disable them on other connections too. */
	{ "Z", NULL, "OK" },
	{ "z", NULL, "OK" },
	/* History cannot be changed. */
	{ "M", NULL, "E01" },
	{ "X", NULL, "E01" },
	{ "G", NULL, "E01" },
	{ "P", NULL, "E01" },
};

static void answer(struct stub *stub, const char *packet)
{
	AUTO_FREE struct text reply = { 0 };

	if (*packet == 'k') {
		rsp_hang_up(&stub->rsp);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		if (!starts_with(packet, packets[i].start))
			continue;
		if (packets[i].answer)
			packets[i].answer(stub, packet + strlen(packets[i].start), &reply);
		else
			text_add(&reply, packets[i].fixed_reply);
		break;
	}
	rsp_send(&stub->rsp, &reply);
}

static void start_connection(struct stub *stub)
{
	replay_free(&stub->replay);
	stub->replay = stub->next;
	stub->next = (struct replay){ 0 };
	stub->resumed = 0;
	stub->has_stopped = true;
	if (!stub->replay.selected)
		rsp_hang_up(&stub->rsp);
}

void stub_serve(struct stub *stub)
{
	const bool was_connected = stub_is_connected(stub);
	char packet[MAX_PACKET + 1];

	rsp_receive(&stub->rsp);
	if (!was_connected && stub_is_connected(stub))
		start_connection(stub);
	while (rsp_take_packet(&stub->rsp, packet))
		answer(stub, packet);
}

void stub_reset(struct stub *stub)
{
	rsp_hang_up(&stub->rsp);
	replay_free(&stub->replay);
	replay_free(&stub->next);
}
