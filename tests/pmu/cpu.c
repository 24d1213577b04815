/* The simulated processors: which thread runs on which, and what each instruction records. */
#include <sys/syscall.h>

#include <support/util.h>

#include "tests/pmu/simulator.h"

enum {
	SAMPLE_PERIOD = 211,
	SPEC_CORRECT_PATH = 3,
	SPEC_SHIFT = 24, /* among an entry's flags; older headers have no field for it */
	KERNEL_ENTRY_CYCLES = 300,
	SWITCH_CYCLES = 1000,
};

static struct cpu {
	struct sim_thread *running;
	struct sim_event *tracing; /* the PT event that is switched on */
} cpus[SIM_MAX_CPUS];

uint64_t sim_now;

static bool is_active(const struct sim_event *event, const struct sim_thread *thread)
{
	return event->is_enabled && event->cpu == thread->cpu && event->buffer;
}

static struct sim_event *active_event(const struct sim_thread *thread, enum sim_kind kind)
{
	each_event_of(event, thread)
	{
		if ((*event)->kind == kind && is_active(*event, thread) &&
		    (kind != SIM_PT || (*event)->buffer->aux))
			return *event;
	}
	return NULL;
}

static void stop_tracing(struct cpu *cpu)
{
	if (cpu->tracing)
		sim_pt_stop(cpu->tracing, cpu->running);
	cpu->tracing = NULL;
}

/* Only a real context switch makes these records. Enabling an event does not. */
static void report_switch(const struct sim_thread *thread, uint16_t misc)
{
	each_event_of(event, thread)
	{
		if ((*event)->attr.context_switch && is_active(*event, thread))
			sim_emit(*event, thread, PERF_RECORD_SWITCH, misc, NULL, 0);
	}
}

/* Between two threads that share an inherited event, the kernel leaves PT switched on. */
static void switch_out(struct cpu *cpu, const struct sim_event *next_event)
{
	if (cpu->tracing)
		sim_pt_interrupt(cpu->tracing, cpu->running);
	sim_now += SWITCH_CYCLES;
	report_switch(cpu->running, PERF_RECORD_MISC_SWITCH_OUT);
	if (cpu->tracing && cpu->tracing == next_event)
		cpu->tracing->buffer->encoder.return_count = 0;
	else
		stop_tracing(cpu);
	cpu->running = NULL;
}

void sim_deschedule(struct sim_thread *thread)
{
	if (cpus[thread->cpu].running == thread)
		switch_out(&cpus[thread->cpu], NULL);
}

void sim_disable(struct sim_event *event)
{
	if (cpus[event->cpu].tracing == event)
		stop_tracing(&cpus[event->cpu]);
	event->is_enabled = false;
}

/* Each time a thread wakes, it moves to the next idle CPU, whatever state the events are in. */
static void schedule(struct sim_thread *thread)
{
	const int count = sim_cpu_count();

	for (int i = 0; i < count; i++) {
		thread->cpu = (thread->cpu + 1) % count;
		if (!cpus[thread->cpu].running)
			break;
	}
	if (cpus[thread->cpu].running)
		switch_out(&cpus[thread->cpu], active_event(thread, SIM_PT));
	cpus[thread->cpu].running = thread;
	sim_now += SWITCH_CYCLES;
	report_switch(thread, 0);
	sim_now += KERNEL_ENTRY_CYCLES;
}

/* Gives the thread a CPU, and returns the PT event that traces it there, if any. */
static struct sim_event *enter_user_mode(struct sim_thread *thread)
{
	const uint32_t who[] = { thread->pid, thread->tid };
	struct sim_event *event;
	struct cpu *cpu;

	if (cpus[thread->cpu].running != thread)
		schedule(thread);
	cpu = &cpus[thread->cpu];
	event = active_event(thread, SIM_PT);
	if (event != cpu->tracing) {
		stop_tracing(cpu);
		cpu->tracing = event;
		if (event && !event->has_started)
			sim_emit(event, thread, PERF_RECORD_ITRACE_START, 0, who, sizeof(who));
		if (event) {
			sim_pt_start(event, thread);
			event->has_started = true;
			sim_now += KERNEL_ENTRY_CYCLES;
		}
	}
	if (event)
		sim_pt_enter_user_mode(event, thread);
	return event;
}

static bool breaks_at(const struct sim_event *event, uint64_t ip)
{
	return event->kind == SIM_BREAKPOINT && event->attr.bp_addr == ip;
}

/* An instruction breakpoint is a fault, so PT shows an interrupt before the instruction. */
void sim_check_breakpoints(struct sim_thread *thread)
{
	each_event_of(event, thread)
	{
		struct sim_event *pt;

		if (!breaks_at(*event, thread->ip) || thread->has_hit_breakpoint)
			continue;
		pt = enter_user_mode(thread);
		if (!is_active(*event, thread))
			continue;
		if (pt)
			sim_pt_interrupt(pt, thread);
		sim_now += KERNEL_ENTRY_CYCLES;
		sim_emit(*event, thread, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
			 (uint64_t[]){ sim_id(*event), thread->ip,
				       (uint64_t)thread->tid << 32 | thread->pid, sim_now,
				       thread->cpu },
			 sizeof(struct pmu_sample_start) + sizeof(uint64_t));
		sim_now += KERNEL_ENTRY_CYCLES;
		thread->has_hit_breakpoint = true;
	}
}

/* Intel's LBR has cycle counts. AMD's, from Zen 4 on, has spec bits in their place. */
static void push_branch(const struct sim_event *event, struct sim_thread *thread, uint64_t to)
{
	static const unsigned types[] = {
		[INSN_CONDITIONAL] = PERF_BR_COND,
		[INSN_JUMP] = PERF_BR_UNCOND,
		[INSN_CALL] = PERF_BR_CALL,
		[INSN_INDIRECT_JUMP] = PERF_BR_IND,
		[INSN_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[INSN_RETURN] = PERF_BR_RET,
	};
	const bool has_types = event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE;
	const bool is_amd = getenv("SIMULATED_AMD_LBR");
	const struct perf_branch_entry entry = { thread->ip, to, .predicted = 1,
						 .cycles = is_amd ? 0 : thread->run_length,
						 .type = has_types ? types[thread->class] : 0 };
	uint64_t words[3];

	memcpy(words, &entry, sizeof(words));
	words[2] |= is_amd ? SPEC_CORRECT_PATH << SPEC_SHIFT : 0;
	memmove(thread->stack + 1, thread->stack, sizeof(thread->stack) - sizeof(entry));
	memcpy(thread->stack, words, sizeof(words));
	thread->run_length = 0;
}

static void sample_instruction(struct sim_event *event, struct sim_thread *thread, uint64_t to)
{
	struct {
		struct pmu_sample_start start;
		uint64_t cpu, period, count;
		struct perf_branch_entry stack[SIM_LBR_DEPTH];
	} sample = { { sim_id(event), to, thread->pid, thread->tid, sim_now },
		     event->cpu,
		     SAMPLE_PERIOD,
		     .count = SIM_LBR_DEPTH };

	thread->run_length++;
	if (thread->class == INSN_SYSCALL)
		return;
	if (thread->class != INSN_OTHER &&
	    (thread->class != INSN_CONDITIONAL || to != thread->next_ip))
		push_branch(event, thread, to);
	if (++thread->instructions % SAMPLE_PERIOD)
		return;
	memcpy(sample.stack, thread->stack, sizeof(sample.stack));
	sim_emit(event, thread, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &sample, sizeof(sample));
}

void sim_retire(struct sim_thread *thread, uint64_t to, uint64_t top_of_stack)
{
	struct sim_event *pt = enter_user_mode(thread), *lbr = active_event(thread, SIM_LBR);

	sim_now++;
	if (pt)
		sim_pt_retire(pt, thread, to, top_of_stack);
	if (lbr)
		sample_instruction(lbr, thread, to);
	thread->ip = to;
	thread->has_hit_breakpoint = false;
	/* The kernel has disabled an event whose ring is full. The thread stays on its CPU. */
	if (pt && !pt->is_enabled)
		stop_tracing(&cpus[thread->cpu]);
}

/* mmap and read keep the CPU, and read takes a cycle for each byte. All other calls sleep. */
void sim_enter_kernel(struct sim_thread *thread, uint64_t number, uint64_t third_argument)
{
	sim_retire(thread, thread->ip, 0);
	sim_now += KERNEL_ENTRY_CYCLES + (number == SYS_read ? third_argument : 0);
	if (number != SYS_read && number != SYS_mmap)
		sim_deschedule(thread);
}
