/*
 * Recognizes retpolines and return thunks by their code, so that inline and stripped ones count
 * too. Each has an inner call, whose return address it then replaces or drops:
 *
 *	call 1f; pause; lfence; jmp .-5; 1: mov %rax,(%rsp); ret	is jmp *%rax
 *	call 1f; pause; lfence; jmp .-5; 1: lea 8(%rsp),%rsp; ret	is ret
 *
 * GCC's inline form of call *%rax is the first of these, with an outer call around it:
 *
 *	jmp 3f; 2: RETPOLINE; 3: call 2b
 *
 * To branch through memory, as with -fno-plt, GCC pushes the target and runs the second of them,
 * inline or as __x86_indirect_thunk. A call then has an outer call in either case.
 */
#ifndef DECODER_IMAGE_RETPOLINE_H
#define DECODER_IMAGE_RETPOLINE_H

#include "decoder/image/address_space.h"

enum {
	MAX_RETPOLINE_SIZE = 40,
	RETPOLINE_CALL_SIZE = 5
};

struct retpoline {
	/* What it stands for: IND_JUMP, IND_CALL or RET. BT_KIND_UNKNOWN if there is none. */
	enum bt_kind kind;
	uint64_t ret;        /* its last instruction */
	uint64_t outer_call; /* only with BT_KIND_IND_CALL */
};

/* Returns true if a call is an inner or an outer one, and so begins no function. */
bool retpoline_has_call(const struct bt_space *space, uint64_t from, uint64_t to);

/* Returns the retpoline that ends in the `ret` at an address. */
struct retpoline retpoline_ending_at(const struct bt_space *space, uint64_t ret);

/* Returns the retpoline that begins at an address, as a thunk does. */
struct retpoline retpoline_starting_at(const struct bt_space *space, uint64_t start);

/* Returns the outer call around the jump to a thunk at an address, or 0 if there is none. */
uint64_t retpoline_call_around(const struct bt_space *space, uint64_t jump);

#endif
