/*
 * The timeline says, for any moment, which thread ran on a CPU, what it was
 * called and which address space it had. It is built from the sideband in
 * order of moments, and is constant once it is finished.
 *
 * A moment is a time if the sideband has times, and else a place in the file.
 */
#ifndef DECODER_SIDEBAND_TIMELINE_H
#define DECODER_SIDEBAND_TIMELINE_H

#include "decoder/sideband/space_generations.h"

#include <btplug/history.h>

#define LAST_SIDEBAND_TIME UINT64_MAX

struct timeline {
	struct arena arena;
	struct bt_space shared;
	struct mapping kernel;     /* as recorded; its offset is the address of a symbol */
	const char *kernel_anchor; /* that symbol */
	VEC(struct thread *) threads;
	struct space_generations generations;
	space_list spaces;        /* of all processes, once it is finished */
	struct map thread_by_tid; /* the latest to have it */
	struct map process_by_pid;
	VEC(struct schedule) cpus;
	bool out_of_memory; /* never cleared; timeline_finish reports it */
};

void timeline_fork(struct timeline *timeline, uint64_t sideband_time, struct bt_thread child,
		   struct bt_thread parent);
void timeline_name(struct timeline *timeline, uint64_t sideband_time, struct bt_thread who,
		   const char *comm);
void timeline_exec(struct timeline *timeline, uint64_t sideband_time, struct bt_thread who);
void timeline_map(struct timeline *timeline, uint64_t sideband_time, struct bt_thread who,
		  struct mapping mapping);

/* A tid of BT_NO_ID says that the CPU has left its thread, for one that comes later. */
void timeline_switch(struct timeline *timeline, uint64_t sideband_time, int32_t cpu,
		     struct bt_thread who);

/* Adds a thread unless it is known. Every thread that will be asked about needs this. */
void timeline_mention(struct timeline *timeline, struct bt_thread who);

/* Notes a failure if `allocated` is false. Returns false if any allocation has failed so far. */
bool timeline_check_allocation(struct timeline *timeline, bool allocated);

/*
 * Builds the address spaces. Call it after the functions above and before any query. Fails if an
 * allocation has failed or the spaces pass the limit on mappings.
 */
bool timeline_finish(struct timeline *timeline, struct bt_error *error);
void timeline_free(struct timeline *timeline);

struct context {
	const struct bt_thread *thread;
	const char *comm;
	const struct bt_space *space;
	uint32_t program; /* changes with each exec */
	uint64_t until;   /* the next moment at which the space or the thread changes */
};

/*
 * Trace times run a little behind. If nothing is mapped at `address` yet, the
 * answer is the first later space of the thread in which something is.
 */
struct context timeline_context(const struct timeline *timeline, int32_t tid,
				uint64_t sideband_time, const uint64_t *address);

/* `fallback` if the sideband never says who runs on that CPU. */
int32_t timeline_tid_on(const struct timeline *timeline, int32_t cpu, uint64_t sideband_time,
			int32_t fallback, uint64_t *until);

#endif
