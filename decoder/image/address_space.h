/*
 * Address spaces from the inside. A space is built while the sideband is read,
 * and is constant from then on. It holds every mapping of its period, also
 * those made late in it: trace times are estimates, and code can seem to run
 * just before it was mapped.
 */
#ifndef DECODER_IMAGE_ADDRESS_SPACE_H
#define DECODER_IMAGE_ADDRESS_SPACE_H

#include "decoder/image/binary.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary;
	bool is_anonymous; /* it has no bytes that we could see change */
};

struct bt_space {
	VEC(struct mapping) mappings;  /* sorted, and none overlap */
	const struct bt_space *shared; /* the kernel, and code that the user gave */
};

/* Whether adding the mapping would change what some address already means. */
bool space_conflicts(const struct bt_space *space, const struct mapping *mapping);

/* Replaces what it overlaps. False if memory is short. */
bool space_map(struct bt_space *space, struct mapping mapping);

/* Maps the code of an ELF file that has been opened, `bias` above where it was linked. */
bool space_map_elf(struct bt_space *space, struct binary *binary, uint64_t bias);

/* NULL if nothing is mapped at the address. */
const struct mapping *space_mapping(const struct bt_space *space, uint64_t address);

/* The bytes from an address to the end of its mapping; none if there is no code. */
struct reader space_code(const struct bt_space *space, uint64_t address);

/* bt_space_locate without the symbol, which takes most of its time. */
struct bt_location space_locate_unnamed(const struct bt_space *space, uint64_t address);

struct function {
	uint64_t start; /* run-time; equal to `end` if no function is known */
	uint64_t end;
	const char *name; /* NULL if only the exception tables know it */
};

struct function space_function(const struct bt_space *space, uint64_t address);

/* Where an exception would land in the frame that `return_address` belongs to; 0 if nowhere. */
uint64_t space_landing_pad(const struct bt_space *space, uint64_t return_address);

#endif
