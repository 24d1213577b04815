#include "capture/recorder/trace/encoder.h"

enum {
	NO_OUTCOMES = 1,
	FULL_OUTCOMES = 1 << 6, /* a short TNT holds six */
};

/* Packets, or their first bytes, as little-endian numbers. */
#define PSB_HALF UINT64_C(0x8202820282028202)
enum packet {
	PSBEND = 0x2302,
	MODE_64_BIT = 0x0199,
	TSC = 0x19,
	TIP = 0x0d,
	TIP_PGE = 0x11,
	TIP_PGD = 0x01,
	FUP = 0x1d,
};

/* The top three bits of a packet that carries an IP. */
enum ip_form {
	IP_LOW_16 = 1 << 5,
	IP_LOW_32 = 2 << 5,
	IP_SIGNED_48 = 3 << 5,
	IP_FULL = 6 << 5,
};

/* Always stores eight bytes, which is faster than storing `size`. SINK_MIN_ROOM allows for it. */
static void put(struct encoder *encoder, uint64_t bytes, ptrdiff_t size)
{
	uint8_t *next = encoder->sink->next;

	encoder->sink->next = next + size;
	encoder->until_psb -= size;
	__builtin_memcpy(next, &bytes, sizeof(bytes));
}

/* Makes room for all the packets that one event can cause, including a PSB+. */
static void make_room(struct encoder *encoder)
{
	if (encoder->sink->end - encoder->sink->next >= SINK_MIN_ROOM)
		return;
	encoder->sink->refill(encoder->sink);
	encoder->until_psb = 0; /* the previous chunk may be dropped */
}

static void flush_outcomes(struct encoder *encoder)
{
	if (encoder->outcomes > NO_OUTCOMES)
		put(encoder, (uint64_t)encoder->outcomes << 1, 1);
	encoder->outcomes = NO_OUTCOMES;
}

static void put_ip(struct encoder *encoder, enum packet packet, uint64_t ip)
{
	uint64_t changed = ip ^ encoder->last_ip;

	flush_outcomes(encoder);
	encoder->last_ip = ip;
	if (changed >> 16 == 0) {
		put(encoder, ip << 8 | IP_LOW_16 | packet, 3);
	} else if (changed >> 32 == 0) {
		put(encoder, ip << 8 | IP_LOW_32 | packet, 5);
	} else if (ip >> 47 == 0) {
		put(encoder, ip << 8 | IP_SIGNED_48 | packet, 7);
	} else {
		put(encoder, (uint64_t)IP_FULL | packet, 1);
		put(encoder, ip, 8);
	}
}

static void put_time(struct encoder *encoder)
{
	encoder->time = encoder->sink->now();
	put(encoder, encoder->time << 8 | TSC, 8);
}

static void put_psb(struct encoder *encoder, uint64_t ip)
{
	flush_outcomes(encoder);
	encoder->until_psb = encoder->sink->psb_period;
	encoder->last_ip = 0;
	encoder->return_count = 0;
	put(encoder, PSB_HALF, 8);
	put(encoder, PSB_HALF, 8);
	put_time(encoder);
	put(encoder, MODE_64_BIT, 2);
	if (encoder->enabled)
		put_ip(encoder, FUP, ip);
	put(encoder, PSBEND, 2);
}

/* Called after a packet, with the thread at `ip`: makes room, and writes a PSB+ if one is due. */
static inline void prepare_next(struct encoder *encoder, uint64_t ip)
{
	make_room(encoder);
	if (encoder->until_psb <= 0)
		put_psb(encoder, ip);
}

void encoder_note_stop(struct encoder *encoder)
{
	encoder->until_psb -= SHORTEST_SEGMENT / STOPS_PER_SEGMENT;
	if (encoder->sink->psb_period - encoder->until_psb >= SHORTEST_SEGMENT)
		encoder->until_psb = 0;
}

static void pause(struct encoder *encoder)
{
	flush_outcomes(encoder);
	put(encoder, TIP_PGD, 1);
	encoder->enabled = false;
}

void encoder_resume(struct encoder *encoder, uint64_t ip)
{
	if (encoder->enabled)
		return;
	prepare_next(encoder, ip);
	put_time(encoder);
	put_ip(encoder, TIP_PGE, ip);
	encoder->enabled = true;
}

void encoder_interrupt(struct encoder *encoder, uint64_t ip)
{
	if (!encoder->enabled)
		return;
	put_ip(encoder, FUP, ip);
	pause(encoder);
}

/* Returns the new encoder->outcomes, so that a loop can keep them in a register. */
static inline uint32_t add_outcome(struct encoder *encoder, uint32_t outcomes, bool taken,
				   uint64_t destination)
{
	outcomes = outcomes << 1 | taken;
	if (outcomes < FULL_OUTCOMES)
		return outcomes;
	encoder->outcomes = outcomes;
	flush_outcomes(encoder);
	prepare_next(encoder, destination);
	return NO_OUTCOMES;
}

/* Encodes the leading conditional branches, the commonest events. Returns the next event. */
static const uint64_t *conditionals(struct encoder *encoder, const uint64_t *events,
				    const uint64_t *end)
{
	uint32_t outcomes = encoder->outcomes;

	for (; events < end && event_kind(*events) <= EVENT_TAKEN; events++)
		outcomes = add_outcome(encoder, outcomes, event_kind(*events) == EVENT_TAKEN,
				       event_address(*events));
	encoder->outcomes = outcomes;
	return events;
}

static void indirect(struct encoder *encoder, uint64_t destination)
{
	/*
	 * perf reads a FUP at address 0 as no address, and fails to find code there.
	 * Nothing runs at 0, so the branch itself can end the trace and name its target.
	 */
	if (destination == 0) {
		put_ip(encoder, TIP_PGD, destination);
		encoder->enabled = false;
		return;
	}
	put_ip(encoder, TIP, destination);
	prepare_next(encoder, destination);
}

static void push_return(struct encoder *encoder, uint64_t address)
{
	encoder->returns[++encoder->return_top % RETURN_STACK_DEPTH] = address;
	encoder->return_count += encoder->return_count < RETURN_STACK_DEPTH;
}

static void return_to(struct encoder *encoder, uint64_t destination)
{
	if (encoder->return_count > 0 &&
	    encoder->returns[encoder->return_top % RETURN_STACK_DEPTH] == destination) {
		encoder->return_top--;
		encoder->return_count--;
		encoder->outcomes = add_outcome(encoder, encoder->outcomes, true, destination);
		return;
	}
	/* perf pops on a return with a TIP and libipt does not, so rely on no older entry. */
	encoder->return_count = 0;
	indirect(encoder, destination);
}

/* Gives a decoder that has lost its way the IP, and relies on no call that it may have missed. */
static void resync(struct encoder *encoder, uint64_t ip)
{
	if (!encoder->enabled)
		return;
	encoder->return_count = 0;
	encoder_interrupt(encoder, ip);
	encoder_resume(encoder, ip);
}

void encoder_run(struct encoder *encoder, const uint64_t *events, size_t count)
{
	const uint64_t *end = events + count;

	while ((events = conditionals(encoder, events, end)) < end) {
		enum event_kind kind = event_kind(*events);
		uint64_t address = event_address(*events++);

		switch (kind) {
		case EVENT_CALL:
			push_return(encoder, address);
			break;
		case EVENT_INDIRECT_CALL:
			push_return(encoder, address);
			indirect(encoder, *events++);
			break;
		case EVENT_INDIRECT_JUMP:
			indirect(encoder, *events++);
			break;
		case EVENT_UNCOMPRESSED_RETURN:
			encoder->return_count = 0;
			return_to(encoder, *events++);
			break;
		case EVENT_RETURN:
			return_to(encoder, *events++);
			break;
		case EVENT_SYSCALL:
			pause(encoder);
			break;
		case EVENT_TRAP:
			encoder_interrupt(encoder, address);
			break;
		case EVENT_STACK_CALL:
		case EVENT_STACK_RETURN:
		case EVENT_STACK_JUMP:
			encoder->sink->follow_stack(encoder->sink, kind, address, *events++);
			break;
		case EVENT_RESYNC:
			resync(encoder, *events++);
			break;
		default: /* EVENT_DIVERT */
			encoder_interrupt(encoder, address);
			encoder_resume(encoder, *events++);
			break;
		}
	}
}
