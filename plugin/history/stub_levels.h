/*
 * Counts the levels of a tree of calls as --depth does. A PLT stub, the dynamic linker's resolver
 * and a thunk only pass a call on, so the function that they jump to is on their level.
 */
#ifndef PLUGIN_HISTORY_STUB_LEVELS_H
#define PLUGIN_HISTORY_STUB_LEVELS_H

#include <btplug/callstack.h>
#include <support/map.h>
#include <support/vec.h>

struct stub_level {
	uint64_t address; /* in the function */
	uint64_t level;
};

/* One thread's open frames, by their depth. Zero-initialize. */
typedef VEC(struct stub_level) stub_levels;

/*
 * Notes that a transfer led to `address`, in a frame at `depth`, and gives that frame's level.
 * `stubs` is a cache that threads can share. Returns false on allocation failure.
 */
bool stub_levels_enter(stub_levels *frames, struct map *stubs, const struct bt_space *space,
		       enum bt_transfer transfer, uint64_t address, uint64_t depth,
		       uint64_t *level);

#endif
