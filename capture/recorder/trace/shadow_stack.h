/*
 * A thread's open calls, which the flight recorder stores with each chunk so that history whose
 * start was dropped still has whole call stacks. Each call is known by the address of its return
 * address, so longjmp, exceptions and switches of coroutine are followed by the stack pointer. A
 * signal counts as a call of its handler.
 */
#ifndef CAPTURE_RECORDER_TRACE_SHADOW_STACK_H
#define CAPTURE_RECORDER_TRACE_SHADOW_STACK_H

#include <stddef.h>
#include <stdint.h>

enum {
	MAX_PARKED_STACKS = 32
};

struct shadow_frame {
	uint64_t call; /* see spool_call */
	uint64_t sp;   /* where the return address lies */
};

struct shadow_frames {
	struct shadow_frame *items; /* outermost first */
	size_t count;
	size_t capacity;
};

/* Zero-initialize to get an empty one. */
struct shadow_stack {
	struct shadow_frames current;
	struct shadow_frames parked[MAX_PARKED_STACKS]; /* of coroutines that are not running */
	size_t next_parked;
};

/* `sp` is the stack pointer after the call, before the return, and after the indirect jump. */
void shadow_stack_call(struct shadow_stack *stack, uint64_t call, uint64_t sp);
void shadow_stack_return(struct shadow_stack *stack, uint64_t sp);
void shadow_stack_jump(struct shadow_stack *stack, uint64_t sp);

/* Copies the innermost calls that fit, the outermost of them first, and returns their number. */
size_t shadow_stack_copy(const struct shadow_stack *stack, uint64_t *calls, size_t room);

void shadow_stack_free(struct shadow_stack *stack);

#endif
