#include "capture/recorder/ring.h"

#include "capture/recorder/valgrind.h"

enum {
	PUNCH_HOLE = 3 /* FALLOC_FL_PUNCH_HOLE and FALLOC_FL_KEEP_SIZE */
};

struct held_chunk {
	struct held_chunk *newer;
	uint64_t offset;
	size_t size;
};

static struct held_chunk *oldest, *newest;
static uint64_t held;

bool ring_add(int fd, uint64_t offset, size_t size, uint64_t capacity)
{
	struct held_chunk *added = VG_(malloc)("btplug.ring", sizeof(*added));
	bool dropped = false;

	*added = (struct held_chunk){ NULL, offset, size };
	*(newest ? &newest->newer : &oldest) = added;
	newest = added;
	for (held += size; held > capacity && oldest != newest; dropped = true) {
		struct held_chunk *gone = oldest;

		VG_(do_syscall)
		(__NR_fallocate, (RegWord)fd, PUNCH_HOLE, gone->offset, gone->size, 0, 0, 0, 0);
		held -= gone->size;
		oldest = gone->newer;
		VG_(free)(gone);
	}
	return dropped;
}
