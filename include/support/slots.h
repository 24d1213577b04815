/*
 * Grows any open-addressing hash table that has `slots` and `mask`, and whose free slots are zero.
 */
#ifndef SUPPORT_SLOTS_H
#define SUPPORT_SLOTS_H

#include <stdlib.h>

/* Returns zeroed, cache-line-aligned memory to release with free(), or NULL on failure. */
void *slots_alloc(size_t count, size_t size);

/*
 * Doubles the table, or gives it `first_count` slots. `used` names a member that is 0 only in a
 * free slot, and `place(table, slot)` returns where a slot belongs. On allocation failure, returns
 * false and leaves the table unchanged.
 */
#define slots_grow(table, first_count, used, place)                                                \
	({                                                                                         \
		const size_t count_ = (table)->slots ? (table)->mask + 1 : 0,                      \
			     wanted_ = count_ ? 2 * count_ : (first_count);                        \
		const __auto_type old_ = (table)->slots;                                           \
		void *grown_ = slots_alloc(wanted_, sizeof(*old_));                                \
		if (grown_) {                                                                      \
			(table)->slots = grown_;                                                   \
			(table)->mask = wanted_ - 1;                                               \
			for (size_t i_ = 0; i_ < count_; i_++)                                     \
				if (old_[i_].used)                                                 \
					*place(table, &old_[i_]) = old_[i_];                       \
			free(old_);                                                                \
		}                                                                                  \
		grown_ != NULL;                                                                    \
	})

#endif
