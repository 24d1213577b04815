/*
 * A growable array. Zero-initialize to get an empty array. The macros that allocate return false on
 * allocation failure, and then leave the array unchanged.
 *
 * include/support/ holds what the core shares with its hosts in this tree. It is not part of the
 * public API.
 */
#ifndef SUPPORT_VEC_H
#define SUPPORT_VEC_H

#include <stdbool.h>
#include <stdlib.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items; /* NOLINT(bugprone-macro-parentheses) */                              \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* Returns the items, which may have moved. On allocation failure, the capacity is unchanged. */
__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t needed,
						size_t item_size);

#define vec_reserve(vec, extra)                                                                    \
	(((vec)->items && (vec)->count + (extra) <= (vec)->capacity) ||                            \
	 ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (extra),          \
				  sizeof(*(vec)->items)),                                          \
	  (vec)->count + (extra) <= (vec)->capacity))

void *vec_shrink(void *items, size_t *capacity, size_t count, size_t item_size);

/* Releases unused capacity. The items may move. */
#define vec_trim(vec)                                                                              \
	((vec)->items =                                                                            \
		 vec_shrink((vec)->items, &(vec)->capacity, (vec)->count, sizeof(*(vec)->items)))

#define vec_push(vec, ...)                                                                         \
	(vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared. */
#define vec_each(item, vec)                                                                        \
	for (__auto_type item = (vec)->items; (item) && (item) != (vec)->items + (vec)->count;     \
	     (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define vec_sort(vec, compare)                                                                     \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare)      \
			  : (void)0)

/* In an array sorted by `member`, counts the items whose `member` is at most `key`. */
#define vec_rank(vec, member, key)                                                                 \
	({                                                                                         \
		size_t low_ = 0, high_ = (vec)->count;                                             \
		while (low_ < high_) {                                                             \
			const size_t middle_ = low_ + (high_ - low_) / 2;                          \
			if ((vec)->items[middle_].member <= (key))                                 \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

#define vec_free(vec)                                                                              \
	((vec)->capacity ? free((vec)->items) : (void)0, (vec)->items = NULL,                      \
	 (vec)->count = (vec)->capacity = 0)

#endif
