/* The processors: which thread has which, and what each instruction leaves in PT or LBR. */
#include <support/util.h>

#include "capture/common/records.h"
#include "capture/recorder/events.h"
#include "tests/pmu/simulator.h"

enum {
	PSB_PERIOD = 2048,
	SAMPLE_PERIOD = 211,
	SPEC_CORRECT_PATH = 3,
	SPEC_SHIFT = 24, /* among an entry's flags; older headers have no field for it */
	MAX_CYC_SIZE = 10,
};

static uint8_t packets[4 * SINK_MIN_ROOM];

static uint64_t now(void)
{
	return __builtin_ia32_rdtsc();
}

static struct encoder *begin_packets(struct sim_buffer *buffer)
{
	buffer->sink = (struct sink){ packets, packets + sizeof(packets), NULL, now, 16 << 10 };
	buffer->encoder.sink = &buffer->sink;
	buffer->encoder.until_psb = MIN(buffer->encoder.until_psb, PSB_PERIOD);
	return &buffer->encoder;
}

static size_t encode_cyc(uint8_t cyc[MAX_CYC_SIZE], uint64_t cycles)
{
	size_t size = 1;

	cyc[0] = (cycles & 31) << 3 | (cycles > 31) << 2 | 3;
	for (cycles >>= 5; cycles; cycles >>= 7)
		cyc[size++] = (cycles & 127) << 1 | (cycles > 127);
	return size;
}

static void end_packets(struct sim_event *event, const struct sim_thread *thread)
{
	struct sim_buffer *buffer = event->buffer;
	uint8_t cyc[MAX_CYC_SIZE];

	if (buffer->sink.next == packets)
		return;
	if (event->attr.config & PT_CONFIG_CYC && buffer->cycles)
		sim_trace(event, thread, cyc, encode_cyc(cyc, buffer->cycles));
	buffer->cycles = 0;
	sim_trace(event, thread, packets, buffer->sink.next - packets);
}

void sim_deschedule(struct sim_thread *thread)
{
	struct sim_event *event = thread->on;

	if (!event)
		return;
	if (event->buffer->aux) {
		encoder_interrupt(begin_packets(event->buffer), thread->ip);
		end_packets(event, thread);
		sim_publish(event->buffer);
	}
	if (event->attr.context_switch && event->is_enabled)
		sim_emit(event, thread, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NULL, 0);
	event->buffer->running = NULL;
	thread->on = NULL;
}

/* A thread moves to another CPU at each turn, and to an idle one if it can. */
struct sim_event *sim_next_event(struct sim_thread *thread)
{
	struct sim_event *busy = NULL;

	for (size_t i = 0; i < SIM_MAX_EVENTS; i++) {
		struct sim_event *event = &sim_events[++thread->turns % SIM_MAX_EVENTS];

		if (!event->is_open || event->tid != thread->root || !event->is_enabled ||
		    !event->buffer)
			continue;
		if (!event->buffer->running)
			return event;
		busy = event;
	}
	return busy;
}

static void schedule(struct sim_thread *thread)
{
	struct sim_event *event = sim_next_event(thread);
	const uint32_t who[] = { thread->pid, thread->tid };

	if (!event)
		return;
	if (event->buffer->running)
		sim_deschedule(event->buffer->running);
	event->buffer->running = thread;
	thread->on = event;
	if (event->buffer->aux && !event->has_started)
		sim_emit(event, thread, PERF_RECORD_ITRACE_START, 0, who, sizeof(who));
	event->has_started = true;
	if (event->attr.context_switch)
		sim_emit(event, thread, PERF_RECORD_SWITCH, 0, NULL, 0);
}

static void trace_instruction(struct sim_thread *thread, uint64_t to, uint64_t top_of_stack)
{
	const uint64_t firsts[] = {
		[INSN_CONDITIONAL] =
			event_word(to == thread->next_ip ? EVENT_NOT_TAKEN : EVENT_TAKEN, to),
		[INSN_CALL] = event_word(EVENT_CALL, top_of_stack),
		[INSN_INDIRECT_JUMP] = event_word(EVENT_INDIRECT_JUMP, 0),
		[INSN_INDIRECT_CALL] = event_word(EVENT_INDIRECT_CALL, top_of_stack),
		[INSN_RETURN] = event_word(EVENT_RETURN, 0),
		[INSN_SYSCALL] = event_word(EVENT_SYSCALL, 0),
	};
	static const size_t counts[] = {
		[INSN_CONDITIONAL] = 1,   [INSN_CALL] = 1,   [INSN_INDIRECT_JUMP] = 2,
		[INSN_INDIRECT_CALL] = 2, [INSN_RETURN] = 2, [INSN_SYSCALL] = 1,
	};
	struct encoder *encoder = begin_packets(thread->on->buffer);

	thread->on->buffer->cycles++;
	encoder_resume(encoder, thread->ip);
	encoder_run(encoder, (uint64_t[]){ firsts[thread->class], to }, counts[thread->class]);
	end_packets(thread->on, thread);
}

static void push_branch(struct sim_thread *thread, uint64_t to)
{
	static const unsigned types[] = {
		[INSN_CONDITIONAL] = PERF_BR_COND,
		[INSN_JUMP] = PERF_BR_UNCOND,
		[INSN_CALL] = PERF_BR_CALL,
		[INSN_INDIRECT_JUMP] = PERF_BR_IND,
		[INSN_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[INSN_RETURN] = PERF_BR_RET,
	};
	const bool has_types = thread->on->attr.branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE;
	const struct perf_branch_entry entry = { thread->ip, to, .predicted = 1,
						 .cycles = thread->run_length,
						 .type = has_types ? types[thread->class] : 0 };
	uint64_t words[3];

	memcpy(words, &entry, sizeof(words));
	words[2] |= SPEC_CORRECT_PATH << SPEC_SHIFT;
	memmove(thread->stack + 1, thread->stack, sizeof(thread->stack) - sizeof(entry));
	memcpy(thread->stack, words, sizeof(words));
	thread->run_length = 0;
}

static void sample_instruction(struct sim_thread *thread, uint64_t to)
{
	struct {
		struct pmu_sample_start start;
		uint64_t cpu, period, count;
		struct perf_branch_entry stack[SIM_LBR_DEPTH];
	} sample = { { 1000 + thread->on->fd, to, thread->pid, thread->tid, now() },
		     thread->on->cpu,
		     SAMPLE_PERIOD,
		     .count = SIM_LBR_DEPTH };

	thread->run_length++;
	if (thread->class == INSN_SYSCALL)
		return;
	if (thread->class != INSN_OTHER &&
	    (thread->class != INSN_CONDITIONAL || to != thread->next_ip))
		push_branch(thread, to);
	if (++thread->instructions % SAMPLE_PERIOD)
		return;
	memcpy(sample.stack, thread->stack, sizeof(sample.stack));
	sim_emit(thread->on, thread, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &sample,
		 sizeof(sample));
}

void sim_retire(struct sim_thread *thread, uint64_t to, uint64_t top_of_stack)
{
	if (!thread->on)
		schedule(thread);
	if (thread->on && thread->on->buffer->aux)
		trace_instruction(thread, to, top_of_stack);
	else if (thread->on)
		sample_instruction(thread, to);
	thread->ip = to;
	if (thread->class == INSN_SYSCALL || (thread->on && !thread->on->is_enabled))
		sim_deschedule(thread);
}
