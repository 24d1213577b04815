/*
 * An array with one element for each thread of a recording, for the state that a walk keeps
 * between a thread's batches. It is a VEC, so vec_each visits the elements and vec_free frees
 * them. Elements never move. If the array was never allocated, it is empty.
 */
#ifndef SUPPORT_PER_THREAD_H
#define SUPPORT_PER_THREAD_H

#include <btplug/history.h>
#include <support/vec.h>

#define PER_THREAD(type) VEC(type)

/*
 * Allocates a zeroed element for each thread that a struct bt_summary counts. Returns false on
 * allocation failure. The spare element keeps calloc from being asked for no bytes.
 */
#define per_thread_init(states, summary)                                                           \
	(((states)->items =                                                                        \
		  calloc((size_t)(summary)->thread_count + 1, sizeof(*(states)->items))) &&        \
	 ((states)->count = (summary)->thread_count, (states)->capacity = (states)->count + 1))

/* Returns the element of a struct bt_thread. */
#define per_thread_at(states, thread) (&(states)->items[(thread)->index])

#endif
