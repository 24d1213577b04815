/*
 * The parts of GDB's JIT reader interface, version 1, that btplug uses. They are declared here
 * because only some distributions install GDB's header.
 */
#ifndef GDB_BRIDGE_JIT_ABI_H
#define GDB_BRIDGE_JIT_ABI_H

#include <stdint.h>

enum {
	JIT_INTERFACE_VERSION = 1
};

enum jit_status {
	JIT_DECLINE, /* GDB goes on as if there were no reader */
	JIT_DONE,
};

struct jit_frame_id {
	uint64_t code;
	uint64_t stack;
};

struct jit_register {
	int size;
	int defined;
	void (*free)(struct jit_register *value);
	unsigned char bytes[sizeof(uint64_t)]; /* as many as `size` says */
};

/* Registers have DWARF numbers. `set` sets a register of the caller's frame and owns `value`. */
struct jit_unwinding {
	struct jit_register *(*get)(struct jit_unwinding *frame, int number);
	void (*set)(struct jit_unwinding *frame, int number, struct jit_register *value);
	enum jit_status (*read)(uint64_t address, void *bytes, int size);
};

struct jit_reader {
	int version;
	void *data;
	enum jit_status (*read_symbols)(struct jit_reader *reader, void *callbacks, void *memory,
					long size);
	enum jit_status (*unwind)(struct jit_reader *reader, struct jit_unwinding *frame);
	struct jit_frame_id (*frame_id)(struct jit_reader *reader, struct jit_unwinding *frame);
	void (*destroy)(struct jit_reader *reader);
};

struct jit_reader *gdb_init_reader(void);
int plugin_is_GPL_compatible(void);

#endif
