#include "gdb/replay/stub.h"

#include "gdb/replay/moments.h"
#include "gdb/replay/stop_reply.h"
#include "gdb/replay/stub_resume.h"

#include <support/util.h>

#include <inttypes.h>

enum {
	THREADS_PER_PACKET = 512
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

static void run_forward(struct stub *stub, const char *rest, struct text *reply)
{
	stub_resume(stub, thread_named(stub, stub->resumed), BT_FORWARD,
		    rest[-1] == 's' || rest[-1] == 'S', reply);
}

static void run_backward(struct stub *stub, const char *rest, struct text *reply)
{
	stub_resume(stub, thread_named(stub, stub->resumed), BT_BACKWARD, *rest == 's', reply);
}

static void report_stop(struct stub *stub, const char *rest, struct text *reply)
{
	(void)rest;
	stop_reply_add(reply,
		       &(struct stop){ .reason = STOP_STEPPED, .thread = stub->replay.selected },
		       BT_FORWARD);
}

static bool selected_frames(const struct stub *stub, struct frames *frames)
{
	return frames_at(stub->replay.index, stub->replay.selected->where.position, frames);
}

static void read_registers(struct stub *stub, const char *rest, struct text *reply)
{
	const struct replay *replay = &stub->replay;
	struct bt_registers recorded;
	struct registers fake;
	struct frames frames;

	(void)rest;
	if (!replay->pending.in_transit && moments_registers(replay, replay->selected, &recorded)) {
		registers_add_recorded(reply, stub->register_set, &recorded);
		return;
	}
	if (!selected_frames(stub, &frames)) {
		text_add(reply, "E01");
		return;
	}
	fake = frames_registers(&frames, replay->selected->where.unwound);
	if (replay->pending.in_transit)
		fake.pc = UNKNOWN_CALLER;
	registers_add_fake(reply, stub->register_set, fake);
}

static size_t read_process(const struct replay *replay, uint64_t address, uint8_t *bytes,
			   size_t size)
{
	size_t got = process_read_link_map(&replay->process, address, bytes, size);

	if (!got && replay->has_values)
		got = bt_values_read(replay->values, address, size, bytes, NULL);
	return got ? got : bt_space_read_constant(replay->process.space, address, bytes, size);
}

static void read_memory(struct stub *stub, const char *rest, struct text *reply)
{
	const uint64_t address = take_hex(&rest), wanted = take_hex(&rest);
	uint8_t bytes[MAX_PACKET / 2];
	size_t size = MIN(wanted, sizeof(bytes));
	struct frames frames;

	if (STACK_TOP + FRAME_SIZE - address > REGION_SIZE + LINK_DISTANCE - FRAME_SIZE)
		size = read_process(&stub->replay, address, bytes, size);
	else
		size = selected_frames(stub, &frames) ? frames_read(&frames, address, bytes, size)
						      : 0;
	if (size)
		text_add_hex_bytes(reply, bytes, size);
	else
		text_add(reply, "E01");
}

/* `rest` is "THREAD,OFFSET,LINK_MAP_ENTRY". */
static void find_thread_local(struct stub *stub, const char *rest, struct text *reply)
{
	const struct replay *replay = &stub->replay;
	const struct replay_thread *thread = take_thread(stub, &rest);
	const uint64_t offset = take_hex(&rest), entry = take_hex(&rest);
	struct bt_registers registers;
	uint64_t block = 0;

	if (thread && moments_registers(replay, thread, &registers))
		block = tls_block(&(struct tls_lookup){ replay->values, &replay->process,
							stub->tls_symbols, registers.fs_base },
				  entry);
	if (block)
		text_printf(reply, "%" PRIx64, block + offset);
	else
		text_add(reply, "E01");
}

/*
 * GDB offers to look up symbols, with "::", whenever it has loaded a file. It answers each request
 * with "ADDRESS:NAME", and leaves the address out if the symbol is unknown.
 */
static void ask_for_symbol(struct stub *stub, const char *rest, struct text *reply)
{
	if (!strcmp(rest, ":"))
		stub->asked_symbol = 0;
	else if (stub->asked_symbol < TLS_SYMBOL_COUNT)
		stub->tls_symbols[stub->asked_symbol++] = take_hex(&rest);
	if (stub->register_set == REGISTERS_GENERAL || stub->asked_symbol == TLS_SYMBOL_COUNT) {
		text_add(reply, "OK");
		return;
	}
	text_add(reply, "qSymbol:");
	text_add_hex_bytes(reply, tls_symbol_names[stub->asked_symbol],
			   strlen(tls_symbol_names[stub->asked_symbol]));
}

/*
 * A watchpoint that cannot work is refused, which ends GDB's command. A jump passes no history, so
 * it goes ahead.
 */
static void refuse_watchpoint(struct stub *stub, const char *rest, struct text *reply)
{
	(void)rest;
	text_add(reply, stub->replay.pending.jumps ? "OK" : "E01");
}

static void add_watchpoint(struct stub *stub, const char *rest, struct text *reply)
{
	const uint64_t address = take_hex(&rest), size = take_hex(&rest);

	stub->replay.has_watched = true;
	if (stub->replay.values && size && size <= MAX_WATCHED_BYTES && address + size > address &&
	    vec_push(&stub->replay.watchpoints, (struct bt_memory_range){ address, size }))
		text_add(reply, "OK");
	else
		refuse_watchpoint(stub, rest, reply);
}

static void remove_watchpoint(struct stub *stub, const char *rest, struct text *reply)
{
	const uint64_t address = take_hex(&rest), size = take_hex(&rest);
	struct replay *replay = &stub->replay;

	vec_each(range, &replay->watchpoints) {
		if (range->address == address && range->size == size) {
			*range = replay->watchpoints.items[--replay->watchpoints.count];
			break;
		}
	}
	text_add(reply, "OK");
}

/* `rest` is "0" for none, "1" for all, or "1;NUMBER;NUMBER". */
static void catch_syscalls(struct stub *stub, const char *rest, struct text *reply)
{
	struct replay *replay = &stub->replay;
	bool ok = true;

	replay->catches_syscalls = take_hex(&rest);
	replay->caught_syscalls.count = 0;
	while (ok && *rest) {
		const uint32_t number = (uint32_t)take_hex(&rest);

		ok = vec_push(&replay->caught_syscalls, number);
	}
	text_add(reply, ok ? "OK" : "E01");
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

	replay->pending.has_removed_breakpoint = true;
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
		text_add_thread_id(reply, &stub->replay.threads.items[stub->listed++]);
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
	if (thread && stub->replay.has_values && !thread->has_registers)
		text_add(&name, ", not alive at this time");
	text_add_hex_bytes(reply, name.bytes.items, name.bytes.count);
	reply->failed |= name.failed;
}

/*
 * Answers a qXfer read; `rest` is "ANNEX:OFFSET,LENGTH". The reply has at most half of
 * LENGTH, because escaping a byte takes two.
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

static void read_description(struct stub *stub, const char *rest, struct text *reply)
{
	AUTO_FREE struct text xml = { 0 };

	registers_describe(&xml);
	if (xml.failed || stub->register_set != REGISTERS_DESCRIBED)
		text_add(reply, "E01");
	else
		transfer(&xml, rest, reply);
}

/* Only a GDB that can parse XML mentions xmlRegisters. */
static void list_features(struct stub *stub, const char *rest, struct text *reply)
{
	text_add(reply, "PacketSize=4000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;swbreak+;"
			"QCatchSyscalls+;qXfer:auxv:read+;qXfer:exec-file:read+");
	stub->register_set = !stub->replay.values            ? REGISTERS_GENERAL
			     : strstr(rest, "xmlRegisters=") ? REGISTERS_DESCRIBED
							     : REGISTERS_DEFAULT;
	if (stub->is_beside_proxy)
		text_add(reply, ";" RSP_PROCESS_TREE_FEATURES);
	else if (stub->register_set == REGISTERS_DESCRIBED)
		text_add(reply, ";qXfer:features:read+");
}

static void stop_acknowledging(struct stub *stub, const char *rest, struct text *reply)
{
	(void)rest;
	stub->rsp.acknowledges = false;
	text_add(reply, "OK");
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
	{ "QCatchSyscalls:", catch_syscalls, NULL },
	{ "qXfer:features:read:", read_description, NULL },
	{ "qGetTLSAddr:", find_thread_local, NULL },
	{ "qSymbol:", ask_for_symbol, NULL },
	{ "qSupported", list_features, NULL },
	{ "qAttached", NULL, "1" },
	{ "T", NULL, "OK" },
	{ "D", NULL, "OK" },
	{ "vKill", NULL, "OK" },
	/* These serve only to keep GDB 13 from disabling the packets for the proxy. */
	{ "QPassSignals:", NULL, "OK" },
	{ "qXfer:", NULL, "E01" },
	{ "Z2,", add_watchpoint, NULL },
	{ "z2,", remove_watchpoint, NULL },
	/* Reads are not recorded. "Not supported" would make GDB 13 give them up everywhere. */
	{ "Z", refuse_watchpoint, NULL },
	{ "z", NULL, "OK" },
	/* History cannot be changed. */
	{ "M", NULL, "E01" },
	{ "X", NULL, "E01" },
	{ "G", NULL, "E01" },
	{ "P", NULL, "E01" },
};

/*
 * Refuses a packet whose answer would come from an overwritten file. GDB prints a message only
 * while it waits for a stop, so the connection lasts until then.
 */
static bool refuse_stale(struct stub *stub, const char *packet, struct text *reply)
{
	static const char *const reads[] = { "m", "g", "Z2,", "qThreadExtraInfo,", "qGetTLSAddr:" };

	if (strspn(packet, "bsScC")) {
		stub_check_files(stub);
		rsp_hang_up(&stub->rsp);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++)
		if (starts_with(packet, reads[i]))
			text_add(reply, "E01");
	return reply->bytes.count > 0;
}

static void answer(struct stub *stub, const char *packet)
{
	AUTO_FREE struct text reply = { 0 };

	if (*packet == 'k') {
		rsp_hang_up(&stub->rsp);
		return;
	}
	if (stub->is_stale && refuse_stale(stub, packet, &reply)) {
		rsp_send(&stub->rsp, &reply);
		return;
	}
	moments_check_values(&stub->replay);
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
	stub->has_warned_of_memory = stub->is_stale = false;
	for (size_t i = 0; stub->is_beside_proxy && i < stub->replay.threads.count; i++) {
		struct replay_thread *thread = &stub->replay.threads.items[i];

		thread->process_id = (uint32_t)MAX(
			bt_index_thread(stub->replay.index, thread->where.position.thread)->pid, 1);
	}
	memset(stub->tls_symbols, 0, sizeof(stub->tls_symbols));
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
