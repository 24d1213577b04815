/*
 * Recognizes the branches of compilers and runtimes that do something else to the call stack than
 * their instruction suggests.
 */
#ifndef DECODER_CALLSTACK_IDIOM_H
#define DECODER_CALLSTACK_IDIOM_H

#include "decoder/image/branch_class.h"

#include <btplug/place.h>

enum idiom {
	IDIOM_NONE,

	/* See decoder/image/retpoline.h. */
	IDIOM_THUNK_ENTRY,    /* a jump to a retpoline or a return thunk that is out of line */
	IDIOM_RETPOLINE_STEP, /* an inner or outer call */
	IDIOM_RETPOLINE_JUMP, /* this and the next two are a retpoline's `ret` */
	IDIOM_RETPOLINE_CALL, /* or the jump to a thunk inside an outer call */
	IDIOM_RETPOLINE_RETURN,

	IDIOM_SWAPCONTEXT, /* to the start of swapcontext, which returns on another stack */
	IDIOM_OCAML_RAISE,

	IDIOM_GO_SCHEDULE, /* the call of the scheduler, by which a thread gives up its goroutine */
	IDIOM_GO_RESUME,   /* the jump in gogo, to where any goroutine starts or goes on */
	IDIOM_GO_RESTART,  /* that jump, to where a function goes on after morestack */
	IDIOM_GO_PREEMPTED, /* the return from asyncPreempt, to where a signal stopped a goroutine
			     */
};

struct known_edge {
	uint8_t edge;  /* enum edge */
	uint8_t idiom; /* enum idiom */
	/*
	 * For IDIOM_RETPOLINE_CALL, from the branch to the outer call. For IDIOM_OCAML_RAISE, from
	 * the start of the `try` to the target, or 0 if that start is unknown.
	 */
	uint32_t distance;
};

/* Returns true for the functions that a signal makes a goroutine call. `name` may be NULL. */
bool is_go_preemption(const char *name);

/* Returns true for the function that resumes a goroutine after a panic. `name` may be NULL. */
bool is_go_recovery(const char *name);

struct known_edge edge_examine(const struct bt_space *space, const struct bt_item *branch);

/* Returns true if a call of a function needs more than callstack_plain_call does. */
bool idiom_affects_call(const struct bt_space *space, uint64_t from, uint64_t to,
			const struct bt_function *callee);

/*
 * Returns true if the function at `start` can leave its frame by what looks like a plain return or
 * a local jump, so that bt_callstack_apply must see all of its runs.
 */
bool idiom_affects_function(const struct bt_space *space, uint64_t start,
			    const struct bt_function *function);

#endif
