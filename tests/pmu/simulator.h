/*
 * A PMU for LD_PRELOAD, which answers perf_event_open as the kernel would on a
 * machine with PT and LBR. The control flow is real: the traced threads are
 * single-stepped, behind the back of a debugger if they have one. Mappings and
 * new threads come from the real kernel. A "cycle" is an instruction, and every
 * branch is predicted. Hardware watchpoints do not work under it.
 *
 * One lock guards everything, and the functions below are called with it held.
 */
#ifndef TESTS_PMU_SIMULATOR_H
#define TESTS_PMU_SIMULATOR_H

#include <pthread.h>
#include <sys/types.h>

#include "capture/pmu/ring.h"
#include "capture/pmu/source.h"
#include "capture/recorder/classify.h"
#include "capture/recorder/encoder.h"
#include "tests/fixture/must.h"

#define EXPORT __attribute__((visibility("default")))

enum {
	SIM_PAGE = 4096,
	SIM_PT_TYPE = 11, /* as in tests/pmu.sh */
	SIM_MAX_EVENTS = 1024,
	SIM_MAX_THREADS = 256,
	SIM_LBR_DEPTH = 16,
};

struct sim_buffer {
	int memory; /* a file, which the tracer maps too */
	int users;
	struct perf_event_mmap_page *control;
	size_t data_size;
	uint64_t woken_at;
	uint64_t lost;
	uint8_t *aux;
	size_t aux_size;
	bool overwrites;
	uint64_t aux_written; /* ahead of the head that the tracer sees */
	struct sink sink;
	struct encoder encoder;
	uint64_t cycles; /* since the last packet */
	struct sim_thread *running;
};

struct sim_event {
	int fd;    /* the tracer's end of a pipe */
	int waker; /* the other, until it hangs up */
	struct perf_event_attr attr;
	pid_t tid;
	int cpu;
	bool is_open;
	bool is_enabled;
	bool has_started;
	struct sim_buffer *buffer;
};

struct sim_thread {
	pid_t pid;
	pid_t tid;  /* 0 in a free slot */
	pid_t root; /* the thread whose events it has or inherited */
	int sideband_fd;
	struct ring sideband;
	size_t turns;
	struct sim_event *on; /* NULL while it has no CPU */
	uint64_t ip;
	uint64_t next_ip; /* after it, if the instruction there is conditional */
	enum insn_class class;
	bool is_stepping;
	bool runs_free; /* its debugger asked for more than a step */
	struct perf_branch_entry stack[SIM_LBR_DEPTH];
	uint64_t run_length;
	uint64_t instructions;
};

extern pthread_mutex_t sim_lock;
extern struct sim_event sim_events[SIM_MAX_EVENTS];

/* A system call that nothing interposes. */
long sim_syscall(long number, long a, long b, long c, long d, long e, long f);

/* buffers.c */
void sim_emit(struct sim_event *event, const struct sim_thread *thread, uint32_t type,
	      uint16_t misc, const void *body, size_t size);
void sim_trace(struct sim_event *event, const struct sim_thread *thread, const uint8_t *bytes,
	       size_t size);
void sim_publish(struct sim_buffer *buffer);

/* cpu.c */
struct sim_event *sim_next_event(struct sim_thread *thread);
void sim_retire(struct sim_thread *thread, uint64_t to, uint64_t top_of_stack);
void sim_deschedule(struct sim_thread *thread);

/* stepper.c. Returns an errno, or 0. */
int sim_follow(pid_t tid);

/* Without the lock: lets threads that no event is left for run on by themselves. */
void sim_release_threads(void);

#endif
