/*
 * A set of the keys of a comparison, in a third of the memory of a `struct map`. The keys are
 * hashes already, and 0 is never a member. Zero-initialize to get an empty set.
 */
#ifndef DECODER_DIFF_KEY_SET_H
#define DECODER_DIFF_KEY_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct key_set {
	struct key_set_slot {
		uint64_t key;
	} * slots;
	size_t mask;
	size_t count;
};

/* Does nothing for a key of 0. Returns false on allocation failure. */
bool set_add(struct key_set *set, uint64_t key);
bool set_has(const struct key_set *set, uint64_t key);
void set_free(struct key_set *set);

#endif
