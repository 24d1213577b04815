/*
 * Recognizes the exceptions of OCaml's native code, which no table describes. A `try` pushes the
 * address of its handler, and its body lies between that push and the handler. A raise cuts the
 * stack back to the latest such address, and jumps there.
 */
#ifndef DECODER_IMAGE_OCAML_EXCEPTIONS_H
#define DECODER_IMAGE_OCAML_EXCEPTIONS_H

#include "decoder/image/address_space.h"

enum {
	OCAML_TRY_INSN_SIZE = 7 /* of the first instruction of a `try` */
};

struct ocaml_try {
	uint64_t start;
	uint64_t handler;
};

/* Returns true if the return or indirect jump at an address ends a raise. */
bool ocaml_raises_at(const struct bt_space *space, uint64_t address);

/* Returns true if some code has a raise that ends in a jump, which may stay in its function. */
bool ocaml_raises_inline(const struct bt_space *space, uint64_t start, uint64_t size);

/* Returns the handler of the `try` that starts at an address, or 0 if none starts there. */
uint64_t ocaml_handler_of(const struct bt_space *space, uint64_t start);

/* Returns the start of the `try` that has a handler, or 0 if the compiler did not write it. */
uint64_t ocaml_try_start(const struct bt_space *space, uint64_t handler);

/*
 * Returns true if an instruction belongs to the body of a `try`. That includes the calls at the end
 * of the function to which the body's checks of bounds and of the heap branch.
 */
bool ocaml_try_covers(const struct bt_space *space, struct ocaml_try try, uint64_t address);

#endif
