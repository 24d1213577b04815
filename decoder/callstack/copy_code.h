/*
 * Tells which instructions belong to the copies of a function. Debug information is read once for
 * each distinct address and run.
 */
#ifndef DECODER_CALLSTACK_COPY_CODE_H
#define DECODER_CALLSTACK_COPY_CODE_H

#include "decoder/base/key_table.h"

#include <btplug/inlines.h>

enum copy_role {
	IN_NO_COPY,
	IN_INLINED_COPY,
	IN_SYMBOL_COPY, /* a copy that is a whole function of the binary, and so can be called */
};

/* Consecutive instructions of a run that all belong to copies. */
struct run_part {
	uint64_t start;
	uint64_t end;    /* the address after its last instruction */
	uint32_t before; /* the run's instructions that precede it */
	uint32_t insns;
};

struct run_parts {
	size_t first; /* an index of copy_code.parts */
	size_t count;
};

/* Set `copies` and `count`, and zero the rest. */
struct copy_code {
	const struct bt_copy *copies;
	size_t count;
	bool failed;        /* an allocation has failed, so answers since then may be wrong */
	struct map inlined; /* the set of the inlined copies, by bt_source_frame.copy */
	struct map roles;   /* by space and address: the role plus 1 */
	struct key_table run_keys;
	VEC(struct run_parts) runs;
	VEC(struct run_part) parts;
};

/* Returns whether an address is in a function, or in its cold part. */
bool function_has_address(const struct bt_function *function, const struct bt_space *space,
			  uint64_t address);

enum copy_role copy_code_role(struct copy_code *code, const struct bt_space *space,
			      uint64_t address);

/* The run must have a start. */
struct run_parts copy_code_parts(struct copy_code *code, const struct bt_space *space,
				 const struct bt_item *run);

/*
 * Returns a part of a run as an item, with its share of the cycles and the time. A part that stops
 * short of the run's branch has the kind BT_KIND_END.
 */
struct bt_item run_part_item(const struct bt_item *run, const struct run_part *part);

void copy_code_free(struct copy_code *code);

#endif
