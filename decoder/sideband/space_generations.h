/*
 * The address spaces that each process has had. A mapping that replaces code
 * begins an era with a copy of the space, so a small file can ask for a great
 * many copies. Changes are therefore only noted as they come; eras_build makes
 * the spaces, and finds out in little memory if they would pass the limit.
 */
#ifndef DECODER_SIDEBAND_SPACE_GENERATIONS_H
#define DECODER_SIDEBAND_SPACE_GENERATIONS_H

#include "decoder/image/address_space.h"

/* A period in which a process keeps one address space. */
struct space_generation {
	uint64_t sideband_time;
	struct bt_space *space;
	uint32_t program; /* changes with each exec */
};

struct process {
	VEC(struct space_generation) generations; /* once built, never empty */
	bool borrows_space;                       /* from its parent, until it maps something */
};

typedef VEC(struct bt_space *) space_list;

/* All zeroes has no process. */
struct space_generations {
	struct arena arena;
	VEC(struct process *) processes;
	VEC(struct change) changes;
};

/* These come in order of moments, and fail if memory is short. `parent` may be NULL. */
struct process *space_generations_add_process(struct space_generations *generations,
					      const struct process *parent);
bool space_generations_exec(struct space_generations *generations, struct process *process,
			    uint64_t sideband_time);
bool space_generations_map(struct space_generations *generations, struct process *process,
			   uint64_t sideband_time, struct mapping mapping);

/*
 * Builds the spaces and appends them to `spaces`. Each falls back on `shared` for addresses that it
 * does not map. Call it once, after all changes.
 */
bool space_generations_build(struct space_generations *generations, const struct bt_space *shared,
			     space_list *spaces, struct bt_error *error);
void space_generations_free(struct space_generations *generations, space_list *spaces);

#endif
