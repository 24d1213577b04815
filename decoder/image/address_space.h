/*
 * The internals of struct bt_space. A space is built while the sideband is read, and is constant
 * afterwards. It holds every mapping of its period, even one made late in that period, because
 * trace times are estimates and code can seem to run just before it was mapped.
 */
#ifndef DECODER_IMAGE_ADDRESS_SPACE_H
#define DECODER_IMAGE_ADDRESS_SPACE_H

#include "decoder/image/binary.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary;
	bool is_anonymous; /* no file backs it, so mapping over it is not a conflict */
	bool may_be_copy;  /* it is memory that may hold a copy of the text at its address */
};

struct bt_space {
	VEC(struct mapping) mappings; /* sorted, and none overlap */
	/* The fallback: the kernel, and code that the user supplied. */
	const struct bt_space *shared;
	struct reader initial_stacks; /* in the shared space: BT_PERF_FEATURE_STACKS */
};

/* Returns true if both map the same file, with the same distance from offset to address. */
bool mappings_agree(const struct mapping *a, const struct mapping *b);

/* Returns true if the mapping would change the code at an address that is already mapped. */
bool space_conflicts(const struct bt_space *space, const struct mapping *mapping);

/* Adds a mapping, replacing whatever it overlaps. Returns false on allocation failure. */
bool space_map(struct bt_space *space, struct mapping mapping);

/*
 * Maps the executable segments of an open ELF file at their link-time addresses plus `bias`.
 * Returns false on allocation failure.
 */
bool space_map_elf(struct bt_space *space, struct binary *binary, uint64_t bias);

/* Returns the mapping that contains an address, or NULL. */
const struct mapping *space_mapping(const struct bt_space *space, uint64_t address);

/*
 * Returns the bytes from an address to the end of its mapping, or no bytes if the code is missing.
 */
struct reader space_code(const struct bt_space *space, uint64_t address);

/* Like bt_space_locate, but skips the symbol lookup, which takes most of the time. */
struct bt_location space_locate_unnamed(const struct bt_space *space, uint64_t address);

struct function {
	uint64_t start; /* a run-time address; equal to `end` if no function is known */
	uint64_t end;
	const char *name; /* NULL if the function is known only from .eh_frame */
};

struct function space_function(const struct bt_space *space, uint64_t address);

/* Returns the exception landing pad of the call that returns to `return_address`, or 0 if none. */
uint64_t space_landing_pad(const struct bt_space *space, uint64_t return_address);

#endif
