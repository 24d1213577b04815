#include "gdb/replay/unwinder.h"

#include "gdb/replay/fake_addresses.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t stack_pointer(struct jit_unwinding *frame)
{
	struct jit_register *value = frame->get(frame, DWARF_SP);
	uint64_t sp = 0;

	if (value->defined && value->size == sizeof(sp))
		memcpy(&sp, value->bytes, sizeof(sp));
	value->free(value);
	return sp;
}

static bool read_link(struct jit_unwinding *frame, uint64_t sp, struct frame_link *link)
{
	return is_frame_sp(sp) && frame->read(sp - LINK_DISTANCE, link, sizeof(*link)) == JIT_DONE;
}

static void free_register(struct jit_register *value)
{
	free(value);
}

static bool set_register(struct jit_unwinding *frame, int number, uint64_t word)
{
	struct jit_register *value = malloc(sizeof(*value));

	if (!value) {
		fputs("btplug: out of memory; this backtrace is incomplete.\n", stderr);
		return false;
	}
	*value = (struct jit_register){ sizeof(word), true, free_register, { 0 } };
	memcpy(value->bytes, &word, sizeof(word));
	frame->set(frame, number, value);
	return true;
}

enum jit_status unwind_frame(struct jit_reader *reader, struct jit_unwinding *frame)
{
	struct frame_link link;

	(void)reader;
	return read_link(frame, stack_pointer(frame), &link) &&
			       set_register(frame, DWARF_PC, link.caller_pc) &&
			       set_register(frame, DWARF_SP, link.caller_sp)
		       ? JIT_DONE
		       : JIT_DECLINE;
}

struct jit_frame_id identify_frame(struct jit_reader *reader, struct jit_unwinding *frame)
{
	const uint64_t sp = stack_pointer(frame);
	struct frame_link link;

	(void)reader;
	return (struct jit_frame_id){ read_link(frame, sp, &link) ? link.entry : 0, sp };
}
