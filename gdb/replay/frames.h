/*
 * Presents the rebuilt call stack as GDB frames. A function that made a tail call keeps its frame,
 * with an address inside its jump instruction. PLT stubs and the dynamic linker's resolver have no
 * frame, as in a live program. A frame's index is that in the bt_callstack; 0 is the innermost.
 */
#ifndef GDB_REPLAY_FRAMES_H
#define GDB_REPLAY_FRAMES_H

#include "gdb/replay/fake_addresses.h"
#include "plugin/view/call_frames.h"

/* Returns the first item that ran in the frame with a serial number. */
static inline uint64_t entry_item(uint64_t serial)
{
	return (serial + 1) / 2;
}

/* Like frames_find_caller, with a fake function for an unknown caller and for a signal. */
struct caller frames_caller(const struct frames *frames, size_t index);

/* Returns whether GDB sees a frame, other than frame 0, as the caller of the next inner frame. */
bool frames_shows(const struct frames *frames, size_t index);

/* Finds the frame that has a fake stack pointer. Returns false if there is none. */
bool frames_find(const struct frames *frames, uint64_t sp, size_t *index);

struct registers {
	uint64_t pc;
	uint64_t sp;
};

/* Returns the registers with `unwound` frames removed. See struct replay_position. */
struct registers frames_registers(const struct frames *frames, size_t unwound);

/* Reads a struct frame_link or a saved signal context. Returns the size read, or 0. */
size_t frames_read(const struct frames *frames, uint64_t address, void *bytes, size_t size);

#endif
