/*
 * The most recent taken branches of one thread, in a ring. `paths --to` and the statistics of
 * breakpoints both use it, so they agree on the path that led to a place.
 *
 * A signal handler gets a ring of its own, which starts empty. When the handler returns, the
 * interrupted code continues with the ring that it had. Any other break in the history, such as a
 * gap or an exec, forgets all branches.
 *
 * The user chooses what is stored for a branch, and passes the size of that entry to each call.
 * Zero-initialize the struct, and call recent_branches_prepare before the other functions.
 */
#ifndef SUPPORT_RECENT_BRANCHES_H
#define SUPPORT_RECENT_BRANCHES_H

#include <btplug/approaches.h>
#include <support/vec.h>

#include <string.h>

enum {
	MAX_RECENT_BRANCHES = BT_MAX_APPROACH,
	/* A handler that leaves by longjmp never returns, so the nesting needs a limit. */
	MAX_RECENT_RINGS = 8,
};

struct recent_branches {
	VEC(char) rings;
	uint64_t counts[MAX_RECENT_RINGS]; /* the branches that were ever added to each ring */
	uint32_t ring;                     /* the one in use: the number of open signal handlers */
	uint32_t slots; /* in each ring; a power of two, which makes indexing cheap */
};

/* Returns the number of branches since the last break. Only the latest are kept. */
static inline uint64_t recent_branches_count(const struct recent_branches *recent)
{
	return recent->counts[recent->ring];
}

/* Returns the entry of the branch `age` branches ago. The newest branch has the age 1. */
static inline void *recent_branches_at(const struct recent_branches *recent, size_t size,
				       uint32_t age)
{
	const size_t slot = (recent_branches_count(recent) - age) & (recent->slots - 1);

	return recent->rings.items + ((size_t)recent->ring * recent->slots + slot) * size;
}

/* Returns the entry of the next branch, for the user to fill in. It starts as zeroes. */
static inline void *recent_branches_pending(const struct recent_branches *recent, size_t size)
{
	return recent_branches_at(recent, size, 0);
}

/* Makes the pending entry the newest branch. */
static inline void recent_branches_commit(struct recent_branches *recent, size_t size)
{
	recent->counts[recent->ring]++;
	memset(recent_branches_pending(recent, size), 0, size);
}

/* Empties the ring in use, and leaves those of interrupted code alone. */
static inline void recent_branches_restart(struct recent_branches *recent, size_t size)
{
	recent->counts[recent->ring] = 0;
	memset(recent_branches_pending(recent, size), 0, size);
}

static inline void recent_branches_forget(struct recent_branches *recent, size_t size)
{
	recent->ring = 0;
	recent_branches_restart(recent, size);
}

/*
 * Allocates the first ring, to keep `length` branches, unless that is done. Returns false on
 * allocation failure.
 */
static inline bool recent_branches_prepare(struct recent_branches *recent, size_t size,
					   uint32_t length)
{
	if (recent->rings.capacity)
		return true;
	/* A ring also holds the pending entry. */
	for (recent->slots = 1; recent->slots <= length;)
		recent->slots *= 2;
	if (!vec_reserve(&recent->rings, recent->slots * size))
		return false;
	recent_branches_forget(recent, size);
	return true;
}

/* Applies an item that is not a run. Returns false on allocation failure. */
static inline bool recent_branches_interrupt(struct recent_branches *recent, size_t size,
					     const struct bt_item *item)
{
	if (item->kind == BT_KIND_SIGNAL && recent->ring + 1 < MAX_RECENT_RINGS) {
		recent->rings.count = ((size_t)recent->ring + 1) * recent->slots * size;
		if (!vec_reserve(&recent->rings, recent->slots * size))
			return false;
		recent->ring++;
		recent_branches_restart(recent, size);
	} else if (item->kind == BT_KIND_SIGRETURN && recent->ring) {
		recent->ring--;
	} else if (item->kind != BT_KIND_RESUME) {
		recent_branches_forget(recent, size);
	}
	return true;
}

static inline void recent_branches_free(struct recent_branches *recent)
{
	vec_free(&recent->rings);
}

#endif
