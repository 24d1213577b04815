/*
 * Intel PT as a processor writes it for user mode. Timing packets go on while the thread is in
 * the kernel, and a TSC packet comes only in a PSB+ and when tracing is switched on.
 *
 * With SIMULATED_OVERFLOW=N, the processor's internal buffer overflows at every Nth instruction.
 */
#include <support/util.h>

#include "capture/common/records.h"
#include "tests/pmu/simulator.h"

enum {
	PSB_PERIOD = 2048,
	FULL_TNT = 1 << 6,
	OVERFLOW_LENGTH = 100, /* in instructions */
	FLUSH_ALIGNMENT = 16,
};

/* The first bytes of each packet, as little-endian numbers. */
#define PSB_HALF UINT64_C(0x8202820282028202)
enum packet {
	PAD = 0x00,
	TIP_PGD = 0x01,
	TIP = 0x0d,
	TIP_PGE = 0x11,
	TSC = 0x19,
	FUP = 0x1d,
	MTC = 0x59,
	MODE_64_BIT = 0x0199,
	CBR = 0x0302,
	PSBEND = 0x2302,
	TMA = 0x7302,
	OVF = 0xf302,
};

struct output {
	struct sim_event *event;
	const struct sim_thread *thread;
	struct sim_encoder *encoder;
};

static struct output output_of(struct sim_event *event, const struct sim_thread *thread)
{
	return (struct output){ event, thread, &event->buffer->encoder };
}

static void put(struct output out, uint64_t bytes, int size)
{
	if (out.encoder->overflow_left)
		return;
	out.encoder->until_psb -= size;
	for (; size--; bytes >>= 8)
		sim_aux_write(out.event, out.thread, (uint8_t)bytes);
}

static void put_cycles(struct output out, uint64_t time)
{
	uint64_t cycles = time - out.encoder->cycles_since;

	out.encoder->cycles_since = time;
	if (!cycles || !(out.event->attr.config & PT_CONFIG_CYC))
		return;
	put(out, (cycles & 31) << 3 | (cycles > 31) << 2 | 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		put(out, (cycles & 127) << 1 | (cycles > 127), 1);
}

static void put_time(struct output out, uint64_t time)
{
	put(out, time << 8 | TSC, 8);
	if (out.event->attr.config & PT_CONFIG_MTC)
		put(out,
		    time % SIM_TSC_PER_CTC << 40 | (time / SIM_TSC_PER_CTC & 0xffff) << 16 | TMA,
		    7);
	put(out, SIM_NOMINAL_RATIO << 16 | CBR, 4);
}

static void flush_outcomes(struct output out)
{
	if (out.encoder->outcomes)
		put(out, out.encoder->outcomes << 1, 1);
	out.encoder->outcomes = 0;
}

static void put_ip(struct output out, enum packet packet, uint64_t ip)
{
	const uint64_t changed = ip ^ out.encoder->last_ip;
	const int words = changed >> 16 == 0 ? 1 : changed >> 32 == 0 ? 2 : 3;

	flush_outcomes(out);
	put_cycles(out, sim_now);
	put(out, ip << 8 | words << 5 | packet, 1 + 2 * words);
	out.encoder->last_ip = ip;
}

static void put_psb_if_due(struct output out, uint64_t ip, uint64_t time)
{
	if (out.encoder->until_psb > 0 || out.encoder->outcomes || out.encoder->overflow_left)
		return;
	out.encoder->until_psb = PSB_PERIOD;
	out.encoder->last_ip = 0;
	out.encoder->return_count = 0;
	put_cycles(out, time);
	put(out, PSB_HALF, 8);
	put(out, PSB_HALF, 8);
	put(out, PAD, 3);
	put_time(out, time);
	put(out, MODE_64_BIT, 2);
	if (out.encoder->is_in_user_mode)
		put_ip(out, FUP, ip);
	put(out, PSBEND, 2);
}

static uint64_t mtc_interval(const struct sim_event *event)
{
	return (uint64_t)SIM_TSC_PER_CTC
	       << ((event->attr.config & PT_CONFIG_MTC_PERIOD) >> PT_CONFIG_MTC_SHIFT);
}

/* Writes the MTC packets of the time that has passed, in user mode or in the kernel. */
static void catch_up(struct output out)
{
	const uint64_t interval = mtc_interval(out.event);

	for (uint64_t *time = &out.encoder->next_mtc;
	     out.event->attr.config & PT_CONFIG_MTC && *time <= sim_now; *time += interval) {
		put_cycles(out, *time);
		put(out, (*time / interval & 0xff) << 8 | MTC, 2);
		if (!out.encoder->is_in_user_mode)
			put_psb_if_due(out, 0, *time);
	}
}

static void end_overflow(struct output out)
{
	out.encoder->overflow_left = 0;
	out.encoder->outcomes = 0;
	out.encoder->last_ip = 0;
	out.encoder->return_count = 0;
	put(out, OVF, 2);
}

/* An overflow that ends in the kernel has no FUP after its OVF. */
static void leave_user_mode(struct output out)
{
	flush_outcomes(out);
	put_cycles(out, sim_now);
	put(out, TIP_PGD, 1);
	out.encoder->is_in_user_mode = false;
	if (out.encoder->overflow_left)
		end_overflow(out);
}

void sim_pt_start(struct sim_event *event, const struct sim_thread *thread)
{
	const struct output out = output_of(event, thread);
	const uint64_t interval = mtc_interval(event);

	sim_aux_begin(event, thread);
	out.encoder->cycles_since = sim_now;
	out.encoder->next_mtc = (sim_now / interval + 1) * interval;
	out.encoder->needs_mode = true;
	/* The driver resets the count of bytes only when an event first starts. */
	if (!event->has_started)
		out.encoder->until_psb = 0;
	if (out.encoder->until_psb > 0)
		put_time(out, sim_now);
	put_psb_if_due(out, 0, sim_now);
}

void sim_pt_stop(struct sim_event *event, const struct sim_thread *thread)
{
	const struct output out = output_of(event, thread);

	sim_pt_interrupt(event, thread);
	put(out, PAD, (int)(-event->buffer->aux_written % FLUSH_ALIGNMENT));
	out.encoder->return_count = 0;
	sim_aux_end(event->buffer);
}

void sim_pt_enter_user_mode(struct sim_event *event, const struct sim_thread *thread)
{
	const struct output out = output_of(event, thread);

	catch_up(out);
	if (out.encoder->is_in_user_mode)
		return;
	put_psb_if_due(out, 0, sim_now);
	if (out.encoder->needs_mode)
		put(out, MODE_64_BIT, 2);
	put_ip(out, TIP_PGE, thread->ip);
	out.encoder->needs_mode = false;
	out.encoder->is_in_user_mode = true;
}

void sim_pt_interrupt(struct sim_event *event, const struct sim_thread *thread)
{
	const struct output out = output_of(event, thread);

	catch_up(out);
	if (!out.encoder->is_in_user_mode)
		return;
	put_ip(out, FUP, thread->ip);
	leave_user_mode(out);
}

static void add_outcome(struct output out, bool is_taken)
{
	out.encoder->outcomes = MAX(out.encoder->outcomes, 1) << 1 | is_taken;
	if (out.encoder->outcomes < FULL_TNT)
		return;
	put_cycles(out, sim_now);
	flush_outcomes(out);
}

static void return_to(struct output out, uint64_t to)
{
	struct sim_encoder *encoder = out.encoder;

	if (encoder->return_count &&
	    encoder->returns[encoder->return_top % SIM_RETURN_DEPTH] == to) {
		encoder->return_top--;
		encoder->return_count--;
		add_outcome(out, true);
	} else {
		encoder->return_count = 0;
		put_ip(out, TIP, to);
	}
}

static void encode(struct output out, uint64_t to, uint64_t top_of_stack)
{
	const enum insn_class class = out.thread->class;
	struct sim_encoder *encoder = out.encoder;

	if (class == INSN_CALL || class == INSN_INDIRECT_CALL) {
		encoder->returns[++encoder->return_top % SIM_RETURN_DEPTH] = top_of_stack;
		encoder->return_count += encoder->return_count < SIM_RETURN_DEPTH;
	}
	if (class == INSN_CONDITIONAL)
		add_outcome(out, to != out.thread->next_ip);
	else if (class == INSN_INDIRECT_JUMP || class == INSN_INDIRECT_CALL)
		put_ip(out, TIP, to);
	else if (class == INSN_RETURN)
		return_to(out, to);
	else if (class == INSN_SYSCALL)
		leave_user_mode(out);
}

void sim_pt_retire(struct sim_event *event, const struct sim_thread *thread, uint64_t to,
		   uint64_t top_of_stack)
{
	const struct output out = output_of(event, thread);
	const char *overflow_period = getenv("SIMULATED_OVERFLOW");

	catch_up(out);
	if (overflow_period &&
	    ++out.encoder->instructions % strtoull(overflow_period, NULL, 10) == 0)
		out.encoder->overflow_left = OVERFLOW_LENGTH;
	encode(out, to, top_of_stack);
	if (out.encoder->overflow_left && !--out.encoder->overflow_left) {
		end_overflow(out);
		put_ip(out, FUP, to);
	}
	put_psb_if_due(out, to, sim_now);
}
