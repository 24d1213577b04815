/*
 * The addresses that a replay makes up. They are not canonical, so no real program uses them.
 *
 * A trace does not record the stack pointer. The value that GDB sees encodes the serial number of
 * a frame in the rebuilt call stack, and decreases as calls nest. The memory around it cannot be
 * read, so GDB shows no invented values for variables.
 */
#ifndef GDB_REPLAY_FAKE_ADDRESSES_H
#define GDB_REPLAY_FAKE_ADDRESSES_H

#include <stdbool.h>
#include <stdint.h>

#define STACK_TOP UINT64_C(0x6ffffffffff00000)
#define FRAME_SIZE (UINT64_C(1) << 20)
#define MAX_INITIAL_FRAMES (UINT64_C(1) << 20) /* room for frames from before the history */
#define REGION_SIZE (UINT64_C(1) << 60)

/* A frame's struct frame_link is read at this distance below its stack pointer. */
#define LINK_DISTANCE REGION_SIZE

/* A fake frame's stack pointer is this far above that of the frame which it called. */
#define FAKE_FRAME_OFFSET (FRAME_SIZE / 2)

/* The offset of the interrupted stack pointer in the kernel's signal frame. The PC follows it. */
#define SIGNAL_CONTEXT_OFFSET 160

#define LINK_MAP_ADDRESS UINT64_C(0x4000000000000000)

/* Two fake functions stand for callers that have no address. See fake_frames.h. */
#define FAKE_CODE_ADDRESS UINT64_C(0x3000000000000000)
#define FAKE_FUNCTION_SIZE 16
#define UNKNOWN_CALLER (FAKE_CODE_ADDRESS + 1)
#define SIGNAL_CALLER (FAKE_CODE_ADDRESS + FAKE_FUNCTION_SIZE + 1)

enum {
	DWARF_SP = 7,
	DWARF_PC = 16,
};

/* What the unwinder needs to know about a frame. The stub serves this struct as target memory. */
struct frame_link {
	uint64_t entry;
	uint64_t caller_pc;
	uint64_t caller_sp;
};

static inline uint64_t sp_of_serial(uint64_t serial)
{
	return STACK_TOP - (serial + MAX_INITIAL_FRAMES) * FRAME_SIZE;
}

static inline bool is_frame_sp(uint64_t sp)
{
	return STACK_TOP - sp < REGION_SIZE && sp % FRAME_SIZE == 0;
}

#endif
