/*
 * Counts the calls of a function in a process and in the processes that it starts, with hardware
 * breakpoints. The process is not stopped and gets no signal. Whenever a file that has the
 * function is mapped, the next trigger_poll sets a breakpoint there; earlier calls are missed.
 */
#ifndef CAPTURE_PMU_TRIGGER_H
#define CAPTURE_PMU_TRIGGER_H

#include <sys/types.h>

#include <btplug/error.h>

#include "capture/pmu/aux_snapshot.h"

struct trigger;

struct trigger_status {
	uint64_t breakpoints; /* how many have been set */
	uint64_t calls;
	uint64_t lost_records;     /* that the kernel dropped; each is counted as a call */
	bool has_fired;            /* the wanted call has been made */
	struct breakpoint_hit hit; /* that call; valid until the trigger is freed */
};

/*
 * Waits for call number `count`, from 1. Returns NULL on failure, and then sets `is_refused` if the
 * cause is the function, so that no other source would do better.
 */
struct trigger *trigger_start(pid_t pid, const char *function, uint64_t count, bool *is_refused,
			      struct bt_error *error);

/* Returns a descriptor that becomes readable when trigger_poll has work. */
int trigger_descriptor(const struct trigger *trigger);

/* Takes in new mappings and calls. Fails if a breakpoint cannot be set. */
bool trigger_poll(struct trigger *trigger, struct bt_error *error);

const struct trigger_status *trigger_status(const struct trigger *trigger);

/* Removes the breakpoints. */
void trigger_stop(struct trigger *trigger);

/* Accepts NULL. */
void trigger_free(struct trigger *trigger);

#endif
