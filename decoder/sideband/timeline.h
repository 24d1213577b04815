/*
 * The timeline says, for any sideband time, which thread ran on a CPU, what the thread was called
 * and which address space it had. It is built from the sideband in time order, and is constant once
 * finished.
 *
 * A sideband time is a timestamp if the sideband has timestamps, and otherwise a position in the
 * file, counted in samples.
 */
#ifndef DECODER_SIDEBAND_TIMELINE_H
#define DECODER_SIDEBAND_TIMELINE_H

#include "decoder/sideband/interning.h"
#include "decoder/sideband/space_generations.h"

#include <btplug/history.h>

#define LAST_SIDEBAND_TIME UINT64_MAX

struct timeline {
	struct arena arena;
	struct bt_space shared;
	/* The recorded kernel mapping; its offset is the address of a symbol. */
	struct mapping kernel;
	const char *kernel_anchor; /* the name of that symbol */
	VEC(struct thread *) threads;
	struct space_generations generations;
	space_list spaces;        /* of all processes; set by timeline_finish */
	struct map thread_by_tid; /* the latest thread with each tid */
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

/* Notes a context switch. A tid of BT_NO_ID means that the next thread is not known yet. */
void timeline_switch(struct timeline *timeline, uint64_t sideband_time, int32_t cpu,
		     struct bt_thread who);

/* Adds a thread unless it is known. Only threads that were added may be queried. */
void timeline_mention(struct timeline *timeline, struct bt_thread who);

/* Notes a failure if `allocated` is false. Returns false if any allocation has failed so far. */
bool timeline_check_allocation(struct timeline *timeline, bool allocated);

/*
 * Builds the address spaces. Call it after the functions above and before any query. Fails if an
 * allocation has failed or the spaces pass the limit on mappings.
 */
bool timeline_finish(struct timeline *timeline, struct bt_error *error);

/*
 * Makes a finished timeline use the spaces and names that `interner` has from other timelines,
 * which must live as long as this one. Returns false on allocation failure.
 */
bool timeline_intern(struct timeline *timeline, struct interner *interner);
void timeline_free(struct timeline *timeline);

struct context {
	const struct bt_thread *thread;
	const char *comm;
	const struct bt_space *space;
	uint32_t program; /* changes with each exec */
	uint64_t until;   /* the next sideband time at which the space or thread changes */
};

/*
 * Returns a thread's name and address space at a time. Trace times lag slightly, so if `address` is
 * given and is not mapped yet, the result has the first later space that maps it.
 */
struct context timeline_context(const struct timeline *timeline, int32_t tid,
				uint64_t sideband_time, const uint64_t *address);

/*
 * Returns the thread that ran on a CPU at a time, or `fallback` if the sideband does not say. Sets
 * `until` to the time of the next switch.
 */
int32_t timeline_tid_on(const struct timeline *timeline, int32_t cpu, uint64_t sideband_time,
			int32_t fallback, uint64_t *until);

/*
 * Returns the thread of another process whose fork made the thread with that bt_thread.index, and
 * gives the time of the fork. Returns NULL if the sideband has no such fork.
 */
const struct bt_thread *timeline_forker(const struct timeline *timeline, uint32_t index,
					uint64_t *sideband_time);

#endif
