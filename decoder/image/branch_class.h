/* Classifies a branch by the functions at its two ends, to tell what it does to the call stack. */
#ifndef DECODER_IMAGE_BRANCH_CLASS_H
#define DECODER_IMAGE_BRANCH_CLASS_H

#include "decoder/image/address_space.h"

#include <btplug/history.h>

enum edge {
	EDGE_LOCAL,    /* within a function and its parts, or too little is known */
	EDGE_ENTRY,    /* to the start of another function */
	EDGE_SETJMP,   /* to the start of setjmp or getcontext, whose caller a longjmp can resume */
	EDGE_INTERIOR, /* into the middle of what may be another part of the same function */
	EDGE_FOREIGN,  /* into the middle of what is surely another function */
};

enum edge edge_classify(const struct bt_space *space, uint64_t from, uint64_t to);

/* The same, for a caller that has looked up the function at `to`. */
enum edge edge_classify_to(const struct bt_space *space, uint64_t from, uint64_t to,
			   const struct function *target);

/* Returns true if both addresses are in one known function, counting its parts. */
bool in_same_function(const struct bt_space *space, uint64_t a, uint64_t b);

/* Returns true if the names are those of a function and its part, or of two of its parts. */
bool names_are_parts_of_one(const char *a, const char *b);

/* Returns true for setjmp and getcontext, as in EDGE_SETJMP. The name may be NULL. */
bool is_setjmp_name(const char *name);

/*
 * Returns true if the code from `start` to a jump at `from`, and the jump's target, are all in one
 * function, or all in no known function of one mapping.
 */
bool jumps_within_function(const struct bt_space *space, uint64_t start, uint64_t from,
			   uint64_t to);

/* Returns true if the run ends in the sigreturn system call, which leaves a signal handler. */
bool is_sigreturn(const struct bt_space *space, const struct bt_item *run);

#endif
