/*
 * Keeps a replay's registers and memory at the moment of its position. Memory is common to all
 * threads, so wherever there are values every thread stands where it was at that moment. This file
 * also makes the stops that only values cause: at a watched write, and at the edge of the log.
 */
#ifndef GDB_REPLAY_MOMENTS_H
#define GDB_REPLAY_MOMENTS_H

#include "gdb/replay/replay.h"

/* Gives the replay its values, which it then owns, or takes them away with NULL. */
void moments_set_values(struct replay *replay, struct bt_values *values);

/* Drops the values if they have failed, or if their process has changed. */
void moments_check_values(struct replay *replay);

/* Moves the values, and with them the other threads, to the selected thread's position. */
void moments_follow(struct replay *replay);

/*
 * Ends a resume that would reach `planned` if there were no values. Returns the stop that comes
 * first, and moves the values and the threads there.
 */
struct stop moments_arrive(struct replay *replay, const struct resume_request *request,
			   struct stop planned);

/* Returns whether no watched write, and no edge of the log, lies on the way to a position. */
bool moments_can_pass_to(struct replay *replay, const struct resume_request *request,
			 struct bt_position position);

/* Gets a thread's registers. Returns false if there are none at this moment. */
bool moments_registers(const struct replay *replay, const struct replay_thread *thread,
		       struct bt_registers *registers);

/* Finds the frame of the rebuilt call stack that has a real stack pointer; returns its fake one. */
uint64_t moments_fake_sp(struct replay *replay, const struct replay_thread *thread, uint64_t sp);

#endif
