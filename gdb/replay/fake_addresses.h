/*
 * The addresses that a replay makes up. None is canonical, so no program has them.
 *
 * History has no stack pointer. The one that GDB sees names a frame of the
 * rebuilt call stack by its serial, and falls as calls nest. No memory can be
 * read around it, so no variable gets a value.
 */
#ifndef GDB_REPLAY_FAKE_ADDRESSES_H
#define GDB_REPLAY_FAKE_ADDRESSES_H

#include <stdbool.h>
#include <stdint.h>

#define STACK_TOP UINT64_C(0x6ffffffffff00000)
#define FRAME_SIZE (UINT64_C(1) << 20)
#define REGION_SIZE (UINT64_C(1) << 60)

/* A frame's link lies this far below its stack pointer. */
#define LINK_DISTANCE REGION_SIZE

/* The stack pointer of a marker's frame, above that of the frame that it called. */
#define FAKE_FRAME_OFFSET (FRAME_SIZE / 2)

/* Where the kernel's signal frame holds the interrupted stack pointer, and then its PC. */
#define SIGNAL_CONTEXT_OFFSET 160

#define LINK_MAP_ADDRESS UINT64_C(0x4000000000000000)

/* Two functions that stand for callers which have no address: see markers.h. */
#define FAKE_CODE_ADDRESS UINT64_C(0x3000000000000000)
#define FAKE_FUNCTION_SIZE 16
#define UNKNOWN_CALLER (FAKE_CODE_ADDRESS + 1)
#define SIGNAL_CALLER (FAKE_CODE_ADDRESS + FAKE_FUNCTION_SIZE + 1)

enum {
	DWARF_SP = 7,
	DWARF_PC = 16,
};

/* All that the unwinder needs of a frame. It reads one from the stub, as memory. */
struct frame_link {
	uint64_t entry;
	uint64_t caller_pc;
	uint64_t caller_sp;
};

static inline uint64_t sp_of_serial(uint64_t serial)
{
	return STACK_TOP - serial * FRAME_SIZE;
}

static inline bool is_frame_sp(uint64_t sp)
{
	return STACK_TOP - sp < REGION_SIZE && sp % FRAME_SIZE == 0;
}

#endif
