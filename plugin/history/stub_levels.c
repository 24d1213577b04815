#include "plugin/history/stub_levels.h"

#include <support/thunk_names.h>

static bool is_in_stub(struct map *stubs, const struct bt_space *space, uint64_t address)
{
	const uint64_t known = map_get(stubs, (uintptr_t)space, address);
	const char *name = known ? NULL : bt_space_locate(space, address).symbol;
	const bool is_stub = known ? known - 1 : name && is_stub_name(name);

	/* The map is only a cache, so a failure to store is harmless. */
	if (!known)
		map_put(stubs, (uintptr_t)space, address, (uint64_t)is_stub + 1);
	return is_stub;
}

bool stub_levels_enter(stub_levels *frames, struct map *stubs, const struct bt_space *space,
		       enum bt_transfer transfer, uint64_t address, uint64_t depth, uint64_t *level)
{
	if (transfer == BT_TRANSFER_START || transfer == BT_TRANSFER_SWITCH)
		frames->count = 0;
	frames->count = MIN(frames->count, depth + (transfer == BT_TRANSFER_UNWIND));
	/* Any frames in between had no rows, and count as functions. */
	while (frames->count <= depth) {
		const struct stub_level *caller = frames->count ? vec_last(frames) : NULL;
		const bool is_entered = frames->count == depth;
		const bool is_passed_on = caller && is_entered &&
					  transfer == BT_TRANSFER_TAIL_CALL &&
					  is_in_stub(stubs, space, caller->address);
		const struct stub_level frame = { is_entered ? address : 0,
						  caller ? caller->level + !is_passed_on : 0 };

		if (!vec_push(frames, frame))
			return false;
	}
	*level = frames->items[depth].level;
	return true;
}
