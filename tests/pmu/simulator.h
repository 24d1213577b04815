/*
 * A simulated PMU for LD_PRELOAD, which answers perf_event_open as Linux does on a machine with
 * PT and LBR, and refuses what Linux refuses. The control flow is real: the traced threads are
 * single-stepped, unnoticed by their debugger if they have one. Mappings and new threads come
 * from the real kernel.
 *
 * Time is simulated, so that a trace does not depend on the machine's load. An instruction takes
 * one cycle, which is one TSC tick and one nanosecond, and every branch is predicted. A
 * debugger's hardware watchpoints do not work under the simulator.
 *
 * sim_lock guards all state, and the functions below are called with it held.
 */
#ifndef TESTS_PMU_SIMULATOR_H
#define TESTS_PMU_SIMULATOR_H

#include <pthread.h>
#include <sys/types.h>

#include "capture/pmu/ring.h"
#include "capture/pmu/source.h"
#include "capture/recorder/trace/classify.h"
#include "tests/fixture/must.h"

#define EXPORT __attribute__((visibility("default")))

enum {
	SIM_PAGE = 4096,
	SIM_PT_TYPE = 11,       /* as in tests/pmu.sh */
	SIM_TSC_PER_CTC = 100,  /* as in tests/pmu.sh */
	SIM_NOMINAL_RATIO = 24, /* as in tests/pmu.sh */
	SIM_MAX_CPUS = 8,
	SIM_MAX_EVENTS = 1024,
	SIM_MAX_THREAD_EVENTS = 64,
	SIM_MAX_THREADS = 256,
	SIM_LBR_DEPTH = 16,
	SIM_RETURN_DEPTH = 64,
	SIM_FIRST_ID = 1000,
};

enum sim_kind {
	SIM_PT,
	SIM_LBR,
	SIM_DUMMY,
	SIM_BREAKPOINT,
};

/* The state of one CPU's packet generator. */
struct sim_encoder {
	bool is_in_user_mode;
	bool needs_mode; /* the next TIP.PGE is the first since tracing was switched on */
	long until_psb;  /* in bytes */
	uint64_t last_ip;
	uint32_t outcomes; /* pending TNT bits after a stop bit, or 0 */
	uint64_t returns[SIM_RETURN_DEPTH];
	size_t return_top;
	size_t return_count;
	uint64_t cycles_since; /* the time up to which CYC packets have counted */
	uint64_t next_mtc;     /* a time */
	uint64_t instructions;
	unsigned overflow_left; /* how many more instructions leave no packet */
};

struct sim_buffer {
	int memory; /* a file, which the tracer maps too */
	int users;
	struct perf_event_mmap_page *control;
	size_t data_size;
	size_t watermark;
	uint64_t woken_at;
	uint64_t lost;
	uint8_t *aux;
	size_t aux_size;
	size_t aux_watermark;
	bool overwrites;
	uint64_t aux_written; /* ahead of the head that the tracer sees */
	uint64_t aux_stop;    /* where the hardware stops, unless the ring overwrites */
	struct sim_encoder encoder;
};

/* An event exists until its descriptor is closed and its rings are unmapped. */
struct sim_event {
	int fd;    /* the tracer's end of a pipe; -1 once it is closed */
	int waker; /* the other end, until the event hangs up */
	struct perf_event_attr attr;
	enum sim_kind kind;
	pid_t tid;
	int cpu;
	unsigned references;
	bool is_enabled;
	bool has_started;
	struct sim_buffer *buffer;
};

struct sim_thread {
	pid_t pid;
	pid_t tid;                                       /* 0 in a free slot */
	struct sim_event *events[SIM_MAX_THREAD_EVENTS]; /* its own and the inherited */
	size_t event_count;
	int cpu; /* where it runs, or ran last */
	int sideband_fd;
	struct ring sideband;
	uint64_t ip;
	uint64_t next_ip; /* the following instruction, if the one at `ip` is conditional */
	enum insn_class class;
	bool has_hit_breakpoint; /* at `ip`; the processor's resume flag */
	bool is_stepping;
	bool runs_free;      /* its debugger asked for more than a step */
	bool stops_at_calls; /* its debugger asked for PTRACE_SYSCALL */
	bool is_in_call;     /* it has stopped inside a system call */
	bool is_completing_call;
	bool is_detached; /* its debugger has let it go, and sees no more stops */
	struct perf_branch_entry stack[SIM_LBR_DEPTH];
	uint64_t run_length;
	uint64_t instructions;
};

extern pthread_mutex_t sim_lock;
extern struct sim_event sim_events[SIM_MAX_EVENTS];
extern uint64_t sim_now;

#define each_event_of(event, thread)                                                               \
	for (struct sim_event *const *(event) = (thread)->events;                                  \
	     (event) < (thread)->events + (thread)->event_count; (event)++)

static inline uint64_t sim_id(const struct sim_event *event)
{
	return SIM_FIRST_ID + (event - sim_events);
}

/* calls.c. Makes a system call without going through an interposed function. */
long sim_syscall(long number, long a, long b, long c, long d, long e, long f);
int sim_cpu_count(void);

/* buffers.c: the kernel's side of the rings */
void sim_emit(struct sim_event *event, const struct sim_thread *thread, uint32_t type,
	      uint16_t misc, const void *body, size_t size);
void sim_aux_begin(struct sim_event *event, const struct sim_thread *thread);
void sim_aux_write(struct sim_event *event, const struct sim_thread *thread, uint8_t byte);
void sim_aux_end(const struct sim_buffer *buffer);

/* packets.c: Intel PT. `thread` is the one on the event's CPU. */
void sim_pt_start(struct sim_event *event, const struct sim_thread *thread);
void sim_pt_stop(struct sim_event *event, const struct sim_thread *thread);
void sim_pt_enter_user_mode(struct sim_event *event, const struct sim_thread *thread);
void sim_pt_interrupt(struct sim_event *event, const struct sim_thread *thread);
void sim_pt_retire(struct sim_event *event, const struct sim_thread *thread, uint64_t to,
		   uint64_t top_of_stack);

/* cpu.c: the scheduler, LBR and breakpoints */
void sim_check_breakpoints(struct sim_thread *thread);
void sim_retire(struct sim_thread *thread, uint64_t to, uint64_t top_of_stack);
void sim_enter_kernel(struct sim_thread *thread, uint64_t number, uint64_t third_argument);
void sim_deschedule(struct sim_thread *thread);
void sim_disable(struct sim_event *event);

/* threads.c: which thread has which events, and the sideband */
struct sim_thread *sim_find_thread(pid_t tid);
struct sim_thread *sim_add_thread(pid_t pid, pid_t tid);
void sim_remove_thread(struct sim_thread *thread);
void sim_give_event(struct sim_thread *thread, struct sim_event *event);
void sim_withdraw_event(const struct sim_event *event);
void sim_forward_sideband(void);

extern struct sim_thread sim_threads[SIM_MAX_THREADS];

#define each_thread(thread)                                                                        \
	for (struct sim_thread * (thread) = sim_threads; (thread) < sim_threads + SIM_MAX_THREADS; \
	     (thread)++)

/* stepper.c. Starts to single-step a thread, unless its debugger will. */
void sim_follow(const struct sim_thread *thread);

/* Lets threads that have no event left run on by themselves. Call it without the lock. */
void sim_release_threads(void);

#endif
